"""The experiment detects a synthetic effect, and tunes nothing on the test labels."""

import json
import random
import re
import shlex
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from reference_model import write_lines
from sklearn.metrics import f1_score

from embedders import stack
from embedders.classification.experiment import metrics, representations
from embedders.classification.experiment.ablation import Ablation
from embedders.classification.experiment.preparation import prepare_dataset
from graphstore import TextRules, Vectors
from graphstore.errors import InputError
from ingest import ingest_dictionary

LABELS = ["007", "<script>alert(1)</script>", "null"]


@pytest.fixture(autouse=True)
def coarse_grid(monkeypatch):
    monkeypatch.setattr(representations, "_ALPHAS", (-1.0, 0.0, 1.0))
    monkeypatch.setattr(representations, "_BETAS", (-1.5, 0.0, 1.5))
    monkeypatch.setattr(representations, "_EPOCHS", (3, 3))


def generate_keyed_texts(size=40):
    """Generate texts whose class is determined by one word that no other text has."""
    rng = random.Random(0)
    fillers, *keys = (
        ["".join(rng.choices("bdgklmaeiou", k=7)) for _ in range(size)] for _ in "0123"
    )
    texts = [f"{' '.join(rng.sample(fillers, 4))} {key} <b>" for group in keys for key in group]
    return texts, [label for label in LABELS for _ in range(size)], keys


def prepare_texts(texts, labels, notes=None, **options):
    options = {"language": "und", "stop_words": None, "max_texts": 10_000, "seed": 0} | options
    return prepare_dataset(texts, labels, TextRules(), note=(notes or [""]).append, **options)


def test_preparation_applies_paper_filters():
    texts = [f"The street number {n} needs a new bus stop near the school" for n in range(600)]
    labels = ["a", "b"] * 296 + ["rare"] * 5 + ["tiny"] * 3
    texts += ["THE stre\u200cet  number 0 needs a new bus stop near the school!", "?!"]
    texts += ["Просимо встановити нову зупинку громадського транспорту біля нашої школи"]
    notes = [""]
    data = prepare_texts(texts, [*labels, "b", "a", "a"], notes)
    reasons = {"with no word": 1, "duplicates": 1, "in other languages": 1, "in small classes": 8}
    assert (data.dropped, data.language, data.labels) == (reasons, "en", ["a", "b"])
    assert re.search(r"too small to split.*'tiny' \(3\).*under 1%.*'rare' \(5\)", " ".join(notes))
    assert "street" in data.words[0]
    assert "the" not in data.words[0]
    assert sorted([*data.training, *data.test]) == list(range(592))
    assert Counter(data.classes[data.test]) == {0: 74, 1: 74}

    assert "in other languages" not in prepare_texts(texts[:50], labels[:50], language="uk").dropped
    assert len(prepare_texts(texts[:400], [str(n // 4) for n in range(400)]).labels) == 100
    assert len(prepare_texts(texts[:99], labels[:99], max_texts=40).texts) == 40
    with pytest.raises(InputError, match="two classes"):
        prepare_texts(texts[:7], labels[:7])


@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.integers(0, 3)] * 2, st.integers(1, 3)), min_size=1, max_size=20))
def test_f1_agrees_with_scikit_learn(rows):
    truth, predicted, weights = np.array(rows).T
    for average in ("macro", "weighted"):
        statistic = metrics.make_f1_statistic(truth, predicted, macro=average == "macro")
        expected = f1_score(
            truth, predicted, labels=np.unique(truth), average=average, sample_weight=weights
        )
        assert statistic(weights[None].astype(float))[0] == pytest.approx(expected)


def test_tuning_is_independent_of_test_set():
    texts, labels, keys = generate_keyed_texts(16)
    words = [key for group in keys for key in group]
    rng = np.random.default_rng(0)
    dictionary = Vectors(words, rng.standard_normal((len(words), 100), dtype=np.float32))
    data = prepare_texts(texts, labels)
    unchanged, changed = data.test[0], data.test[1:]
    other = data._replace(texts=[*data.texts], words=[*data.words], classes=data.classes.copy())
    other.classes[data.test] = (data.classes[data.test] + 1) % 3
    for row in changed:
        other.words[row] = data.words[unchanged] * 9
        other.texts[row] = " ".join(other.words[row])
    first, second = (
        Ablation(dataset, {"s": dictionary}, {}, dictionary) for dataset in (data, other)
    )
    assert first.grids
    assert first.grids == second.grids
    for run, predicted in first.predictions.items():
        assert predicted[0] == second.predictions[run][0], run


