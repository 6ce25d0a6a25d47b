"""`explain`: the evidence for the similarity of two words. See docs/explain.md."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import partial
from typing import NamedTuple

import numpy as np

from graphstore.catalog import DEFAULT_SPACE, Catalog
from graphstore.counts import UNIT, take_words
from graphstore.cypher.lookups import read_inferred_weight
from graphstore.errors import InputError, UnknownWordError
from graphstore.evidence.cache import PayloadCache, get_cache
from graphstore.evidence.context_reader import ContextReader, PairContexts, bisect_word
from graphstore.evidence.context_scores import compute_agreement, score_contexts
from graphstore.evidence.paths import DictionaryGraph
from graphstore.evidence.records import Context, Explanation, Link, SourceEvidence, Step
from graphstore.runtime.array_types import Floats, Indices, Matrix
from graphstore.search.fuzzy_match import suggest_spellings
from graphstore.storage.graph_reader import GraphReader, select_sources
from graphstore.storage.readable_store import ReadableStore
from graphstore.text.lemmas import load_lemmatizer
from graphstore.vectors import check_k, normalize_rows

_MIN_SUBSTRING_LENGTH = 3
_LOW_COUNT = 20


def explain_words(
    store: ReadableStore, first: str, second: str, *, space: str = DEFAULT_SPACE, k: int = 10
) -> Explanation:
    """Return the evidence on two words from the sources of `space`, with `k` contexts per list.

    The first call reads the sources' graphs, which are cached until their blocks change.
    """
    check_k(k)
    return store.read_blocks(
        lambda catalog: _Explainer(store, catalog, space).explain_pair(first, second, k)
    )


def warm(store: ReadableStore, *, space: str = DEFAULT_SPACE) -> None:
    """Preload what `explain` needs for `space`, so that its first call is fast."""
    explainer = store.read_blocks(lambda catalog: _Explainer(store, catalog, space))
    if explainer.dictionaries and (lemmatize := load_lemmatizer(explainer.rules.language)):
        lemmatize(explainer.dictionaries.words[0])
    # The tokenizer and the space's index are built on first use, and so is Neo4j's plan.
    explainer.vectors.row("")
    read_inferred_weight(store.database, "", "")


def find_shared_substrings(first: str, second: str) -> list[str]:
    """Return the common substrings of three or more letters; "-" marks where a word continues."""
    substrings = []
    for a, b, size in SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks():
        if size >= _MIN_SUBSTRING_LENGTH:
            continues = a + size < len(first) or b + size < len(second)
            substrings.append("-" * bool(a or b) + first[a : a + size] + "-" * continues)
    return substrings


class _Word(NamedTuple):
    """`name` is the space's spelling and `key` the sources'; imported vectors keep capitals."""

    name: str
    key: str
    row: int | None


class _Explainer:
    """A space, with the corpora and dictionaries that it is trained on."""

    def __init__(self, store: ReadableStore, catalog: Catalog, space: str) -> None:
        self._store, self._catalog, self._space = store, catalog, space
        self._version = catalog.space(space).get_version(store.get_pinned_version(space))
        self.rules, self.vectors = catalog.settings.rules, store.vectors(space)
        self._graphs, cache = GraphReader(store.payloads), get_cache(store, catalog)
        sources = self._version.config.sources
        self._corpora = ContextReader(self._graphs, cache, store.disk_cache, catalog, sources)
        self.dictionaries = self._read_dictionaries(cache)

    def explain_pair(self, first: str, second: str, k: int) -> Explanation:
        one, other = words = self._resolve_word(first), self._resolve_word(second)
        if one.name == other.name:
            raise InputError(f"{first!r} and {second!r} are the same word. Give two words.")
        keys, corpora = (one.key, other.key), self._corpora
        by_source = {name: corpora.read_contexts(name, keys) for name in corpora.factors}
        contexts, total = corpora.contexts, corpora.sum_contexts(by_source)
        scores = score_contexts(contexts, total)
        scored = np.flatnonzero(scores.any(axis=0))
        endpoints = self._get_vectors([one.name, other.name])
        context_vectors = self._get_vectors(take_words(contexts.words, scored))
        scores[:, scored] *= compute_agreement(context_vectors, endpoints)
        # The direct link is reported separately.
        scores[:, [row for key in keys if (row := bisect_word(key, contexts.words)) >= 0]] = 0
        fractions = scores / scores.sum(axis=1, keepdims=True).clip(min=1e-300)
        shared = _select_top(fractions[0], k)
        fractions[1:, shared] = 0

        def list_contexts(kind: int) -> list[Context]:
            return [
                Context(contexts.words[j], float(fractions[kind, j]), *total.weights[:, j].tolist())
                for j in _select_top(fractions[kind], k)
            ]

        weight, near = total.link.tolist()
        lift = weight and float(weight * contexts.total / total.strengths.prod())
        counts, path = total.counts.tolist(), self._find_path(*keys, endpoints)
        has_vectors = one.row is not None and other.row is not None
        return Explanation(
            first=one.name,
            second=other.name,
            space=self._space,
            similarity=self.vectors.similarity(one.name, other.name) if has_vectors else None,
            first_count=counts[0],
            second_count=counts[1],
            shared=list_contexts(0),
            first_only=list_contexts(1),
            second_only=list_contexts(2),
            link=Link(weight, near, lift) if weight else None,
            inferred_link=self._read_inferred_link(*keys),
            sources=self._attribute_sources(by_source, total, fractions[0]),
            path=path,
            spelling=find_shared_substrings(*keys),
            notes=[
                *self._get_space_notes(),
                *self._get_word_notes(one, counts[0]),
                *self._get_word_notes(other, counts[1]),
                *(() if path else self._get_dictionary_notes(words)),
            ],
        )

    def _read_dictionaries(self, cache: PayloadCache) -> DictionaryGraph | None:
        selected = select_sources(self._catalog.dictionaries, self._version.config.sources)
        selected = {name: source for name, source in selected.items() if source.words}
        if not selected:
            return None
        blocked, language = self._catalog.blocked_pairs, self.rules.language

        def build_graph() -> DictionaryGraph:
            lexicons = zip(selected, self._graphs.read_lexicons([*selected.values()]), strict=True)
            allowed = {name: lexicon.drop_blocked(blocked) for name, lexicon in lexicons}
            return DictionaryGraph(allowed, language)

        keys = [source.lexicon for source in selected.values()]
        return cache.get_or_build(("paths", blocked, language, *selected), keys, build_graph)

    def _read_inferred_link(self, first: str, second: str) -> float | None:
        def read_from_blocks() -> float | None:
            links = self._graphs.read_inferred_links(self._catalog, sorted({first, second}))
            return float(links.sum() / UNIT) if links is not None and links.nnz else None

        read_from_nodes = partial(read_inferred_weight, self._store.database, first, second)
        return self._store.read_nodes(read_from_nodes, read_from_blocks)

    def _resolve_word(self, word: str) -> _Word:
        row = self.vectors.row(word)
        key = word if self._has_word(word) else self.rules.normalize(word)
        if row is None and not self._has_word(key):
            raise UnknownWordError(
                f"{word!r} is neither in space {self._space!r} nor in the sources that it follows.",
                suggest_spellings(word, self.vectors.words),
            )
        return _Word(key if row is None else self.vectors.words[row], key, row)

    def _has_word(self, word: str) -> bool:
        entries = self.dictionaries.words if self.dictionaries else []
        return bisect_word(word, entries) >= 0 or word in self._corpora

    def _attribute_sources(
        self, by_source: Mapping[str, PairContexts], total: PairContexts, fractions: Floats
    ) -> list[SourceEvidence]:
        """Split each word's half of a context's score among the corpora, by link weight."""
        unit_score = fractions / 2 / total.capped.clip(min=1e-300)
        sources = []
        for name, (counts, _, _, capped, link) in by_source.items():
            if counts.any():
                share = float(np.sum(unit_score * capped)) * self._corpora.factors[name]
                first, second = counts.tolist()
                sources.append(SourceEvidence(name, first, second, float(link[0]), share))
        return sorted(sources, key=lambda source: -source.share)

    def _get_vectors(self, words: Sequence[str]) -> Matrix:
        """Return a row for each word: its vector, or zeros."""
        rows = self.vectors.find_rows(words)
        return self.vectors.matrix[rows] * (rows >= 0)[:, None]

    def _find_path(self, first: str, second: str, endpoints: Matrix) -> list[Step]:
        if not self.dictionaries:
            return []
        midpoint, entries = normalize_rows(endpoints).sum(axis=0), self.dictionaries.words

        def score_rows(rows: Indices) -> Matrix:
            return normalize_rows(self._get_vectors(take_words(entries, rows))) @ midpoint

        return self.dictionaries.find_path(first, second, score_rows)

    def _get_space_notes(self) -> Iterator[str]:
        fingerprints, space = self._version.source_fingerprints, self._space
        if self._version.config.is_imported:
            yield f"Space {space!r} was imported, so the sources explain it only in part."
            return
        for name in self._corpora.factors:
            if fingerprints.get(name) != self._catalog.corpora[name].fingerprints:
                yield f"The vectors do not reflect {name!r} as it now is. Run `store.stack()`."

    def _get_word_notes(self, word: _Word, count: int) -> Iterator[str]:
        if word.row is None:
            yield f"{word.name!r} has no vector in space {self._space!r}."
        if not count:
            is_inferred = word.row is not None and self.vectors.inferred[word.row]
            origin = " Its vector comes from dictionaries." if is_inferred else ""
            yield f"{word.name!r} has no contexts: no corpus of this space has it.{origin}"
        elif count < _LOW_COUNT:
            yield f"{word.name!r} has a count of only {count}, so its contexts are unreliable."

    def _get_dictionary_notes(self, words: Sequence[_Word]) -> Iterator[str]:
        if self.dictionaries:
            absent = [word for word in words if self.dictionaries.find_entry(word.key) < 0]
            yield from (f"No dictionary of this space has {word.name!r}." for word in absent)
            if not absent:
                yield "No path through the dictionaries joins the two words."
        elif any(dictionary.words for dictionary in self._catalog.dictionaries.values()):
            yield f"Space {self._space!r} follows none of the store's dictionaries."


def _select_top(scores: Floats, k: int) -> list[int]:
    """Return the indices of the `k` largest nonzero `scores`."""
    indices = np.flatnonzero(scores)
    return indices[np.argsort(-scores[indices], kind="stable")[:k]].tolist()
