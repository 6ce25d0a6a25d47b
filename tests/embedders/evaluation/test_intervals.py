"""Scores against gensim and SciPy, and intervals against repeated experiments."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from reference_model import TOPICS, generate_topic_texts
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from embedders.evaluation import baselines, metrics
from embedders.evaluation.comparing import compare
from embedders.evaluation.intervals import Measurement, make_ratio
from embedders.evaluation.lineup import Lineup
from embedders.evaluation.reading import read_tests
from embedders.evaluation.word2vec import train_word2vec
from embedders.evaluation.word_tests import Analogy, Categorization, Item, Similarity
from graphstore import TextRules, Vectors
from graphstore.errors import InputError


def make_lineup(rules=TextRules(), **systems):  # noqa: B008
    return Lineup.of(systems, rules)


@pytest.mark.gensim
def test_scores_match_gensim_on_its_data_files():
    from gensim.models import KeyedVectors
    from gensim.test.utils import datapath

    paths = [datapath(name) for name in ("simlex999.txt", "wordsim353.tsv", "questions-words.txt")]
    simlex, wordsim, google = tests = read_tests(paths)
    rng = np.random.default_rng(0)
    spellings = {word.lower(): word for test in tests for item in test.items for word in item.words}
    words = [word for word in spellings.values() if rng.random() < 0.7]
    vectors = dict(zip(words, rng.standard_normal((len(words), 16), np.float32), strict=True))
    for (a, b, *_), section, _ in google.items:
        if a in vectors and b in vectors:
            vectors[b] = vectors[a] + np.eye(16)[len(section) % 16] + rng.normal(0, 0.5, 16)
    matrix = np.array(list(vectors.values()), dtype=np.float32)
    reference = KeyedVectors(16)
    reference.add_vectors(words, matrix)
    scores = compare(make_lineup(ours=Vectors(words, matrix)), tests, sections=True)

    for score, path in zip(scores, paths[:2], strict=False):
        _, (correlation, _), unknown = reference.evaluate_word_pairs(path)
        assert score.value == pytest.approx(100 * correlation, abs=0.01)
        assert 100 * (1 - score.covered / score.total) == pytest.approx(unknown)
    assert (len(simlex.items), len(wordsim.items)) == (999, 353)
    accuracy, (*sections, total) = reference.evaluate_word_analogies(paths[2])
    assert 0.1 < accuracy < 0.9
    for score, section in zip(scores[2:], [total, *sections], strict=True):
        correct, incorrect = len(section["correct"]), len(section["incorrect"])
        assert (score.covered, score.value) == (
            correct + incorrect,
            pytest.approx(100 * correct / (correct + incorrect)),
        )


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=12))
def test_weighted_spearman_matches_scipy_on_repeated_items(items):
    x, y, weights = np.array(items, dtype=float).T
    repeated = [np.repeat(values, weights.astype(int)) for values in (x, y)]
    expected = (
        spearmanr(*repeated).statistic if all(len(set(array)) > 1 for array in repeated) else 0
    )
    assert metrics.make_spearman(x, y)(weights[None]) == pytest.approx([expected], abs=1e-12)


def test_intervals_have_95_percent_coverage():
    rng = np.random.default_rng(0)
    # Spearman's ρ of two normal variables whose correlation is 1/√2.
    true_value, covered, false_positives = 100 * 6 / np.pi * np.arcsin(0.5**0.5 / 2), [], []
    for _ in range(300):
        ratings = rng.standard_normal(80)
        statistics = {
            s: metrics.make_spearman(ratings + rng.standard_normal(80), ratings) for s in "ab"
        }
        first, second = Measurement(
            metric="",
            covered=80,
            total=80,
            units=80,
            statistics=statistics,
            min_value=-1,
            resamples=100,
        ).compute_scores("", "")
        covered.append(first.low < true_value < first.high)
        false_positives.append(second.verdict != "unclear")
    assert 0.91 < np.mean(covered) < 0.99
    assert 0.01 < np.mean(false_positives) < 0.09


def score_accuracies(**systems):
    size = len(systems["first"])
    statistics = {name: make_ratio(np.arange(size), hits) for name, hits in systems.items()}
    measurement = Measurement(
        metric="", covered=size, total=size, units=size, statistics=statistics
    )
    return list(measurement.compute_scores("", ""))


def test_paired_difference_is_significant_despite_overlapping_intervals():
    items = np.arange(400)
    first, more, less, same = score_accuracies(
        first=items < 200, more=items < 212, less=items < 188, same=items < 200
    )
    assert first.high - first.low == pytest.approx(2 * 1.96 * 50 / 20, rel=0.1)
    assert more.low < first.value
    assert (more.difference, less.difference, first.difference) == (
        pytest.approx(3),
        pytest.approx(-3),
        None,
    )
    assert [score.verdict for score in (more, less, same)] == ["better", "worse", "unclear"]


def test_small_samples_get_wide_or_no_intervals():
    (perfect,) = score_accuracies(first=np.ones(10))
    assert (perfect.low, perfect.high) == (70, 100)
    first, second = score_accuracies(first=np.ones(4), second=np.zeros(4))
    assert (first.low, second.difference, second.verdict) == (None, -100, "unclear")


def test_repeated_analogy_questions_do_not_narrow_interval():
    words = [f"w{n}" for n in range(40)]
    noise = np.random.default_rng(0).standard_normal((20, 8), np.float32)
    shifted = noise + np.random.default_rng(1).normal(0, 0.6, noise.shape)
    systems = make_lineup(ours=Vectors(words, np.vstack([noise, shifted])))
    items = [Item(("w0", "w20", f"w{n}", f"w{n + 20}")) for n in range(1, 20)]
    once, repeated = compare(systems, [Analogy("", items), Analogy("", items * 50)])
    assert 0 < once.value < 100
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))


def test_lineup_intersects_normalized_vocabularies():
    first = Vectors(["ırmak", "café", "göl", "su", "dere"], np.eye(5), inferred_words=1)
    second = Vectors(["dere", "Göl", "IRMAK", "göl", "cafe\u0301"], np.eye(5))
    rules = TextRules(language="tr")
    common = make_lineup(rules, ours=first, theirs=second)
    assert common.words == ["ırmak", "café", "göl"]
    assert common.units["theirs"].argmax(axis=1).tolist() == [2, 4, 1]
    assert common.get_rows(["Irmak", "CAFÉ", "su"]).tolist() == [0, 1, -1]
    assert Lineup.of({"a": first, "b": second}, rules, inferred=True).words[-1] == "dere"
    assert Lineup.of({"a": first}, rules, max_words=1).words == ["ırmak"]
    with pytest.raises(InputError, match="no word in common"):
        make_lineup(ours=first, other=Vectors(["x"], np.eye(1)))


def test_item_with_shared_lemma_is_not_covered():
    systems = make_lineup(
        TextRules(language="en", lemmas=True), ours=Vectors(["owl", "dog"], np.eye(2))
    )
    items = [Item(("owls", "dogs")), Item(("owl", "owls")), Item(("dog", "dog"))]
    assert compare(systems, [Similarity("", items)])[0].covered == 2


@pytest.mark.filterwarnings("error")
def test_tfidf_baseline_keeps_case_without_warning():
    texts = [["Apple", "apple"], ["Apple", "pear"]]
    assert baselines.train_tfidf(texts, min_count=1).words == ["Apple", "apple", "pear"]


@pytest.mark.parametrize("name", baselines.TRAINERS)
def test_baseline_recovers_planted_topics(name):
    texts = [text.split() for text in generate_topic_texts(*TOPICS, documents=1500)]
    vectors = baselines.TRAINERS[name](texts, dimensions=8)
    test = Categorization("", [Item((w,), topic) for topic in TOPICS for w in TOPICS[topic]])
    trained, random = compare(make_lineup(trained=vectors).with_random(0), [test])
    assert trained.value > 80
    assert random.verdict == "worse"
    with pytest.raises(InputError, match="more text"):
        baselines.TRAINERS[name]([["one", "text"]])


def test_word2vec_is_deterministic_and_does_not_truncate_texts():
    words = [f"w{n % 2000}" for n in range(12_000)] + ["late", "last"] * 400
    first, second = (train_word2vec([words], dimensions=20, parallel=False) for _ in range(2))
    assert first.words[:2] == ["late", "last"]
    assert first.similarity("late", "last") > 0.9
    np.testing.assert_array_equal(first.matrix, second.matrix, strict=True)


def test_word2vec_context_stops_at_text_boundary():
    texts = [["owl"], ["crow"]] * 500
    first, second = (train_word2vec(texts, epochs=count).matrix for count in (1, 2))
    np.testing.assert_array_equal(first, second)


def test_fasttext_relates_words_by_spelling():
    vectors = baselines.TRAINERS["fasttext"]([["walking"], ["walkings"], ["otter"]] * 5)
    assert vectors.similarity("walking", "walkings") > 0.5 > vectors.similarity("walking", "otter")


@pytest.mark.gensim
@pytest.mark.parametrize("name", ["word2vec", "skip-gram", "fasttext"])
def test_baseline_matches_gensim_within_seed_variance(name):
    from gensim.models import FastText, Word2Vec
    from gensim.test.utils import datapath

    lines = Path(datapath("lee_background.cor")).read_text("utf-8").splitlines()
    texts = [TextRules().tokenize(line) for line in lines]
    train_gensim = {
        "word2vec": Word2Vec,
        "skip-gram": partial(Word2Vec, sg=1),
        "fasttext": partial(FastText, sg=1, alpha=0.05, sample=1e-4, bucket=350_000),
    }[name]
    vectors = baselines.TRAINERS[name](texts, dimensions=32, epochs=15, parallel=False)
    references = [
        train_gensim(texts, vector_size=32, epochs=15, workers=1, seed=n).wv for n in (1, 2)
    ]
    assert set(vectors.words) == set(references[0].index_to_key)
    matrices = [vectors.matrix[:500], *(reference[vectors.words[:500]] for reference in references)]
    actual, expected, reseeded = (pdist(matrix, "cosine") for matrix in matrices)
    assert np.abs(actual - expected).mean() < 1.5 * np.abs(reseeded - expected).mean()
