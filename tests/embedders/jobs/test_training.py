"""Jobs with non-default methods, including user-defined ones."""

import random
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from reference_model import (
    TOPICS,
    assert_spaces_written,
    dump_store,
    generate_topic_texts,
    get_neighbor_set,
    write_lines,
)

from embedders import block, register_method, registry, remove_source, stack, train
from embedders.methods.node2vec import Node2Vec
from embedders.methods.settings import Method
from embedders.registry import METHODS
from graphstore import Vectors
from graphstore.errors import InputError, UnavailableError
from ingest import enhance, ingest_corpus, ingest_dictionary

SYNSETS = [["big", "large", "huge", "vast"], ["quick", "fast", "rapid", "swift"], TOPICS["birds"]]


@pytest.fixture
def thesaurus(tmp_path):
    return write_lines(tmp_path / "thesaurus.txt", map(", ".join, SYNSETS))


@pytest.fixture(autouse=True)
def empty_registry(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


@dataclass(frozen=True, kw_only=True)
class Rows(Method):
    """The leading eigenvectors of all links, with a word order and dtype unlike the store's."""

    reads_relations: ClassVar[bool] = True
    power: float = 0.5

    def fit(self, graph, progress):
        links = (graph.adjacency + 100 * graph.alike).toarray() ** self.power
        values, vectors = np.linalg.eigh(links + np.eye(len(graph)))
        return Vectors(graph.words[::-1], (vectors * values)[::-1, -self.dimensions :])


@pytest.mark.gds
def test_every_method_writes_space_that_stack_updates(store, thesaurus):
    ingest_corpus(store, generate_topic_texts("fruit", "tools", "birds"), name="first")
    ingest_dictionary(store, thesaurus)
    methods = [method for method in METHODS if method != "spectral"]
    for method in methods:
        train(store, method=method, space=method, dimensions=8, device="cpu")
    changes = stack(store, generate_topic_texts("boats"), name="second").spaces
    assert [change.space for change in changes] == [*methods, "embedding"]
    for method in methods:
        version = store.catalog.space(method).current
        assert (version.config.method, version.inferred_count) == (method, 8)
        assert "device" not in version.config.settings
        assert get_neighbor_set(store, "canoe", 3, space=method) < set(TOPICS["boats"]), method
        assert get_neighbor_set(store, "big", 2, space=method, inferred=True) < set(SYNSETS[0]), (
            method
        )
    assert_spaces_written(store)
    assert not store.cypher("CALL gds.graph.list() YIELD graphName RETURN 1", write=True)


def test_preset_trains_on_dictionary_and_tracks_changes(store, cli, thesaurus):
    ingest_dictionary(store, thesaurus)
    cli("train", "--preset", "synonym-graph", "--dimensions", 8, "--set", "walk-length=6")
    version = store.catalog.space("embedding").current
    preset_settings = {"walks": 100, "window": 5, "p": 1, "q": 1, "negatives": 50, "epochs": 5}
    assert (
        version.config.settings.items()
        >= (preset_settings | {"dimensions": 8, "walk_length": 6}).items()
    )
    assert version.unrefined is None and version.inferred_count == version.words == 16
    assert get_neighbor_set(store, "big", 3) == set(SYNSETS[0][1:])
    before = store.vectors()

    ingest_dictionary(store, write_lines(thesaurus.with_name("more.txt"), ["fast, speedy, quick"]))
    stack(store)
    assert get_neighbor_set(store, "speedy", 3) < set(SYNSETS[1])
    assert get_neighbor_set(store, before["owl"], 3) < set(TOPICS["birds"]), (
        "the space must stay aligned"
    )
    assert block(store, "big", "vast")
    remove_source(store, "more")
    assert "speedy" not in store and not stack(store).spaces


def test_custom_method_must_be_registered_to_update(store, thesaurus):
    ingest_corpus(store, generate_topic_texts("fruit", "tools"), name="first")
    ingest_dictionary(store, thesaurus)
    train(store, method=Rows(dimensions=6, power=0.4))
    config = store.catalog.space("embedding").current.config
    assert (config.method, config.settings["power"]) == ("Rows", 0.4)
    expected = Rows(dimensions=6, power=0.4).fit(store.subgraph(), None)
    for word in ("apple", "big"):
        np.testing.assert_allclose(store.vector(word), expected[word], atol=1e-6)

    registry._registered.clear()
    before = dump_store(store)
    with pytest.raises(UnavailableError, match=r"'embedding' cannot be updated.*register_method"):
        stack(store, generate_topic_texts("boats"), name="b")
    with pytest.raises(UnavailableError, match="'Rows' is not known"):
        remove_source(store, "first")
    assert dump_store(store) == before

    register_method(Rows)
    stack(store, generate_topic_texts("boats"), name="b")
    assert get_neighbor_set(store, "canoe", 3) < set(TOPICS["boats"])


@pytest.mark.parametrize("document_count", [1, 60], ids=["small batch", "large batch"])
def test_dictionary_word_added_to_corpus_keeps_synonyms(store, thesaurus, document_count):
    rng = random.Random(0)
    topics = [[f"{letter}{number}" for number in range(20)] for letter in "abcdefghij"]
    texts = [" ".join(rng.choices(topic, k=20)) for topic in topics * 15]
    ingest_corpus(store, texts, name="first")
    ingest_dictionary(store, thesaurus)
    train(store, method="transe", dimensions=8)
    old_vector = store.vector("large")
    batch = [" big ".join(rng.choices(topics[0], k=7)) for _ in range(document_count)]
    stack(store, batch, name="second")
    assert store.similarity("big", "large") > 0.7
    assert not store.vectors().inferred[store.vectors().row("big")]
    assert np.array_equal(store.vector("large"), old_vector) == (document_count == 1)


@pytest.mark.parametrize("method", ["transe", "gds-fastrp"])
@pytest.mark.gds
def test_maximum_source_weight_does_not_overflow(store, method):
    ingest_corpus(store, generate_topic_texts("fruit", "tools", documents=6000), name="text")
    train(store, method=method, sources={"text": 1e6}, dimensions=8, links=5)
    assert all(get_neighbor_set(store, word, 3) < set(TOPICS["fruit"]) for word in TOPICS["fruit"])


def test_train_accepts_built_in_method_instance(store):
    ingest_corpus(store, generate_topic_texts("fruit", "tools"), name="text")
    enhance(store, rule="thesis")
    train(store, method=Node2Vec(dimensions=4, q=2))
    version = store.catalog.space("embedding").current
    assert (version.config.method, version.config.settings["q"]) == ("node2vec", 2)
    assert version.fit_input_digest.startswith("thesis")


@pytest.mark.parametrize(
    ("make_result", "message"),
    [
        (lambda words: np.ones((len(words), 2)), "must return Vectors"),
        (lambda words: Vectors(words, np.ones(len(words))), "matrix of shape"),
        (lambda words: Vectors(words[1:], np.ones((len(words) - 1, 2))), "no vector for 'apple'"),
        (lambda words: Vectors(words, np.full((len(words), 2), np.nan)), "finite"),
    ],
)
def test_invalid_fit_result_is_rejected(store, make_result, message):
    @dataclass
    class InvalidMethod:
        def fit(self, graph, progress):
            return make_result(graph.words)

    ingest_corpus(store, generate_topic_texts("fruit"), name="text")
    with pytest.raises(InputError, match=message):
        train(store, method=InvalidMethod())
    assert not store.refresh().spaces


def test_invalid_method_options_suggest_fix(store, cli, monkeypatch):
    ingest_corpus(store, generate_topic_texts("fruit"), name="text")
    for arguments, message in {
        "--method node2vek": "Nearest: 'node2vec'",
        "--method node2vec --set pp=1": "no setting 'pp'",
        "--method node2vec --set p=-1": "p is -1",
        "--method sdne --preset synonym-graph": "is for node2vec",
        "--method sdne --device cuda:99": "cuda:99",
    }.items():
        assert message in cli("train", *arguments.split(), expect=1).output
    with pytest.raises(InputError, match="is no embedder"):
        train(store, method=np.mean)
    assert [row["method"] for row in cli("methods", "--json")] == list(METHODS)
    assert {"p", "q"} < {row["setting"] for row in cli("methods", "node2vec", "--json")}
    assert not store.catalog.spaces
