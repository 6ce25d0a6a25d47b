"""Step sizes and interpolation between old vectors and their new estimates."""

import numpy as np

from embedders.stacking.state import AlignedState
from graphstore.runtime.array_types import Floats, Indices, Matrix
from graphstore.vectors import compute_row_norms, normalize_rows

# The target lower bound on the mean cosine between the old and the updated vectors.
STABILITY_FLOOR = 0.955
# The overlaps of word frequencies at which a batch's domain similarity is 0 and 1.
SAME_DOMAIN = (0.5, 0.8)
# The count quantiles between which a word changes from rare to common. Common words have a fixed
# step exponent; rare words get the first of `RARE_EXPONENTS` that satisfies the floor.
COMMON = (0.7, 0.9)
COMMON_EXPONENT = 4.0
RARE_EXPONENTS = np.linspace(2, 0.5, 16)
# The relative frequencies between which the exponent of very frequent words falls back to 1.
HIGH_FREQUENCY = (2e-5, 2e-4)
# The fractions of new occurrences between which they become a word's majority.
MAJORITY = (0.45, 0.6)
# The cosines with the estimate at which a word's usage counts as changed and as unchanged. Messages
# are sums of old vectors, so they show less change than a fit does.
CHANGED_BY_FIT = (0.55, 0.7)
CHANGED_BY_MESSAGES = (0.7, 0.85)
# The mean cosine that changed words may cost, even below the floor.
MIN_BUDGET = 0.001


def compute_steps(aligned: AlignedState, moved: Indices, estimate: Matrix, is_fit: bool) -> Floats:
    """Return the interpolation weight toward `estimate` for each of the words `moved`.

    The weight is 1 - (1 - novelty)^exponent. The exponent is 1 unless `estimate` is a full fit on
    more text of the same domain: the old vector is then only a noisier estimate, whose influence
    would never vanish at an exponent of 1.
    """
    old, novelty = aligned.matrix[moved], aligned.novelty[moved]
    cosines = np.einsum("ij,ij->i", normalize_rows(old), normalize_rows(estimate)).clip(-1, 1)
    angles = np.arccos(cosines) * aligned.has_vector[moved]
    budget = (1 - STABILITY_FLOOR) * aligned.has_vector.sum()

    def compute_loss(steps: Floats) -> Floats:
        return 1 - np.cos(steps * angles)

    steps = novelty
    if is_fit and (similarity := np.interp(_compute_overlap(aligned), SAME_DOMAIN, (0, 1))):
        counts = aligned.graph.counts
        quantiles = np.searchsorted(np.sort(counts), counts[moved]) / len(counts)
        common = np.interp(quantiles, COMMON, (0, 1))
        frequencies = np.log(counts[moved].clip(min=1) / counts.sum())
        common_exponent = np.interp(frequencies, np.log(HIGH_FREQUENCY), (COMMON_EXPONENT, 1))
        for rare in RARE_EXPONENTS:
            exponent = common * common_exponent + (1 - common) * rare
            steps = 1 - (1 - novelty) ** (1 + similarity * (exponent - 1))
            if compute_loss(steps).sum() <= budget:
                break

    # Words whose occurrences are mostly a new usage take a full step, in order of evidence and
    # within the budget: when a corpus doubles, many rare words appear changed by chance.
    changed = np.interp(cosines, CHANGED_BY_FIT if is_fit else CHANGED_BY_MESSAGES, (1, 0))
    full_steps = steps + (1 - steps) * changed * np.interp(novelty, MAJORITY, (0, 1))
    slack = max(budget - compute_loss(steps).sum(), MIN_BUDGET * aligned.has_vector.sum())
    order = np.argsort(-aligned.count_delta[moved] * (1 - cosines) ** 3, kind="stable")
    costs = (compute_loss(full_steps) - compute_loss(steps))[order]
    accepted = order[np.cumsum(costs) - costs <= slack]
    steps[accepted] = full_steps[accepted]
    return steps


def interpolate_rows(old: Matrix, estimate: Matrix, steps: Floats) -> Matrix:
    """Interpolate each row's direction and norm separately, by `steps`, toward `estimate`.

    A linear interpolation would shorten the vectors that rotate.
    """
    step = steps.astype(np.float32)[:, None]
    direction = (1 - step) * normalize_rows(old) + step * normalize_rows(estimate)
    cancelled = compute_row_norms(direction) < 1e-6
    direction[cancelled] = estimate[cancelled]
    old_norms, new_norms = compute_row_norms(old)[:, None], compute_row_norms(estimate)[:, None]
    return normalize_rows(direction) * ((1 - step) * old_norms + step * new_norms)


def _compute_overlap(aligned: AlignedState) -> float:
    """Return the overlap of the old and the new text's word frequencies, from 0 to 1."""
    old, new = (counts / max(counts.sum(), 1) for counts in (aligned.seen, aligned.count_delta))
    return float(np.minimum(old, new).sum())
