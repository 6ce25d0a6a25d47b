"""Smooth word vectors with those of their inflected forms. See docs/enhancement.md."""

import numpy as np
from rapidfuzz.distance import Prefix

from embedders.kernels.linalg import build_matrix, compute_cosines
from embedders.kernels.suffixes import SuffixSwap, encode_swaps
from graphstore.counts import find_indices
from graphstore.vectors import Vectors, compute_row_norms, normalize_rows
from graphstore.wordgraph import WordGraph

_HALF_CONFIDENCE_COUNT = 15
# The cosines at which a link's agreement is 0 and 1.
_AGREEMENT = (0.1, 0.4)
# The minimum link weight that counts fully.
_FULL_WEIGHT = 0.1
# From this total message weight on, a word's inflections weigh as much as the word itself.
_MAX_MESSAGE_WEIGHT = 2.0


def smooth_inflections(vectors: Vectors, graph: WordGraph) -> Vectors:
    """Move each word toward the vector that its `graph.inferred` links predict.

    A link predicts the other word's vector plus the mean offset of all pairs with the same two
    suffixes (Soricut and Och, 2015), so `walked` gets its topic from `walk` and keeps its tense.
    Norms are preserved, and the vector of a word without links is unchanged.
    """
    assert graph.inferred is not None
    links = graph.inferred.tocoo()
    rows = find_indices(graph.words, vectors.words)
    link_mask = (rows[links.row] >= 0) & (rows[links.col] >= 0)
    firsts, seconds, swaps = encode_swaps(
        (first, second, _get_suffix_swap(graph.words[first], graph.words[second]))
        for first, second in zip(*(end[link_mask].tolist() for end in links.coords), strict=True)
    )
    confidence = graph.counts / (graph.counts + _HALF_CONFIDENCE_COUNT)
    first_weight, second_weight = confidence[firsts], confidence[seconds]
    firsts, seconds = rows[firsts], rows[seconds]

    unit = normalize_rows(vectors.matrix)
    # Spelling alone also links `car` and `cared`, so require a corpus similarity too.
    agreement = np.interp(compute_cosines(unit, firsts, seconds), _AGREEMENT, (0, 1))
    trust = agreement * np.minimum(links.data[link_mask] / _FULL_WEIGHT, 1)

    size, swap_count = len(unit), int(swaps.max(initial=-1)) + 1
    votes = agreement * first_weight * second_weight
    votes /= np.maximum(np.bincount(swaps, votes), 1e-9)[swaps]
    shape = (swap_count, size)
    to_second, to_first = (build_matrix(votes, swaps, rows, shape) for rows in (seconds, firsts))
    offsets = (to_second - to_first) @ unit

    receivers, senders = np.r_[firsts, seconds], np.r_[seconds, firsts]
    edge_weights = np.r_[trust * second_weight, trust * first_weight]
    signs = np.repeat([-1, 1], len(firsts))
    adjacency = build_matrix(edge_weights, receivers, senders, (size, size))
    to_swaps = build_matrix(signs * edge_weights, receivers, np.tile(swaps, 2), (size, swap_count))
    messages = adjacency @ unit + to_swaps @ offsets
    total = adjacency.sum(axis=1)
    moved = np.flatnonzero(total)
    matrix = vectors.matrix.copy()
    shifted = unit[moved] + messages[moved] / np.maximum(total[moved], _MAX_MESSAGE_WEIGHT)[:, None]
    matrix[moved] = normalize_rows(shifted) * compute_row_norms(matrix[moved])[:, None]
    return Vectors(vectors.words, matrix)


def _get_suffix_swap(first: str, second: str) -> SuffixSwap:
    """Return the two suffixes. A link's words are sorted, so each suffix pair has one order."""
    stem = Prefix.similarity(first, second)
    return first[stem:], second[stem:]
