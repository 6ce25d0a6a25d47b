"""A conditional logit model, which selects one of a question's options."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from graphstore.runtime.array_types import Floats, Mask, Matrix

# Below 1, so that weights specific to one question type are penalized more.
_TYPE_SCALE = 0.5
_MAX_ITERATIONS = 40


@dataclass(frozen=True)
class ConditionalLogit:
    """The score of option x for a question with type indicators q is [1, q] · `weights` · x."""

    weights: Matrix

    @classmethod
    def fit(
        cls, options: Sequence[Matrix], types: Mask, answers: Sequence[int], *, penalty: float
    ) -> Self:
        """Fit to each question's (options, features) array, row of `types` and answer index."""
        sizes = [len(rows) for rows in options]
        starts = np.cumsum(sizes) - sizes
        features = np.vstack(options)
        # Standardized features are penalized equally and converge faster.
        scale = np.maximum(features.std(axis=0), 0.1)
        features -= features.mean(axis=0)
        features /= scale
        indicators = np.repeat(_add_intercept(types), sizes, axis=0)
        correct = starts + answers
        shape = (indicators.shape[1], features.shape[1])

        def compute_loss(flat: Floats) -> tuple[float, Floats]:
            weights = flat.reshape(shape).astype(np.float32)
            scores = np.einsum("ij,ij->i", features @ weights.T, indicators)
            scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
            # Subnormal numbers are very slow.
            probabilities = np.exp(np.maximum(scores, -30))
            totals = np.add.reduceat(probabilities, starts)
            probabilities /= np.repeat(totals, sizes)
            probabilities[correct] -= 1
            log_loss = (np.log(totals) - scores[correct]).sum(dtype=np.float64)
            gradient = (indicators * probabilities[:, None]).T @ features
            return log_loss + penalty / 2 * flat @ flat, gradient.ravel() + penalty * flat

        start, limits = np.zeros(shape).ravel(), {"maxiter": _MAX_ITERATIONS}
        result = minimize(compute_loss, start, jac=True, method="L-BFGS-B", options=limits)
        return cls((result.x.reshape(shape) / scale).astype(np.float32))

    def score_options(self, options: Matrix, types: Mask) -> Matrix:
        return options @ (_add_intercept(types[None])[0] @ self.weights)


def _add_intercept(types: Mask) -> Matrix:
    return np.column_stack([np.ones(len(types)), _TYPE_SCALE * types]).astype(np.float32)
