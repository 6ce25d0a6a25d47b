"""`evaluate` on a real store."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pytest
from reference_model import TOPICS, dump_store, generate_topic_texts, get_graph_weights, write_lines

from embedders import stack, train
from embedders.evaluation import held_out
from embedders.evaluation.comparing import evaluate_spaces
from embedders.methods.settings import Method
from embedders.registry import register_method
from graphstore import Vectors
from ingest import ingest_dictionary, ingest_vectors

WORDS = [word for words in TOPICS.values() for word in words]


@pytest.fixture
def corpus(store, tmp_path):
    path = write_lines(tmp_path / "corpus.txt", generate_topic_texts(*TOPICS))
    stack(store, path)
    return path


@pytest.fixture
def topics(tmp_path):
    lines = [f"{word.upper()},{topic}" for topic in TOPICS for word in [*TOPICS[topic], topic]]
    return write_lines(tmp_path / "topics.csv", lines)


@pytest.fixture
def thesaurus(tmp_path):
    """Groups that span the topics, so that the corpus cannot predict them."""
    groups = [WORDS[n::4] for n in range(4)]
    return write_lines(tmp_path / "thesaurus.txt", [", ".join(group) for group in groups])


def write_random_vectors(path, words):
    rows = np.random.default_rng(0).standard_normal((len(words), 8))
    return write_lines(
        path, (" ".join([w.title(), *map(str, r)]) for w, r in zip(words, rows, strict=True))
    )


def index_by_system(scores, test, metric):
    return {score.system: score for score in scores if (score.test, score.metric) == (test, metric)}


def test_evaluate_scores_spaces_and_baselines_without_writing(store, cli, corpus, topics):
    train(store, space="tfidf", dimensions=8)
    random_path = write_random_vectors(corpus.with_name("noise.vec"), WORDS[2:])
    before = dump_store(store)
    options = ["--space", "embedding,tfidf@1", "--space", "tfidf", "--vectors", random_path]
    options += ["--corpus", corpus, "--baseline", "TF-IDF"]
    scores = cli("evaluate", topics, *options, "--json")
    systems = ["embedding", "tfidf@1", "tfidf", str(random_path), "tfidf (baseline)"]
    assert [score["system"] for score in scores] == systems
    assert {(score["covered"], score["total"]) for score in scores} == {(30, 36)}
    assert scores[0]["value"] == 100
    assert [score["verdict"] for score in scores[:4]] == [None, "unclear", "unclear", "worse"]
    assert "less embedding" in cli("evaluate", topics, *options).stdout
    assert "32 of 36  100.0 [" in cli("evaluate", topics).stdout
    assert dump_store(store) == before


def test_probe_includes_word2vec_and_random_baselines(cli, corpus, tmp_path):
    topic_of = {word: topic for topic in TOPICS for word in TOPICS[topic]}
    for seed, name in enumerate("ab"):
        texts = generate_topic_texts(*TOPICS, documents=9, seed=seed)
        blocks = ("".join(f"{w}\t{topic_of.get(w, 'X')}\n" for w in t.split()) for t in texts)
        write_lines(tmp_path / name, blocks)
    scores = cli(
        "evaluate", tmp_path / "a", "--train", tmp_path / "b", "--corpus", corpus, "--json"
    )
    systems = ["embedding", "word2vec (Lexistack)", "random vectors"]
    assert [score["system"] for score in scores[:3]] == systems
    assert scores[0]["test"] == "a (trained on b)"
    assert scores[0]["value"] > 90


def test_invalid_arguments_suggest_fix(store, cli, corpus, topics):
    with pytest.raises(TypeError, match="'space'"):
        evaluate_spaces(store, topics, space="mine")
    for arguments, message in [
        ([topics, "--baseline", "word2vec"], "--corpus"),
        ([topics, "--baseline", "glove"], "--vectors"),
        ([topics, "--space", "embeding"], "'embedding'"),
        ([topics, "--space", "embedding@new"], "embedding@2"),
        (["--space", "embedding@1"], "Name a benchmark"),
    ]:
        assert message in cli("evaluate", *arguments, expect=1).stderr


def test_default_evaluation_predicts_held_out_links_and_pairs(store, corpus, thesaurus):
    assert {score.test for score in evaluate_spaces(store)} == {"strong links"}
    ingest_dictionary(store, thesaurus)
    stack(store)
    ingest_vectors(
        store, write_random_vectors(corpus.with_name("noise.vec"), WORDS), space="imported"
    )
    train(store, space="plain", sources="corpus")
    before = dump_store(store)
    scores = evaluate_spaces(store, spaces=["plain", "embedding", "imported"])
    links, pairs = (
        index_by_system(scores, test, "AUC") for test in ("strong links", "synonym pairs")
    )
    assert list(links) == ["plain", "embedding", "frequency alone"]
    assert links["plain"].value > 90
    assert links["frequency alone"].verdict == "worse"
    assert (pairs["plain"].covered, pairs["plain"].total) == (11, 4 * 28)
    assert pairs["embedding without dictionaries"].value == pytest.approx(pairs["plain"].value)
    assert pairs["embedding"].value > pairs["plain"].value
    assert "imported without dictionaries" in pairs
    assert dump_store(store) == before


@pytest.mark.parametrize("reads_relations", [False, True])
def test_held_out_links_do_not_leak_into_fit_or_refinement(
    store, corpus, thesaurus, monkeypatch, reads_relations
):
    graphs, lexicons, held_out_pairs = [], [], {}

    @dataclass(frozen=True, kw_only=True)
    class Spy(Method):
        def fit(self, graph, progress):
            graphs.append(graph)
            return Vectors(graph.words, 1 + graph.adjacency.toarray()[:, : self.dimensions])

    def record_lexicon(vectors, graph, lexicon, **options):
        lexicons.append(lexicon)
        return vectors

    def rank_links(model, split, rank=held_out.rank_links):
        for relation, links in split.hidden.items():
            pairs = {tuple(sorted(split.whole.words[row] for row in link)) for link in links}
            held_out_pairs.setdefault(relation, set()).update(pairs)
        return rank(model, split)

    Spy.reads_relations = reads_relations
    ingest_dictionary(store, thesaurus)
    train(store, space="spy", method=register_method(Spy), dimensions=8)
    monkeypatch.setattr("embedders.lexical.refine", record_lexicon)
    monkeypatch.setattr(held_out, "rank_links", rank_links)
    evaluate_spaces(store, spaces="spy")

    full_graph, training_graph = graphs
    assert held_out_pairs["CO_OCCURS"] <= get_graph_weights(full_graph).keys()
    for band in ("adjacency", "near"):
        all_links, training_links = (
            get_graph_weights(graph, getattr(graph, band)) for graph in graphs
        )
        assert training_links == {
            p: w for p, w in all_links.items() if p not in held_out_pairs["CO_OCCURS"]
        }
    np.testing.assert_allclose(training_graph.strengths, training_graph.adjacency.sum(axis=0))
    (training_input,) = [training_graph] if reads_relations else lexicons
    synonyms = {pair for n in range(4) for pair in combinations(sorted(WORDS[n::4]), 2)}
    assert held_out_pairs["SYNONYM"] < synonyms
    assert (
        get_graph_weights(training_input, training_input.relations["SYNONYM"]).keys()
        == synonyms - held_out_pairs["SYNONYM"]
    )


@pytest.mark.parametrize("method", ["spectral", "gds-fastrp", "transe"])
@pytest.mark.gds
def test_dictionary_only_space_predicts_held_out_synonyms(store, thesaurus, method):
    ingest_dictionary(store, thesaurus)
    train(store, method=method, dimensions=16)
    scores = index_by_system(evaluate_spaces(store), "synonym pairs", "MRR")
    assert scores["embedding"].value > 80
    assert scores["frequency alone"].verdict == "worse"
    if method == "transe":
        assert scores["embedding by its relations"].value > 80
