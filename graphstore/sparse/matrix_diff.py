"""The entries in which two sparse matrices of one shape differ."""

from typing import NamedTuple

from scipy.sparse import csr_array

from graphstore.runtime.array_types import Array


class Entries(NamedTuple):
    """Cells of a sparse matrix, in row order."""

    rows: Array
    columns: Array
    values: Array


class MatrixDiff(NamedTuple):
    created: Entries
    updated: Entries
    deleted: Entries


def diff_matrices(old: csr_array, new: csr_array) -> MatrixDiff:
    delta = (new - old).tocoo()
    rows, columns = delta.coords
    values = new[rows, columns] if delta.nnz else delta.data
    created, deleted = values == delta.data, values == 0
    masks = (created, ~created & ~deleted, deleted)
    return MatrixDiff(*(Entries(rows[mask], columns[mask], values[mask]) for mask in masks))
