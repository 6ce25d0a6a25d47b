"""Invertible normalization of vectors to centered unit vectors."""

from dataclasses import dataclass

import numpy as np

from graphstore.errors import InputError
from graphstore.runtime.array_types import Floats, Indices, Matrix
from graphstore.vectors import Vectors, compute_row_norms, normalize_rows

# The mean of few words is biased toward them, so it is shrunk by this many zero vectors.
_CENTER_PRIOR = 50


@dataclass(frozen=True, eq=False)
class Normalization:
    """`matrix[i] = lengths[i] · (center + radii[i] · unit[i])`; a zero row has a zero `unit`.

    Many methods give all vectors a large common component, which carries no information.
    """

    unit: Matrix
    center: Matrix
    radii: Matrix
    lengths: Floats

    @classmethod
    def from_vectors(cls, vectors: Vectors) -> "Normalization":
        matrix = vectors.matrix
        lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
        if not np.isfinite(lengths).all():
            word = vectors.words[np.isfinite(lengths).argmin()]
            raise InputError(f"The vector of {word!r} is not finite. Correct or remove it.")
        nonzero = lengths[:, None] > 0
        unit = np.zeros(matrix.shape, dtype=np.float32)
        np.divide(matrix, lengths[:, None], out=unit, where=nonzero)
        total = unit.sum(axis=0, dtype=np.float64)
        center = (total / (len(unit) + _CENTER_PRIOR)).astype(np.float32)
        np.subtract(unit, center, out=unit, where=nonzero)
        return cls(normalize_rows(unit), center, compute_row_norms(unit), lengths)

    def restore_rows(self, directions: Matrix, rows: Indices) -> Matrix:
        """Invert the normalization of `rows`, given their new centered `directions`."""
        return self._denormalize_rows(directions, self.radii[rows, None], self.lengths[rows, None])

    def scale_new_rows(self, directions: Matrix) -> Matrix:
        """Scale `directions` to the median radius and length, or to length 1 if there is none."""
        nonzero = self.lengths > 0
        if not nonzero.any():
            return normalize_rows(directions)
        radius, length = np.median(self.radii[nonzero]), np.median(self.lengths[nonzero])
        return self._denormalize_rows(directions, np.asarray(radius), np.asarray(length))

    def _denormalize_rows(self, directions: Matrix, radii: Matrix, lengths: Floats) -> Matrix:
        vectors = normalize_rows(directions)
        vectors *= radii
        vectors += self.center
        # In place, since a thesaurus adds about 100,000 rows.
        vectors *= lengths / np.maximum(compute_row_norms(vectors), 1e-12)[:, None]
        return vectors
