"""The expected value of a measure among words of similar frequency."""

import numpy as np

from graphstore.runtime.array_types import Floats

_MIN_BIN_SIZE = 25
# Bins double in size from both ends, where a trend curves most, toward the middle.
_GROWTH = np.log(2)


def compute_local_medians(values: Floats, keys: Floats) -> Floats:
    """Return for each item the median of `values` over the items with similar `keys`."""
    size = len(values)
    if not size:
        return values
    extent = np.log(size / _MIN_BIN_SIZE - 1) if size > 2 * _MIN_BIN_SIZE else 0
    edges = size / (1 + np.exp(np.arange(extent, -extent, -_GROWTH)))
    bins = np.split(np.argsort(keys, kind="stable"), edges.astype(int))
    centers, medians = ([np.median(array[indices]) for indices in bins] for array in (keys, values))
    return np.interp(keys, centers, medians)
