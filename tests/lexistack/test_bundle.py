"""A bundle answers as the vectors and classifiers that it was made of, or fails to load."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

import lexistack
from embedders.classification import fit_classifier
from graphstore.errors import InputError, NotFoundError
from lexistack import Bundle, TextRules, UnknownWordError, Vectors

WORDS = ["the", "owl", "crow", "saw", "drill", "c++", "ice cream", "сова", "hooter"]
MATRIX = np.random.default_rng(0).standard_normal((len(WORDS), 64), dtype=np.float32)
RULES = TextRules(language="en", stop_words=("a",), protected=("C++",), phrases=("ice cream",))
SPACE = Vectors(WORDS, MATRIX, RULES, 1, np.arange(len(WORDS), 0, -1), frozenset({"hermit"}))
OLD_SPACE = replace(SPACE, matrix=MATRIX[::-1].copy())
TEXTS = ["An owl, a crow", "the crows", "C++ saw", "A drill", "", "ice cream сова"]
LABELS = ["bird", "bird", "tool", "tool", "tool", "bird"]


@pytest.fixture(scope="module")
def classifiers():
    spaces = {"current": {"s": SPACE}, "old": {"s": OLD_SPACE, "t": SPACE}, "bare": {}}
    return {name: fit_classifier(TEXTS, LABELS, spaces[name]) for name in spaces}


@pytest.fixture(scope="module")
def bundle_path(classifiers, tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "words.lexi"
    Bundle.from_vectors(SPACE, classifiers).save(path)
    return path


def test_lookups_match_original_vectors(bundle_path):
    bundle = lexistack.load(bundle_path)
    assert (bundle.words, bundle.rules) == (WORDS, RULES)
    np.testing.assert_array_equal(bundle.vector("Ice  Cream"), MATRIX[6], strict=True)
    assert bundle.similarity("OWL", "crow") == SPACE.similarity("owl", "crow")
    for inferred in (False, True):
        assert bundle.neighbors(WORDS, inferred=inferred) == SPACE.neighbors(
            WORDS, inferred=inferred
        )
    with pytest.raises(UnknownWordError, match="no vector and no neighbors"):
        bundle.vector("Hermit")
    assert not bundle.matrix.flags.writeable


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series])
def test_embed_returns_mean_word_vectors(bundle_path, container):
    bundle, texts = lexistack.load(bundle_path), ["A C++ ice cream zebra", None]
    matrix, coverage = bundle.embed(container(texts))
    np.testing.assert_allclose(matrix, [MATRIX[5:7].mean(axis=0), np.zeros(64)], atol=1e-6)
    assert coverage == pytest.approx([2 / 3, 0])
    weights = 1e-3 / (1e-3 + np.array([4, 3]) / 45)
    actual = bundle.embed(container(texts), pooling="weighted").matrix[0]
    np.testing.assert_allclose(actual, np.average(MATRIX[5:7], 0, weights), atol=1e-6)


def test_classifiers_keep_their_training_vectors(bundle_path, classifiers):
    bundle, texts = pickle.loads(pickle.dumps(lexistack.load(bundle_path))), [*TEXTS, "hooters"]
    for name, expected in classifiers.items():
        actual = bundle.classifiers[name].probabilities(texts)
        np.testing.assert_allclose(actual, expected.probabilities(texts), atol=1e-6)
        assert bundle.predict(pl.DataFrame({"text": texts}), name) == expected.predict(texts)
    assert bundle_path.read_bytes().count(b'"hooter"') == 2


def test_predict_requires_unambiguous_model(classifiers):
    only = Bundle.from_vectors(SPACE, {"bare": classifiers["bare"]})
    assert only.predict(["crow", "drill"]) == ["bird", "tool"]
    with pytest.raises(NotFoundError, match=r"no classifier named 'bar'.*'bare'"):
        only.predict(["crow"], "bar")
    with pytest.raises(InputError, match=r"model=.*'bare', 'current', 'old'"):
        Bundle.from_vectors(SPACE, classifiers).predict(["crow"])
    with pytest.raises(NotFoundError, match=r"has no classifier\."):
        Bundle.from_vectors(SPACE, {}).predict(["crow"])


@settings(max_examples=60)
@given(data=st.data(), damage=st.sampled_from(["flip", "truncate", "append"]))
def test_any_damage_is_rejected(bundle_path, data, damage):
    content = bytearray(bundle_path.read_bytes())
    offset = data.draw(st.integers(0, 80) | st.integers(0, len(content) - 1))
    if damage == "flip":
        content[offset] ^= 1 << data.draw(st.integers(0, 7))
    else:
        content = content[:offset] if damage == "truncate" else content + content[: offset + 1]
    (path := bundle_path.with_name("damaged.lexi")).write_bytes(content)
    with pytest.raises(InputError, match=r"damaged\.lexi: "):
        lexistack.load(path)


def test_foreign_file_error_names_cause(bundle_path, tmp_path):
    SPACE.save(tmp_path / "snapshot")
    (tmp_path / "pickle").write_bytes(pickle.dumps(SPACE))
    (tmp_path / "newer").write_bytes(bundle_path.read_bytes().replace(b"bundle 1", b"bundle 2", 1))
    causes = {"snapshot": "Vectors.load", "pickle": "not a bundle", "newer": "Upgrade"}
    for name, cause in (causes | {"absent": "No such file", "": "directory"}).items():
        with pytest.raises(InputError, match=cause):
            lexistack.load(tmp_path / name)
    with pytest.raises(InputError, match=r"For a bundle, use `lexistack\.load`"):
        Vectors.load(bundle_path)


def test_existing_file_is_replaced_only_with_overwrite(tmp_path):
    bundle, path = Bundle.from_vectors(SPACE, {}), tmp_path / "words.lexi"
    path.write_text("notes")
    with pytest.raises(InputError, match="overwrite=True"):
        bundle.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["notes"]
    bundle.save(path, overwrite=True)
    assert lexistack.load(path).words == WORDS


def test_serving_imports_no_driver_and_no_trainer(bundle_path):
    script = """
import sys, lexistack
bundle = lexistack.load(sys.argv[1])
bundle.neighbors("owl"), bundle.embed(["owl"])
print(*bundle.predict(["crow"], "old"))
print(*{"neo4j", "numba", "sklearn", "graphstore.server"} & set(sys.modules))"""
    output = subprocess.check_output([sys.executable, "-c", script, bundle_path], text=True)
    assert output.split() == ["bird"]
