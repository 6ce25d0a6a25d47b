"""Scores with 95% confidence intervals, from a bootstrap that is paired across systems."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from graphstore.runtime.array_types import Floats, Indices

# Maps the (resamples, units) counts of each unit to the metric of each resample.
Statistic = Callable[[Floats], Floats]

MIN_UNITS = 5
_MIN_RESAMPLES = 30
_MAX_WEIGHTS = 5_000_000


class Score(NamedTuple):
    """One system's metric, times 100, on `covered` of a test's `total` items.

    `difference` is `value` minus the first system's. `verdict` is "better" or "worse" if its
    interval excludes 0, else "unclear". A field is None where it is undefined: a value without
    items, an interval with too few units, or the first system's difference.
    """

    test: str
    kind: str
    metric: str
    system: str
    covered: int
    total: int
    value: float | None = None
    low: float | None = None
    high: float | None = None
    difference: float | None = None
    difference_low: float | None = None
    difference_high: float | None = None
    verdict: str | None = None


@dataclass(frozen=True)
class Measurement:
    """Each system's metric, as a function of `units` independent sampling units."""

    metric: str
    covered: int
    total: int
    units: int
    statistics: Mapping[str, Statistic]
    _: KW_ONLY
    min_value: float = 0.0
    resamples: int = 1000

    def compute_value(self, system: str) -> float:
        """Return the metric times 100, or NaN if there are no units."""
        if not self.units:
            return float("nan")
        return 100 * float(self.statistics[system](np.ones((1, self.units)))[0])

    def compute_scores(self, test: str, kind: str, *, seed: int = 0) -> Iterator[Score]:
        weights, limit = self._draw_weights(seed), 100 * (1 - self.min_value)
        reference = None
        for system, statistic in self.statistics.items():
            labels = test, kind, self.metric, system, self.covered, self.total
            if not self.units:
                yield Score(*labels)
                continue
            resampled = np.empty(0) if weights is None else 100 * statistic(weights)
            values = np.append(self.compute_value(system), resampled)
            estimate = self._compute_interval(values, 100 * self.min_value, 100)
            if reference is None:
                reference = values
                yield Score(*labels, *estimate)
                continue
            difference, low, high = self._compute_interval(values - reference, -limit, limit)
            verdict = "better" if (low or 0) > 0 else "worse" if (high or 0) < 0 else "unclear"
            yield Score(*labels, *estimate, difference, low, high, verdict)

    def _draw_weights(self, seed: int) -> Floats | None:
        if self.units < MIN_UNITS:
            return None
        resamples = max(_MIN_RESAMPLES, min(self.resamples, _MAX_WEIGHTS // self.units))
        indices = np.random.default_rng(seed).integers(self.units, size=(resamples, self.units))
        return np.array([np.bincount(row, minlength=self.units) for row in indices], dtype=float)

    def _compute_interval(
        self, values: Floats, minimum: float, maximum: float
    ) -> tuple[float, float | None, float | None]:
        """Return `values[0]` and its bounds, from the resampled values that follow it."""
        value = float(values[0])
        if len(values) == 1:
            return value, None, None
        # Centered on the value, not percentile-based: a resample has fewer distinct words than the
        # test, which biases purity upward.
        margin = float(stdtrit(self.units - 1, 0.975) * values[1:].std(ddof=1))
        if margin < 1e-9:
            # Rule of three: an event unobserved in n trials has a 95% upper bound of 3/n.
            margin = 300 / self.units
        return value, max(minimum, value - margin), min(maximum, value + margin)


def encode_groups(groups: ArrayLike) -> tuple[Indices, int]:
    """Return each item's group index and the number of groups."""
    distinct, units = np.unique(groups, axis=0, return_inverse=True)
    return units.ravel(), len(distinct)


def make_ratio(units: Indices, numerators: ArrayLike, denominators: ArrayLike = 1) -> Statistic:
    """Return the statistic Σ `numerators` / Σ `denominators`; item i belongs to `units[i]`."""
    totals = np.bincount(units, np.broadcast_to(numerators, units.shape))
    sizes = np.bincount(units, np.broadcast_to(denominators, units.shape))
    return lambda weights: weights @ totals / np.maximum(weights @ sizes, np.finfo(float).tiny)
