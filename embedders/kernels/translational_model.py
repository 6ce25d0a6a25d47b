"""The translational model of TransE, TransH and TransR, and its SGD kernels."""

import math
from typing import NamedTuple

import numpy as np

from embedders.kernels.simd import allocate_aligned, copy_signs, dot_rows, mix_rows, prefetch_row
from graphstore.runtime.array_types import Floats, Indices32, Mask, Matrix
from graphstore.runtime.jit import compile_kernel
from graphstore.vectors import normalize_rows

# A relation's projection of a word: the identity, onto a hyperplane, or by a linear map.
IDENTITY, HYPERPLANE, LINEAR = range(3)

_LOOKAHEAD = 4
# Rows of a kernel's scratch matrices.
_POSITIVE, _NEGATIVE, _TEMP = range(3)


class TranslationalModel(NamedTuple):
    """A triple (h, r, t) has the distance ‖P(r) (words[h] - words[t]) + shifts[r]‖ in `norm`.

    By `projection`, P(r) is I (IDENTITY), I - wwᵀ with w = maps[r] (HYPERPLANE), or the r-th block
    of rows of `maps` (LINEAR). All matrices come from `allocate_aligned`.
    """

    relations: tuple[str, ...]
    words: Matrix
    shifts: Matrix
    maps: Matrix
    projection: int
    norm: int

    def project_endpoints(self, relation: str) -> tuple[Matrix, Matrix]:
        """Return all words as heads and as tails of `relation`; a link's endpoints coincide."""
        index = self.relations.index(relation)
        matrix = np.split(self.maps, len(self.relations))[index]
        projected = self.words
        if self.projection == HYPERPLANE:
            projected = projected - projected @ matrix.T @ matrix
        elif self.projection == LINEAR:
            projected = projected @ matrix.T
        return projected + self.shifts[index, : projected.shape[1]], projected

    def train_batch(
        self, batch: "TripleBatch", margins: Floats, scales: Floats, rate: float, fraction: float
    ) -> float:
        """Minimize Σ max(0, margin + positive distance - negative distance), and return its mean.

        Each relation has a margin, and a step size of `rate` times its scale. To avoid contention
        on relation parameters, each thread updates a copy and then adds `fraction` of the change.
        """
        before = self.shifts.copy(), self.maps.copy()
        shifts, maps = before[0].copy(), before[1].copy()
        scratch = allocate_aligned(3, self.words.shape[1]), allocate_aligned(3, shifts.shape[1])
        model = (self.words, shifts, maps, self.projection, self.norm)
        loss = _train_batch(model, batch, margins, rate, scales, scratch)
        self.shifts[:] += fraction * (shifts - before[0])
        self.maps[:] += fraction * (maps - before[1])
        return loss / batch.negatives.size

    def apply_constraints(self) -> None:
        """Make each normal a unit vector orthogonal to its shift, or clip each map's norm to 1."""
        if self.projection == HYPERPLANE:
            self.maps[:] = normalize_rows(self.maps)
            self.shifts[:] -= self.maps * (self.maps * self.shifts).sum(axis=1, keepdims=True)
        elif self.projection == LINEAR:
            for matrix in np.split(self.maps, len(self.relations)):
                squares, axes = np.linalg.eigh(matrix @ matrix.T)
                matrix[:] = axes / np.sqrt(squares.clip(min=1)) @ axes.T @ matrix


class TripleBatch(NamedTuple):
    """(m, 3) positive `triples`; (m, k) `negatives` replace the head if `for_head`, or the tail."""

    triples: Indices32
    negatives: Indices32
    for_head: Mask


_Model = tuple[Matrix, Matrix, Matrix, int, int]
_Scratch = tuple[Matrix, Matrix]
_Triple = tuple[int, int, int]
# `_nrt=False` avoids atomic reference counting on the arrays that the threads share.
_inner_kernel = compile_kernel(error_model="numpy", _nrt=False)


