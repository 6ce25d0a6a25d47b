"""Base classes of the methods that return raw vectors, and the postprocessing that they share."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from embedders.methods.settings import Method, require_words, setting
from embedders.neural.adjacency import AdjacencyRows, build_adjacency_rows
from embedders.neural.devices import TrainingContext, parse_device_name, use_device
from embedders.postprocess.raw_vectors import RawVectors, postprocess_raw
from graphstore.progress import Progress, ignore_progress
from graphstore.runtime.array_types import Matrix
from graphstore.vectors import Vectors, normalize_rows
from graphstore.wordgraph import WordGraph


class RawMethod(Method):
    """Subclasses declare the setting `spelling`, and implement `fit_raw`."""

    spelling: float

    def fit(self, graph: WordGraph, progress: Progress = ignore_progress) -> Vectors:
        """Return unit float32 vectors, (n, dimensions), in the order of `graph.words`."""
        require_words(graph)
        raw = self.fit_raw(graph, np.random.default_rng(self.seed), progress)
        progress("Postprocessing", 0)
        matrix = postprocess_raw(raw, self.dimensions, self.spelling, self.seed)
        return Vectors(graph.words, matrix, frequencies=graph.counts)

    def fit_raw(self, graph: WordGraph, rng: np.random.Generator, progress: Progress) -> RawVectors:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class NeuralMethod(RawMethod):
    """A method that trains a PyTorch network. Subclasses implement `train_network`."""

    # A float32 and a column index for each endpoint of most links.
    copied_link_bytes: ClassVar[int] = 12

    learning_rate: float = setting(0.003, 1e-6, 1, "Adam's greatest step size")
    device: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_device_name(self.device)

    def fit_raw(self, graph: WordGraph, rng: np.random.Generator, progress: Progress) -> RawVectors:
        # BLAS gets one thread, or it would oversubscribe the cores together with PyTorch.
        with use_device(self.device) as device, threadpool_limits(1, user_api="blas"):
            rows = build_adjacency_rows(graph, progress)
            unit = normalize_rows(self.train_network(rows, TrainingContext(device, rng, progress)))
        return RawVectors(rows.graph, unit, diffusion_rng=rng, has_corpus=bool(graph.counts.any()))

    def train_network(self, rows: AdjacencyRows, context: TrainingContext) -> Matrix:
        raise NotImplementedError

    def select_settings(self, cls: Any) -> dict[str, Any]:
        """Return the settings that are fields of the named tuple `cls`."""
        return {name: getattr(self, name) for name in cls._fields}
