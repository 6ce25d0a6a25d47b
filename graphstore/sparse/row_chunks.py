"""Reading a sparse matrix, CSR or packed, in chunks of rows."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from graphstore.runtime.array_types import Array
from graphstore.runtime.threads import stream_threads
from graphstore.sparse.csr_codec import Sparse

RowRange = tuple[int, int]

CHUNK_ENTRIES = 1 << 20


def split_rows(indptr: Array, entries: int | None = None) -> list[RowRange]:
    """Return (start, stop) row ranges of about `entries` each (default: `CHUNK_ENTRIES`)."""
    entries = entries or CHUNK_ENTRIES
    boundaries = np.searchsorted(indptr, np.arange(indptr[0] + entries, indptr[-1], entries))
    return list(pairwise(sorted({0, *boundaries.tolist(), len(indptr) - 1})))


def slice_rows(matrix: Sparse, start: int, stop: int) -> csr_array:
    """Return `matrix[start:stop]`, as a view if `matrix` is not packed."""
    indptr = matrix.indptr[start : stop + 1]
    entries = slice(int(indptr[0]), int(indptr[-1]))
    rows = csr_array((stop - start, matrix.shape[1]), dtype=matrix.dtype)
    # The constructor would copy a small view of a large array.
    rows.indices, rows.data = matrix.indices[entries], matrix.data[entries]
    rows.indptr = (indptr - indptr[0]).astype(rows.indices.dtype)
    return rows


def map_chunks[Result](
    function: Callable[[int, csr_array], Result], matrix: Sparse
) -> Iterator[Result]:
    """Yield `function(first_row, chunk)` for each chunk in order, computed on all threads."""
    ranges = split_rows(matrix.indptr)
    return stream_threads(lambda bounds: function(bounds[0], slice_rows(matrix, *bounds)), ranges)
