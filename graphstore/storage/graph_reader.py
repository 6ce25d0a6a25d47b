"""Reading stored counts as graphs."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
from scipy.sparse import csr_array

from graphstore.catalog import Catalog, Dictionary, Key, StoredGraph
from graphstore.counts import (
    MAX_WINDOW,
    UNIT,
    UNPACKED_LINK_BYTES,
    PairCounts,
    Vocabulary,
    find_indices,
    reindex_matrix,
    sum_counts,
    sum_packed,
    sum_vocabularies,
)
from graphstore.errors import InputError
from graphstore.lexicon import Lexicon, combine_lexicons
from graphstore.memory import get_array_limit, require_memory
from graphstore.progress import Progress
from graphstore.runtime.array_types import Integers, Mask
from graphstore.sparse.array_codec import open_packed, unpack_fields
from graphstore.sparse.csr_codec import PackedMatrix, extract_matrix
from graphstore.sparse.row_chunks import slice_rows, split_rows
from graphstore.storage.payloads import PayloadReader
from graphstore.wordgraph import WordGraph

SourceSelection = str | Iterable[str] | Mapping[str, float]
# The weight of each selected source; None selects all, with weight 1.
type SourceWeights = Mapping[str, float] | None

_BANDS = ("weights", "near")
_MAX_GRAPHS_PER_SUM = 8
# In a sum with a large graph, each segment of a small packed one would be decoded many times.
_MAX_UNPACKED_LINKS = 1 << 22


def resolve_source_weights(catalog: Catalog, sources: SourceSelection) -> dict[str, float]:
    """Validate `sources` against `catalog`, and return each one's weight."""
    if not isinstance(sources, Mapping):
        sources = dict.fromkeys([sources] if isinstance(sources, str) else sources, 1)
    if not sources:
        raise InputError("`sources=` is empty. Name a source, or omit it to select all.")
    for name, weight in sources.items():
        catalog.get_source(name)
        if not (isinstance(weight, Real) and 1e-6 <= float(weight) <= 1e6):
            raise InputError(f"The weight of {name!r} must be from 1e-6 to 1e6, not {weight!r}.")
    return {name: float(sources[name]) for name in sorted(sources)}


