"""Triangle counts and the maximum clique of an undirected graph.

Both take the graph as `orient_edges` returns it. Each clique then lies among the successors of
its first node, and no node has more than √(2 · edges) successors, whatever its degree.
"""

from math import comb

import numpy as np
from scipy.sparse import coo_array, csr_array

from graphstore.runtime.array_types import Indices32, Integers, Mask
from graphstore.runtime.jit import compile_kernel


def orient_edges(edges: coo_array, degrees: Integers) -> csr_array:
    """Direct each edge (i, j), i < j, toward the node of higher degree; in a tie, toward j."""
    first, second = edges.coords
    is_reversed = degrees[first] > degrees[second]
    cells = np.where(is_reversed, second, first), np.where(is_reversed, first, second)
    return csr_array((np.ones(edges.nnz, dtype=bool), cells), edges.shape)


def count_triangles(successors: csr_array) -> tuple[Integers, Integers]:
    """Count, for each node, the triangles that contain it and those of which it is first."""
    return _count_triangles(successors.indptr.astype(np.int64), successors.indices.astype(np.int32))


@compile_kernel()
def _count_triangles(indptr: Integers, indices: Indices32) -> tuple[Integers, Integers]:
    node_count = len(indptr) - 1
    totals, as_first = np.zeros(node_count, np.int64), np.zeros(node_count, np.int64)
    predecessor = np.full(node_count, -1, np.int32)
    for first in range(node_count):
        for entry in range(indptr[first], indptr[first + 1]):
            predecessor[indices[entry]] = first
        for entry in range(indptr[first], indptr[first + 1]):
            second, triangle_count = indices[entry], 0
            for third in indices[indptr[second] : indptr[second + 1]]:
                is_triangle = predecessor[third] == first
                totals[third] += is_triangle
                triangle_count += is_triangle
            totals[first] += triangle_count
            totals[second] += triangle_count
            as_first[first] += triangle_count
    return totals, as_first


def find_clique_number(successors: csr_array, triangles_as_first: Integers) -> int:
    """Return the size of a maximum clique. `triangles_as_first` is from `count_triangles`."""
    indptr, indices = successors.indptr, successors.indices
    max_size = 1
    for node in np.argsort(-triangles_as_first).tolist():
        # A larger clique needs `max_size` mutually adjacent successors of its first node.
        if triangles_as_first[node] < comb(max_size, 2):
            break
        members = indices[indptr[node] : indptr[node + 1]]
        if len(members) >= max_size:
            adjacency = successors[members][:, members].toarray()
            max_size = 1 + _search_cliques(adjacency | adjacency.T, max_size - 1)
    return max_size


def _search_cliques(adjacency: Mask, max_size: int) -> int:
    """Return max(`max_size`, clique number), by branch and bound (Tomita and Seki, 2003)."""
    order = np.argsort(-adjacency.sum(axis=1))
    rows = np.packbits(adjacency[np.ix_(order, order)], axis=1, bitorder="little")
    neighbors = [int.from_bytes(row, "little") for row in rows]
    # Each entry: a clique's size, a bitset of the nodes that extend it, and a bound on the result.
    stack = [(0, (1 << len(neighbors)) - 1, len(neighbors))]
    while stack:
        size, uncolored, bound = stack.pop()
        if bound <= max_size:
            continue
        max_size, colored, bound = max(max_size, size), 0, size
        # Greedy coloring: a clique has at most one node of each color.
        while available := uncolored:
            bound += 1
            while available:
                bit = available & -available
                adjacent = neighbors[bit.bit_length() - 1]
                if bound > max_size:
                    stack.append((size + 1, colored & adjacent, bound))
                colored, uncolored = colored | bit, uncolored ^ bit
                available &= ~(bit | adjacent)
    return max_size
