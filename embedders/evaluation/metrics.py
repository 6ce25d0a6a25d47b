"""Metrics of the word benchmarks. They take unit vectors, and items as row indices."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.sparse import coo_array

from embedders.evaluation.intervals import Statistic
from graphstore.runtime.array_types import Array, Floats, Indices, Mask, Matrix
from graphstore.vectors import normalize_rows

_MAX_BATCH_CELLS = 1 << 24


def compute_cosines(unit: Matrix, pairs: Indices) -> Matrix:
    return (unit[pairs[:, 0]] * unit[pairs[:, 1]]).sum(axis=1)


def score_relation_pairs(unit: Matrix, prototypes: Indices, pairs: Indices) -> Matrix:
    """Return the dot product of each pair's unit offset with the mean offset of `prototypes`."""
    relation = (unit[prototypes[:, 0]] - unit[prototypes[:, 1]]).mean(axis=0)
    return normalize_rows(unit[pairs[:, 0]] - unit[pairs[:, 1]]) @ relation


def make_spearman(predicted: Array, ratings: Floats) -> Statistic:
    """Return Spearman's ρ with items repeated by their weights; it is 0 for constant input."""

    def compute_correlation(weights: Floats) -> Floats:
        x, y = (_compute_centered_ranks(values, weights) for values in (predicted, ratings))
        xy, xx, yy = (np.einsum("ij,ij,ij->i", weights, a, b) for a, b in ((x, y), (x, x), (y, y)))
        return xy / np.sqrt(np.maximum(xx * yy, np.finfo(float).tiny))

    return compute_correlation


def make_purity(vectors: Matrix, categories: Indices) -> Statistic:
    """Return the fraction of words that belong to their cluster's majority category.

    Each resample is clustered by Ward's method into one cluster per category.
    """

    def compute_purity(weights: Floats) -> float:
        indices = np.repeat(np.arange(len(weights)), weights.astype(int))
        names, labels = np.unique(categories[indices], return_inverse=True)
        if len(names) == 1:
            return 1.0
        clusters = fcluster(ward(vectors[indices]), len(names), "maxclust")
        contingency = coo_array((np.ones(len(labels)), (clusters, labels))).toarray()
        return float(contingency.max(axis=1).sum() / len(indices))

    return lambda weights: np.array([compute_purity(row) for row in weights])


def check_analogies(unit: Matrix, questions: Indices, *, candidates: int) -> Mask:
    """For (m, 4) `questions` a : b :: c : d, return whether d is nearest to b - a + c (3CosAdd).

    The search covers the first `candidates` rows, excluding a, b and c.
    """
    hits = np.zeros(len(questions), dtype=bool)
    batch_size = max(1, _MAX_BATCH_CELLS // max(1, len(unit[:candidates])))
    for start in range(0, len(questions), batch_size):
        a, b, c, d = questions[start : start + batch_size].T
        scores = (unit[b] - unit[a] + unit[c]) @ unit[:candidates].T
        for inputs in (a, b, c):
            (indices,) = np.nonzero(inputs < candidates)
            scores[indices, inputs[indices]] = -np.inf
        hits[start : start + batch_size] = scores.argmax(axis=1) == d
    return hits


def _compute_centered_ranks(values: Array, weights: Floats) -> Floats:
    """Return weighted ranks minus their mean. Ties get their mean rank."""
    _, levels, sizes = np.unique(values, return_inverse=True, return_counts=True)
    tied = np.add.reduceat(weights[:, np.argsort(levels)], np.cumsum(sizes) - sizes, axis=1)
    ranks = tied.cumsum(axis=1) - tied / 2 - weights.sum(axis=1, keepdims=True) / 2
    return ranks[:, levels]
