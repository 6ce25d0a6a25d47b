"""`lexistack.fit` on each kind of input, with no Java and no directory."""

import inspect
import json
import pydoc
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference_model import TOPICS, generate_topic_texts, write_lines

import lexistack
from graphstore.errors import InputError

TEXTS = generate_topic_texts("birds", "tools", "boats")
FRAME_TYPES = [pd.DataFrame, pl.DataFrame]


@pytest.fixture(scope="module")
def expected():
    return lexistack.fit(TEXTS, dimensions=4)


def assert_same_vectors(actual, expected):
    assert actual.words == expected.words
    np.testing.assert_allclose(actual.matrix, expected.matrix, atol=1e-5)


def test_fit_recovers_topics_without_java_or_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    vectors = lexistack.fit(iter(TEXTS), dimensions=4)
    assert {word for word, _ in vectors.neighbors("OWL", 5)} <= set(TOPICS["birds"])
    birds, other_birds, boats = vectors.embed(["Owl, crow!", "swan lark", "canoe raft"]).matrix
    assert birds @ other_birds > birds @ boats
    assert not list(tmp_path.iterdir())


def test_vectors_iterate_over_words(expected):
    assert list(expected) == expected.words


def test_paths_series_and_token_lists_give_same_vectors(expected, tmp_path):
    halves = [write_lines(tmp_path / f"{start}.txt", TEXTS[start::2]) for start in (0, 1)]
    tokens = [text.split() for text in TEXTS]
    corpora = [
        halves,
        tmp_path,
        str(tmp_path / "*.txt"),
        tokens,
        pd.Series(TEXTS),
        pl.Series(TEXTS),
    ]
    for corpus in [*corpora, pd.Series(tokens), pl.Series(tokens), np.array(TEXTS)]:
        assert_same_vectors(lexistack.fit(corpus, dimensions=4), expected)
    records = write_lines(tmp_path / "rows", (json.dumps({"body": text}) for text in TEXTS))
    actual = lexistack.fit(records, format="jsonl", text_column="body", dimensions=4)
    assert_same_vectors(actual, expected)


@pytest.mark.parametrize("frame_type", FRAME_TYPES)
def test_frame_text_column_is_read_and_nulls_are_skipped(expected, frame_type):
    frame = frame_type({"id": range(len(TEXTS) + 1), "body": [None, *TEXTS]})
    assert_same_vectors(lexistack.fit(frame, text_column="body", dimensions=4), expected)


@pytest.mark.parametrize("frame_type", FRAME_TYPES)
@pytest.mark.parametrize(
    ("column", "message"),
    [
        (None, r"no column 'text'.*'id', 'body', 'empty'"),
        ("title", r"no column 'title'.*'id', 'body', 'empty'"),
        ("id", "7 where a text"),
        ("empty", "No words were found"),
    ],
)
def test_invalid_frame_error_names_cause(frame_type, column, message):
    frame = frame_type({"id": [7, 8], "body": TEXTS[:2], "empty": [None, None]})
    with pytest.raises(InputError, match=message):
        lexistack.fit(frame, text_column=column)


def test_rules_and_counting_options_apply():
    rules = lexistack.TextRules(stop_words=("the", "of"))
    texts = [*TEXTS, "l'homme owl"]
    vectors = lexistack.fit(texts, language="fr", rules=rules, min_count=1, window=2, dimensions=3)
    assert vectors.matrix.shape == (3 * 8 + 2, 3)
    assert "Homme" in vectors and "the" not in vectors


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        (["too few words"], {}, "min_count="),
        ("not a path", {}, "not a path"),
        (TEXTS, {"dimension": 4}, "dimension"),
        (TEXTS, {"method": "spectrum"}, "'spectral'"),
        (TEXTS, {"window": 0}, "window"),
        (TEXTS, {"rules": "en"}, "rules must be a TextRules, not 'en'"),
    ],
)
def test_invalid_argument_error_names_cause(corpus, options, message):
    with pytest.raises(lexistack.LexistackError, match=message):
        lexistack.fit(corpus, **options)


@pytest.mark.parametrize(
    ("statement", "forbidden"),
    [
        ("import lexistack", {"numpy", "neo4j", "click"}),
        ("from lexistack import open, connect, load", {"scipy", "numba", "sklearn"}),
    ],
)
def test_import_loads_no_heavy_package(statement, forbidden):
    script = f"{statement}; import sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "lexistack" in modules and not forbidden & set(modules)


def test_help_shows_signatures_and_docstrings():
    assert "create" in inspect.signature(lexistack.open).parameters
    assert "text_column" in pydoc.render_doc(lexistack.fit)
    class_help = pydoc.render_doc(lexistack.Store, renderer=pydoc.plaintext)
    for name in vars(lexistack.Store):
        if not name.startswith("_"):
            method = getattr(lexistack.Store, name)
            assert next(iter(inspect.signature(method).parameters)) == "store"
            assert method.__doc__.splitlines()[0] in class_help
