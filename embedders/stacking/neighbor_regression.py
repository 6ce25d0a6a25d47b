"""Estimate some words' vectors by regression on their neighbors, without a full fit."""

import numpy as np
from scipy.sparse import csr_array

from embedders.kernels.association import ASSOCIATION, invert_indices
from embedders.kernels.linalg import multiply_sparse
from embedders.postprocess.subwords import build_ngram_features, fit_subwords
from embedders.stacking.state import AlignedState
from graphstore.runtime.array_types import Floats, Indices, Mask, Matrix
from graphstore.runtime.threads import map_threads
from graphstore.vectors import compute_row_norms, normalize_rows
from graphstore.wordgraph import WordGraph

# Neighbors are grouped into classes at these strength ranks, so the regression can learn how a
# method weights frequent and rare contexts.
CLASS_RANKS = (1000, 12000)
ROUNDS = 2
RIDGE = 0.1
# New words and words below this count share one regression; all other words share another.
RARE_COUNT = 25
RARE_ANCHORS, COMMON_ANCHORS = 6000, 3000
# Words this close in code-point order often share a stem.
STEM_RADIUS = 4


def regress_on_neighbors(aligned: AlignedState, rows: Indices, stable: Indices) -> Matrix:
    """Estimate unit vectors, (len(rows), d), for the words `rows`, which include all new words.

    The features of a word are sums of its neighbors' vectors. A ridge regression is fitted on
    anchors, a sample of the `stable` words, so the estimates match whichever method made the space.
    A word without features keeps its vector.
    """
    graph = aligned.graph
    anchors = _sample_anchors(graph.counts, stable)
    receivers = np.union1d(rows, anchors)
    is_query, is_anchor = np.isin(receivers, rows), np.isin(receivers, anchors)
    new = ~aligned.has_vector[receivers]
    rare = new | (graph.counts[receivers] < RARE_COUNT)
    imported = aligned.prior[receivers] > 0
    channels = _build_channels(graph, receivers)
    unit = normalize_rows(aligned.matrix)
    subwords = _predict_from_subwords(aligned, unit, receivers[rare])
    # New words start at random, so that those linked only to each other form separate clusters.
    start = np.random.default_rng(0).standard_normal((new.sum(), unit.shape[1]), np.float32)
    unit[receivers[new]] = normalize_rows(start)

    estimates = unit[receivers]
    for _ in range(ROUNDS):
        messages = [multiply_sparse(channel, unit) for channel in channels]
        means = sum(messages[1:], messages[0])
        sums = np.hstack(messages) / compute_row_norms(means).clip(min=1e-6)[:, None]
        # Subword features would prevent a frequent word from moving when its usage changes.
        for group, features in ((rare, np.hstack([sums[rare], subwords])), (~rare, sums[~rare])):
            if is_query[group].any():
                targets = unit[receivers[group & is_anchor]]
                baseline = normalize_rows(means[group])
                predicted = _fit_and_predict(features, baseline, is_anchor[group], targets)
                # A short prediction is uncertain, so an imported vector makes up the shortfall.
                lengths = compute_row_norms(predicted)
                relative = lengths / max(float(np.median(lengths)), 1e-6)
                shortfall = (1 - relative).clip(min=0) * imported[group]
                predicted += 2 * shortfall[:, None] * unit[receivers[group]]
                reached = features.any(axis=1) & predicted.any(axis=1)
                estimates[np.flatnonzero(group)[reached]] = normalize_rows(predicted[reached])
        unit[receivers[new]] = estimates[new]
    return estimates[np.searchsorted(receivers, rows)]


def _sample_anchors(counts: Floats, stable: Indices) -> Indices:
    """Sample rare and common words with a fixed seed, excluding those with the most links."""
    stable = stable[np.argsort(counts[stable], kind="stable")]
    rare, common = np.split(stable, [np.searchsorted(counts[stable], RARE_COUNT)])
    common = common[: max(len(common) * 2 // 3, COMMON_ANCHORS)]
    rng = np.random.default_rng(0)
    return np.r_[rng.permutation(rare)[:RARE_ANCHORS], rng.permutation(common)[:COMMON_ANCHORS]]


def _build_channels(graph: WordGraph, receivers: Indices) -> list[csr_array]:
    """Return the (receivers, n) associations for each band and neighbor class."""
    size = len(graph)
    ranks = invert_indices(np.argsort(-graph.strengths, kind="stable"), size)
    classes = np.searchsorted(CLASS_RANKS, ranks, side="right").astype(np.int8)
    rows, columns = invert_indices(receivers, size), np.arange(size, dtype=np.int32)

    def split_band(pairs: csr_array) -> list[csr_array]:
        band = ASSOCIATION.compute_rows(pairs, graph.strengths, rows, columns)
        entry_classes = classes[band.indices]
        parts = []
        for index in range(classes.max() + 1):
            entries = np.flatnonzero(entry_classes == index)
            indptr = np.searchsorted(entries, band.indptr).astype(band.indptr.dtype)
            parts.append(csr_array((band.data[entries], band.indices[entries], indptr), band.shape))
        return parts

    bands = map_threads(split_band, (graph.near_pairs, graph.pairs))
    return [part for band in bands for part in band]


def _predict_from_subwords(aligned: AlignedState, unit: Matrix, receivers: Indices) -> Matrix:
    """Predict each receiver's vector from its n-grams, fitted on alphabetically adjacent words."""
    nearby = receivers[:, None] + np.arange(-STEM_RADIUS, STEM_RADIUS + 1)
    pool = np.unique(nearby.clip(0, len(unit) - 1))
    indices = np.searchsorted(pool, receivers)
    confidence = aligned.has_vector[pool].astype(np.float32)
    # Exclude the receivers, or the regression would learn to rely on subwords alone.
    confidence[indices] = 0
    if not confidence.any():
        return np.zeros_like(unit[receivers])
    features = build_ngram_features([aligned.graph.words[i] for i in pool])
    return fit_subwords(features, unit[pool], confidence).predicted[indices]


def _fit_and_predict(features: Matrix, means: Matrix, is_anchor: Mask, targets: Matrix) -> Matrix:
    """Fit a ridge regression from the anchors' `features` to `targets`, and predict all rows.

    With few targets, the predictions are shrunk toward `means`, the neighbors' mean vectors.
    """
    if not len(targets):
        return means
    width = features.shape[1]
    shrinkage = (width / (width + len(targets))) ** 2
    features = features - features[is_anchor].mean(axis=0)
    inputs = features[is_anchor]
    gram = (inputs.T @ inputs).astype(np.float64)
    gram += (RIDGE * gram.trace() / len(targets) + 1e-6) * np.eye(width)
    residuals = targets - shrinkage * means[is_anchor]
    offset = residuals.mean(axis=0)
    mapping = np.linalg.solve(gram, inputs.T @ (residuals - offset)).astype(np.float32)
    return shrinkage * means + (1 - shrinkage) * offset + features @ mapping
