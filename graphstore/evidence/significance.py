"""The size and significance of each word's shift in usage between two graphs."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from graphstore.counts import PairCounts
from graphstore.evidence.frequency_baseline import compute_local_medians
from graphstore.evidence.joint_svd import CorpusEmbedding, embed_corpora, find_common_words
from graphstore.runtime.array_types import Floats, Indices

# The null model, fitted to random halves of real corpora (see benchmarks/evidence.py). Words are
# bursty, so errors fall more slowly than 1/√count and have the heavy tails of Student's t.
_ERROR_SCALE = 0.33
_ERROR_POWER = 0.4
_VARIETY_POWER = 3
_DEGREES_OF_FREEDOM = 5
_BOUND_QUANTILE = 0.99


class Shifts(NamedTuple):
    """The m words common to two graphs, by descending `change`, with their (2, m) `rows`."""

    sides: list[CorpusEmbedding]
    rows: Indices
    change: Floats
    confidence: Floats


def measure_shifts(first: PairCounts, second: PairCounts) -> Shifts:
    """Compare each common word's two vectors. docs/compare.md has the equations."""
    rows, fractions = find_common_words(first.vocabulary, second.vocabulary)
    if not len(fractions):
        return Shifts([], rows, fractions, fractions)
    left, right = sides = embed_corpora([first, second], rows, fractions)
    i, j = rows = rows[:, left.unit[rows[0]].any(axis=1) & right.unit[rows[1]].any(axis=1)]
    distance = 1 - np.einsum("ij,ij->i", left.unit[i], right.unit[j], dtype=np.float64)
    noise = left.noise[i] + right.noise[j]
    excess = distance - noise * compute_local_medians(distance / noise, np.log(noise))
    sizes = [side.vocabulary.counts * side.variety**_VARIETY_POWER for side in sides]
    error = _ERROR_SCALE * (1 / sizes[0][i] + 1 / sizes[1][j]) ** _ERROR_POWER
    p_values = stdtr(_DEGREES_OF_FREEDOM, -excess / error)
    change = (excess - stdtrit(_DEGREES_OF_FREEDOM, _BOUND_QUANTILE) * error).clip(min=0)
    order = np.lexsort((p_values, -change))
    confidence = 1 - adjust_p_values(p_values)
    return Shifts(sides, rows[:, order], change[order].clip(max=1), confidence[order])


def adjust_p_values(p_values: Floats) -> Floats:
    """Apply the Benjamini-Hochberg correction. `scipy.stats` would take a second to import."""
    order = np.argsort(-p_values)
    rates = p_values[order] * len(order) / np.arange(len(order), 0, -1)
    return np.minimum.accumulate(rates)[np.argsort(order)]
