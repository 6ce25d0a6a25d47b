"""TransE (Bordes et al., 2013): a relation translates head to tail. See docs/translation.md."""

import math
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from embedders.kernels.simd import allocate_aligned
from embedders.kernels.translational_model import IDENTITY, TranslationalModel, TripleBatch
from embedders.kernels.triples import CO_OCCURS, Triples
from embedders.methods.base import RawMethod
from embedders.methods.settings import choice, require_words, setting
from embedders.postprocess.raw_vectors import RawVectors
from graphstore.progress import Progress, ignore_progress, report_loss
from graphstore.runtime.array_types import Indices
from graphstore.runtime.threads import get_thread_count, map_threads
from graphstore.vectors import normalize_rows
from graphstore.wordgraph import WordGraph

_EXAMPLES_PER_TASK = 1 << 16
# Co-occurring words are only weakly similar; the full margin would split them into cliques.
_CORPUS_MARGIN = 0.25


class TrainingRun(NamedTuple):
    triples: Triples
    rng: np.random.Generator
    progress: Progress


@dataclass(frozen=True, kw_only=True)
class TransE(RawMethod):
    """Embed words so that head + relation is near tail, for each typed link."""

    reads_relations: ClassVar[bool] = True

    margin: float = setting(0.8, 0.001, 100, "The gap between positive and negative distances")
    norm: int = setting(2, 1, 2, "1 for Manhattan distance, 2 for Euclidean")
    learning_rate: float = setting(0.2, 0.00001, 1, "The first step size, which falls to 0")
    epochs: int = setting(50, 1, 100_000, "Passes over the links")
    negatives: int = setting(5, 1, 100, "Negative samples for each link")
    sampling: str = choice("bernoulli", ("uniform",), "How to choose the endpoint to corrupt")
    links: int = setting(50, 0, 10_000, "Each word's strongest corpus links, as one more relation")
    spelling: float = setting(1.0, 0, 10, "How far shared n-grams move a corpus's rarer words")

    def fit_raw(self, graph: WordGraph, rng: np.random.Generator, progress: Progress) -> RawVectors:
        return RawVectors(graph, self.fit_links(graph, progress).words[:, : self.dimensions])

    def fit_links(
        self, graph: WordGraph, progress: Progress = ignore_progress
    ) -> TranslationalModel:
        """Return the trained model, including the relation parameters for link prediction."""
        require_words(graph)
        progress("Choosing links", 0, 1)
        triples = Triples.from_graph(graph, links=self.links)
        rng = np.random.default_rng(self.seed)
        words = allocate_aligned(len(graph), self.dimensions)
        noise = rng.standard_normal((len(graph), self.dimensions), dtype=np.float32)
        words[:, : self.dimensions] = normalize_rows(noise)
        relations = tuple(triples.relations)
        shifts, maps = (allocate_aligned(len(relations), self.dimensions) for _ in range(2))
        model = TranslationalModel(relations, words, shifts, maps, IDENTITY, self.norm)
        run = TrainingRun(triples, rng, progress)
        with threadpool_limits(1, user_api="blas"):
            model = self._prepare_model(model, run)
            self._run_epochs(model, run, "Learning relations")
        return model

    def _prepare_model(self, model: TranslationalModel, run: TrainingRun) -> TranslationalModel:
        """Return the initial model; subclasses add their projection."""
        return model

    def _run_epochs(self, model: TranslationalModel, run: TrainingRun, stage: str) -> None:
        triples, rng, progress = run
        linked = np.flatnonzero(np.bincount(triples.rows[:, ::2].ravel())).astype(np.int32)
        if not len(linked):
            return
        # A relation is sampled far more often than a word, so it takes smaller steps.
        totals = np.bincount(triples.rows[:, 1], triples.weights, len(triples.relations))
        scales = np.sqrt(totals.sum() / len(linked) / totals.clip(min=1)).clip(max=1)
        margins = self.margin * np.where(np.equal(triples.relations, CO_OCCURS), _CORPUS_MARGIN, 1)
        bernoulli = self.sampling == "bernoulli"
        head_rates = triples.compute_head_rates() if bernoulli else np.full(len(totals), 0.5)
        # The gradient's norm is √dimensions for the L1 distance, and 1 for the L2 distance.
        first_rate = self.learning_rate / self.dimensions ** (1 / self.norm - 0.5)
        first_rate /= math.sqrt(self.negatives)

        def run_task(task: tuple[Indices, np.random.Generator], **step: float) -> float:
            indices, task_rng = task
            positives, shape = triples.rows.take(indices, axis=0), (len(indices), self.negatives)
            for_head = task_rng.random(shape, dtype=np.float32) < head_rates[positives[:, 1], None]
            examples = TripleBatch(positives, task_rng.choice(linked, shape), for_head)
            return model.train_batch(examples, margins, scales, **step)

        for epoch in range(self.epochs):
            order = triples.sample_epoch(rng)
            task_count = math.ceil(len(order) * self.negatives / _EXAMPLES_PER_TASK)
            rate = first_rate * (1 - epoch / self.epochs)
            fraction = 1 / min(task_count, get_thread_count())
            tasks = zip(np.array_split(order, task_count), rng.spawn(task_count), strict=True)
            losses = map_threads(partial(run_task, rate=rate, fraction=fraction), tasks)
            model.apply_constraints()
            report_loss(progress, stage, float(np.mean(losses)), epoch + 1, self.epochs)
