"""Detection of boilerplate, such as signatures and headers, from co-occurrence counts."""

import re
from collections.abc import Iterable

import numpy as np

from graphstore.counts import NEAR_WINDOW, UNIT
from graphstore.evidence.frequency_baseline import compute_local_medians
from graphstore.runtime.array_types import Floats, Indices, Integers

# The variety of a boilerplate word, and the lowest variety of an ordinary word.
_VARIETY_RANGE = (0.55, 0.95)
_MIN_TRUST = 0.05
# Host names in message ids and quotation lines have varied contexts, so a pattern detects them.
_ADDRESS = re.compile(r"\w[.@][^\W\d]{2}")
_ADDRESS_TRUST = 0.3


def compute_variety(counts: Integers, degrees: Indices) -> Floats:
    """Return each word's degree divided by the median degree at its count, capped at 1.

    A word in a signature has the same few neighbors however often it is repeated.
    """
    counts = counts.clip(min=1)
    ratios = degrees.clip(min=1) / counts
    return (ratios / compute_local_medians(ratios, np.log(counts))).clip(max=1)


def compute_trust(words: Iterable[str], varieties: Floats) -> Floats:
    """Return values near 0 for boilerplate words, and 1 for ordinary words."""
    factors = [_ADDRESS_TRUST if _ADDRESS.search(word) else 1 for word in words]
    return np.interp(varieties, _VARIETY_RANGE, (_MIN_TRUST, 1)) * factors


def cap_repeated_links(weights: Integers, near: Integers, window: int) -> Integers:
    """Cap `weights` at 1 where a link could come from a single distance, as in a repeated line.

    In free text, frequent pairs co-occur at many distances, so their weight is partly near and
    partly far, or is no multiple of any one 1/distance.
    """
    if window <= NEAR_WINDOW:
        return weights
    heavy = weights > UNIT
    total, near_total = weights[heavy], near[heavy]
    repeated = near_total == total
    for distance in range(NEAR_WINDOW + 1, window + 1):
        repeated |= (near_total == 0) & (total % (UNIT // distance) == 0)
    capped = weights.copy()
    capped[heavy] = np.where(repeated, UNIT, total)
    return capped
