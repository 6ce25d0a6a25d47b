"""The adjacency rows that are the networks' input."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu

from embedders.kernels.association import ASSOCIATION, CONTEXTS, invert_indices, select_strongest
from graphstore.counts import UNIT
from graphstore.progress import Progress
from graphstore.runtime.array_types import Array, Indices
from graphstore.wordgraph import WordGraph

# About the strength that one occurrence adds to a word.
_SYNONYM_WEIGHT = 5


class AdjacencyRows(NamedTuple):
    """`bands` are float32 (n, c) associations with `contexts`, the c strongest words.

    They are the near band, if there is a corpus, then the full window. `graph.pairs` includes the
    dictionary links.
    """

    graph: WordGraph
    contexts: Indices
    bands: list[csr_array]


def build_adjacency_rows(graph: WordGraph, progress: Progress) -> AdjacencyRows:
    linked = _add_dictionary_pairs(graph)
    contexts = np.sort(select_strongest(linked.strengths, *CONTEXTS))
    rows, columns = np.arange(len(graph), dtype=np.int32), invert_indices(contexts, len(graph))
    triangles = [linked.near_pairs, linked.pairs] if graph.pairs.nnz else [linked.pairs]
    bands: list[csr_array] = []
    for pairs in triangles:
        progress("Weighing links", len(bands), len(triangles))
        bands.append(ASSOCIATION.compute_rows(pairs, linked.strengths, rows, columns))
    return AdjacencyRows(linked, contexts, bands)


def combine_bands(rows: AdjacencyRows) -> csr_array:
    """Sum the bands into one (n, n) matrix whose rows sum to 1 or are empty."""
    first, *others = map(_normalize_rows, rows.bands)
    links = _normalize_rows(sum(others, first))
    indices = rows.contexts.astype(np.int32)[links.indices]
    return csr_array((links.data, indices, links.indptr), shape=(len(rows.graph),) * 2)


def scale_rows(matrix: csr_array, factors: Array) -> csr_array:
    values = matrix.data * np.repeat(factors.astype(np.float32), np.diff(matrix.indptr))
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def _add_dictionary_pairs(graph: WordGraph) -> WordGraph:
    if not graph.alike.nnz:
        return graph
    weights = _SYNONYM_WEIGHT * graph.alike.astype(np.float64)
    added = csr_array(triu(weights * UNIT, 1)).ceil().astype(graph.pairs.dtype)
    return replace(
        graph,
        strengths=graph.strengths + weights.sum(axis=1),
        pairs=graph.pairs + added,
        near_pairs=graph.near_pairs + added,
    )


def _normalize_rows(matrix: csr_array) -> csr_array:
    totals = matrix.sum(axis=1)
    return scale_rows(matrix, 1 / np.where(totals > 0, totals, 1))
