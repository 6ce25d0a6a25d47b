"""Multithreaded float32 linear algebra whose results do not depend on the thread count.

Each output row is summed by one thread in a fixed order. Dense products use BLAS, whose summation
order depends on its thread count: run them under `threadpoolctl.threadpool_limits(1)`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graphstore.progress import Progress, ignore_progress
from graphstore.runtime.array_types import Array, Floats, Indices, Indices32, Integers, Matrix
from graphstore.runtime.disk_spill import MatrixBuffer
from graphstore.runtime.jit import compile_kernel
from graphstore.runtime.threads import map_threads, stream_threads
from graphstore.sparse.row_chunks import slice_rows, split_rows

type Shape = tuple[int, int]

_ENTRIES_PER_TASK = 1 << 18
TILE_ENTRIES = 1 << 22
# BLAS multiplies this many dense cells in about the time of one sparse entry.
_CELLS_PER_ENTRY = 6
_CELLS_PER_TASK = 1 << 21
_PAIRS_PER_TASK = 2048
_ROWS_PER_TASK = 1 << 13
# An eigenvalue below this fraction of the largest is float32 rounding error.
_RANK_TOLERANCE = 1e-11


class Axes(NamedTuple):
    """Orthonormal `directions`, (d, k), and their k singular `values`, largest first."""

    directions: Matrix
    values: Matrix


def compute_cosines(unit: Matrix, first: Indices, second: Indices) -> Matrix:
    """Return the dot product of rows `first[k]` and `second[k]` of `unit`, for each k."""
    cosines = np.empty(len(first), dtype=np.float32)

    def fill_chunk(start: int) -> None:
        chunk = slice(start, start + _PAIRS_PER_TASK)
        cosines[chunk] = np.einsum("ij,ij->i", unit[first[chunk]], unit[second[chunk]])

    map_threads(fill_chunk, range(0, len(first), _PAIRS_PER_TASK))
    return cosines


def build_matrix(values: Array, rows: Indices, columns: Indices, shape: Shape) -> csr_array:
    """Build a float32 CSR matrix with int32 indices; duplicate entries are summed."""
    cells = rows.astype(np.int32), columns.astype(np.int32)
    return csr_array((values.astype(np.float32), cells), shape)


def partition_rows(sparse: csr_array, entries: int = _ENTRIES_PER_TASK) -> list[tuple[int, int]]:
    """Split the rows into (start, stop) ranges of about `entries` stored entries each."""
    return split_rows(sparse.indptr, entries)


def multiply_sparse(sparse: csr_array, dense: Matrix, *, add_to: Matrix | None = None) -> Matrix:
    """Compute `sparse @ dense` in float32. If `add_to` is given, add to it and return it."""
    if sparse.shape[1] != len(dense):
        raise ValueError(f"Cannot multiply shapes {sparse.shape} and {dense.shape}.")
    dense = np.ascontiguousarray(dense, dtype=np.float32)
    shape = (sparse.shape[0], dense.shape[1])
    out = np.zeros(shape, dtype=np.float32) if add_to is None else add_to.reshape(shape)

    def multiply_rows(rows: tuple[int, int]) -> None:
        start, stop = rows
        # A single `indptr` dtype needs a single compilation.
        indptr = sparse.indptr[start : stop + 1].astype(np.int64)
        _add_product(indptr, sparse.indices, sparse.data, dense, out[start:stop])

    map_threads(multiply_rows, partition_rows(sparse))
    return out


class TiledMatrix:
    """A sparse matrix split into tiles, stored in three `buffers` (in memory or on disk).

    A tile's well-filled leading columns are stored dense; the remainder is sparse, and stored with
    its transpose. Products sum the tiles in insertion order, so their rounding depends on the tile
    boundaries but not on the storage.
    """

    BUFFER_COUNT = 3

    def __init__(self, shape: Shape, buffers: Sequence[MatrixBuffer]) -> None:
        self.shape = shape
        self._heads, self._tails, self._transposes = buffers
        # Per tile: its rows, the columns of its dense head, and the columns of its sparse tail.
        self._slices: list[tuple[slice, slice, slice]] = []

    def add_block(self, block: csr_array, ranges: Sequence[tuple[int, int]], column: int) -> None:
        """Add a tile for each of the consecutive row `ranges` of `block`, from `column` on."""

        def split_tile(rows: tuple[int, int]) -> tuple[Matrix, csr_array, csr_array]:
            tile = slice_rows(block, rows[0] - ranges[0][0], rows[1] - ranges[0][0])
            savings = _CELLS_PER_ENTRY * np.bincount(tile.indices) - tile.shape[0]
            width = int(np.cumsum([0, *savings.tolist()]).argmax())
            tail = tile[:, width:]
            return tile[:, :width].toarray(), tail, tail.T.tocsr()

        tiles = stream_threads(split_tile, ranges)
        for rows, (head, tail, transpose) in zip(ranges, tiles, strict=True):
            middle, end = column + head.shape[1], column + block.shape[1]
            self._slices.append((slice(*rows), slice(column, middle), slice(middle, end)))
            self._heads.append(head)
            self._tails.append(tail)
            self._transposes.append(transpose)

    def multiply_dense(self, dense: Matrix) -> Matrix:
        out = np.zeros((self.shape[0], dense.shape[1]), dtype=np.float32)
        tiles = zip(self._slices, self._heads, self._tails, strict=True)
        for (rows, head_columns, tail_columns), head, tail in tiles:
            _add_dense_product(head, dense[head_columns], out[rows])
            multiply_sparse(tail, dense[tail_columns], add_to=out[rows])
        return out

    def multiply_transposed(self, dense: Matrix) -> Matrix:
        out = np.zeros((self.shape[1], dense.shape[1]), dtype=np.float32)
        tiles = zip(self._slices, self._heads, self._transposes, strict=True)
        for (rows, head_columns, tail_columns), head, transpose in tiles:
            _add_dense_product(head.T, dense[rows], out[head_columns])
            multiply_sparse(transpose, dense[rows], add_to=out[tail_columns])
        return out


def _add_dense_product(left: Matrix, right: Matrix, out: Matrix) -> None:
    def multiply_rows(rows: Indices) -> None:
        chunk = slice(rows[0], rows[-1] + 1)
        out[chunk] += left[chunk] @ right

    if left.size:
        # An even task count keeps at least two threads busy until the end.
        tasks = min(len(left), 2 * (left.size // (2 * _CELLS_PER_TASK) + 1))
        map_threads(multiply_rows, np.array_split(np.arange(len(left)), tasks))


def compute_principal_axes(matrix: Matrix) -> Axes:
    """Return the right singular vectors of a tall `matrix`, up to its rank."""

    def compute_gram(start: int) -> Floats:
        # In float32, squaring would leave only three significant digits for the minor axes.
        chunk = matrix[start : start + _ROWS_PER_TASK].astype(np.float64)
        return chunk.T @ chunk

    empty = np.zeros((matrix.shape[1],) * 2)
    grams = map_threads(compute_gram, range(0, len(matrix), _ROWS_PER_TASK))
    squares, directions = np.linalg.eigh(sum(grams, empty))
    order = np.flatnonzero(squares > _RANK_TOLERANCE * squares.max(initial=0))[::-1]
    return Axes(directions[:, order].astype(np.float32), np.sqrt(squares[order]).astype(np.float32))


def compute_truncated_svd(
    blocks: Sequence[csr_array] | TiledMatrix,
    weights: Matrix,
    rank: int,
    rng: np.random.Generator,
    *,
    rounds: int = 4,
    progress: Progress = ignore_progress,
) -> Axes:
    """Return up to `rank` leading right singular vectors of A = diag(weights) · hstack(blocks).

    Uses subspace iteration from a random start, with `rounds` products with AᵀA. Each round shifts
    the diagonal by half the smallest eigenvalue found, which preserves the order of the leading
    vectors and speeds up convergence on a flat spectrum, such as that of words.
    """
    tiles = blocks if isinstance(blocks, TiledMatrix) else _concatenate_blocks(blocks)
    scale = weights[:, None]
    left = rng.standard_normal((len(weights), rank), dtype=np.float32)
    shifted: Matrix | float = 0.0
    for iteration in range(rounds):
        progress("Factorizing", iteration, rounds)
        image = tiles.multiply_transposed(left * scale) - shifted
        span = compute_principal_axes(image)
        right = image @ (span.directions / span.values)
        left = tiles.multiply_dense(right) * scale
        directions, values = compute_principal_axes(left)
        # Orthonormalizing both sides in turn keeps a steep spectrum within float32 precision.
        left, right = left @ (directions / values), right @ directions
        shifted = right * (values[-1] ** 2 / 2 / values) if len(values) == rank else 0.0
    return Axes(right, values)


def _concatenate_blocks(blocks: Sequence[csr_array]) -> TiledMatrix:
    columns = np.cumsum([0, *(block.shape[1] for block in blocks)]).tolist()
    shape = (blocks[0].shape[0], columns[-1])
    tiles = TiledMatrix(shape, [[] for _ in range(TiledMatrix.BUFFER_COUNT)])
    for block, column in zip(blocks, columns, strict=False):
        tiles.add_block(block, partition_rows(block, TILE_ENTRIES), column)
    return tiles


@compile_kernel(fastmath={"contract"})
def _add_product(
    indptr: Integers, indices: Indices32, data: Matrix, dense: Matrix, out: Matrix
) -> None:
    width = out.shape[1]
    for row in range(len(out)):
        entry, stop = indptr[row], indptr[row + 1]
        # Unrolled by four, to load and store the sum a quarter as often.
        while entry + 4 <= stop:
            a, b, c, d = data[entry], data[entry + 1], data[entry + 2], data[entry + 3]
            p, q, r, s = indices[entry], indices[entry + 1], indices[entry + 2], indices[entry + 3]
            for k in range(width):
                out[row, k] += a * dense[p, k] + b * dense[q, k] + c * dense[r, k] + d * dense[s, k]
            entry += 4
        for remainder in range(entry, stop):
            a, p = data[remainder], indices[remainder]
            for k in range(width):
                out[row, k] += a * dense[p, k]
