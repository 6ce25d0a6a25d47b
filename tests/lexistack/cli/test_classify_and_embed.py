"""`classify train`, `classify predict` and `embed`, on a real store."""

import csv
import json
import pickle
import re
import shlex
from pathlib import Path

import numpy as np
import pyarrow
import pytest
from doc_examples import ROOT
from reference_model import generate_topic_texts, write_lines
from sklearn.base import clone

from embedders import merge, stack, train
from embedders.classification import fit_classifier, load_classifier, train_classifier
from embedders.documents import DocumentVectorizer
from graphstore.documents import embed, pool
from graphstore.errors import InputError
from ingest import ingest_dictionary, ingest_vectors

TEXTS = generate_topic_texts("birds", "tools", documents=20)
LABELS = ["007"] * 20 + ["null"] * 20


@pytest.fixture
def tickets(tmp_path):
    path = tmp_path / "tickets.csv"
    write_lines(path, ["text,label", *map(",".join, zip(TEXTS, LABELS, strict=True)), "a yacht,"])
    return path


def test_classify_train_stacks_texts_into_empty_store(store, cli, tickets, tmp_path):
    result = cli("classify", "train", tickets, "--model", "m")
    assert "stacked first, as 'tickets'" in result.stderr
    assert "no label, which are no examples: 1" in result.stderr
    assert store.catalog.get_source("tickets").documents == 41
    cli("stack", tickets)
    assert store.catalog.get_source("tickets").documents == 41

    output = tmp_path / "out.csv"
    lines = "=saw and drill\n\nOwl, crow\n"
    rows = cli("classify", "predict", "-", "--model", "m", "--json", input=lines)
    assert [row["label"] for row in rows] == ["null", "007", "007"]
    assert rows[1]["probabilities"] == {"007": 0.5, "null": 0.5}
    cli("classify", "predict", "-", "--model", "m", "--output", output, input=lines)
    output_rows = list(csv.DictReader(output.read_text(encoding="utf-8-sig").splitlines()))
    assert [row["text"] for row in output_rows] == ["'=saw and drill", "", "Owl, crow"]
    assert "Nearest: 'm'" in cli("classify", "predict", tickets, "--model", "n", expect=1).stderr


def test_model_still_predicts_after_space_removal(store, cli):
    stack(store, generate_topic_texts("birds", "tools", "fruit"), name="general")
    cli("config", "--keep-versions", 1)
    texts, labels = ["owl crow", "swan", "saw drill", "awl"], ["0", "0", "1", "1"]
    trained = train_classifier(store, texts, labels, model="m")
    assert (trained.stacked, trained.spaces) == (None, {"embedding": 1})
    assert list(store.catalog.sources) == ["general"]
    new_texts = ["heron finch", "chisel vise", "yacht"]
    expected = fit_classifier(texts, labels, {"embedding": store.vectors()}).probabilities(
        new_texts
    )
    assert expected[:2].argmax(axis=1).tolist() == [0, 1]

    stack(store, generate_topic_texts("boats", documents=300), name="more")
    train(store, dimensions=7)
    cli("remove", "--space", "embedding", "--yes")
    assert np.array_equal(load_classifier(store, "m").probabilities(new_texts), expected)


