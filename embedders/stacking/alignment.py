"""Orthogonal Procrustes alignment of one set of vectors to another."""

import numpy as np

from embedders.postprocess.imputation import compute_median_norm
from graphstore.runtime.array_types import Floats, Matrix
from graphstore.vectors import compute_row_norms, normalize_rows

# Classifiers read mean word vectors, which frequent words dominate, so the alignment weights
# frequent words most.
EVIDENCE_POWER = 0.8


def align_vectors(source: Matrix, target: Matrix, evidence: Floats) -> Matrix:
    """Return `source @ R`, for the orthogonal R maximizing Σ evidence^0.8 · cos(source R, target).

    `source` is (n, a); `target` and the result are (n, b). Zero rows of `target` are ignored.
    If a > b, R projects on the b best-matching directions; otherwise it preserves all cosines.
    """
    weights = (evidence**EVIDENCE_POWER).astype(np.float32)
    cross = (normalize_rows(source) * weights[:, None]).T @ normalize_rows(target)
    left, _, right = np.linalg.svd(cross.astype(np.float64), full_matrices=False)
    return source @ (left @ right).astype(np.float32)


def rescale_vectors(source: Matrix, target: Matrix, fallback: Matrix) -> Matrix:
    """Scale `source` by one factor, so that its row norms match those of `target`.

    If all rows of `target` are zero, match the median norm of `fallback` instead.
    """
    lengths, target_lengths = compute_row_norms(source), compute_row_norms(target)
    if (shared := (lengths > 0) & (target_lengths > 0)).any():
        return source * float(np.median(target_lengths[shared] / lengths[shared]))
    if lengths.any() and fallback.any():
        return source * (compute_median_norm(fallback) / compute_median_norm(source))
    return source