@compile_kernel(error_model="numpy")
def _train_batch(
    model: _Model, batch: TripleBatch, margins: Floats, rate: float, scales: Floats, temp: _Scratch
) -> float:
    triples, corrupted, for_head = batch
    # Constants would be typed as literals, and compile the inner kernels once for each.
    positive, negative = np.intp(_POSITIVE), np.intp(_NEGATIVE)
    words, negatives = model[0], corrupted.shape[1]
    loss = 0.0
    for index in range(len(triples)):
        ahead = min(index + _LOOKAHEAD, len(triples) - 1)
        prefetch_row(words, triples[ahead, 0])
        prefetch_row(words, triples[ahead, 2])
        triple = head, relation, tail = triples[index, 0], triples[index, 1], triples[index, 2]
        bound = margins[relation] + _compute_distance(model, triple, temp, positive)
        violations = 0
        for k in range(negatives):
            prefetch_row(words, corrupted[ahead, k])
            other = corrupted[index, k]
            if other in (head, tail):
                continue
            sample = (other, relation, tail) if for_head[index, k] else (head, relation, other)
            excess = bound - _compute_distance(model, sample, temp, negative)
            if excess > 0:
                loss += excess
                violations += 1
                _apply_gradient(model, sample, temp, negative, -rate, scales[relation])
        if violations:
            _apply_gradient(model, triple, temp, positive, rate * violations, scales[relation])
    return loss


@_inner_kernel
def _compute_distance(model: _Model, triple: _Triple, scratch: _Scratch, row: int) -> float:
    """Return a triple's distance; store head - tail and the gradient in `row` of `scratch`."""
    words, shifts, maps, projection, norm = model
    (head, relation, tail), (diffs, grads) = triple, scratch
    mix_rows(diffs, row, 0, words, head, 1)
    mix_rows(diffs, row, 1, words, tail, -1)
    mix_rows(grads, _TEMP, 0, shifts, relation, 1)
    if projection == LINEAR:
        size = len(maps) // len(shifts)
        for k in range(size):
            grads[_TEMP, k] += dot_rows(maps, relation * size + k, diffs, row)
    else:
        mix_rows(grads, _TEMP, 1, diffs, row, 1)
        if projection == HYPERPLANE:
            mix_rows(grads, _TEMP, 1, maps, relation, -dot_rows(maps, relation, diffs, row))
    if norm == 1:
        copy_signs(grads, row, grads, _TEMP)
        return dot_rows(grads, row, grads, _TEMP)
    distance = math.sqrt(dot_rows(grads, _TEMP, grads, _TEMP))
    mix_rows(grads, row, 0, grads, _TEMP, 1 / distance if distance > 1e-12 else 0)
    return distance


@_inner_kernel
def _apply_gradient(
    model: _Model, triple: _Triple, scratch: _Scratch, row: int, step: float, scale: float
) -> None:
    """Take an SGD step on the distance stored in `row`; a negative `step` increases it."""
    words, shifts, maps, projection, _ = model
    (head, relation, tail), (diffs, grads) = triple, scratch
    mix_rows(shifts, relation, 1, grads, row, -step * scale)
    if projection == LINEAR:
        size = len(maps) // len(shifts)
        for k in range(size):
            mix_rows(diffs, _TEMP, k > 0, maps, relation * size + k, grads[row, k])
            mix_rows(maps, relation * size + k, 1, diffs, row, -step * scale * grads[row, k])
    else:
        mix_rows(diffs, _TEMP, 0, grads, row, 1)
        if projection == HYPERPLANE:
            grad, diff = dot_rows(maps, relation, grads, row), dot_rows(maps, relation, diffs, row)
            mix_rows(diffs, _TEMP, 1, maps, relation, -grad)
            mix_rows(maps, relation, 1, diffs, row, step * scale * grad)
            mix_rows(maps, relation, 1, grads, row, step * scale * diff)
            _normalize_row(maps, relation)
    mix_rows(words, head, 1, diffs, _TEMP, -step)
    mix_rows(words, tail, 1, diffs, _TEMP, step)
    _normalize_row(words, head)
    _normalize_row(words, tail)


@compile_kernel(error_model="numpy", inline="always")
def _normalize_row(matrix: Matrix, row: int) -> None:
    mix_rows(matrix, row, 1 / math.sqrt(dot_rows(matrix, row, matrix, row) + 1e-12), matrix, row, 0)
