"""`fit_vectors` needs no store, and returns the vectors that a store would have."""

from dataclasses import dataclass

import numpy as np
import pytest
from reference_model import TOPICS, generate_topic_texts, write_lines

from embedders import registry, train
from embedders.lexical import refine
from embedders.methods.spectral import Spectral
from embedders.pipeline import fit_vectors
from embedders.registry import build_config, get_trait
from graphstore import TextRules, Vectors, WordGraph
from graphstore.errors import InputError, UnavailableError
from graphstore.lexicon import Lexicon
from ingest import ingest_corpus, ingest_dictionary
from ingest.cooccurrence import count_corpus

TEXTS = [*generate_topic_texts("fruit", "birds"), *["hermit"] * 6, "rare apple"]
PAIRS = [("crow", "raven"), ("apple", "pear"), ("tug", "barge")]
LEXICON = Lexicon.from_triples([(a, "SYNONYM", b, 1) for x in PAIRS for a, b in (x, x[::-1])])


def build_graph(texts, min_count=5):
    graph = WordGraph.from_counts(count_corpus(texts, TextRules()))
    return graph.select_words(graph.counts >= min_count)


def test_result_is_refined_fit_sorted_by_count_without_isolated_words():
    graph, method = build_graph(TEXTS), Spectral(dimensions=8)
    vectors = fit_vectors(graph, LEXICON, build_config(method))
    counts = dict(zip(graph.words, graph.counts, strict=True))
    words = [*TOPICS["fruit"], *TOPICS["birds"], "the", "of"]
    corpus_words = sorted(words, key=lambda word: (-counts[word], word))
    assert vectors.words == [*corpus_words, "barge", "raven", "tug"]
    assert (vectors.inferred_words, vectors.isolated_words) == (3, {"hermit"})
    raw = method.fit(graph)
    raw = Vectors(corpus_words, np.array([raw[word] for word in corpus_words]))
    expected = refine(raw, graph, LEXICON, language="und")
    np.testing.assert_array_equal(vectors.matrix, expected.matrix)


@pytest.mark.parametrize("texts", [TEXTS, []], ids=["corpus", "no corpus"])
@pytest.mark.parametrize("method", ["spectral", "node2vec", "transe"])
def test_result_equals_space_of_new_store(store, tmp_path, monkeypatch, method, texts):
    monkeypatch.setenv("LEXISTACK_THREADS", "1")
    if texts:
        ingest_corpus(store, texts, name="texts")
    ingest_dictionary(
        store, write_lines(tmp_path / "t.csv", [f"{a},{b},synonym" for a, b in PAIRS])
    )
    train(store, method=method, dimensions=8)
    expected = store.vectors()
    actual = fit_vectors(build_graph(texts), LEXICON, build_config(method, None, {"dimensions": 8}))
    assert actual.words == expected.words
    assert actual.inferred_words == expected.inferred_words
    assert actual.isolated_words == expected.isolated_words
    np.testing.assert_array_equal(actual.matrix, expected.matrix)
    np.testing.assert_array_equal(actual.frequencies, expected.frequencies)


@pytest.mark.parametrize("texts", [[], ["hermit"] * 6, [f"hermit w{i}" for i in range(6)]])
def test_graph_without_links_is_rejected(texts):
    with pytest.raises(InputError, match="min_count="):
        fit_vectors(build_graph(texts))


def test_server_method_is_rejected():
    with pytest.raises(UnavailableError, match="gds-fastrp runs in Neo4j"):
        fit_vectors(build_graph(TEXTS), None, build_config("gds-fastrp"))


def test_subclass_does_not_inherit_streaming(monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Derived(Spectral):
        pass

    monkeypatch.setattr(registry, "_registered", {})
    assert get_trait(build_config(), "streams_graph")
    assert not get_trait(build_config(Derived()), "streams_graph")
