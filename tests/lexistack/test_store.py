"""`lexistack.Store` on a real server, against `lexistack.fit` and its own bundles."""

import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference_model import assert_matches_model, generate_topic_texts, write_lines

import lexistack
from embedders.classification import train_classifier
from graphstore.errors import InputError, NotFoundError
from graphstore.server.locations import ManagedLocation

TEXTS = generate_topic_texts("birds", "tools")
LABELS = ["bird"] * 60 + ["tool"] * 60
BOATS = generate_topic_texts("boats", extra=["owl"])


@pytest.fixture
def client(other, other_directory):
    with lexistack.open(other_directory) as opened:
        yield opened


def test_fit_matches_stack_on_new_store(client):
    texts = [*TEXTS, *["hermit"] * 5, "rare owl"]
    client.stack(pd.DataFrame({"body": texts}), name="texts", text_column="body", language="en")
    actual, expected = lexistack.fit(texts, language="en"), client.vectors()
    assert (actual.words, actual.rules) == (expected.words, expected.rules)
    assert actual.isolated_words == expected.isolated_words == {"hermit"}
    np.testing.assert_allclose(actual.matrix, expected.matrix, atol=1e-4)
    options = {"pooling": "weighted"}
    embedded = actual.embed(texts, **options), client.embed(texts, **options)
    np.testing.assert_allclose(embedded[0].matrix, embedded[1].matrix, atol=1e-4)


def test_methods_run_jobs(client, tmp_path):
    client.stack(pl.Series(TEXTS), name="texts")
    client.backup(tmp_path / "store.zip")
    client.add_corpus(pl.DataFrame({"id": range(60), "text": BOATS}), name="boats")
    assert_matches_model(client, {"texts": TEXTS, "boats": BOATS})
    client.add_dictionary(write_lines(tmp_path / "birds.txt", ["owl, hooter"]))
    copy = pickle.loads(pickle.dumps(client))
    assert copy.train(dimensions=6).space == "embedding"
    client.refresh()
    assert client.vector("hooter").shape == (6,)
    client.remove_source("boats")
    assert "canoe" not in client
    client.restore(tmp_path / "store.zip")
    assert_matches_model(client, {"texts": TEXTS})


@pytest.mark.parametrize("name", ["add_corpus", "add_dictionary", "export_bundle", "stack"])
def test_job_method_survives_pickling(name, tmp_path):
    method = getattr(lexistack.Store(ManagedLocation(tmp_path), wait=7), name)
    copy = pickle.loads(pickle.dumps(method))
    assert (copy.__name__, copy.__func__, copy.__self__.wait) == (name, method.__func__, 7)
    assert "store" not in inspect.signature(copy).parameters
    assert pickle.loads(pickle.dumps(method.__func__)) is getattr(lexistack.Store, name)


def test_bundle_answers_as_store(client, tmp_path):
    client.stack(TEXTS, name="texts", language="en")
    client.train_classifier(pd.Series(TEXTS, index=range(5, 125)), pl.Series(LABELS), model="m")
    client.add_dictionary(write_lines(tmp_path / "birds.txt", ["owl, hooter"]))
    client.stack(BOATS, name="boats")
    client.export_bundle(path := tmp_path / "words.lexi")
    bundle, words = lexistack.load(path), client.vectors().words
    assert bundle.neighbors(words, inferred=True) == client.neighbors(words, inferred=True)
    assert bundle.neighbors("Hooter") == client.neighbors("Hooter")
    assert bundle.similarity("owl", "canoe") == client.similarity("owl", "canoe")
    texts = ["Owls and a CANOE", "", *TEXTS[::20]]
    for pooling in ("mean", "weighted"):
        actual, expected = (source.embed(texts, pooling=pooling) for source in (bundle, client))
        np.testing.assert_array_equal(actual.matrix, expected.matrix)
    expected = client.load_classifier("m").probabilities(texts)
    np.testing.assert_array_equal(bundle.classifiers["m"].probabilities(texts), expected)
    assert bundle.predict(TEXTS) == LABELS

    with pytest.raises(InputError, match="overwrite=True"):
        client.export_bundle(path)
    with pytest.raises(NotFoundError, match="No model is named 'mine'"):
        client.export_bundle(path, models="mine", overwrite=True)
    client.export_bundle(path, version=1, models=[], overwrite=True)
    assert "canoe" not in lexistack.load(path) and not lexistack.load(path).classifiers


def test_export_bundle_command_selects_models(store, cli, tmp_path):
    for name in ("first", "second"):
        train_classifier(store, TEXTS, LABELS, model=name)
    path = tmp_path / "words.lexi"
    cases = {(): ["first", "second"], ("--model", "second"): ["second"], ("--no-models",): []}
    for options, expected in cases.items():
        record = cli("export", "bundle", path, *options, "--yes", "--json")
        bundle = lexistack.load(path)
        assert record["models"] == list(bundle.classifiers) == expected
        assert (record["words"], record["dimensions"]) == store.vectors().matrix.shape
    assert (
        "not both" in cli("export", "bundle", path, "--model", "a", "--no-models", expect=2).stderr
    )


def test_connect_returns_writable_store(other):
    uri, auth = other.database.location.resolve_address()
    with lexistack.connect(uri, auth=auth) as client:
        client.stack(TEXTS, name="texts")
    assert list(other.refresh().sources) == ["texts"]
