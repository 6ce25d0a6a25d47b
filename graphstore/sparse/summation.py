"""Addition of large sparse matrices whose words are indexed differently.

Each chunk of rows is decoded and summed separately. Page faults on new memory cost more than the
arithmetic, and this way only the result is allocated: a sixth as much if it is packed too.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graphstore.runtime.array_types import Indices32
from graphstore.runtime.threads import stream_threads
from graphstore.sparse.csr_codec import PackedMatrix
from graphstore.sparse.row_chunks import RowRange, split_rows


class Summand(NamedTuple):
    """`factor` times a square matrix, CSR or packed, whose word i is `row_map[i]` in the sum.

    `row_map` ascends, except that -1 omits a word.
    """

    matrix: Any
    row_map: Indices32
    factor: float


def sum_matrices(terms: Sequence[Summand], size: int) -> csr_array:
    # Allocating for the worst case is free, since untouched pages are never mapped.
    max_nnz = sum(int(term.matrix.indptr[-1]) for term in terms)
    data, indices = np.empty(max_nnz, _find_result_dtype(terms)), np.empty(max_nnz, np.int32)
    indptr = np.zeros(size + 1, np.int32 if max_nnz < 2**31 else np.int64)

    def copy_rows(start: int, rows: csr_array) -> None:
        data[start : start + rows.nnz], indices[start : start + rows.nnz] = rows.data, rows.indices

    def iterate_chunks() -> Iterator[tuple[int, csr_array]]:
        first_row = 0
        for rows in _sum_chunks(terms, size):
            indptr[first_row : first_row + len(rows.indptr)] = indptr[first_row] + rows.indptr
            yield int(indptr[first_row]), rows
            first_row += rows.shape[0]

    # The copies are threaded too, since they cause the page faults.
    deque(stream_threads(lambda task: copy_rows(*task), iterate_chunks()), maxlen=0)
    return csr_array((data[: indptr[-1]], indices[: indptr[-1]], indptr), shape=(size, size))


def pack_sum(terms: Sequence[Summand], size: int) -> PackedMatrix:
    """Return `sum_matrices` packed, without ever holding the unpacked sum in memory."""
    return PackedMatrix.from_chunks(_sum_chunks(terms, size), _find_result_dtype(terms))


def _find_result_dtype(terms: Sequence[Summand]) -> np.dtype[Any]:
    return np.result_type(np.int64, *(t.matrix.dtype for t in terms), *(t.factor for t in terms))


def _sum_chunks(terms: Sequence[Summand], size: int) -> Iterator[csr_array]:
    if not terms or not size:
        return iter([csr_array((size, size), dtype=_find_result_dtype(terms))])
    # Smallest first, so that the largest matrix is copied once.
    terms = sorted(terms, key=lambda term: term.matrix.indptr[-1])
    # For each row of the sum, where each term's rows for it begin.
    boundaries = np.arange(size + 1)
    row_starts = [np.searchsorted(np.maximum.accumulate(t.row_map), boundaries) for t in terms]
    entries = np.sum([t.matrix.indptr[f] for t, f in zip(terms, row_starts, strict=True)], axis=0)

    def sum_chunk(chunk: RowRange) -> csr_array:
        parts = (
            _reindex_rows(term, first[chunk[0]], first[chunk[1]], chunk, size)
            for term, first in zip(terms, row_starts, strict=True)
        )
        return sum(parts, start=next(parts))

    return stream_threads(sum_chunk, split_rows(entries))


def _reindex_rows(term: Summand, first: int, last: int, chunk: RowRange, size: int) -> csr_array:
    """Return `term`'s rows from `first` to `last`, reindexed as the rows `chunk` of the sum."""
    starts = term.matrix.indptr[first : last + 1]
    span = slice(int(starts[0]), int(starts[-1]))
    row_map = term.row_map[first:last]
    columns = term.row_map.take(term.matrix.indices[span])
    # An omitted entry becomes zero, and stays in a retained row until zeros are eliminated.
    mask = (columns >= 0) & np.repeat(row_map >= 0, np.diff(starts))
    data = term.matrix.data[span] * mask
    indptr = np.zeros(chunk[1] - chunk[0] + 1, dtype=np.int32)
    indptr[row_map[row_map >= 0] - chunk[0] + 1] = starts[1:][row_map >= 0] - span.start
    np.maximum.accumulate(indptr, out=indptr)
    rows = csr_array((data, columns, indptr), shape=(chunk[1] - chunk[0], size))
    rows.eliminate_zeros()
    return rows if term.factor == 1 else rows * term.factor
