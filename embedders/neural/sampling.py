"""Neighbor sampling."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from graphstore.runtime.array_types import Indices


class Neighborhood(NamedTuple):
    """The subgraph that several propagation steps read.

    Block t has a row for each node that step t updates, and a column for each that it reads. Both
    are a prefix of `nodes`, and the last block's rows are the target nodes.
    """

    nodes: Indices
    blocks: list[csr_array]


def sample_links(links: csr_array, rows: Indices, limit: int, rng: Generator) -> csr_array:
    """Sample at most `limit` entries of each of `links[rows]`, reweighted to be unbiased.

    Uses systematic sampling: `limit` evenly spaced points on a row's cumulative weights, from a
    random offset. It always includes a link with at least 1/`limit` of its row's weight.
    """
    matrix = links[rows]
    offsets = np.concatenate([[0], np.cumsum(matrix.data, dtype=np.float64)])
    starts, totals = offsets[matrix.indptr[:-1]], np.diff(offsets[matrix.indptr])
    filled = np.flatnonzero(totals > 0)
    spacing = totals[filled, None] / limit
    points = starts[filled, None] + spacing * (np.arange(limit) + rng.random((len(filled), 1)))
    # Rounding can move a point past the end of its row.
    last = matrix.indptr[filled + 1, None] - 1
    entries = np.minimum(np.searchsorted(offsets, points, side="right") - 1, last).ravel()
    (firsts,) = np.nonzero(np.diff(entries, prepend=-1))
    weights = np.diff(firsts, append=len(entries)) * spacing[firsts // limit, 0]
    sampled = entries[firsts]
    indptr = np.searchsorted(sampled, matrix.indptr)
    return csr_array((weights.astype(np.float32), matrix.indices[sampled], indptr), matrix.shape)


def sample_neighborhood(
    links: csr_array, targets: Indices, *, steps: int, neighbors: int, rng: Generator
) -> Neighborhood:
    """Sample the `steps`-hop neighborhood of the distinct nodes `targets`."""
    nodes, blocks = targets, []
    local_ids = np.empty(links.shape[1], dtype=np.int32)
    for _ in range(steps):
        sampled = sample_links(links, nodes, neighbors, rng)
        is_new = np.zeros(len(local_ids), dtype=bool)
        is_new[sampled.indices], is_new[nodes] = True, False
        nodes = np.concatenate([nodes, np.flatnonzero(is_new)])
        local_ids[nodes] = np.arange(len(nodes))
        shape = (sampled.shape[0], len(nodes))
        blocks.append(csr_array((sampled.data, local_ids[sampled.indices], sampled.indptr), shape))
    return Neighborhood(nodes, blocks[::-1])
