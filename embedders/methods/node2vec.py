"""node2vec (Grover and Leskovec, 2016): skip-gram on random walks. See docs/node2vec.md."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from embedders.kernels.association import SymmetricRows
from embedders.kernels.simd import allocate_aligned
from embedders.kernels.skipgram import SkipGram
from embedders.kernels.walks import AliasTable, sample_walks
from embedders.methods.base import RawMethod
from embedders.methods.settings import choice, setting
from embedders.postprocess.raw_vectors import RawVectors
from graphstore.progress import Progress, report_loss
from graphstore.runtime.array_types import Indices, Matrix
from graphstore.runtime.threads import stream_threads
from graphstore.vectors import normalize_rows
from graphstore.wordgraph import WordGraph

# The fractions of total strength at which a word's links are damped by √2, per band.
_THRESHOLDS = (3e-3, 3e-4)
_WEIGHT_POWER = 0.6
_CORPUS_WINDOW, _DICTIONARY_WINDOW = 1, 5

_STEPS_PER_LINK = 8
_MIN_STEPS = 200_000
_WALKS = (10, 100)
_STEPS_PER_TASK = 1 << 16

# At smoothing=1: the pseudo-pairs per observed pair, and the weight decay per walk step. The decay
# is applied once per round and capped, or long walks would erase their own updates.
_PSEUDO_PAIRS = 1 / 3
_DECAY, _MAX_DECAY_STEPS = 0.025, 20


class _Layer(NamedTuple):
    """One link type. Each layer has its own context vectors; all share the word vectors."""

    links: AliasTable
    starts: Indices
    walks: int
    model: SkipGram


class _Task(NamedTuple):
    layer: _Layer
    starts: Indices
    walk_seed: list[int]
    epoch: int
    rate: float


@dataclass(frozen=True, kw_only=True)
class Node2Vec(RawMethod):
    """Sample random walks, and train vectors to predict the nearby words in a walk."""

    # A float32 and a column index for each endpoint of most links.
    copied_link_bytes: ClassVar[int] = 12

    walks: int = setting(0, 0, 10_000, "Walks from each word; 0 derives it from the graph")
    walk_length: int = setting(20, 2, 1000, "Words in a walk")
    window: int = setting(0, 0, 100, "Steps to a context; 0 is 1 in a corpus, 5 in a dictionary")
    p: float = setting(1.0, 0.01, 100, "The return parameter; higher is less backtracking")
    q: float = setting(1.0, 0.01, 100, "The in-out parameter; higher keeps a walk local")
    negatives: int = setting(3, 1, 100, "Negative samples for each context")
    epochs: int = setting(1, 1, 1000, "Passes over the same walks")
    learning_rate: float = setting(0.2, 0.001, 1, "The first step size, which falls to 0")
    weights: str = choice("association", ("raw",), "Whether a corpus's common words are damped")
    smoothing: float = setting(1.0, 0, 10, "Regularizes rare links; 0 is word2vec's loss")
    spelling: float = setting(1.5, 0, 10, "How far shared n-grams move a corpus's rarer words")

    def fit_raw(self, graph: WordGraph, rng: Generator, progress: Progress) -> RawVectors:
        progress("Weighing links", 0, 1)
        vectors = allocate_aligned(len(graph), self.dimensions)
        layers = list(self._build_layers(graph, vectors, rng))
        for layer in layers:
            noise = rng.random((len(layer.starts), self.dimensions), dtype=np.float32)
            vectors[layer.starts, : self.dimensions] = (noise - 0.5) / self.dimensions
        rounds = max((layer.walks for layer in layers), default=0)
        decay = _DECAY * self.smoothing * min(self.walk_length, _MAX_DECAY_STEPS)
        for step in range(self.epochs * rounds):
            loss = fmean(stream_threads(self._run_task, self._generate_tasks(layers, step, rounds)))
            report_loss(progress, "Learning from walks", loss, step + 1, self.epochs * rounds)
            for matrix in (vectors, *(layer.model.contexts for layer in layers)):
                matrix *= math.exp(-decay * self._compute_rate(step, rounds))
        return RawVectors(graph, normalize_rows(vectors[:, : self.dimensions]))

    def _build_layers(self, graph: WordGraph, vectors: Matrix, rng: Generator) -> Iterator[_Layer]:
        pseudo_pairs = _PSEUDO_PAIRS * self.smoothing
        for bands, window in (
            (self._weight_corpus_links(graph), _CORPUS_WINDOW),
            ([graph.alike.copy()], _DICTIONARY_WINDOW),
        ):
            for weights in bands:
                starts = np.flatnonzero(np.diff(weights.indptr)).astype(np.int32)
                if not len(starts):
                    continue
                steps = max(_STEPS_PER_LINK * bands[-1].nnz / 2, _MIN_STEPS)
                walks = self.walks or int(np.clip(steps / len(starts) / self.walk_length, *_WALKS))
                links = AliasTable.from_weights(weights)
                model = SkipGram.from_walks(
                    vectors,
                    self._sample_walks(links, starts, rng),
                    window=self.window or window,
                    negatives=self.negatives,
                    smoothing=pseudo_pairs / (pseudo_pairs + self.negatives),
                )
                yield _Layer(links, starts, walks, model)

    def _weight_corpus_links(self, graph: WordGraph) -> list[csr_array]:
        """Return the symmetric transition weights per band; the last band has all links."""
        words = np.arange(len(graph), dtype=np.int32)
        if self.weights == "raw":
            ones = np.ones(len(graph))
            return [SymmetricRows(graph.pairs, words, words, (ones, ones)).compute_rows()]
        fractions = graph.strengths / (graph.strengths.sum() or 1)
        bands = []
        for pairs, threshold in zip((graph.near_pairs, graph.pairs), _THRESHOLDS, strict=True):
            damping = (1 + fractions / threshold) ** -0.5
            band = SymmetricRows(pairs, words, words, (damping, damping)).compute_rows()
            band.data **= _WEIGHT_POWER
            bands.append(band)
        return bands

    def _generate_tasks(self, layers: list[_Layer], step: int, rounds: int) -> Iterator[_Task]:
        """Yield one round: a walk from each word of each layer whose walk count includes it."""
        epoch, walk = divmod(step, rounds)
        for index, layer in enumerate(layers):
            if walk * layer.walks % rounds < layer.walks:
                seed = [self.seed, index, walk]
                order = np.random.default_rng(seed).permutation(layer.starts)
                parts = math.ceil(len(order) * self.walk_length / _STEPS_PER_TASK)
                for part, starts in enumerate(np.array_split(order, parts)):
                    rate = self._compute_rate(step + part / parts, rounds)
                    yield _Task(layer, starts, [*seed, part + 1], epoch, rate)

    def _compute_rate(self, step: float, rounds: int) -> float:
        return self.learning_rate * (1 - step / (self.epochs * rounds))

    def _run_task(self, task: _Task) -> float:
        # Each epoch regenerates the same walks from their seed, so no walk is stored.
        walk_rng = np.random.default_rng(task.walk_seed)
        walks = self._sample_walks(task.layer.links, task.starts, walk_rng)
        rng = np.random.default_rng([*task.walk_seed, task.epoch + 1])
        return task.layer.model.train_batch(walks, task.rate, rng)

    def _sample_walks(self, links: AliasTable, starts: Indices, rng: Generator) -> Indices:
        return sample_walks(links, starts, length=self.walk_length, p=self.p, q=self.q, rng=rng)