def test_predict_outputs_row_ids_and_unescaped_negative_labels(store, cli, tmp_path):
    train_classifier(store, TEXTS, ["-1"] * 20 + ["1"] * 20, model="m")
    input_path = write_lines(tmp_path / "new.csv", ["id,text", "1,owl crow", ",", "3,saw drill"])
    cli("classify", "predict", input_path, "--model", "m", "-o", tmp_path / "out.csv")
    output_rows = csv.DictReader(
        (tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()
    )
    expected = [("2", "1", "-1"), ("3", "", "-1"), ("4", "3", "1")]
    assert [(row["line"], row["id"], row["label"]) for row in output_rows] == expected
    for command in (["embed", input_path], ["classify", "predict", input_path, "--model", "m"]):
        results = cli(*command, "--json")
        assert [(row["line"], row["id"]) for row in results] == [(2, "1"), (3, None), (4, "3")]
        assert "id" in cli(*command).stdout.splitlines()[0].split()
    with pytest.raises(InputError, match="a label of its own"):
        train_classifier(store, TEXTS, list(map(str, range(len(TEXTS)))), model="ids")


def test_embed_arrays_have_one_row_and_id_per_input(store, cli, tmp_path):
    stack(store, TEXTS, name="texts")
    lines = ["number,text", "a,owl", ",", "c,", "d,saw"]
    input_path = write_lines(tmp_path / "rows.csv", lines)
    zeros = np.zeros_like(store.vector("owl"))
    expected = [store.vector("owl"), zeros, zeros, store.vector("saw")]
    for name in ("out.npy", "out.npz"):
        cli("embed", input_path, "--id-column", "number", "--output", tmp_path / name)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected)
    ids_path = tmp_path / "out.npy.ids.json"
    assert json.loads(ids_path.read_text()) == ["a", None, "c", "d"]
    with np.load(tmp_path / "out.npz") as arrays:
        np.testing.assert_allclose(arrays["matrix"], expected)
        assert arrays["id"].tolist() == ["a", "", "c", "d"]

    records = '{"id": 7, "text": "owl"}\n{"id": 8}\n'
    cli("embed", "-", "--output", tmp_path / "numbers.npz", input=records)
    with np.load(tmp_path / "numbers.npz") as arrays:
        assert arrays["id"].tolist() == [7, 8]
    cli("embed", "-", "--output", tmp_path / "out.npy", "--yes", input="owl\n")
    assert not ids_path.exists()


def test_python_inputs_are_embedded_or_rejected(store):
    train_classifier(store, TEXTS, LABELS, model="m")
    classifier = load_classifier(store, "m")
    texts = ["The owl and the crow. A swan.", "", "A saw, a drill. The awl."]
    query = "UNWIND $texts AS text RETURN nullIf(text, '') AS body"
    transforms = [
        lambda documents: store.embed(documents).matrix,
        lambda documents: pool(store.vectors(), documents).matrix,
        DocumentVectorizer(store).fit_transform,
        classifier.probabilities,
    ]
    for transform in transforms:
        expected = transform(texts)
        assert not np.allclose(expected[0], expected[2])
        for documents in (
            store.cypher(query, {"texts": texts}),
            [{"id": "owl", "text": text} for text in texts],
            [["The owl and the crow.", "A swan."], None, ["A saw, a drill.", "The awl."]],
        ):
            np.testing.assert_allclose(transform(documents), expected, atol=1e-6)
        for pairs in (list(enumerate(texts)), [("owl", texts[2])]):
            with pytest.raises(InputError, match=r"\(id, text\)"):
                transform(pairs)
        with pytest.raises(InputError, match="no column 'text'"):
            transform([{"title": "owl", "body": "saw"}])
    table = pyarrow.table({"id": ["owl"] * 3, "text": texts})
    np.testing.assert_allclose(store.embed(table).matrix, store.embed(texts).matrix)
    assert classifier.predict(table) == classifier.predict(texts)
    tokens = store.embed([["no such term", "owl"], "Owl, saw"], tokenized=True)
    assert tokens.coverage.tolist() == [0.5, 0.5]


def test_model_is_merged_and_removed_with_its_source(store, other, cli):
    train_classifier(other, TEXTS, LABELS, model="m", source="tickets")
    train_classifier(other, TEXTS, LABELS, model="spare")
    expected = load_classifier(other, "m").probabilities(TEXTS)
    stack(store, generate_topic_texts("fruit"), name="general")
    merge(store, other)
    np.testing.assert_array_equal(load_classifier(store, "m").probabilities(TEXTS), expected)
    cli("remove", "--model", "spare", "--yes")
    cli("remove", "general", "--yes")
    assert [model["name"] for model in cli("info", "--json")["models"]] == ["m"]
    assert "classifier 'm'" in cli("remove", "tickets", "--yes").stderr
    assert not store.catalog.models


