"""Weighted second-order random walks, in memory linear in the link count."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from embedders.kernels.linalg import partition_rows
from graphstore.runtime.array_types import Floats, Indices, Indices32, Integers, Matrix
from graphstore.runtime.jit import compile_kernel
from graphstore.runtime.threads import map_threads


class AliasTable(NamedTuple):
    """Alias tables (Vose, 1991) for the rows of a CSR matrix, to sample a column in constant time.

    A sample picks one of the row's entries uniformly, then returns its column with probability
    `threshold`, and its `alias` otherwise.
    """

    indptr: Integers
    columns: Indices32
    threshold: Matrix
    alias: Indices32

    @classmethod
    def from_weights(cls, weights: csr_array) -> "AliasTable":
        """Build the tables from positive float32 `weights`, overwriting its arrays."""
        weights.sort_indices()
        columns = weights.indices.astype(np.int32, copy=False)
        table = cls(weights.indptr.astype(np.int64), columns, weights.data, columns.copy())
        map_threads(lambda rows: _fill_aliases(table, *rows), partition_rows(weights))
        return table


def sample_walks(
    links: AliasTable, starts: Indices, *, length: int, p: float, q: float, rng: np.random.Generator
) -> Indices:
    """Sample (len(starts), length) nodes on a symmetric graph; each start must have a link.

    After a step from t to v, the probability of x is proportional to weight(v, x) times 1/p if x is
    t, 1 if x is linked to t, and 1/q otherwise. Rejection sampling on that factor avoids a table
    for each pair (t, v).
    """
    factors = np.array([1 / p, 1, 1 / q])
    return _sample_walks(links, starts, length, factors / factors.max(), rng)


@compile_kernel(inline="always")
def sample_column(table: AliasTable, row: int, rng: np.random.Generator) -> int:
    first = table.indptr[row]
    point = rng.random() * (table.indptr[row + 1] - first)
    entry = first + int(point)
    # Loading both values first avoids a branch, so the cache misses of many samples overlap.
    column, alias = table.columns[entry], table.alias[entry]
    return column if point - int(point) < table.threshold[entry] else alias


@compile_kernel()
def _sample_walks(
    links: AliasTable, starts: Indices, length: int, acceptance: Floats, rng: np.random.Generator
) -> Indices:
    backward, adjacent, outward = acceptance[0], acceptance[1], acceptance[2]
    walks = np.empty((len(starts), length), dtype=np.int32)
    for index in range(len(starts)):
        walks[index, 0] = starts[index]
    for step in range(1, length):
        for index in range(len(starts)):
            walks[index, step] = sample_column(links, walks[index, step - 1], rng)
        if step == 1 or backward == adjacent == outward:
            continue
        for index in range(len(starts)):
            previous, current = walks[index, step - 2], walks[index, step - 1]
            while links.indptr[current + 1] - links.indptr[current] > 1:
                uniform, candidate = rng.random(), walks[index, step]
                if candidate == previous:
                    accepted = uniform < backward
                elif (uniform < adjacent) == (uniform < outward):
                    accepted = uniform < adjacent
                else:
                    accepted = (uniform < adjacent) == _has_link(links, previous, candidate)
                if accepted:
                    break
                walks[index, step] = sample_column(links, current, rng)
    return walks


@compile_kernel(inline="always")
def _has_link(links: AliasTable, row: int, column: int) -> bool:
    low, high = links.indptr[row], links.indptr[row + 1]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if links.columns[middle] <= column else (low, middle)
    return links.columns[low] == column


@compile_kernel()
def _fill_aliases(table: AliasTable, start: int, stop: int) -> None:
    indptr, columns, threshold, alias = table
    for row in range(start, stop):
        first, end = indptr[row], indptr[row + 1]
        total = 0.0
        for entry in range(first, end):
            total += threshold[entry]
        for entry in range(first, end):
            threshold[entry] *= (end - first) / total
        # Each small entry takes its deficit from the next large one, which may then become small.
        large = first
        for entry in range(first, end):
            small = entry
            while small <= entry and threshold[small] < 1:
                while large < end and threshold[large] < 1:
                    large += 1
                if large == end:
                    break
                alias[small] = columns[large]
                threshold[large] -= 1 - threshold[small]
                small = large