class GraphReader:
    """Reads graphs and lexicons from payloads, and caches vocabularies.

    With `allow_packed`, a sum that exceeds the memory budget is returned packed.
    """

    def __init__(self, payloads: PayloadReader, *, allow_packed: bool = False) -> None:
        self.payloads = payloads
        self._allow_packed = allow_packed
        self._vocabularies: dict[Key, Vocabulary] = {}
        self._sums: dict[tuple[Key, ...], Vocabulary] = {}
        self._staged_counts: dict[Key, PairCounts] = {}

    def cache_counts(self, graph: StoredGraph, counts: PairCounts) -> None:
        """Serve the next read of `graph`, which was just written, from `counts`."""
        self._vocabularies[graph.vocabulary] = counts.vocabulary
        # A packed graph is no cheaper to read than its payload.
        if not isinstance(counts.weights, PackedMatrix):
            self._staged_counts[graph.pairs] = counts

    def read_vocabularies(self, keys: Sequence[Key]) -> list[Vocabulary]:
        missing = [key for key in keys if key not in self._vocabularies]
        for key, fields in zip(missing, self.payloads.read_fields(missing), strict=True):
            self._vocabularies[key] = Vocabulary.from_fields(fields)
        return [self._vocabularies[key] for key in keys]

    def read_vocabulary(self, graphs: Sequence[StoredGraph]) -> Vocabulary:
        """Return the summed vocabulary of `graphs`, including rare words."""
        keys = tuple(graph.vocabulary for graph in graphs)
        if keys not in self._sums:
            self._sums[keys] = sum_vocabularies(self.read_vocabularies(keys))
        return self._sums[keys]

    def read_counts(self, graphs: Sequence[StoredGraph]) -> list[PairCounts]:
        """Return each of `graphs` as an operand of `sum_counts`. Its matrices may be packed."""
        vocabularies = self.read_vocabularies([graph.vocabulary for graph in graphs])
        return [self._read_graph(*pair) for pair in zip(graphs, vocabularies, strict=True)]

    def read_total(self, graphs: Sequence[StoredGraph], min_count: int = 0) -> PairCounts:
        """Return the sum of `graphs`, restricted to the words that reach `min_count` in it."""
        vocabulary = self.read_vocabulary(graphs)
        mask = vocabulary.counts >= min_count
        if not self._allow_packed:
            links = compute_min_links(graphs, vocabulary.counts, mask)
            operation = f"Reading a graph of {links:,} links or more"
            remedy = "Choose fewer sources or a higher minimum count"
            require_memory(UNPACKED_LINK_BYTES * links, operation, remedy)
        return self._sum_graphs(graphs, vocabulary.select_words(mask), None)

    def read_weights(
        self, graphs: Sequence[StoredGraph], pairs: Sequence[tuple[str, str]]
    ) -> Integers:
        """Return the summed weight of each of `pairs`, in UNITs; 0 if they never co-occur."""
        vocabulary = self.read_vocabulary(graphs)
        pair_words = sorted({word for pair in pairs for word in pair})
        vocabulary = vocabulary.select_words(find_indices(vocabulary.words, pair_words) >= 0)
        ends = [find_indices(words, vocabulary.words) for words in zip(*pairs, strict=True)]
        rows, columns = np.minimum(*ends), np.maximum(*ends)
        weights = np.zeros(len(pairs), dtype=np.int64)
        if vocabulary.words:
            matrix = self._sum_graphs(graphs, vocabulary, None).weights
            for start, stop in split_rows(matrix.indptr):
                if (in_chunk := (start <= rows) & (rows < stop)).any():
                    chunk = slice_rows(matrix, start, stop)
                    weights[in_chunk] = chunk[rows[in_chunk] - start, columns[in_chunk]]
        return weights

    def read_subgraph(self, catalog: Catalog, sources: SourceWeights, min_count: int) -> WordGraph:
        graphs = select_graphs(catalog, sources)
        if sources is None or set(sources.values()) == {1}:
            return WordGraph.from_counts(self.read_total(graphs, min_count))
        corpora = select_sources(catalog.corpora, sources)
        factors = [sources[name] for name, corpus in corpora.items() for _ in corpus.parts]
        parts = self.read_vocabularies([graph.vocabulary for graph in graphs])
        weighted = sum_vocabularies(parts, factors)
        # A weight adds no observations, so `min_count` applies to the unweighted counts.
        common = weighted.select_words(self.read_vocabulary(graphs).counts >= min_count)
        return WordGraph.from_counts(self._sum_graphs(graphs, common, factors))

    def read_lexicons(self, dictionaries: Sequence[Dictionary]) -> list[Lexicon]:
        keys = [dictionary.lexicon for dictionary in dictionaries]
        return [Lexicon.from_fields(fields) for fields in self.payloads.read_fields(keys)]

    def read_lexicon(self, catalog: Catalog, sources: SourceWeights) -> Lexicon | None:
        """Combine the dictionaries among `sources`, without the blocked pairs."""
        selected = select_sources(catalog.dictionaries, sources)
        if not any(dictionary.words for dictionary in selected.values()):
            return None
        stored = self.read_lexicons([*selected.values()])
        lexicons = [lexicon.drop_blocked(catalog.blocked_pairs) for lexicon in stored]
        return combine_lexicons(lexicons, [sources[name] if sources else 1 for name in selected])

    def read_inferred_links(self, catalog: Catalog, words: list[str]) -> csr_array | None:
        """Return the upper triangle of the inferred links among the sorted `words`, in UNITs."""
        if not (catalog.enhancement and catalog.enhancement.links):
            return None
        (fields,) = self.payloads.read_fields([catalog.enhancement.links])
        indices = find_indices(fields["words"], words)
        links = extract_matrix(fields, "links", len(indices))
        return reindex_matrix(links, indices, indices, (len(words), len(words)))

    def add_inferred_links(self, catalog: Catalog, graph: WordGraph) -> WordGraph:
        links = self.read_inferred_links(catalog, graph.words)
        return graph if links is None else replace(graph, inferred=links / UNIT)

    def _sum_graphs(
        self, graphs: Sequence[StoredGraph], vocabulary: Vocabulary, factors: list[float] | None
    ) -> PairCounts:
        size = UNPACKED_LINK_BYTES * sum(graph.link_count for graph in graphs)
        add = sum_packed if self._allow_packed and size > get_array_limit() else sum_counts
        if len(graphs) <= _MAX_GRAPHS_PER_SUM:
            return add(self.read_counts(graphs), vocabulary, factors)
        # Recursive halving keeps time and memory proportional to the sum, not to len(graphs).
        halves = (slice(len(graphs) // 2), slice(len(graphs) // 2, None))
        sums = [self._sum_graphs(graphs[s], vocabulary, factors and factors[s]) for s in halves]
        return add(sums, vocabulary)

    def _read_graph(self, graph: StoredGraph, vocabulary: Vocabulary) -> PairCounts:
        staged = self._staged_counts.pop(graph.pairs, None)
        if staged is not None:
            return PairCounts(vocabulary, staged.weights, staged.near)
        (payload,) = self.payloads.read_bytes([graph.pairs])
        if graph.link_count > _MAX_UNPACKED_LINKS:
            packed = open_packed(payload)
            matrices = [PackedMatrix.from_fields(packed, band) for band in _BANDS]
        else:
            fields, size = unpack_fields(payload), len(vocabulary.words)
            matrices = [extract_matrix(fields, band, size) for band in _BANDS]
        return PairCounts(vocabulary, *matrices)


class SubgraphCache:
    """Keeps the last subgraph, which a space needs twice, and never holds two in memory."""

    def __init__(self, graphs: GraphReader, progress: Progress) -> None:
        self._graphs = graphs
        self._progress = progress
        self._key: object = None
        self._graph: WordGraph | None = None

    def has_graph(self, catalog: Catalog, sources: SourceWeights, min_count: int) -> bool:
        return self._key == (select_graphs(catalog, sources), sources, min_count)

    def read(self, catalog: Catalog, sources: SourceWeights, min_count: int) -> WordGraph:
        if self._graph is None or not self.has_graph(catalog, sources, min_count):
            self._progress("Reading the graph", 0)
            self.clear()
            self._graph = self._graphs.read_subgraph(catalog, sources, min_count)
            self._key = (select_graphs(catalog, sources), sources, min_count)
        return self._graph

    def clear(self) -> None:
        self._key = self._graph = None


def compute_min_links(graphs: Sequence[StoredGraph], counts: Integers, mask: Mask) -> int:
    """Return a lower bound on the links of the sum of `graphs` among the words in `mask`."""
    largest = max((graph.link_count for graph in graphs), default=0)
    # An occurrence creates at most one link for each window offset, on either side.
    remainder = largest - 2 * MAX_WINDOW * int(counts[~mask].sum())
    return max(0, min(remainder, int(mask.sum()) ** 2 // 2))


def select_graphs(catalog: Catalog, sources: Container[str] | None) -> tuple[StoredGraph, ...]:
    """Return the stored graphs whose sum is that of `sources` (None: all)."""
    if sources is None:
        return catalog.total_graphs
    corpora = select_sources(catalog.corpora, sources).values()
    return tuple(part.graph for corpus in corpora for part in corpus.parts)


def select_sources[Item](
    by_name: Mapping[str, Item], sources: Container[str] | None
) -> dict[str, Item]:
    """Return the items of `by_name` that are in `sources` (None: all), sorted by name."""
    return {name: by_name[name] for name in sorted(by_name) if sources is None or name in sources}
