"""Impute the vectors of the words that a method could not embed."""

import numpy as np

from embedders.kernels.association import SymmetricRows, invert_indices
from embedders.kernels.linalg import multiply_sparse
from graphstore.counts import UNIT
from graphstore.runtime.array_types import Matrix
from graphstore.vectors import compute_row_norms, normalize_rows
from graphstore.wordgraph import WordGraph

_DIFFUSION_ROUNDS = 10


def diffuse_zero_rows(graph: WordGraph, matrix: Matrix, rng: np.random.Generator) -> None:
    """Fill the zero rows in place: start at random, and repeatedly move toward the neighbors.

    A component outside the axes converges to its own point, a word linked to embedded words joins
    them, and an isolated word stays random.
    """
    zero_rows = np.flatnonzero(~matrix.any(axis=1))
    if not len(zero_rows):
        return
    start = rng.standard_normal((len(zero_rows), matrix.shape[1]), dtype=np.float32)
    matrix[zero_rows] = normalize_rows(start)
    scales = 1 / np.sqrt(np.where(graph.strengths > 0, graph.strengths, 1))
    rows, columns = invert_indices(zero_rows, len(graph)), np.arange(len(graph), dtype=np.int32)
    links = SymmetricRows(graph.pairs, rows, columns, (scales / UNIT, scales)).compute_rows()
    for _ in range(_DIFFUSION_ROUNDS):
        messages = normalize_rows(multiply_sparse(links, matrix))
        # Unequal weights, so that opposite vectors cannot cancel.
        matrix[zero_rows] = normalize_rows(matrix[zero_rows] + 2 * messages)


def compute_median_norm(matrix: Matrix) -> float:
    """Return the median norm of the non-zero rows, or 1 if there are none."""
    lengths = compute_row_norms(matrix)
    return float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0


def fill_invalid_rows(matrix: Matrix, seed: int = 0) -> Matrix:
    """Replace zero or non-finite rows, which a vector index rejects, with seeded random vectors."""
    lengths = compute_row_norms(matrix)
    invalid = ~(np.isfinite(lengths) & (lengths > 0))
    if not invalid.any():
        return matrix
    shape = (invalid.sum(), matrix.shape[1])
    noise = np.random.default_rng(seed).standard_normal(shape, np.float32)
    filled = matrix.copy()
    filled[invalid] = normalize_rows(noise) * compute_median_norm(matrix[~invalid])
    return filled
