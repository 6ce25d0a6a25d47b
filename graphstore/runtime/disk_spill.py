"""Spilling matrices that exceed the memory budget to temporary files."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy.sparse import csr_array

from graphstore.memory import get_array_limit, require_disk

# Unlike /tmp, which is often memory, this is a disk wherever it exists.
_DISK_TEMP_DIRECTORY = Path("/var/tmp")


class SpilledMatrices:
    """An append-only list of CSR or dense matrices in `file`, which is read in order."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        # None for a dense matrix, whose array stores its shape.
        self._shapes: list[tuple[int, int] | None] = []

    def append(self, matrix: Any) -> None:
        is_sparse = isinstance(matrix, csr_array)
        for array in (matrix.data, matrix.indices, matrix.indptr) if is_sparse else (matrix,):
            np.save(self._file, array)
        self._shapes.append(matrix.shape if is_sparse else None)

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        for shape in self._shapes:
            arrays = tuple(np.load(self._file) for _ in range(3 if shape else 1))
            yield csr_array(arrays, shape=shape) if shape else arrays[0]


MatrixBuffer = list[Any] | SpilledMatrices


def get_spill_directory() -> Path:
    if "TMPDIR" not in os.environ and os.access(_DISK_TEMP_DIRECTORY, os.W_OK):
        return _DISK_TEMP_DIRECTORY
    return Path(tempfile.gettempdir())


def require_spill_space(size: float, operation: str) -> None:
    """Raise if `size` bytes fit neither in the memory budget nor on the disk."""
    if size > get_array_limit():
        remedy = "Free space, set TMPDIR to another directory, or raise LEXISTACK_MEMORY"
        require_disk(size, get_spill_directory(), operation, remedy)


@contextmanager
def open_buffers(count: int, size: int, task: str) -> Iterator[list[MatrixBuffer]]:
    """Yield `count` buffers for `size` bytes in all: lists if the budget allows, or files.

    The files are unlinked, so the system removes them however the process ends.
    """
    if size <= get_array_limit():
        yield [[] for _ in range(count)]
        return
    require_spill_space(size, task)
    with ExitStack() as files:
        yield [
            SpilledMatrices(files.enter_context(tempfile.TemporaryFile(dir=get_spill_directory())))
            for _ in range(count)
        ]
