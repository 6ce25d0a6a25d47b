"""Skip-gram with negative sampling (Mikolov et al., 2013), trained on random walks."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from embedders.kernels.simd import allocate_aligned, dot_rows, mix_rows, prefetch_row
from embedders.kernels.walks import AliasTable, sample_column
from graphstore.runtime.array_types import Indices, Matrix
from graphstore.runtime.jit import compile_kernel

_NOISE_POWER = 0.75
# Frequently visited nodes take smaller steps, as in AdaGrad but without accumulators.
_STEP_POWER = -0.25
# This many consecutive positions share their negatives, which therefore stay in the CPU cache.
_GROUP_SIZE = 8
_LOOKAHEAD = 2
# Far above any trained vector's norm. With this bound, no setting can make SGD diverge.
_MAX_NORM = 32

_MAX_LOGIT = 10
_BINS_PER_UNIT = 64
_LOGITS = np.arange(-_MAX_LOGIT * _BINS_PER_UNIT, _MAX_LOGIT * _BINS_PER_UNIT + 1)
_SIGMOID = (1 / (1 + np.exp(-_LOGITS / _BINS_PER_UNIT))).astype(np.float32)
_SOFTPLUS = np.logaddexp(0, _LOGITS / _BINS_PER_UNIT).astype(np.float32)


class SkipGram(NamedTuple):
    """Trains `vectors` v and `contexts` c to distinguish a node's walk neighbors from noise.

    With z(i, j) = v(i) · c(j) - log(negatives), the loss of each pair within the window is

       -log σ(z(i, j)) - Σ over negatives k of [ log σ(-z(i, k)) + smoothing · z(i, k) ]

    `smoothing` is the fraction of negatives labeled positive, which bounds the repulsion between
    words that never co-occur.
    """

    vectors: Matrix
    contexts: Matrix
    step_scales: Matrix
    noise: AliasTable
    window: int
    negatives: int
    smoothing: float

    @classmethod
    def from_walks(
        cls, vectors: Matrix, sample: Indices, *, window: int, negatives: int, smoothing: float
    ) -> "SkipGram":
        """Create a model for aligned `vectors`, with visit counts estimated from `sample`."""
        visits = np.bincount(sample.ravel(), minlength=len(vectors)).astype(np.float32)
        step_scales = (visits.clip(min=1) / visits[visits > 0].mean()) ** _STEP_POWER
        noise = AliasTable.from_weights(csr_array(visits[None] ** _NOISE_POWER))
        contexts = allocate_aligned(*vectors.shape)
        return cls(vectors, contexts, step_scales, noise, window, negatives, smoothing)

    def train_batch(self, walks: Indices, rate: float, rng: np.random.Generator) -> float:
        """Run one lock-free SGD pass over `walks`, and return the mean loss per pair."""
        return _train_walks(self, walks, rate, allocate_aligned(1, self.vectors.shape[1]), rng)


@compile_kernel(error_model="numpy")
def _train_walks(
    model: SkipGram, walks: Indices, rate: float, gradient: Matrix, rng: np.random.Generator
) -> float:
    vectors, contexts, step_scales, noise, window, negatives, smoothing = model
    length = walks.shape[1]
    nodes = walks.reshape(walks.size)
    samples = np.empty((len(nodes) // _GROUP_SIZE + 2) * negatives, dtype=np.int32)
    for index in range(len(samples)):
        samples[index] = sample_column(noise, 0, rng)
    targets = np.empty(2 * window + negatives, dtype=np.int32)
    steps = np.empty(len(targets), dtype=np.float32)
    offset = math.log(negatives)
    # Divide by about the mean neighbor count, so that the step size is independent of the window.
    rate /= min(window + 1, length)
    loss, pairs = 0.0, 0
    for index in range(len(nodes)):
        batch = index // _GROUP_SIZE * negatives
        prefetch_row(vectors, nodes[min(index + _LOOKAHEAD, len(nodes) - 1)])
        prefetch_row(contexts, nodes[min(index + window + _LOOKAHEAD, len(nodes) - 1)])
        for k in range(index % _GROUP_SIZE, negatives, _GROUP_SIZE):
            prefetch_row(contexts, samples[batch + negatives + k])

        # As in word2vec, a random window radius gives nearer neighbors more weight.
        node, radius, column = nodes[index], 1 + int(rng.random() * window), index % length
        first = index - min(radius, column)
        neighbors = index + min(radius, length - 1 - column) - first
        for k in range(neighbors):
            targets[k] = nodes[first + k + (first + k >= index)]
        for k in range(negatives):
            targets[neighbors + k] = samples[batch + k]

        for k in range(neighbors):
            cell = _quantize_logit(offset - dot_rows(vectors, node, contexts, targets[k]))
            steps[k] = rate * _SIGMOID[cell]
            loss += _SOFTPLUS[cell]
        # All pairs share one set of negatives, which leaves the expected gradient unchanged.
        for k in range(neighbors, neighbors + negatives):
            cell = _quantize_logit(dot_rows(vectors, node, contexts, targets[k]) - offset)
            steps[k] = rate * neighbors * (smoothing - _SIGMOID[cell])
            loss += neighbors * _SOFTPLUS[cell]
        for k in range(neighbors + negatives):
            mix_rows(gradient, 0, k > 0, contexts, targets[k], steps[k])
            mix_rows(contexts, targets[k], 1, vectors, node, steps[k] * step_scales[targets[k]])
        mix_rows(vectors, node, 1, gradient, 0, step_scales[node])
        square = dot_rows(vectors, node, vectors, node)
        if square > _MAX_NORM * _MAX_NORM:
            mix_rows(vectors, node, _MAX_NORM / math.sqrt(square), vectors, node, 0)
        pairs += neighbors
    return loss / pairs


@compile_kernel()
def _quantize_logit(logit: float) -> int:
    logit = min(logit, _MAX_LOGIT) if logit > -_MAX_LOGIT else -_MAX_LOGIT
    return int((logit + _MAX_LOGIT) * _BINS_PER_UNIT + 0.5)
