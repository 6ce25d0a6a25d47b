"""Sparse matrices as the fields of a payload."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from graphstore.runtime.array_types import Array
from graphstore.sparse.array_codec import Field, Fields, PackedArray, pack_entries, pack_fields

_ARRAYS = ("data", "indices", "indptr")


class PackedMatrix(NamedTuple):
    """A square CSR matrix whose entries stay compressed until a slice of them is read."""

    data: PackedArray
    indices: PackedArray
    indptr: Array

    @classmethod
    def from_fields(cls, fields: dict[str, PackedArray], name: str) -> "PackedMatrix":
        data, indices, indptr = (fields[f"{name}.{part}"] for part in _ARRAYS)
        return cls(data, indices, indptr.decode_all())

    @classmethod
    def from_chunks(cls, chunks: Iterable[csr_array], dtype: DTypeLike) -> "PackedMatrix":
        """Stack `chunks` of rows vertically. Only a few are unpacked at any time."""
        lengths = [np.zeros(1, dtype=np.int32)]

        def iterate_entries() -> Iterator[tuple[Array, Array]]:
            for chunk in chunks:
                lengths.append(np.diff(chunk.indptr))
                yield chunk.data[: chunk.nnz], chunk.indices[: chunk.nnz]

        data, indices = pack_entries(iterate_entries(), dtype)
        return cls(data, indices, np.cumsum(np.concatenate(lengths), dtype=np.int64))

    @property
    def nnz(self) -> int:
        return int(self.indptr[-1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, len(self.indptr) - 1

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype


type Sparse = csr_array | PackedMatrix


def to_csr(matrix: Sparse) -> csr_array:
    if not isinstance(matrix, PackedMatrix):
        return matrix
    data, indices = matrix.data.decode_all(), matrix.indices.decode_all()
    return build_csr(data, indices, matrix.indptr, matrix.shape[1])


def pack_matrices(matrices: dict[str, Sparse], extra_fields: Fields | None = None) -> bytes:
    fields: dict[str, Field] = dict(extra_fields or {})
    for name, matrix in matrices.items():
        # SciPy's index dtypes depend on earlier operations; fixed ones give equal bytes.
        indices = matrix.indices
        if not isinstance(indices, PackedArray):
            indices = indices.astype("int32", copy=False)
        fields[f"{name}.data"], fields[f"{name}.indices"] = matrix.data, indices
        fields[f"{name}.indptr"] = matrix.indptr.astype("int64")
    ascending = [f"{name}.{part}" for name in matrices for part in _ARRAYS[1:]]
    return pack_fields(fields, ascending=ascending)


def extract_matrix(fields: dict[str, Any], name: str, columns: int) -> csr_array:
    data, indices, indptr = (fields[f"{name}.{part}"] for part in _ARRAYS)
    return build_csr(data, indices, indptr, columns)


def build_csr(data: Array, indices: Array, indptr: Array, columns: int) -> csr_array:
    # SciPy would widen `indices` to match a 64-bit `indptr`.
    if len(data) < 2**31:
        indptr = indptr.astype("int32")
    return csr_array((data, indices, indptr), shape=(len(indptr) - 1, columns))