def test_dbscan_finds_synthetic_clusters():
    data = prepare_texts(*generate_keyed_texts()[:2])
    noise = np.random.default_rng(0).normal(0, 0.05, (len(data.classes), 3))
    clustering = metrics.score_clusters("", np.eye(3)[data.classes] + noise, data)
    assert clustering.clusters >= 3
    assert min(clustering.silhouette, clustering.silhouette_of_labels) > 0.7


def test_dictionary_lookup_uses_lemmas():
    data = prepare_texts(
        [f"cats {n}" for n in range(8)], ["a", "b"] * 4, language="en", stop_words=()
    )
    dictionary = Vectors(["cat", "dog"], np.eye(2, dtype=np.float32))
    assert representations.pool_dictionary(dictionary, data, 0)[0].coverage == 0.5


class ReportParser(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.urls = set(), "", []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.urls += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


def write_labelled_file(path, texts, labels):
    rows = zip(texts, labels, strict=True)
    return write_lines(path, (json.dumps({"text": text, "label": label}) for text, label in rows))


def test_useful_dictionary_outperforms_controls(store, cli, tmp_path):
    texts, labels, keys = generate_keyed_texts()
    ingest_dictionary(store, write_lines(tmp_path / "keys.txt", map(", ".join, keys)))
    stack(store, iter(texts[::2]), name="half")
    before, report = store.refresh(), tmp_path / "report.html"
    file = write_labelled_file(tmp_path / "texts.jsonl", texts, labels)
    experiment = cli("classify", "evaluate", file, "--report", report, "--json")
    assert store.catalog == before

    results = {(row["representation"], row["classifier"]): row for row in experiment["results"]}
    for classifier in ("perceptron", "default"):
        for fusion in ("concatenation", "weighted sum"):
            assert results[fusion, classifier]["weighted_f1"]["value"] > 85
            assert results[fusion, classifier]["gain"]["low"] > 0
            for control in ("shuffled dictionary", "noise"):
                assert results[f"{fusion}, {control}", classifier]["gain"]["high"] < 0
    assert all(grid["beta"] for grid in experiment["grids"])
    difference = np.array(experiment["confusions"][0]["difference"])
    assert difference.trace() > 0
    assert not difference.sum(axis=1).any()
    assert [curve["examples"] for curve in experiment["curves"]] == [[9, 24, 45, 90]] * 4
    leak_count = sum(row % 2 == 0 for row in prepare_texts(texts, labels).test)
    assert f"'embedding' has seen {leak_count} of the 30 test texts" in experiment["warnings"][0]

    page = ReportParser(report)
    assert "svg" in page.tags
    assert not page.tags & {"script", "b", "link", "img"}
    assert all(url.startswith("#") for url in page.urls)
    assert all(text in page.text for text in [*LABELS, "<b>", experiment["warnings"][0]])


def test_documented_command_runs_on_empty_store(store, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts, labels, _ = generate_keyed_texts(4)
    write_labelled_file(tmp_path / "tickets.jsonl", [*texts, "alone"], [*labels, "NA"])
    page = (Path(__file__).parents[4] / "docs/experiment.md").read_text(encoding="utf-8")
    (line,) = re.findall(r"```sh\n(.*?)\n```", page, re.DOTALL)
    output = cli(*shlex.split(line)[1:]).output
    for expected in ("no space", "no dictionary", "'NA' (1)", "character TF-IDF", "default model"):
        assert expected in output
        assert expected in ReportParser(tmp_path / "tickets-report.html").text
    assert "Warning" not in output

    existing = write_lines(tmp_path / "mine.html", ["<p>Mine"])
    cli(*shlex.split(line)[1:], "--report", existing, expect=1, input="n\n")
    assert existing.read_text().strip() == "<p>Mine"
    failure = cli(*shlex.split(line)[1:], "--space", "x", "--yes", expect=1)
    assert "No space is named" in failure.output
