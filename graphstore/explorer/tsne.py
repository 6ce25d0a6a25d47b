"""A 2-D layout of a few thousand vectors by t-SNE (van der Maaten and Hinton, 2008)."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from graphstore.runtime.array_types import Matrix
from graphstore.runtime.fork_handlers import defer_forks
from graphstore.vectors import normalize_rows

_NEIGHBOR_COUNT = 15
# (steps, exaggeration, momentum) of each phase. The first forms the large clusters.
_PHASES = ((60, 6.0, 0.5), (190, 1.0, 0.85))
_MAX_STEP = 2.0
# A chunk of the (n, n) kernel with this many cells fits the CPU cache.
_CHUNK_CELLS = 1 << 17


@defer_forks()
def compute_layout(matrix: Matrix) -> Matrix:
    """Return (n, 2) points within [-1, 1], in which rows with a high cosine are close."""
    unit_vectors, size = normalize_rows(matrix), len(matrix)
    if size < 2:
        return np.zeros((size, 2), np.float32)
    affinities = _compute_affinities(unit_vectors)
    points = _initialize_points(unit_vectors)
    velocity = np.zeros_like(points)
    for steps, exaggeration, momentum in _PHASES:
        for _ in range(steps):
            attraction = _compute_attraction(points, affinities)
            force = exaggeration * attraction - _compute_repulsion(points)
            velocity = momentum * velocity - size / exaggeration * force
            velocity = velocity.clip(-_MAX_STEP, _MAX_STEP)
            points += velocity
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    return points / (np.abs(points).max() or 1)


def _compute_affinities(unit: Matrix) -> Any:
    """Return a symmetric P that sums to 1. Ranks replace the paper's perplexity search."""
    size, k = len(unit), min(_NEIGHBOR_COUNT, len(unit) // 4 + 1)
    distances = -(unit @ unit.T)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, k - 1)[:, :k]
    ranks = np.take_along_axis(distances, nearest, axis=1).argsort().argsort()
    weights = 1 / (ranks.ravel().astype(np.float32) + 2)
    links = csr_array((weights, nearest.ravel(), np.arange(size + 1) * k), shape=(size, size))
    return ((links + links.T) / (2 * weights.sum())).tocoo()


def _initialize_points(unit: Matrix) -> Matrix:
    """Project onto two principal components. A seeded jitter separates equal rows."""
    left, values, _ = np.linalg.svd(unit - unit.mean(axis=0), full_matrices=False)
    plane = left[:, :2] * values[:2]
    jitter = np.random.default_rng(0).normal(scale=1e-4, size=(len(unit), 2))
    return (0.01 * plane / (plane.std() or 1) + jitter).astype(np.float32)


def _compute_attraction(points: Matrix, affinities: Any) -> Matrix:
    """For each i, sum p_ij w_ij (y_i - y_j) over j, where w = 1 / (1 + distance²)."""
    x, y = (axis.take(affinities.row) - axis.take(affinities.col) for axis in points.T)
    weights = affinities.data / (1 + x * x + y * y)
    sums = [np.bincount(affinities.row, weights * delta, len(points)) for delta in (x, y)]
    return np.column_stack(sums).astype(np.float32)


def _compute_repulsion(points: Matrix) -> Matrix:
    """For each i, sum w_ij² (y_i - y_j) over j, and divide by the sum of all w."""
    size = len(points)
    squares, ones = (points * points).sum(axis=1), np.ones(size, np.float32)
    # The product of these two is 1 + distance².
    left = np.column_stack([-2 * points, squares + 1, ones])
    right = np.vstack([points.T, ones, squares])
    columns = np.column_stack([points, ones])
    sums, total = np.empty_like(columns), 0.0
    step = max(1, _CHUNK_CELLS // size)
    for start in range(0, size, step):
        kernel = left[start : start + step] @ right
        np.reciprocal(kernel, out=kernel)
        np.fill_diagonal(kernel[:, start:], 0)
        total += float((kernel @ ones).sum())
        sums[start : start + step] = np.square(kernel, out=kernel) @ columns
    return (points * sums[:, 2:] - sums[:, :2]) / total
