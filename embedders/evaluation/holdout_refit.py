"""Refit a space in memory, with some links held out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from embedders.evaluation.links import LinkMethod, LinkModel
from embedders.jobs.inputs import read_common_words, read_pipeline, read_state
from embedders.pipeline import has_text
from embedders.registry import load_embedder
from graphstore.catalog import Catalog, TrainingConfig, Version
from graphstore.counts import UNIT, find_indices
from graphstore.progress import Progress
from graphstore.storage.graph_reader import GraphReader
from graphstore.store import WordStore
from graphstore.transaction.fingerprints import get_min_count
from graphstore.vectors import Vectors
from graphstore.wordgraph import WordGraph

Pair = tuple[str, str]


class Refit(NamedTuple):
    """Refitted `vectors`, and the `unrefined` ones if dictionaries refined them.

    A method such as TransE also provides its `model` of the `relations` that it was fitted on.
    """

    vectors: Vectors
    unrefined: Vectors | None = None
    model: LinkModel | None = None
    relations: Sequence[str] = ()


class HoldoutRefitter:
    """Runs the pipelines of a store's spaces without the held-out links. It only reads."""

    def __init__(self, store: WordStore, catalog: Catalog, progress: Progress) -> None:
        self.graphs = GraphReader(store.payloads)
        self._store, self._progress = store, progress
        # Inferred links depend on the held-out links, and would leak them.
        self._catalog = replace(catalog, enhancement=None)
        self._held_out: Sequence[Pair] = ()
        self._graph: tuple[object, WordGraph] | None = None

    def hold_out(self, links: Sequence[Pair], dictionary_pairs: Sequence[Pair]) -> None:
        self._held_out = links
        if self._graph:
            self._graph = (self._graph[0], remove_links(self._graph[1], links))
        blocked = (*self._catalog.blocked_pairs, *((*pair, "") for pair in dictionary_pairs))
        self._catalog = replace(self._catalog, blocked_pairs=blocked)

    def read_graph(self, config: TrainingConfig) -> WordGraph:
        key = config.sources, get_min_count(self._catalog, config)
        if self._graph is None or self._graph[0] != key:
            self._progress("Reading the graph", 0)
            self._graph = None
            graph = self.graphs.read_subgraph(self._catalog, *key)
            self._graph = (key, remove_links(graph, self._held_out))
        return self._graph[1]

    def list_words(self, version: Version) -> list[str]:
        """Return the corpus words of a refit or, if there is no text, the dictionary words."""
        vocabulary = read_common_words(self.graphs, self._catalog, version.config)
        if has_text(vocabulary):
            return vocabulary.words
        lexicon = self.graphs.read_lexicon(self._catalog, version.config.sources)
        return lexicon.words if lexicon else []

    def refit_version(self, version: Version) -> Refit:
        config, model, relations = version.config, None, []
        pipeline = read_pipeline(self.graphs, self._catalog, config, self.read_graph(config))
        pipeline = replace(pipeline, progress=self._progress, database=self._store.database)
        payloads = self._store.payloads
        state = read_state(payloads, version) if config.is_imported else pipeline.fit_state()
        if pipeline.fits_lexicon and isinstance(method := load_embedder(config), LinkMethod):
            graph = pipeline.build_training_graph()
            if relations := [name for name, matrix in graph.relations.items() if matrix.nnz]:
                model = method.fit_links(graph, self._progress)
        raw = state.vectors
        vectors = pipeline.refine_vectors(raw)
        return Refit(vectors, raw if raw and raw is not vectors else None, model, relations)


def remove_links(graph: WordGraph, links: Sequence[Pair]) -> WordGraph:
    """Return a copy of `graph` without the co-occurrences of the word pairs `links`."""
    indices = find_indices([word for link in links for word in link], graph.words).reshape(-1, 2)
    indices = np.sort(indices[(indices >= 0).all(axis=1)], axis=1)
    if not len(indices):
        return graph
    pairs, near_pairs = graph.pairs, graph.near_pairs
    mask = csr_array((np.ones(len(indices), dtype=bool), tuple(indices.T)), shape=pairs.shape)
    removed = pairs.multiply(mask)
    strengths = graph.strengths - (removed.sum(axis=0) + removed.sum(axis=1)) / UNIT
    return replace(
        graph,
        strengths=np.maximum(0, strengths),
        pairs=_cast_indices(pairs, pairs - removed),
        near_pairs=_cast_indices(near_pairs, near_pairs - near_pairs.multiply(mask)),
    )


def _cast_indices(old: csr_array, new: csr_array) -> csr_array:
    """Cast the indices of `new` to the dtypes of `old`, for which the kernels are compiled."""
    indices, indptr = new.indices.astype(old.indices.dtype), new.indptr.astype(old.indptr.dtype)
    return csr_array((new.data, indices, indptr), shape=old.shape)
