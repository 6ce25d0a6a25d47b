"""Benchmark of suggested synonyms against gensim's `most_similar`, on held-out senses."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import fmean

import numpy as np
from gensim.models import KeyedVectors

from benchmarks import baselines
from benchmarks.bench import Bench, print_table
from benchmarks.dictionaries import ENGLISH
from benchmarks.held_out_senses import HeldOut, hold_out_senses
from embedders.lexical import refine
from embedders.methods.spectral import Spectral
from embedders.synonyms.constants import KINDS
from embedders.synonyms.ranking import Candidate, Ranker
from graphstore import TextRules, Vectors, WordGraph
from graphstore.text.lemmas import load_lemmatizer
from ingest import ingest_corpus

# The ranking's weights were chosen on part 0.
PART = 1
QUERIES = 2000
DEPTHS = (1, 5)
_LIST_LENGTH = 60

# A word's suggestions, best first.
System = Callable[[str], Sequence[str]]


def benchmark_synonyms(
    bench: Bench, corpus: str = "20 Newsgroups", thesaurus: Path = ENGLISH, language: str = "en"
) -> None:
    with bench.open_store(f"{corpus} for synonyms") as store:
        ingest_corpus(store, bench.get_paths(corpus))
        graph = store.subgraph()
    text = baselines.write_tokenized(bench, corpus)
    trained = {
        "gensim CBOW": baselines.run_word2vec(text).vectors,
        "gensim skip-gram": baselines.run_word2vec(text, skip_gram=True).vectors,
    }
    held_out = hold_out_senses(thesaurus, TextRules(language=language), bench.scratch, part=PART)
    print_table(
        corpus, measure_precision(graph, Spectral().fit(graph), trained, held_out, language)
    )


def measure_precision(
    graph: WordGraph,
    corpus_vectors: Vectors,
    trained: Mapping[str, Vectors],
    held_out: HeldOut,
    language: str,
    queries: int = QUERIES,
) -> dict[str, dict[str, float]]:
    """Return precision in percent, with vectors refined by the remaining thesaurus only.

    Pairs still in the thesaurus cannot be answers, so they are removed from every list, as are the
    word's inflections and antonyms.
    """
    refined = refine(corpus_vectors, graph, held_out.lexicon, language=language)
    refined = Vectors(refined.words[: len(corpus_vectors)], refined.matrix[: len(corpus_vectors)])
    full = _make_ranker_system(Ranker(refined, graph, held_out.lexicon, language=language))
    corpus_only = _make_ranker_system(Ranker(corpus_vectors, graph, language=language))
    systems: dict[str, System] = {
        **{
            f"`most_similar`, {name}": _make_gensim_system(values)
            for name, values in trained.items()
        },
        "`most_similar`, our vectors of the corpus": _make_gensim_system(corpus_vectors),
        "`most_similar`, our vectors with the thesaurus": _make_gensim_system(refined),
        "`suggest`, no dictionary": partial(corpus_only, kinds=KINDS),
        "`suggest --kind synonym`, no dictionary": partial(corpus_only, kinds=["synonym"]),
        "`suggest`, with the thesaurus": partial(full, kinds=KINDS),
        "`suggest --kind synonym`, with the thesaurus": partial(full, kinds=["synonym"]),
    }
    answers = _collect_answers(held_out, set(graph.words))
    words = np.random.default_rng(0).permutation(sorted(answers))[:queries].tolist()
    lemma, lexicon = load_lemmatizer(language) or str, held_out.lexicon
    pairs, entries = lexicon.mark_pairs(), {word: row for row, word in enumerate(lexicon.words)}
    listed = {
        word: {lexicon.words[other] for other in pairs[[entries[word]]].indices}
        for word in words
        if word in entries
    }

    def mark_hits(system: System, word: str) -> list[bool]:
        excluded = {lemma(word), *listed.get(word, ())}
        ranked = [other for other in system(word) if not {other, lemma(other)} & excluded]
        return [other in answers[word] for other in ranked]

    table = {}
    for name, system in systems.items():
        values = [mark_hits(system, word) for word in words]
        table[name] = {
            f"precision at {k}": 100 * fmean(sum(ranked[:k]) / k for ranked in values)
            for k in DEPTHS
        } | {"words": len(words)}
    return table


def _collect_answers(held_out: HeldOut, vocabulary: set[str]) -> dict[str, set[str]]:
    answers = defaultdict(set)
    for sense in held_out.senses:
        if len(words := sense & vocabulary) > 1:
            for word in words:
                answers[word] |= words - {word}
    return answers


def _make_gensim_system(vectors: Vectors) -> System:
    keyed = KeyedVectors(vectors.matrix.shape[1])
    keyed.add_vectors(vectors.words, vectors.matrix)
    return lambda word: [other for other, _ in keyed.most_similar(word, topn=_LIST_LENGTH)]


def _make_ranker_system(ranker: Ranker) -> Callable[..., list[str]]:
    @cache
    def list_candidates(word: str) -> list[Candidate]:
        row = ranker.vectors.row(word)
        assert row is not None
        return sorted(
            ranker.rank_candidates(row, _LIST_LENGTH // 2), key=lambda candidate: -candidate.score
        )

    def suggest_words(word: str, kinds: Collection[str]) -> list[str]:
        return [ranker.vectors.words[c.second] for c in list_candidates(word) if c.kind in kinds]

    return suggest_words
