"""SDNE's network, loss and training."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array, hstack
from torch import Tensor
from torch.nn import Parameter

from embedders.kernels.association import CORE, get_strength_cap, select_strongest
from embedders.kernels.linalg import compute_truncated_svd, partition_rows
from embedders.neural.adjacency import AdjacencyRows
from embedders.neural.devices import TrainingContext
from embedders.neural.sampling import sample_links
from embedders.neural.sparse import SparseRows
from embedders.neural.trainer import minimize_loss
from graphstore.runtime.array_types import Indices, Matrix

_EXTRA_DIMENSIONS = 28
_BATCHES = {"spectral": 8, "random": 32}
# Scales the projections of unit rows into the nonlinear range of tanh.
_GAIN = 2.0
# The outer weights are about 1/√columns, and their learning rate is this multiple of that.
_OUTER_RATE = 60
# Prevents Adam from amplifying the small gradients of rare contexts.
_OUTER_EPSILON = 1e-5
_ENTRIES_PER_CHUNK = 1 << 22


class AutoencoderSettings(NamedTuple):
    """The settings of the method `SDNE`, which describes them."""

    dimensions: int
    hidden: int
    alpha: float
    beta: float
    nu: float
    start: str
    epochs: int
    batch_size: int
    learning_rate: float


class Autoencoder(torch.nn.Module):
    """Row → hidden → code → hidden → row. The last layer is the first, transposed.

    No layer has a bias, so a word with no link has the code 0.
    """

    def __init__(self, outer: Matrix, code: int) -> None:
        super().__init__()
        self.outer = Parameter(torch.from_numpy(outer))
        self.inward = Parameter(torch.from_numpy(np.eye(outer.shape[1], code, dtype=np.float32)))
        self.outward = Parameter(self.inward.detach().T.contiguous().clone())

    def encode_rows(self, rows: SparseRows) -> Tensor:
        return torch.tanh(torch.tanh(_GAIN * (rows @ self.outer)) @ self.inward)

    def decode_hidden(self, codes: Tensor) -> Tensor:
        """Return the last hidden layer; its product with `outer.T` is the reconstruction."""
        return torch.tanh(codes @ self.outward) / _GAIN

    def compute_loss(
        self, rows: SparseRows, partners: SparseRows, weights: Tensor, settings: AutoencoderSettings
    ) -> Tensor:
        """Compute Σ weight · (|(x̂ - x) ⊙ b|² + alpha · |y - y'|²) + nu · Σ |W|² / 2.

        x is a row, y its code and y' its partner's; b is `beta` where x is stored, else 1. The
        dense x̂ is never materialized: its sum of squares is a product of two small Gram matrices,
        which is then corrected at the stored entries.
        """
        alpha, beta, nu = settings.alpha, settings.beta, settings.nu
        codes = self.encode_rows(rows)
        hidden = self.decode_hidden(codes)
        dense_term = (hidden.T @ (weights[:, None] * hidden) * (self.outer.T @ self.outer)).sum()
        stored = rows.sample_product(hidden, self.outer)
        errors = beta**2 * (stored - rows.values).square() - stored.square()
        loss = dense_term + (rows.repeat_per_entry(weights) * errors).sum()
        if alpha:
            loss = loss + alpha * weights @ (codes - self.encode_rows(partners)).square().sum(dim=1)
        return loss + nu / 2 * sum(layer.square().sum() for layer in self.parameters())


def train_autoencoder(
    rows: AdjacencyRows, settings: AutoencoderSettings, context: TrainingContext
) -> Matrix:
    """Train on the core words' rows, weighted by √strength, and return the codes of all words."""
    device, rng, progress = context
    inputs = csr_array(hstack(rows.bands, format="csr"))
    trained = select_strongest(rows.graph.strengths, *CORE)
    cap = get_strength_cap(rows.graph.strengths[trained])
    weights = np.sqrt(np.minimum(rows.graph.strengths, cap) / (cap or 1)).astype(np.float32)

    code = settings.dimensions + _EXTRA_DIMENSIONS
    outer = np.zeros((inputs.shape[1], max(settings.hidden, code)), dtype=np.float32)
    if settings.start == "random":
        outer[:] = rng.normal(0, 1 / math.sqrt(len(outer)), outer.shape)
    else:
        rank, scales = min(outer.shape[1], len(trained)), np.sqrt(weights[trained])
        axes, _ = compute_truncated_svd([inputs[trained]], scales, rank, rng, progress=progress)
        outer[:, : axes.shape[1]] = axes
    network = Autoencoder(outer, code).to(device)

    batches = min(_BATCHES[settings.start], len(trained))
    if settings.batch_size:
        batches = math.ceil(len(trained) / settings.batch_size)
    weights *= batches / (weights[trained].sum() or 1)

    def generate_losses() -> Iterator[Tensor]:
        for _ in range(settings.epochs):
            for batch in np.array_split(rng.permutation(trained), batches):
                yield network.compute_loss(
                    SparseRows(inputs[batch], device),
                    SparseRows(inputs[_sample_partners(rows, batch, rng)], device),
                    torch.as_tensor(weights[batch], device=device),
                    settings,
                )

    outer_rate = settings.learning_rate * _OUTER_RATE / math.sqrt(max(len(outer), _OUTER_RATE**2))
    groups = [
        {"params": [network.outer], "lr": outer_rate, "eps": _OUTER_EPSILON},
        {"params": [network.inward, network.outward], "lr": settings.learning_rate},
    ]
    updates, stage = settings.epochs * batches, "Training the autoencoder"
    minimize_loss(generate_losses(), groups, updates=updates, stage=stage, progress=progress)
    ranges = partition_rows(inputs, _ENTRIES_PER_CHUNK)
    with torch.no_grad():
        chunks = (SparseRows(inputs[start:stop], device) for start, stop in ranges)
        return np.vstack([network.encode_rows(chunk).cpu().numpy() for chunk in chunks])


def _sample_partners(rows: AdjacencyRows, batch: Indices, rng: np.random.Generator) -> Indices:
    """Sample one neighbor per word by link weight; an isolated word is its own partner."""
    sampled = sample_links(rows.bands[-1], batch, 1, rng)
    partners = batch.copy()
    partners[np.diff(sampled.indptr) > 0] = rows.contexts[sampled.indices]
    return partners
