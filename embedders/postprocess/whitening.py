"""Centering, partial whitening and PCA reduction of word vectors."""

import numpy as np

from embedders.kernels.linalg import compute_principal_axes
from graphstore.runtime.array_types import Matrix
from graphstore.vectors import compute_row_norms, normalize_rows
from graphstore.wordgraph import WordGraph

_COUNT_POWER = 0.4
# Less than 1, so that identical vectors do not become zero.
_CENTERING = 0.6
_WHITENING_POWER = 0.3
# In text, the k-th singular value is at most about exp(a / k + b) times the next.
_TYPICAL_DECAY = (0.6, 0.02)
_WORDS_PER_DIMENSION = 20


def center_rows(unit: Matrix, graph: WordGraph) -> Matrix:
    """Subtract `_CENTERING` times the weighted mean from the non-zero rows, in place."""
    weights = compute_word_weights(graph)
    nonzero = compute_row_norms(unit) > 0
    if nonzero.any():
        mean = weights @ unit / weights[nonzero].sum()
        np.subtract(unit, _CENTERING * mean, out=unit, where=nonzero[:, None])
    return unit


def reduce_dimensions(unit: Matrix, graph: WordGraph, dimensions: int) -> Matrix:
    """Project `unit` on its leading principal axes; return unit or zero rows of `dimensions`.

    `unit` is centered in place. If its rank is lower, the remaining columns are zero.
    """
    centered = center_rows(unit, graph)
    weights = np.sqrt(compute_word_weights(graph))
    directions, values = compute_principal_axes(centered * weights[:, None])
    rank = min(dimensions, len(values))
    mapping = np.zeros((unit.shape[1], dimensions), dtype=np.float32)
    ratio = compute_sample_ratio(len(unit), dimensions)
    factors = compute_whitening(values, _WHITENING_POWER * ratio) * values ** (1 - ratio)
    mapping[:, :rank] = (directions * factors)[:, :rank]
    return normalize_rows(centered @ mapping)


def compute_sample_ratio(word_count: int, dimensions: int) -> float:
    """Return 1 if `word_count` suffices for `dimensions`, and near 0 if most axes are noise."""
    return min(1.0, word_count / (_WORDS_PER_DIMENSION * dimensions))


def compute_whitening(values: Matrix, power: float) -> Matrix:
    """Return the factors values^-power for descending singular `values`, except across gaps.

    In text the values decay smoothly, and the minor axes are as informative as the major ones. A
    steeper decay separates signal from noise, so it is amplified instead.
    """
    decays = -np.diff(np.log(values), prepend=np.log(values[:1]))
    typical = _TYPICAL_DECAY[0] / np.arange(len(values)).clip(min=1) + _TYPICAL_DECAY[1]
    gaps = np.maximum(decays - typical, 0)
    # The first axis is often only the component that all words share.
    gaps[:2] = 0
    return np.exp(power * np.cumsum(np.minimum(decays, typical) - gaps)).astype(np.float32)


def compute_word_weights(graph: WordGraph) -> Matrix:
    return np.maximum(graph.counts, 1).astype(np.float32) ** _COUNT_POWER
