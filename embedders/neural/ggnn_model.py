"""The gated graph network, and its two training objectives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import GRUCell, Module, Parameter
from torch.nn.functional import cosine_similarity, cross_entropy, embedding, normalize

from embedders.kernels.association import invert_indices
from embedders.neural.adjacency import scale_rows
from embedders.neural.inflection_links import build_inflection_links
from embedders.neural.sampling import Neighborhood, sample_links, sample_neighborhood
from embedders.neural.sparse import SparseRows
from embedders.neural.trainer import minimize_loss
from embedders.postprocess.whitening import reduce_dimensions
from graphstore.progress import Progress
from graphstore.runtime.array_types import Indices, Matrix
from graphstore.vectors import normalize_rows
from graphstore.wordgraph import WordGraph

_ROWS_PER_CHUNK = 1 << 13
# A word is sampled by a power of its count, which is capped.
_SAMPLING_POWER, _MAX_COUNT = 0.4, 5000
# A small graph gets extra updates per epoch: one per this many words, up to a limit.
_WORDS_PER_UPDATE, _UPDATE_LIMIT = 8, 50

_RANDOM_SCALE = 0.1
_RANDOM_EPOCHS = 2
_RANDOM_STATE_RATE = 10
_CLOSED_GATE_BIAS = -3.0
# Bounds the gradient of a word that received no message.
_MIN_NORM = 0.01

# The magnitude of a state's entries: large enough to drive the gates, and within tanh's range.
_STATE_SCALE = 0.27
_SWAP_RATE = 3
_CONTEXT_WEIGHT = 0.35
_HALF_UNCERTAINTY_COUNT = 200


class GatedSettings(NamedTuple):
    """The settings of the method `GGNN`, which describes them."""

    steps: int
    neighbors: int
    forms: float
    noise: float
    temperature: float
    epochs: int
    batch_size: int
    learning_rate: float


class GatedNetwork(Module):
    """The network of Li et al. (2015). Each step updates only the nodes that a later step reads.

    The initial weights preserve the direction of every state.
    """

    def __init__(self, width: int, steps: int, device: torch.device) -> None:
        super().__init__()
        self.weight = Parameter(torch.eye(width, device="cpu").repeat(steps, 1, 1))
        # GRUCell would draw its (unused) initial weights from the caller's random generator.
        with torch.random.fork_rng(devices=[]), torch.device("cpu"):
            self.rnn = GRUCell(width, width)
        self.to(device, torch.float32)
        with torch.no_grad():
            for parameter in self.rnn.parameters():
                parameter.zero_()

    def initialize_as_aggregator(self) -> None:
        """Set the weights so that each state is replaced by its aggregated messages."""
        width = self.rnn.hidden_size
        # The GRU's rows are the reset gate, the update gate and the candidate.
        with torch.no_grad():
            self.rnn.bias_ih[width : 2 * width] = _CLOSED_GATE_BIAS
            self.rnn.weight_ih[2 * width :] = self.weight[0]

    def propagate_sample(self, states: Tensor, blocks: Sequence[csr_array]) -> Tensor:
        """Return the final states of a sample's targets, given its nodes' initial `states`."""
        for step, block in enumerate(blocks):
            states = self._update_states(step, block, states, states[: block.shape[0]])
        return states

    @torch.no_grad()
    def propagate_graph(self, states: Tensor, links: csr_array) -> Tensor:
        """Return the final states of all nodes, using all `links`."""
        chunks = [slice(i, i + _ROWS_PER_CHUNK) for i in range(0, len(states), _ROWS_PER_CHUNK)]
        for step in range(len(self.weight)):
            new = [self._update_states(step, links[rows], states, states[rows]) for rows in chunks]
            states = torch.cat(new)
        return states

    def _update_states(self, step: int, links: csr_array, inputs: Tensor, states: Tensor) -> Tensor:
        return self.rnn(SparseRows(links, inputs.device) @ inputs @ self.weight[step], states)


class NodeStates:
    """Initial node states: a `fixed` row, plus, for `nodes`, a row learned from `start`."""

    def __init__(self, fixed: Matrix, nodes: Indices, start: Matrix, device: torch.device) -> None:
        self._fixed = torch.as_tensor(fixed, device=device)
        # Row 0 stays zero, for the nodes that are not trainable.
        self.learned = Parameter(torch.as_tensor(np.pad(start, ((1, 0), (0, 0))), device=device))
        self._slots = torch.as_tensor(invert_indices(nodes, len(fixed)) + 1, device=device)

    def __getitem__(self, nodes: Indices) -> Tensor:
        rows = torch.as_tensor(nodes, device=self._fixed.device)
        return self._fixed[rows] + embedding(self._slots[rows], self.learned, padding_idx=0)


def compute_contrastive_loss(outputs: Tensor, targets: Tensor, temperature: float) -> Tensor:
    """Return the InfoNCE loss of matching each output to its row of `targets` by cosine."""
    cosines = normalize(outputs, eps=_MIN_NORM) @ normalize(targets, eps=_MIN_NORM).T
    return cross_entropy(cosines / temperature, torch.arange(len(cosines), device=cosines.device))


@dataclass(frozen=True)
class GatedTrainer:
    """Trains a `GatedNetwork` on the (n, n) `links`, whose rows sum to 1 or are empty."""

    graph: WordGraph
    links: csr_array
    settings: GatedSettings
    device: torch.device
    rng: np.random.Generator
    progress: Progress

    def pretrain_states(self, contexts: Indices, width: int) -> Matrix:
        """Learn the states of `contexts` from noise, and return unit or zero (n, width) vectors.

        Given half of a word's neighbors, the network must identify the mean of the other half.
        """
        settings, size = self.settings, len(self.graph)
        network = GatedNetwork(width, settings.steps, self.device)
        network.initialize_as_aggregator()
        initial = _RANDOM_SCALE * self.rng.standard_normal((len(contexts), width), dtype=np.float32)
        states = NodeStates(np.zeros((size, width), np.float32), contexts, initial, self.device)

        def compute_loss(words: Indices, sample: Neighborhood) -> Tensor:
            # The halves are disjoint, or a word with few links would be identified by them alone.
            input_mask = self.rng.random(size) < 0.5
            held_out = sample_links(self.links, words, settings.neighbors, self.rng)
            held_out.data *= ~input_mask[held_out.indices]
            mask = torch.as_tensor(input_mask[sample.nodes, None], device=self.device)
            return compute_contrastive_loss(
                network.propagate_sample(states[sample.nodes] * mask * 2, sample.blocks),
                SparseRows(held_out[:, contexts], self.device) @ states.learned[1:],
                settings.temperature,
            )

        epochs = _RANDOM_EPOCHS * settings.epochs
        stage = "Learning states from a random start"
        output = self._train_network(
            network, states, self.links, compute_loss, epochs, _RANDOM_STATE_RATE, stage
        )
        output[np.diff(self.links.indptr) == 0] = 0
        return reduce_dimensions(normalize_rows(output), self.graph, width)

    def denoise_vectors(self, start: Matrix) -> Matrix:
        """Train a denoiser on the unit or zero (n, width) vectors `start`, and return its output.

        Another word's state is added as noise, with more weight for rarer words. From the messages
        of its neighbors and inflected forms, the network must restore the state's direction.
        """
        settings, (size, width) = self.settings, start.shape
        uncertainty = 1 / (1 + np.sqrt(self.graph.counts / _HALF_UNCERTAINTY_COUNT))
        links = scale_rows(self.links, _CONTEXT_WEIGHT * uncertainty)
        if settings.forms and self.graph.counts.any():
            forms = build_inflection_links(self.graph, start)
            forms = scale_rows(forms, settings.forms * uncertainty)
            links.resize(forms.shape)
            links = links + forms
        nodes = links.shape[1]
        links.resize((nodes, nodes))
        fixed = np.pad(start * np.float32(_STATE_SCALE * width**0.5), ((0, nodes - size), (0, 0)))
        states = NodeStates(fixed, np.arange(size, nodes), fixed[size:], self.device)
        network = GatedNetwork(width, settings.steps, self.device)

        def compute_loss(words: Indices, sample: Neighborhood) -> Tensor:
            # Noise drawn from other words has the spectrum of the states, so it favors no axis.
            signs = self.rng.choice([-1, 1], len(words))
            amounts = settings.noise * np.sqrt(uncertainty[words]) * signs
            noise = fixed[self.rng.integers(size, size=len(words))] * amounts[:, None]
            clean, others = states[sample.nodes].tensor_split([len(words)])
            noisy = clean + torch.as_tensor(noise.astype(np.float32), device=self.device)
            outputs = network.propagate_sample(torch.cat([noisy, others]), sample.blocks)
            # A contrastive loss would amplify the noise in `start`, since it distinguishes words.
            return 1 - cosine_similarity(outputs, clean.detach()).mean()

        stage = "Training the gated network"
        output = self._train_network(
            network, states, links, compute_loss, settings.epochs, _SWAP_RATE, stage
        )
        return output[:size] * start.any(axis=1, keepdims=True)

    def _train_network(
        self,
        network: GatedNetwork,
        states: NodeStates,
        links: csr_array,
        compute_loss: Callable[[Indices, Neighborhood], Tensor],
        epochs: int,
        state_rate: float,
        stage: str,
    ) -> Matrix:
        settings, size = self.settings, len(self.graph)
        weights = self.graph.counts.clip(1, _MAX_COUNT) ** _SAMPLING_POWER
        weights /= weights.sum()
        min_updates = min(size // _WORDS_PER_UPDATE, _UPDATE_LIMIT)
        updates = epochs * max(math.ceil(size / settings.batch_size), min_updates)

        def compute_batch_loss() -> Tensor:
            words = np.unique(self.rng.choice(size, min(size, settings.batch_size), p=weights))
            sample = sample_neighborhood(
                links, words, steps=settings.steps, neighbors=settings.neighbors, rng=self.rng
            )
            return compute_loss(words, sample)

        groups = [
            {"params": network.parameters(), "lr": settings.learning_rate},
            {"params": [states.learned], "lr": state_rate * settings.learning_rate},
        ]
        losses = (compute_batch_loss() for _ in range(updates))
        minimize_loss(losses, groups, updates=updates, stage=stage, progress=self.progress)
        return network.propagate_graph(states[np.arange(links.shape[0])], links).cpu().numpy()
