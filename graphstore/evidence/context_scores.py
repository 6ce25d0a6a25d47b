"""Scores of the shared and distinctive contexts of two words. See docs/explain.md."""

import numpy as np

from graphstore.evidence.context_reader import Contexts, PairContexts
from graphstore.runtime.array_types import Floats, Matrix
from graphstore.runtime.fork_handlers import defer_forks
from graphstore.vectors import normalize_rows

# A context with this fraction of the total strength has half weight, which damps stop words.
_DAMPING_FRACTION = 0.001
# The link weight at which a difference counts half; one co-occurrence weighs at most 1.
_HALF_SUPPORT = 2
_MIN_AGREEMENT = 0.1


def score_contexts(contexts: Contexts, pair: PairContexts) -> Floats:
    """Return (3, m) scores: shared, distinctive of the first word, and of the second."""
    fractions, capped = contexts.strengths / contexts.total, pair.capped
    emphasis = 1 / (1 + fractions / _DAMPING_FRACTION)
    expected = np.outer(pair.strengths.clip(min=1e-9), fractions)
    lifts = capped / expected
    # The first factor is small for rare contexts, and the second for common ones.
    smoothed_pmi = np.log(((capped + 1) / (expected + 1)).clip(min=1))
    associations = smoothed_pmi * np.sqrt(np.log(lifts.clip(min=1)))
    # A missing link is evidence only if the other word is frequent enough to expect it.
    deficit = (1 - (pair.weights[::-1] + 0.5) / (lifts * expected[::-1] + 0.5)).clip(min=0)
    excess = (associations - 2 * associations[::-1]).clip(min=0)
    distinctive = excess * deficit**2 * capped / (capped + _HALF_SUPPORT) * emphasis
    shared = associations[0] * associations[1] * emphasis**1.5
    return np.vstack([shared, distinctive]) * contexts.trust**2


@defer_forks()
def compute_agreement(contexts: Matrix, words: Matrix) -> Matrix:
    """Return (3, m) factors for those scores, from the vectors of `contexts` and of both `words`.

    A context far from a word had little effect on its vector. Missing vectors are zeros.
    """
    first, second = normalize_rows(words) @ normalize_rows(contexts).T
    cosines = np.array([(first + second) / 2, first - second / 2, second - first / 2])
    return _MIN_AGREEMENT + cosines.clip(min=0)
