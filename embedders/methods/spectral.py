"""The default embedder: a truncated SVD of each word's associations. See docs/spectral.md."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from embedders.kernels import association
from embedders.kernels.association import ASSOCIATION, CONTEXTS, CORE, Band, select_strongest
from embedders.kernels.factorization import factorize_bands
from embedders.methods.base import RawMethod
from embedders.methods.settings import setting
from embedders.postprocess.raw_vectors import RawVectors
from embedders.postprocess.subwords import compute_diversity
from embedders.postprocess.whitening import center_rows, compute_sample_ratio, compute_whitening
from graphstore.progress import Progress, ignore_progress
from graphstore.runtime.array_types import Matrix
from graphstore.vectors import Vectors, compute_row_norms, normalize_rows
from graphstore.wordgraph import WordGraph

# A core word's weight is this power of its capped strength.
_CORE_WEIGHT_POWER = 0.25
_EXTRA_DIMENSIONS = 28

_WHITENING_POWER = 0.5
_UNCERTAINTY_POWER = 3

# If the axes explain a lower fraction of a word's row, diffusion embeds the word instead.
_MIN_EXPLAINED = 1e-3

# The fractions of a word's link weight on the core at which its island score is 1 and 0.
_CORE_FRACTION = (0.4, 0.6)
_MIN_ISLAND_SIZE = 10
# The remainder, from the main fit, separates an island's words from all other words.
_ISLAND_WEIGHT = 0.7


@dataclass(frozen=True, kw_only=True)
class Spectral(RawMethod):
    """Project each word's associations on their leading singular vectors, then add spelling."""

    embeds_lexicon: ClassVar[bool] = False
    streams_graph: ClassVar[bool] = True

    spelling: float = setting(1.0, 0, 10, "How far shared n-grams move uncertain words")

    def __init_subclass__(cls) -> None:
        # An overriding `fit` may read matrices that a packed graph lacks.
        cls.streams_graph = vars(cls).get("streams_graph", False)

    def fit(self, graph: WordGraph, progress: Progress = ignore_progress) -> Vectors:
        """Fit all words, and then refit the islands, which rarely co-occur with core words."""
        vectors = super().fit(graph, progress)
        scores = _score_islands(graph)
        island = scores > 0
        if island.sum() >= _MIN_ISLAND_SIZE:
            weights = _ISLAND_WEIGHT * scores[island, None]
            local = super().fit(graph.select_words(island), progress).matrix
            mixed = (1 - weights) * vectors.matrix[island] + weights * local
            vectors.matrix[island] = normalize_rows(mixed)
        return vectors

    def fit_raw(self, graph: WordGraph, rng: np.random.Generator, progress: Progress) -> RawVectors:
        rank = self.dimensions + _EXTRA_DIMENSIONS
        with threadpool_limits(1, user_api="blas"):
            unit, uncertainty = _project_words(graph, rank, rng, progress)
            return RawVectors(graph, normalize_rows(center_rows(unit, graph)), uncertainty, rng)


def _score_islands(graph: WordGraph) -> Matrix:
    """Return 0 for a word that mostly co-occurs with core words, up to 1 if it rarely does."""
    core = np.zeros(len(graph), dtype=bool)
    core[select_strongest(graph.strengths, *CORE)] = True
    return np.interp(graph.compute_weight_fraction(core), _CORE_FRACTION, (1, 0)).astype(np.float32)


def _project_words(
    graph: WordGraph, rank: int, rng: np.random.Generator, progress: Progress
) -> tuple[Matrix, Matrix]:
    """Return (n, rank) unit or zero vectors, and each word's uncertainty, from 0 to 1."""
    order = np.argsort(-graph.strengths, kind="stable")
    rows = association.invert_indices(order, len(graph))
    columns = association.invert_indices(select_strongest(graph.strengths, *CONTEXTS), len(graph))
    bands: list[Band] = []
    for pairs in (graph.near_pairs, graph.pairs):
        progress("Weighing links", len(bands), 2)
        bands.append(ASSOCIATION.build_band(pairs, graph.strengths, rows, columns))

    core = graph.strengths[select_strongest(graph.strengths, *CORE)]
    cap = association.get_strength_cap(graph.strengths[order])
    weights = (np.minimum(core, cap) ** _CORE_WEIGHT_POWER).astype(np.float32)
    weights /= max(weights[0], np.finfo(np.float32).tiny)
    values, projected = factorize_bands(bands, weights, min(rank, len(core)), rng, progress)
    projected = projected[rows]
    contexts = [np.diff(band.lifts.indptr)[rows] for band in bands]
    filled_bands = np.count_nonzero(contexts, axis=0)
    explained = (compute_row_norms(projected) ** 2 / filled_bands.clip(min=1)).astype(np.float32)
    projected[explained < _MIN_EXPLAINED] = 0
    power = _WHITENING_POWER * compute_sample_ratio(len(graph), rank)
    projected *= compute_whitening(values, power)
    uncertainty = (1 - explained.clip(max=1)) ** _UNCERTAINTY_POWER
    uncertainty = uncertainty * compute_diversity(graph, contexts[-1])
    return normalize_rows(projected), uncertainty.astype(np.float32)
