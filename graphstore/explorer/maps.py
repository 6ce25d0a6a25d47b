"""2-D maps of a space, clustered into regions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from graphstore.catalog import DEFAULT_SPACE
from graphstore.evidence.cache import BYTES_PER_WORD, get_cache
from graphstore.explorer.tsne import compute_layout
from graphstore.runtime.array_types import Matrix
from graphstore.store import WordStore
from graphstore.vectors import normalize_rows

_SPACE_MAP_SIZE = 2000
_NEIGHBOR_COUNT = 150
_MAX_REGIONS = 12
_WORDS_PER_REGION = 4


class Point(NamedTuple):
    word: str
    x: float
    y: float
    region: int


class WordMap(NamedTuple):
    """`points` are within [-1, 1], in priority order. `regions` has each one's typical words."""

    points: list[Point]
    regions: list[list[str]]

    @property
    def nbytes(self) -> int:
        return 3 * BYTES_PER_WORD * len(self.points)


def map_space(store: WordStore, *, space: str = DEFAULT_SPACE) -> WordMap:
    """Map the space's 2,000 most frequent words. The result is cached until the space changes."""

    def build_space_map() -> WordMap:
        vectors = store.vectors(space, version=version.number)
        size = min(_SPACE_MAP_SIZE, len(vectors) - vectors.inferred_words or len(vectors))
        rows = vectors.rows_by_frequency[:size]
        return _build_map([vectors.words[row] for row in rows], vectors.matrix[rows])

    catalog = store.catalog
    version = catalog.space(space).get_version(store.get_pinned_version(space))
    payloads = [version.vectors.index, *version.vectors.layers]
    return get_cache(store, catalog).get_or_build(("map", space), payloads, build_space_map)


def map_neighbors(store: WordStore, word: str, *, space: str = DEFAULT_SPACE) -> WordMap:
    """Map `word` and its 150 nearest neighbors, with `word` first."""
    vectors = store.vectors(space)
    words = [word, *(neighbor.word for neighbor in vectors.neighbors(word, _NEIGHBOR_COUNT))]
    rows = [row for row in map(vectors.row, words) if row is not None]
    return _build_map([vectors.words[row] for row in rows], vectors.matrix[rows])


def _build_map(words: Sequence[str], matrix: Matrix) -> WordMap:
    positions, labels = compute_layout(matrix), np.zeros(len(words), dtype=int)
    if len(words) > 1:
        # Cluster the 2-D positions, not the vectors, so that each region is contiguous.
        count = min(_MAX_REGIONS, round((len(words) / 3) ** 0.5))
        labels = fcluster(ward(positions), count, "maxclust") - 1
    unit = normalize_rows(matrix)
    unit -= unit.mean(axis=0)
    regions = []
    for label in range(labels.max() + 1):
        rows = np.flatnonzero(labels == label)
        typical = rows[np.argsort(-unit[rows] @ unit[rows].mean(axis=0))[:_WORDS_PER_REGION]]
        regions.append([words[row] for row in sorted(typical)])
    x, y = positions.astype(np.float64).round(4).T.tolist()
    return WordMap(list(map(Point, words, x, y, labels.tolist())), regions)
