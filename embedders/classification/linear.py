"""A linear support-vector machine, and probability calibration of its margins."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array, hstack
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from embedders.classification.features import Features, LinearModel
from graphstore.runtime.array_types import Floats, Indices, Matrix

_PENALTY = 0.5
_TOLERANCE = 0.1
# The calibration without held-out examples. Regularizing toward it keeps the scale finite.
_DEFAULT_FACTORS = (4.0, 0.0)
_REGULARIZATION = 0.05


class Calibration(NamedTuple):
    """Probabilities are softmax(scale · margins + shift); `loss` is their held-out log loss."""

    scale: float
    shift: Matrix
    loss: float

    def predict_classes(self, margins: Matrix) -> Indices:
        return (self.scale * margins + self.shift).argmax(axis=1)


def fit_svm(features: Features, classes: Indices, *, fraction: float, seed: int) -> LinearModel:
    """Fit a one-vs-rest SVM with balanced class weights.

    The spaces get `fraction` of the squared feature norm. The result takes unscaled features.
    """
    scales = (1 - fraction) ** 0.5, fraction**0.5
    parts = features.ngrams * scales[0], csr_array(features.embeddings * scales[1])
    joined = hstack(parts, format="csr", dtype=np.float64)
    # liblinear accepts only 32-bit indices.
    joined.indices, joined.indptr = joined.indices.astype(np.int32), joined.indptr.astype(np.int32)
    sizes = np.bincount(classes)
    svm = LinearSVC(C=_PENALTY, tol=_TOLERANCE, dual=True, random_state=seed)
    # Duplicate texts with conflicting labels converge slowly, long after the margins settle.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm.fit(joined, classes, sample_weight=sizes.mean() / sizes[classes])
    weights, bias = svm.coef_.T, svm.intercept_
    if len(sizes) == 2:
        weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
    ngram_weights, space_weights = np.split(weights, [features.ngrams.shape[1]])
    arrays = ngram_weights * scales[0], space_weights * scales[1], bias
    return LinearModel(*(np.ascontiguousarray(array, dtype=np.float32) for array in arrays))


def fit_calibration(margins: Matrix, classes: Indices, sizes: Indices) -> Calibration:
    """Find the a and b that maximize the likelihood of softmax(a · margins + b · log sizes).

    `margins`, (texts, classes), come from held-out texts, and may have no rows.
    """
    prior = np.log(sizes / sizes.mean())

    def compute_loss(factors: Floats) -> float:
        logits = factors[0] * margins.astype(np.float64) + factors[1] * prior
        log_loss = -log_softmax(logits, axis=1)[np.arange(len(classes)), classes]
        return float(log_loss.sum() + _REGULARIZATION * np.sum((factors - _DEFAULT_FACTORS) ** 2))

    optimum = minimize(compute_loss, _DEFAULT_FACTORS, bounds=[(0.1, None), (0, 1)])
    return Calibration(float(optimum.x[0]), (optimum.x[1] * prior).astype(np.float32), optimum.fun)
