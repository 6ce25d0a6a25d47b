"""A compact index from which one word's links are read in milliseconds.

Blocks hold an upper triangle, so half of a word's links are in the rows of the preceding words.
Transposing takes seconds and doubles the memory, so those rows are bisected in parallel instead.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Self

import numpy as np

from graphstore.counts import UNIT
from graphstore.runtime.array_types import Array, Indices, Integers
from graphstore.runtime.threads import stream_threads

_CHUNK_ENTRIES = 1 << 18
_PAGE_BITS = 16
_MAX_STEPS = np.iinfo(np.uint16).max
# Sums of 1/distance up to distance 10 are multiples of this, and those under 26 fit in 16 bits.
_STEP = UNIT // 2520
_ARRAYS = ("degrees", "_starts", "_columns", "_steps", "_odd", "_remainders")


class AdjacencyIndex:
    """An upper-triangular matrix of weights in UNITs, CSR or packed, stored in four bytes per link.

    Rows are split into pages of 2¹⁶ columns, so a column takes 16 bits. So does a weight; the few
    that do not fit have a separate remainder. `degrees`, (n,), is each word's link count.
    """

    def __init__(self, matrix: Any) -> None:
        indptr = matrix.indptr.astype(np.int64)
        size, links = len(indptr) - 1, int(indptr[-1])
        self.degrees = np.diff(indptr)
        self._starts = np.zeros(size * self._pages + 1, dtype=np.min_scalar_type(links))
        self._columns, self._steps = np.empty((2, links), dtype=np.uint16)

        def fill_chunk(chunk: tuple[int, int]) -> tuple[Integers, Integers, Integers]:
            low, high = chunk
            columns, weights = matrix.indices[low:high], matrix.data[low:high]
            self._columns[low:high] = columns
            steps = np.minimum(weights // _STEP, _MAX_STEPS)
            self._steps[low:high] = steps
            steps *= _STEP
            inexact = np.flatnonzero(steps != weights)
            pages = columns >> _PAGE_BITS
            is_first = np.concatenate([[True], pages[1:] != pages[:-1]])
            is_first[indptr[slice(*np.searchsorted(indptr, chunk))] - low] = True
            starts = np.flatnonzero(is_first)
            rows = np.searchsorted(indptr, low + starts, side="right") - 1
            ends = [rows * self._pages + pages[starts] + 1, low + np.append(starts[1:], high - low)]
            remainders = [low + inexact, weights[inexact] - steps[inexact]]
            return np.array(ends), np.array(remainders), columns.astype(np.intp)

        remainders = []
        chunks = pairwise([*range(0, links, _CHUNK_ENTRIES), links])
        for (pages, ends), chunk_remainders, columns in stream_threads(fill_chunk, chunks):
            self._starts[pages] = ends
            np.add.at(self.degrees, columns, 1)
            remainders.append(chunk_remainders)
        np.maximum.accumulate(self._starts, out=self._starts)
        # A sentinel past the last link, so that every search ends on an item.
        self._odd, self._remainders = np.hstack([*remainders, [[links], [0]]])

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any], name: str) -> Self:
        index = cls.__new__(cls)
        vars(index).update({part: fields[f"{name}.{part}"] for part in _ARRAYS})
        return index

    def to_fields(self, name: str) -> dict[str, Array]:
        return {f"{name}.{part}": getattr(self, part) for part in _ARRAYS}

    @property
    def nbytes(self) -> int:
        return sum(getattr(self, part).nbytes for part in _ARRAYS)

    @property
    def _pages(self) -> int:
        return (len(self.degrees) >> _PAGE_BITS) + 1

    def get_weights(self, word: int, others: Indices) -> Integers:
        """Return the weight of the link from `word` to each of `others`, or 0."""
        weights = np.zeros(len(others), dtype=np.int64)
        rows, columns = np.minimum(others, word).astype(np.int64), np.maximum(others, word)
        pages = rows * self._pages + (columns >> _PAGE_BITS)
        offsets = self._starts[pages].astype(np.int64)
        sizes = self._starts[pages + 1] - offsets
        active = np.flatnonzero(sizes)
        offsets, sizes, targets = offsets[active], sizes[active], columns[active].astype(np.uint16)
        for _ in range(int(sizes.max(initial=0)).bit_length()):
            half = sizes >> 1
            offsets += half * (self._columns.take(offsets + half) <= targets)
            sizes -= half
        hit = self._columns[offsets] == targets
        offsets = offsets[hit]
        inexact = np.searchsorted(self._odd, offsets)
        remainders = np.where(self._odd[inexact] == offsets, self._remainders[inexact], 0)
        weights[active[hit]] = self._steps[offsets].astype(np.int64) * _STEP + remainders
        return weights
