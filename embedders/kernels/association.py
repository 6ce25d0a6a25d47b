"""Association scores: smoothed positive PMI between words and their contexts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from embedders.kernels.linalg import partition_rows
from graphstore.runtime.array_types import Floats, Indices, Indices32, Integers, Mask, Matrix
from graphstore.runtime.jit import compile_kernel
from graphstore.runtime.threads import get_thread_count, map_threads
from graphstore.sparse.csr_codec import Sparse, build_csr
from graphstore.sparse.row_chunks import slice_rows, split_rows

type Scales = tuple[Floats, Floats]
_Triangle = tuple[Integers, Indices, Integers | Floats]
_Layout = tuple[Indices, Indices, Floats, Floats]


@dataclass(frozen=True, kw_only=True)
class Association:
    """A smoothed positive PMI.

    With x a link's fraction of the band's weight, and p a word's fraction of the total strength,

       lift(i, j)  = x(i, j) / (p(i) · q(j)),   q ∝ p^smoothing, summing to 1
       value(i, j) = log(1 + lift / offset) · emphasis(j)
       emphasis(j) = p(j)^power / sqrt(1 + p(j) / threshold)

    The emphasis favors frequent contexts, but damps those above `threshold`, as word2vec's
    subsampling does.
    """

    smoothing: float
    offset: float
    power: float
    threshold: float

    def compute_rows(
        self, pairs: Sparse, strengths: Floats, rows: Indices, columns: Indices
    ) -> csr_array:
        """Compute a band's float32 associations, with each non-empty row normalized to length 1.

        `pairs` is the band's upper triangle, in any unit. Word i is row `rows[i]` and column
        `columns[i]`; -1 omits it.
        """
        return self.build_band(pairs, strengths, rows, columns).compute_rows()

    def build_band(
        self, pairs: Sparse, strengths: Floats, rows: Indices, columns: Indices
    ) -> "Band":
        """Return the lazy form of `compute_rows`, which computes one row range at a time."""
        fractions = _divide_or_zero(strengths, strengths.sum())
        smoothed = fractions**self.smoothing
        row_scales = _divide_or_zero(1, fractions * 2 * _sum_weights(pairs))
        column_scales = _divide_or_zero(smoothed.sum() / self.offset, smoothed)
        lifts = SymmetricRows(pairs, rows, columns, (row_scales, column_scales))
        emphasis = np.zeros(lifts.shape[1], dtype=np.float32)
        selected = fractions[columns >= 0]
        damping = np.sqrt(1 + selected / self.threshold)
        emphasis[columns[columns >= 0]] = selected**self.power / damping
        return Band(lifts, emphasis)


ASSOCIATION = Association(smoothing=0.9, offset=0.5, power=0.1, threshold=0.003)
# The arguments of `select_strongest` for the context words, and for the words that axes are fitted
# on. Rare words' rows are mostly noise, and boilerplate makes dense cliques of them.
CONTEXTS, CORE = (0.95, 8000), (0.9, 4000)
_CAP_RANK = 128


def select_strongest(strengths: Floats, fraction: float, min_count: int) -> Indices:
    """Return the strongest words that hold `fraction` of the total, but at least `min_count`."""
    order = np.argsort(-strengths, kind="stable")
    totals = np.cumsum(strengths[order])
    return order[: max(min_count, int(np.searchsorted(totals, fraction * totals[-1])) + 1)]


def get_strength_cap(strengths: Floats) -> float:
    """Return the value in the descending `strengths` above which core words weigh the same."""
    return strengths[min(_CAP_RANK, int(np.count_nonzero(strengths)) // 2)]


class SymmetricRows:
    """A scaled float32 submatrix of the symmetric matrix whose upper triangle is `pairs`.

    With `scales` = (a, b), entry (i, j) is multiplied by a[i] · b[j] and stored at (`rows[i]`,
    `columns[j]`); -1 omits a word. A row's entries are ordered by j. The constructor computes only
    `shape` and `indptr`; each `compute_rows` scans the triangle once.
    """

    def __init__(self, pairs: Sparse, rows: Indices, columns: Indices, scales: Scales) -> None:
        self.shape = (int(rows.max(initial=-1)) + 1, int(columns.max(initial=-1)) + 1)
        self._pairs, self._rows, self._columns = pairs, rows, columns
        self._row_scales, self._column_scales = scales[0], np.where(columns >= 0, scales[1], 0.0)
        self._ranges = partition_rows(pairs, pairs.nnz // get_thread_count() + 1)
        # A first pass counts each range's entries per row, so threads write to disjoint offsets.
        sizes = np.zeros((len(self._ranges), self.shape[0]), dtype=np.int64)
        self._scan_pairs(rows >= 0, sizes, np.empty(0, np.int32), np.empty(0, np.float32))
        self.indptr = np.concatenate([[0], np.cumsum(sizes.sum(axis=0))])
        self._offsets = self.indptr[:-1] + np.cumsum(sizes, axis=0) - sizes

    def compute_rows(self, start: int = 0, stop: int | None = None) -> csr_array:
        """Compute rows `start` to `stop` (exclusive); by default, all rows."""
        stop = self.shape[0] if stop is None else stop
        indptr = self.indptr[start : stop + 1] - self.indptr[start]
        indices, data = np.empty(indptr[-1], dtype=np.int32), np.empty(indptr[-1], dtype=np.float32)
        row_mask = (self._rows >= start) & (self._rows < stop)
        self._scan_pairs(row_mask, self._offsets - self.indptr[start], indices, data)
        return build_csr(data, indices, indptr, self.shape[1])

    def _scan_pairs(self, mask: Mask, cursors: Integers, indices: Indices, data: Matrix) -> None:
        row_scales = np.where(mask, self._row_scales, 0.0)
        layout = (self._rows, self._columns, row_scales, self._column_scales)

        def scan_range(index: int) -> None:
            first, last = self._ranges[index]
            for start, stop in split_rows(self._pairs.indptr[first : last + 1]):
                chunk = slice_rows(self._pairs, first + start, first + stop)
                triangle = (chunk.indptr.astype(np.int64), chunk.indices, chunk.data)
                _scatter_entries(triangle, first + start, layout, cursors[index], indices, data)

        map_threads(scan_range, range(len(self._ranges)))


class Band(NamedTuple):
    """The associations of one band. A row's values do not depend on the requested row range."""

    lifts: SymmetricRows
    emphasis: Matrix

    def compute_rows(self, start: int = 0, stop: int | None = None) -> csr_array:
        lifts = self.lifts.compute_rows(start, stop)

        def transform_rows(rows: tuple[int, int]) -> None:
            indptr = lifts.indptr[rows[0] : rows[1] + 1]
            entries = slice(indptr[0], indptr[-1])
            values = lifts.data[entries]
            np.log1p(values, out=values)
            values *= self.emphasis.take(lifts.indices[entries])
            sizes = np.diff(indptr)
            squares = np.add.reduceat(values * values, indptr[:-1][sizes > 0] - indptr[0])
            scales = _divide_or_zero(1, np.sqrt(squares)).astype(np.float32)
            values *= np.repeat(scales, sizes[sizes > 0])

        map_threads(transform_rows, partition_rows(lifts))
        return lifts


