"""FastRP (Chen et al., 2019) and node2vec, run on the server by Graph Data Science."""

from dataclasses import dataclass
from typing import Any, ClassVar

from scipy.sparse import coo_array, triu

from embedders.kernels.triples import compute_dice_links
from embedders.methods.settings import Method, require_words, setting
from embedders.postprocess.imputation import fill_invalid_rows
from graphstore.cypher.database import Database
from graphstore.cypher.gds import embed_graph
from graphstore.progress import Progress, ignore_progress, report_loss
from graphstore.runtime.threads import get_thread_count
from graphstore.vectors import Vectors, normalize_rows
from graphstore.wordgraph import WordGraph

# GDS requires a license for more threads.
_MAX_THREADS = 4


@dataclass(frozen=True, kw_only=True)
class _GdsMethod(Method):
    runs_on_server: ClassVar[bool] = True
    algorithm: ClassVar[str]

    links: int = setting(20, 1, 10_000, "The strongest links of each word that the server is sent")

    def get_parameters(self) -> dict[str, Any]:
        raise NotImplementedError

    def fit(
        self, graph: WordGraph, progress: Progress = ignore_progress, *, database: Database
    ) -> Vectors:
        """Return unit float32 vectors in the order of `graph.words`; random for isolated words."""
        require_words(graph)
        stage = f"Running {self.algorithm} on the server"
        progress(stage, 0)
        matrix, losses = embed_graph(
            database,
            self.algorithm,
            coo_array(compute_dice_links(graph, self.links) + triu(graph.alike, 1)),
            embeddingDimension=self.dimensions,
            randomSeed=self.seed,
            concurrency=min(get_thread_count(), _MAX_THREADS),
            **self.get_parameters(),
        )
        for epoch, loss in enumerate(losses, start=1):
            report_loss(progress, stage, loss, epoch, len(losses))
        matrix = fill_invalid_rows(normalize_rows(matrix), self.seed)
        return Vectors(graph.words, matrix, frequencies=graph.counts)


@dataclass(frozen=True, kw_only=True)
class FastRP(_GdsMethod):
    """Sums of random vectors over each word's neighbors, and theirs."""

    algorithm: ClassVar[str] = "fastrp"

    steps: int = setting(4, 1, 20, "How far the random vectors spread")
    normalization: float = setting(-0.5, -1, 1, "The power of its degree that scales a vector")

    def get_parameters(self) -> dict[str, Any]:
        # The first iteration is mostly noise, so it has weight 0 unless it is the only one.
        weights = [float(self.steps == 1)] + [1.0] * (self.steps - 1)
        return {"iterationWeights": weights, "normalizationStrength": self.normalization}


@dataclass(frozen=True, kw_only=True)
class ServerNode2Vec(_GdsMethod):
    """Skip-gram over weighted second-order walks."""

    algorithm: ClassVar[str] = "node2vec"

    walks: int = setting(10, 1, 10_000, "Walks from each word")
    walk_length: int = setting(20, 2, 10_000, "Words in a walk")
    window: int = setting(5, 1, 1000, "Words on each side that are a word's context")
    p: float = setting(1.0, 1e-3, 1e3, "The return parameter")
    q: float = setting(1.0, 1e-3, 1e3, "The in-out parameter")
    negatives: int = setting(5, 1, 1000, "Negative samples for each context")
    epochs: int = setting(1, 1, 10_000, "Passes over the walks")
    learning_rate: float = setting(0.025, 1e-4, 1, "The first step size")

    def get_parameters(self) -> dict[str, Any]:
        return {
            "walksPerNode": self.walks,
            "walkLength": self.walk_length,
            # GDS's window size includes the center word and both sides.
            "windowSize": 2 * self.window + 1,
            "returnFactor": self.p,
            "inOutFactor": self.q,
            "negativeSamplingRate": self.negatives,
            "iterations": self.epochs,
            "initialLearningRate": self.learning_rate,
            # GDS's default subsamples nearly every word of a small graph as too frequent.
            "positiveSamplingFactor": 1.0,
        }
