"""Weighted pooling and classifiers, where a space's words are not in order of frequency."""

import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sklearn
from reference_model import generate_topic_texts, write_lines

from embedders import stack
from embedders.classification import fit_classifier, load_classifier, train_classifier
from embedders.methods.spectral import Spectral
from graphstore import Vectors
from graphstore.documents import pool
from graphstore.errors import InputError
from graphstore.text import TextRules
from graphstore.text.frequencies import is_frequency_ordered
from ingest import ingest_dictionary, ingest_vectors


def compute_expected_vector(vectors, frequencies):
    """Return Arora, Liang and Ma's weighted mean of one occurrence of each word."""
    weights = [1e-3 / (1e-3 + frequency) for frequency in frequencies.values()]
    return np.average([vectors[word] for word in frequencies], axis=0, weights=weights)


@pytest.mark.parametrize("seed", range(5))
def test_weights_follow_counts_in_any_word_order(seed, tmp_path):
    rng = np.random.default_rng(seed)
    counts = {"the": 9000, "disk": 900, "full": 95, "zebra": 5}
    words = rng.permutation(list(counts)).tolist()
    matrix = rng.standard_normal((4, 3), dtype=np.float32)
    vectors = Vectors(words, matrix, frequencies=[counts[word] for word in words])
    expected = compute_expected_vector(vectors, {"the": 0.9, "full": 0.0095, "zebra": 0.0005})
    vectors.save(tmp_path / "snapshot")
    for space in (vectors, Vectors.load(tmp_path / "snapshot")):
        actual = pool(space, ["the full zebra"], pooling="weighted").matrix[0]
        np.testing.assert_allclose(actual, expected, atol=1e-6)
    with pytest.raises(InputError, match="each of the 4 words"):
        pool(replace(vectors, frequencies=[1]), ["the"], pooling="weighted")


def test_frequency_order_of_real_vocabulary_is_detected():
    files = sorted(Path(sklearn.__file__).parent.glob("linear_model/*.py"))
    tokens = TextRules().tokenize("\n".join(file.read_text(encoding="utf-8") for file in files))
    words = [word for word, _ in Counter(sorted(tokens)).most_common()]
    assert len(words) > 1000
    assert is_frequency_ordered(words)
    shuffled = random.Random(0).sample(words, len(words))
    for other_order in (sorted(words), sorted(words, reverse=True), shuffled):
        vectors = Vectors(other_order, np.ones((len(words), 2), dtype=np.float32))
        assert pool(vectors, ["the"]).coverage.tolist() == [1]
        with pytest.raises(InputError, match="not in order of frequency"):
            pool(vectors, ["the"], pooling="weighted")


def test_fitted_vectors_have_graph_counts(store):
    texts = [*generate_topic_texts("birds", "tools"), *["zebra owl"] * 500]
    stack(store, texts, name="texts")
    counts = Counter(" ".join(texts).split())
    vectors = Spectral(dimensions=4).fit(store.subgraph(min_count=1))
    frequencies = {word: counts[word] / counts.total() for word in ("zebra", "awl")}
    actual = pool(vectors, ["zebra awl"], pooling="weighted").matrix[0]
    np.testing.assert_allclose(actual, compute_expected_vector(vectors, frequencies), atol=1e-6)


def import_words(store, words, directory):
    matrix = np.random.default_rng(0).standard_normal((len(words), 4))
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(words, matrix, strict=True)]
    ingest_vectors(store, write_lines(directory / "imported.txt", lines))


def test_alphabetical_import_is_weighted_by_corpus_counts(store, tmp_path):
    texts = [*generate_topic_texts("birds", "tools"), *["zebra owl"] * 500]
    counts = Counter(" ".join(texts).split())
    import_words(store, sorted(counts), tmp_path)
    with pytest.raises(InputError, match="Stack a corpus"):
        store.embed(["zebra awl"], pooling="weighted")

    examples, labels = ["zebra owl", "zebra crow", "zebra saw", "zebra awl"], list("0011")
    train_classifier(store, examples, labels, model="m")
    fitted = fit_classifier(examples, labels, {"embedding": store.vectors()})
    _, (common, rare) = fitted.extractor.embeddings["embedding"].words(["zebra", "awl"])
    assert common < rare / 4
    loaded = load_classifier(store, "m")
    np.testing.assert_allclose(loaded.probabilities(texts), fitted.probabilities(texts), atol=1e-6)

    stack(store, texts, name="texts")
    frequencies = {word: counts[word] / counts.total() for word in ("zebra", "awl")}
    for has_dictionary in (False, True):
        if has_dictionary:
            ingest_dictionary(store, write_lines(tmp_path / "synonyms.txt", ["owl, hooter"]))
            stack(store)
        vectors = store.vectors()
        assert vectors.words[vectors.rows_by_frequency[1]] == "zebra"
        actual = store.embed(["zebra awl"], pooling="weighted").matrix[0]
        np.testing.assert_allclose(actual, compute_expected_vector(vectors, frequencies), atol=1e-6)


def test_corpus_word_appended_to_import_has_corpus_frequency(store, tmp_path):
    import_words(store, ["the", "owl", "saw", "crow", "awl"], tmp_path)
    stack(store, [*generate_topic_texts("birds", "tools"), *["zebra owl"] * 5000], name="texts")
    vectors = store.vectors()
    frequencies = dict(zip(vectors.words, vectors.relative_frequencies, strict=True))
    assert frequencies["zebra"] > frequencies["the"] > frequencies["awl"] > frequencies["heron"]