def invert_indices(indices: Indices, size: int) -> Indices32:
    """Return, for each of `size` words, its position in `indices`, or -1."""
    inverse = np.full(size, -1, dtype=np.int32)
    inverse[indices] = np.arange(len(indices))
    return inverse


def _sum_weights(pairs: Sparse) -> float:
    def sum_chunk(rows: tuple[int, int]) -> float:
        return pairs.data[pairs.indptr[rows[0]] : pairs.indptr[rows[1]]].sum(dtype=np.float64)

    return sum(map_threads(sum_chunk, split_rows(pairs.indptr)))


def _divide_or_zero(dividend: Floats | float, divisor: Floats | float) -> Floats:
    out = np.zeros(np.broadcast(dividend, divisor).shape)
    return np.divide(dividend, divisor, out=out, where=np.greater(divisor, 0))


@compile_kernel()
def _scatter_entries(
    triangle: _Triangle, start: int, layout: _Layout, cursors: Integers, out: Indices, data: Matrix
) -> None:
    """Advance the cursors of each link's endpoints; write there unless `data` is empty.

    `triangle` is a CSR chunk whose first row is word `start`. `out` receives the column indices.
    """
    indptr, indices, weights = triangle
    rows, columns, row_scales, column_scales = layout
    write = len(data) > 0
    for i in range(start, start + len(indptr) - 1):
        for entry in range(indptr[i - start], indptr[i - start + 1]):
            j = np.int64(indices[entry])
            for word, context in ((i, j), (j, i)):
                value = weights[entry] * row_scales[word] * column_scales[context]
                if value > 0:
                    if write:
                        out[cursors[rows[word]]] = columns[context]
                        data[cursors[rows[word]]] = value
                    cursors[rows[word]] += 1
