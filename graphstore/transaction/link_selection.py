"""Selection of the links that become CO_OCCURS relationships."""

import numpy as np
from scipy.sparse import csr_array

from graphstore.counts import UNIT
from graphstore.runtime.array_types import Floats, Indices32, Integers
from graphstore.runtime.jit import compile_kernel
from graphstore.sparse.csr_codec import Sparse, to_csr
from graphstore.sparse.row_chunks import map_chunks, slice_rows, split_rows
from graphstore.wordgraph import WordGraph


def select_graph_links(graph: WordGraph, k: int) -> csr_array:
    """Apply `select_strongest_links` to `graph`, which may have weighted sources."""
    pairs = graph.pairs if graph.pairs.data.all() else graph.pairs.multiply(graph.pairs > 0)
    # In the links' dtype: exact integers tie as the store's do, and weighted ones may overflow.
    return select_strongest_links(pairs, np.rint(graph.strengths * UNIT).astype(pairs.dtype), k)


def select_strongest_links(pairs: Sparse, strengths: Integers, k: int | None) -> csr_array:
    """Return the links of the upper triangle `pairs` that are in either word's top `k`.

    Links rank by Dice, weight / (strength + strength), which favors neither stop words (as weight
    does) nor typos (as PMI does). Ties go to the partner first in code-point order, so the result
    depends on the counts alone. If `k` is None, all links are kept.
    """
    if k is None:
        return to_csr(pairs)
    k = min(k, len(strengths))
    if not (pairs.nnz and k):
        return csr_array(pairs.shape, dtype=pairs.dtype)
    offsets = _find_strongest_offsets(pairs, strengths, k)

    def gather_entries(start: int, rows: csr_array) -> tuple[Integers, Indices32]:
        first = int(pairs.indptr[start])
        selected = offsets[slice(*np.searchsorted(offsets, [first, first + rows.nnz]))] - first
        return rows.data[selected], rows.indices[selected]

    weights, columns = map(np.concatenate, zip(*map_chunks(gather_entries, pairs), strict=True))
    indptr = np.searchsorted(offsets, pairs.indptr).astype(columns.dtype)
    return csr_array((weights, columns, indptr), shape=pairs.shape)


def _find_strongest_offsets(pairs: Sparse, strengths: Integers, k: int) -> Integers:
    """Return the sorted offsets of the selected links in `pairs.data`."""
    chunks = split_rows(pairs.indptr)
    indptr = pairs.indptr.astype(np.int64)
    degrees = np.diff(indptr)
    for start, stop in chunks:
        _count_columns(pairs.indices[indptr[start] : indptr[stop]], degrees)
    starts = np.concatenate([[0], np.cumsum(np.minimum(degrees, k))])
    scores, offsets = np.zeros(starts[-1]), np.zeros(starts[-1], dtype=np.int64)
    min_scores = np.zeros(len(strengths))
    for start, stop in chunks:
        rows = slice_rows(pairs, start, stop)
        heaps = (starts, min_scores, scores, offsets)
        _update_heaps(start, stop, indptr, rows.indices, rows.data, strengths, *heaps)
    offsets.sort()
    return offsets[np.diff(offsets, prepend=-1) > 0]


@compile_kernel()
def _count_columns(columns: Indices32, counts: Integers) -> None:
    for column in columns:
        counts[column] += 1


@compile_kernel(error_model="numpy")
def _update_heaps(
    start: int,
    stop: int,
    indptr: Integers,
    columns: Indices32,
    weights: Integers,
    strengths: Integers,
    starts: Integers,
    min_scores: Floats,
    scores: Floats,
    offsets: Integers,
) -> None:
    """Keep each word's strongest links in a min-heap at `starts[word]`.

    `columns` and `weights` are those of the rows from `start` up to `stop`.
    """
    for row in range(start, stop):
        for offset in range(indptr[row], indptr[row + 1]):
            entry = offset - indptr[start]
            column = np.int64(columns[entry])
            score = weights[entry] / (np.float64(strengths[row]) + strengths[column])
            if score <= min_scores[row] and score <= min_scores[column]:
                continue
            for word in (np.int64(row), column):
                if score <= min_scores[word]:
                    continue
                root, end = starts[word], starts[word + 1]
                slot = root
                while 2 * slot - root + 1 < end:
                    child = 2 * slot - root + 1
                    right = child + 1
                    if right < end and (
                        scores[right] < scores[child]
                        or (scores[right] == scores[child] and offsets[right] > offsets[child])
                    ):
                        child = right
                    if scores[child] >= score:
                        break
                    scores[slot], offsets[slot] = scores[child], offsets[child]
                    slot = child
                scores[slot], offsets[slot] = score, offset
                min_scores[word] = scores[root]
