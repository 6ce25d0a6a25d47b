"""The default classifier, on synthetic classes and against reference implementations."""

import random
import string

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from embedders.classification import fit_classifier
from embedders.classification.embedding_features import EmbeddingFeaturizer, WordEncoder
from embedders.classification.ngram_features import NgramFeaturizer
from graphstore import Vectors
from graphstore.errors import InputError
from graphstore.vectors import normalize_rows

LABELS = ["007", "7", "NA"]
_rng = random.Random(0)
WORDS = ["".join(_rng.choices(string.ascii_lowercase, k=9)) for _ in range(300)]
NOISE = np.random.default_rng(0).standard_normal((300, 12), dtype=np.float32)
# Word i belongs to class i % 3. For a word in no example, only this space encodes the class.
SPACE = Vectors(WORDS, 0.2 * NOISE + np.eye(12, dtype=np.float32)[np.arange(300) % 3])


def generate_examples(words, size, *, seed=0, length=2):
    rng = random.Random(seed)
    texts = [" ".join(rng.choices(words[row % 3 :: 3], k=length)) for row in range(size)]
    return texts, [LABELS[row % 3] for row in range(size)]


def compute_accuracy(classifier, texts, labels):
    return np.mean(np.equal(classifier.predict(texts), labels))


@given(st.lists(st.lists(st.text("abя", min_size=3, max_size=6), min_size=1), min_size=1))
def test_ngram_features_match_scikit_learn(documents):
    texts = list(map(" ".join, documents))
    featurizer = NgramFeaturizer.fit(texts)
    actual = normalize_rows(featurizer.transform(texts).toarray()[:, : len(featurizer.grams)])
    reference = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    expected = reference.fit_transform(texts).toarray()
    np.testing.assert_allclose(actual @ actual.T, expected @ expected.T, atol=1e-4)


def test_embedding_features_approximate_word_kernel():
    words, encoder = WORDS[:40], WordEncoder(Vectors(WORDS, NOISE))
    featurizer = EmbeddingFeaturizer.fit(words, encoder)
    uncentered = EmbeddingFeaturizer(
        encoder, featurizer.landmarks, featurizer.whitening, 0 * featurizer.center
    )
    features, (unit, _) = uncentered.transform(words), encoder(words)
    cosines = unit @ unit.T
    expected = 0.2 * cosines + 0.8 * cosines * np.abs(cosines)
    np.testing.assert_allclose(features @ features.T, expected, atol=0.03)


def test_space_generalizes_to_unseen_words():
    training, (texts, labels) = (
        generate_examples(WORDS[:150], 45),
        generate_examples(WORDS[150:], 150),
    )
    classifier = fit_classifier(*training, {"space": SPACE, "noise": Vectors(WORDS, NOISE)})
    assert compute_accuracy(classifier, texts, labels) > 0.95
    misspelled = [text.replace(" ", "s ") + "s" for text in texts]
    assert compute_accuracy(classifier, misspelled, labels) > 0.9
    assert compute_accuracy(fit_classifier(*training, {}), texts, labels) < 0.6


def test_noise_space_gets_low_weight():
    rng = random.Random(1)
    labels = LABELS * 30
    texts = [" ".join([*rng.choices(WORDS, k=8), "?!%"[row % 3]]) for row in range(90)]
    assert fit_classifier(texts, labels, {"noise": Vectors(WORDS, NOISE)}).share < 0.1


def test_word_order_affects_prediction():
    texts, labels = ["dog bites man", "man bites dog"] * 5, ["0", "1"] * 5
    assert fit_classifier(texts, labels, {}).predict(texts) == labels


def test_label_name_is_used_as_example():
    classifier = fit_classifier(["one", "two"], ["lost_card", "newPassword"], {})
    assert classifier.predict(["password", "card"]) == ["newPassword", "lost_card"]


def test_probabilities_and_held_out_f1_match_accuracy():
    texts, labels = generate_examples(WORDS, 900)
    rng = random.Random(2)
    noisy = [label if rng.random() < 0.55 else rng.choice(LABELS) for label in labels]
    classifier = fit_classifier(texts[:450], noisy[:450], {"space": SPACE})
    probabilities, expected = classifier.probabilities(texts[450:]), noisy[450:]
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    accuracy = compute_accuracy(classifier, texts[450:], expected)
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)
    assert classifier.held_out_f1 == pytest.approx(accuracy, abs=0.07)


def test_probabilities_are_batch_independent_and_default_to_prior():
    texts, labels = generate_examples(WORDS, 10)
    classifier = fit_classifier(texts, labels, {"space": SPACE})
    batch = [texts[0], "", None, "日本", texts[1].upper()]
    batched = classifier.probabilities(batch)
    single = [classifier.probabilities([text])[0] for text in batch]
    np.testing.assert_allclose(batched, single, atol=1e-5)
    np.testing.assert_allclose(batched[1:4], [[0.4, 0.3, 0.3]] * 3, atol=1e-6)
    assert classifier.predict([]) == []
    refitted = fit_classifier(texts, labels, {"space": SPACE})
    assert np.array_equal(refitted.probabilities(batch), batched)


def test_singleton_and_similar_labels_are_reported():
    notices = []

    def record_notice(message, done=None, total=None):
        notices.extend([message] * (done is None))

    texts, labels = ["aa", "aa b", "zz", "qq"], ["x", "x", "X", "y"]
    assert fit_classifier(texts, labels, {}, progress=record_notice).predict(texts) == labels
    assert "one example each: 'X', 'y'" in notices[0]
    assert "separate classes: 'X', 'x'" in notices[1]


def test_punctuation_only_texts_are_classified():
    classifier = fit_classifier(["!", "?", "!!", "??"], ["0", "1"] * 2, {"space": SPACE})
    assert classifier.predict(["?", "!"]) == ["1", "0"]


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", "b"], ["x", "x"], "two labels or more. Found: 'x'"),
        (["a", "b"], ["x"], "2 texts and 1 labels"),
        (["a", "b"], ["x", None], "None is not a label"),
        (["a"] * 501, list(map(str, range(501))), "501 labels"),
        (["", " "], ["0", "1"], "empty"),
        ("ab", ["x", "y"], "list of texts"),
    ],
)
def test_invalid_examples_raise_input_error(texts, labels, message):
    with pytest.raises(InputError, match=message):
        fit_classifier(texts, labels, {})
