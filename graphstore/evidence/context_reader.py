"""Reading the contexts of single words from the full graphs of a space's corpora."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from graphstore.catalog import Catalog, CountSource, Key, StoredGraph
from graphstore.counts import UNIT, Vocabulary, sum_vocabularies
from graphstore.evidence.adjacency_index import AdjacencyIndex
from graphstore.evidence.boilerplate import cap_repeated_links, compute_trust, compute_variety
from graphstore.evidence.cache import BYTES_PER_WORD, PayloadCache
from graphstore.runtime.array_types import Floats, Indices32, Integers
from graphstore.runtime.threads import map_threads
from graphstore.storage.disk_cache import DiskCache, Fields
from graphstore.storage.graph_reader import GraphReader, select_sources

# As in the default embedder: the fraction of total strength to cover, and the minimum word count.
_STRENGTH_FRACTION, _MIN_CONTEXTS = 0.95, 8000


def bisect_word(word: str, words: Sequence[str]) -> int:
    """Return the index of `word` in the sorted list `words`, or -1."""
    index = bisect_left(words, word)
    return index if index < len(words) and words[index] == word else -1


class CorpusGraph(NamedTuple):
    vocabulary: Vocabulary
    weights: AdjacencyIndex
    near: AdjacencyIndex
    variety: Floats

    @property
    def nbytes(self) -> int:
        return self.weights.nbytes + self.near.nbytes + len(self.variety) * (BYTES_PER_WORD + 24)


class Contexts(NamedTuple):
    """The m words that are frequent enough to serve as contexts, in code-point order.

    `strengths` and `trust` are (m,), and `total` is the strength of all words. `indices` has each
    context's index in each corpus, or -1.
    """

    words: list[str]
    strengths: Floats
    total: float
    trust: Floats
    indices: dict[str, Indices32]

    @property
    def nbytes(self) -> int:
        return len(self.words) * (BYTES_PER_WORD + 16 + 4 * len(self.indices))


class PairContexts(NamedTuple):
    """One corpus's counts for two words. Matrices have a row per word and a column per context.

    `capped` is `weights` with repeated lines discounted. `link` is the weight between the two
    words, and its near part.
    """

    counts: Integers
    strengths: Floats
    weights: Floats
    capped: Floats
    link: Floats


class ContextReader:
    """Reads the corpora in `sources` (None: all), each with its weight in a space."""

    def __init__(
        self,
        graphs: GraphReader,
        cache: PayloadCache,
        disk: DiskCache,
        catalog: Catalog,
        sources: Mapping[str, float] | None,
    ) -> None:
        self._graphs, self._disk, self._settings = graphs, disk, catalog.settings
        self._sources = select_sources(catalog.corpora, sources)
        self._total = catalog.total_graphs if len(self._sources) == len(catalog.corpora) else None
        self.factors = {name: sources[name] if sources else 1.0 for name in self._sources}
        keys = [key for source in self._sources.values() for key in list_graph_keys(source)]

        def get_corpus(source: CountSource) -> CorpusGraph:
            read = partial(self._read_corpus, source)
            return cache.get_or_build("corpus", list_graph_keys(source), read)

        # In parallel, so that one source is decoded while another is fetched.
        corpora = map_threads(get_corpus, self._sources.values())
        self._corpora = dict(zip(self._sources, corpora, strict=True))
        name = ("contexts", catalog.settings.min_count, *self.factors.items())
        self.contexts = cache.get_or_build(name, keys, self._select_contexts)

    def __contains__(self, word: str) -> bool:
        vocabularies = (corpus.vocabulary for corpus in self._corpora.values())
        return any(bisect_word(word, vocabulary.words) >= 0 for vocabulary in vocabularies)

    def read_contexts(self, name: str, words: Sequence[str]) -> PairContexts:
        """Return the counts of two `words` in the corpus `name`."""
        vocabulary, weight_index, near_index, _ = self._corpora[name]
        rows = [bisect_word(word, vocabulary.words) for word in words]
        # The last column is the second word, for the direct link.
        columns = np.append(self.contexts.indices[name], rows[1])
        present = columns >= 0
        counts, strengths = np.zeros((2, 2), dtype=np.int64)
        weights, near = np.zeros((2, 2, len(columns)), dtype=np.int64)
        for side, row in enumerate(rows):
            if row >= 0:
                counts[side], strengths[side] = vocabulary.counts[row], vocabulary.strengths[row]
                weights[side, present] = weight_index.get_weights(row, columns[present])
                near[side, present] = near_index.get_weights(row, columns[present])
        link, weights, near = np.array([weights[0, -1], near[0, -1]]), weights[:, :-1], near[:, :-1]
        # An imported graph's weights have no distance information.
        is_text = self._sources[name].is_text
        capped = cap_repeated_links(weights, near, self._settings.window) if is_text else weights
        return PairContexts(counts, strengths / UNIT, weights / UNIT, capped / UNIT, link / UNIT)

    def sum_contexts(self, by_source: Mapping[str, PairContexts]) -> PairContexts:
        """Sum the results of `read_contexts`, weighting all fields but `counts`."""
        rows = (2, len(self.contexts.words))
        shapes = [(2,), rows, rows, (2,)]
        total = PairContexts(np.zeros(2, np.int64), *(np.zeros(shape) for shape in shapes))
        for name, contexts in by_source.items():
            total.counts[:] += contexts.counts
            for sums, terms in zip(total[1:], contexts[1:], strict=True):
                sums += self.factors[name] * terms
        return total

    def _read_corpus(self, source: CountSource) -> CorpusGraph:
        decode = partial(self._decode_graphs, [part.graph for part in source.parts])
        fields = self._disk.get_or_build("triangles", list_graph_keys(source), decode)
        vocabulary = Vocabulary(fields["words"], fields["counts"], fields["strengths"])
        weights, near = (AdjacencyIndex.from_fields(fields, band) for band in ("weights", "near"))
        variety = compute_variety(vocabulary.counts, weights.degrees)
        return CorpusGraph(vocabulary, weights, near, variety)

    def _decode_graphs(self, parts: list[StoredGraph]) -> Fields:
        reader = self._graphs
        counts = reader.read_counts(parts)[0] if len(parts) == 1 else reader.read_total(parts)
        weights, near = AdjacencyIndex(counts.weights), AdjacencyIndex(counts.near)
        return counts.vocabulary.to_fields() | weights.to_fields("weights") | near.to_fields("near")

    def _select_contexts(self) -> Contexts:
        if list(self.factors.values()) == [1]:
            (total,) = (corpus.vocabulary for corpus in self._corpora.values())
        elif self._total is not None and set(self.factors.values()) == {1}:
            total = self._graphs.read_vocabulary(self._total)
        else:
            parts = [corpus.vocabulary for corpus in self._corpora.values()]
            total = sum_vocabularies(parts, list(self.factors.values()))
        strengths = total.strengths / UNIT
        order = np.argsort(-strengths, kind="stable")
        last = np.searchsorted(np.cumsum(strengths[order]), _STRENGTH_FRACTION * strengths.sum())
        selected = np.sort(order[: max(last + 1, _MIN_CONTEXTS)])
        min_count = self._settings.min_count * min(self.factors.values(), default=1)
        selected = selected[(strengths[selected] > 0) & (total.counts[selected] >= min_count)]
        words = [total.words[row] for row in selected.tolist()]
        indices, variety_sums = {}, np.zeros(len(words))
        for name, (vocabulary, _, _, varieties) in self._corpora.items():
            # For so few words, bisecting is faster than hashing the vocabulary.
            indices[name] = np.array([bisect_word(w, vocabulary.words) for w in words], np.int32)
            rows = indices[name][present := indices[name] >= 0]
            weights = self.factors[name] * (vocabulary.strengths[rows] / UNIT)
            variety_sums[present] += weights * varieties[rows]
        trust_scores = compute_trust(words, variety_sums / strengths[selected])
        return Contexts(words, strengths[selected], float(strengths.sum()), trust_scores, indices)


def list_graph_keys(source: CountSource) -> list[Key]:
    return [key for part in source.parts for key in (part.graph.vocabulary, part.graph.pairs)]
