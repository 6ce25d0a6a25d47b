"""Suggested synonyms for a store's words, each with its evidence."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from embedders.lexical import refine
from embedders.lexical.lemma_mapping import compute_memberships
from embedders.synonyms.constants import KINDS
from embedders.synonyms.decisions import read_decisions
from embedders.synonyms.ranking import Candidate, Ranker
from embedders.synonyms.review import Suggestion
from graphstore.catalog import DEFAULT_SPACE, Catalog
from graphstore.counts import take_words
from graphstore.errors import InputError, StoreError, UnknownWordError
from graphstore.lexicon import Lexicon, combine_lexicons
from graphstore.progress import Progress, ignore_progress
from graphstore.search.fuzzy_match import suggest_spellings
from graphstore.storage.graph_reader import GraphReader, select_sources
from graphstore.store import WordStore
from graphstore.transaction.fingerprints import get_min_count
from graphstore.vectors import Vectors, check_k, normalize_rows
from graphstore.wordgraph import WordGraph
from ingest.formats.files import PathName

_EVIDENCE_LIMIT = 3


def suggest(
    store: WordStore,
    words: str | Sequence[str] = (),
    *,
    k: int = 10,
    kinds: str | Collection[str] = KINDS,
    source: str | None = None,
    space: str = DEFAULT_SPACE,
    known: bool = False,
    thesaurus: PathName | None = None,
    progress: Progress = ignore_progress,
) -> list[Suggestion]:
    """Return up to `k` candidates of each of `kinds` per word, or the best pairs if no `words`.

    With `source`, both words and the evidence come from that corpus. Antonyms and decided pairs are
    excluded, as are dictionary pairs unless `known`. `thesaurus` is a dictionary file that is used
    without being loaded, and implies `known`.
    """
    words = [words] if isinstance(words, str) else words
    kinds = {kinds} if isinstance(kinds, str) else set(kinds)
    check_k(k)
    if unknown := kinds - set(KINDS):
        raise InputError(f"{min(unknown)!r} is not a kind. Use {', '.join(KINDS)}.")
    extra_lexicon = None
    if thesaurus is not None:
        from ingest.dictionaries import read_dictionary

        dictionary = read_dictionary(thesaurus, store.catalog.settings.rules, progress=progress)
        extra_lexicon, known = Lexicon(dictionary.words, dictionary.relations), True
    progress("Reading the graph", 0)
    ranker = store.read_blocks(partial(_build_ranker, store, space, source, extra_lexicon))
    rows = dict.fromkeys(_get_row(store, ranker, word, source) for word in words)
    progress("Ranking candidates", 0)
    candidates: list[Candidate] = [] if rows else ranker.rank_pairs(k, kinds=kinds, known=known)
    for row in rows:
        candidates += ranker.rank_candidates(row, k, kinds=kinds, known=known)
    contexts = ranker.find_contexts(candidates, _EVIDENCE_LIMIT) if candidates else []
    suggestions = []
    for (i, j, kind, score, cosine, is_known), shared in zip(candidates, contexts, strict=True):
        pair = ranker.vectors.words[i], ranker.vectors.words[j]
        counts = int(ranker.counts[i]), int(ranker.counts[j])
        via = ranker.find_shared_entries(i, j, _EVIDENCE_LIMIT)
        suggestions.append(Suggestion(*pair, kind, score, cosine, *counts, shared, via, is_known))
    return suggestions


def _build_ranker(
    store: WordStore, space: str, source: str | None, thesaurus: Lexicon | None, catalog: Catalog
) -> Ranker:
    config = catalog.space(space).current.config
    if source is not None and not catalog.get_source(source).has_counts:
        raise InputError(f"Source {source!r} is a dictionary. Pass a corpus as `source=`.")
    names = config.sources if source is None else [source]
    corpora = None if names is None else dict.fromkeys(select_sources(catalog.corpora, names), 1)
    graphs, vectors = GraphReader(store.payloads), store.vectors(space)
    graph = graphs.read_subgraph(catalog, corpora, get_min_count(catalog, config))
    if not any(word in vectors for word in graph.words):
        scope = "any corpus" if source is None else f"source {source!r}"
        raise StoreError(
            f"Suggestions come from text, and no word of space {space!r} is common in {scope}. "
            "Load some with `store.stack(path)`."
        )
    decided = [(decision.word, decision.candidate) for decision in read_decisions(graphs, catalog)]
    language, lexicon = catalog.settings.rules.language, graphs.read_lexicon(catalog, None)
    if thesaurus:
        thesaurus = thesaurus.drop_blocked(catalog.blocked_pairs)
        vectors = _refine_vectors(vectors, graph, thesaurus, language)
        lexicon = combine_lexicons([lexicon, thesaurus], [1, 1]) if lexicon else thesaurus
    return Ranker(vectors, graph, lexicon, decided, language=language)


def _refine_vectors(vectors: Vectors, graph: WordGraph, lexicon: Lexicon, language: str) -> Vectors:
    """Return the vectors of `graph.words`, refined by the `lexicon` links among their entries.

    The other entries, which can far outnumber a corpus's words, get no vectors.
    """
    rows = vectors.find_rows(graph.words)
    corpus = Vectors(take_words(vectors.words, rows[rows >= 0]), vectors.matrix[rows[rows >= 0]])
    unit = normalize_rows(corpus.matrix)
    entries = np.unique(compute_memberships(corpus.words, unit, lexicon.words, language).indices)
    lexicon = lexicon.reindex_words(take_words(lexicon.words, entries))
    return refine(corpus, graph, lexicon, language=language) if lexicon.words else corpus


def _get_row(store: WordStore, ranker: Ranker, word: str, source: str | None) -> int:
    for key in (word, store.catalog.settings.rules.normalize(word)):
        if (row := ranker.vectors.row(key)) is not None:
            return row
    scope = "the corpora" if source is None else f"source {source!r}"
    raise UnknownWordError(
        f"{word!r} is too rare in {scope} for suggestions, or has no vector yet.",
        suggest_spellings(word, ranker.vectors.words),
    )
