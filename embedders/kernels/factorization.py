"""Truncated SVD of a graph's associations, and the projection of all words, in bounded memory.

The associations are larger than the graph, so they are computed one group of rows at a time. The
memory budget sets the group size and whether core rows spill to disk, but not the result.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from embedders.kernels import linalg
from embedders.kernels.association import Band
from embedders.kernels.linalg import TiledMatrix, compute_truncated_svd, multiply_sparse
from graphstore.memory import get_array_limit
from graphstore.progress import Progress
from graphstore.runtime.array_types import Matrix
from graphstore.runtime.disk_spill import open_buffers
from graphstore.sparse.row_chunks import RowRange, split_rows

# A float32 value and its int32 column index.
_ENTRY_BYTES = 8


def factorize_bands(
    bands: Sequence[Band], weights: Matrix, rank: int, rng: np.random.Generator, progress: Progress
) -> tuple[Matrix, Matrix]:
    """Return the k singular values, and the (n, k) projection of the concatenated `bands`.

    The SVD is fitted on the first `len(weights)` rows (the core), each scaled by its weight.
    """
    core, (size, width) = len(weights), bands[0].lifts.shape
    byte_count = 2 * _ENTRY_BYTES * sum(int(band.lifts.indptr[core]) for band in bands)
    with open_buffers(TiledMatrix.BUFFER_COUNT, byte_count, "Factorizing this graph") as buffers:
        tiles = TiledMatrix((core, width * len(bands)), buffers)
        for index, band in enumerate(bands):
            for ranges in _group_row_ranges(band, 0, core):
                start, stop = ranges[0][0], ranges[-1][1]
                progress("Weighing links", index + start / core, len(bands))
                tiles.add_block(band.compute_rows(start, stop), ranges, index * width)
        axes = compute_truncated_svd(tiles, weights, rank=rank, rng=rng, progress=progress)
        projected = np.zeros((size, len(axes.values)), dtype=np.float32)
        projected[:core] = tiles.multiply_dense(axes.directions)
    # Release the core's memory for the remaining rows.
    del tiles, buffers
    for index, band in enumerate(bands):
        directions = axes.directions[index * width : (index + 1) * width]
        for ranges in _group_row_ranges(band, core, size):
            start, stop = ranges[0][0], ranges[-1][1]
            progress("Projecting", index + start / size, len(bands))
            output = projected[start:stop]
            multiply_sparse(band.compute_rows(start, stop), directions, add_to=output)
    return axes.values, projected


def _group_row_ranges(band: Band, start: int, stop: int) -> Iterator[list[RowRange]]:
    """Split the rows into ranges with a fixed entry count, and yield groups that fit in memory."""
    indptr = band.lifts.indptr
    offsets = split_rows(indptr[start : stop + 1], linalg.TILE_ENTRIES)
    ranges = [(start + first, start + last) for first, last in offsets]
    max_entries = get_array_limit() // _ENTRY_BYTES
    for _, group in groupby(ranges, lambda rows: (indptr[rows[0]] - indptr[start]) // max_entries):
        yield list(group)