def test_embed_matches_capitalized_keys_of_imported_space(store, tmp_path):
    lines = ["Paris 1 0", "PARIS 1 1", "rome 0 1", "Rome 0 5"]
    ingest_vectors(store, write_lines(tmp_path / "cased.txt", lines))
    matrix, coverage = store.embed(["Paris", "Rome", ["PARIS"]])
    assert matrix.tolist() == [[1, 0], [0, 1], [1, 1]] and coverage.all()


def test_replacing_model_requires_confirmation(store, cli, tickets):
    first = train_classifier(store, ["aa", "zz"], ["0", "1"], model="m")
    assert (first.spaces, first.held_out_f1) == ({}, None)
    assert load_classifier(store, "m").predict(["zz"]) == ["1"]
    result = cli("classify", "train", tickets, "--model", "m", input="n\n", expect=1)
    assert "classifier 'm', trained on 2 examples" in result.stderr
    assert (store.catalog.get_model("m").labels, store.catalog.sources) == (["0", "1"], {})
    cli("classify", "train", tickets, "--model", "m", "--yes")
    assert store.catalog.get_model("m").labels == ["007", "null"]


def test_classify_train_does_not_stack_into_nonempty_store(store, cli, tickets):
    stack(store, generate_topic_texts("boats"), name="boats")
    result = cli("classify", "train", tickets, "--model", "m")
    assert "add it with `lexistack stack PATH`" in result.stderr
    assert list(store.catalog.sources) == ["boats"]
    assert load_classifier(store, "m").predict(TEXTS) == LABELS
    assert (
        "No space"
        in cli("classify", "train", tickets, "--model", "n", "--space", "x", expect=1).stderr
    )


def test_dictionary_only_store_counts_as_empty(store, tmp_path):
    write_lines(path := tmp_path / "synonyms.txt", ["owl, hooter", "saw, hacksaw"])
    ingest_dictionary(store, path)
    stack(store)
    assert train_classifier(store, TEXTS, LABELS, model="m").stacked == "m"
    assert load_classifier(store, "m").predict(["hooter", "hacksaw"]) == ["007", "null"]


def test_document_vectors_pool_word_vectors(store, store_directory, cli, tmp_path):
    stack(store, TEXTS, name="texts")
    train(store, space="small", dimensions=3)
    mean = (store.vector("owl") + store.vector("saw")) / 2
    rows = cli("embed", "-", "--json", input="Owl saw zebra zebra\n\n")
    np.testing.assert_allclose([row["vector"] for row in rows], [mean, 0 * mean], atol=1e-6)
    assert [row["coverage"] for row in rows] == [0.5, 0]

    options = ["--space", "embedding", "--space", "small", "--weight", 1, "--weight", -2]
    cli("embed", "-", *options, "--output", tmp_path / "out.npz", input="owl\n")
    concatenated = [*store.vector("owl"), *-2 * store.vector("owl", space="small")]
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["matrix"], [concatenated])

    expected = embed(store, TEXTS, spaces="small").matrix
    unfitted = pickle.loads(pickle.dumps(clone(DocumentVectorizer(store))))
    fitted = [
        unfitted.set_params(spaces="small").fit(TEXTS),
        *(DocumentVectorizer(s, spaces="small").fit(TEXTS) for s in (store, store_directory)),
    ]
    train(store, space="small", dimensions=5)
    for transformer in fitted:
        assert np.array_equal(pickle.loads(pickle.dumps(transformer)).transform(TEXTS), expected)


@pytest.mark.parametrize("page", ["documents.md", "classification.md"])
def test_documented_examples_run(store, working_directory, cli, tickets, page):
    write_lines(Path("new.txt"), ["an owl"])
    stack(store, tickets)
    train(store, space="synonyms")
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert {language for language, _ in blocks} == {"sh", "python"}
    for language, block in blocks:
        if language == "python":
            exec(block, {"texts": TEXTS, "labels": LABELS})
        else:
            for line in block.splitlines():
                cli(*shlex.split(line, comments=True)[1:])
