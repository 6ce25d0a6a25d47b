"""The overall score, on benchmarks with known answers and against gensim."""

import math

import numpy as np
import pytest

from embedders.evaluation import metrics, score
from embedders.evaluation.score import evaluate, sort_by_frequency
from graphstore.errors import InputError
from graphstore.vectors import Vectors, normalize_rows

STEMS, FORMS = 12, 3
WORDS = [f"s{stem}f{form}" for stem in range(STEMS) for form in range(FORMS)]


def make_planted_vectors(noise=0.0):
    """A word is its stem's axis plus half its form's."""
    axes = np.eye(STEMS + FORMS)
    matrix = np.array([axes[s] + axes[STEMS + f] / 2 for s in range(STEMS) for f in range(FORMS)])
    matrix += noise * np.random.default_rng(0).standard_normal(matrix.shape)
    return Vectors(WORDS, matrix.astype(np.float32))


def write_benchmark(directory, name, records):
    lines = ["\t".join(map(str, record)) + "\n" for record in records]
    (directory / f"{name}.tsv").write_text("".join(lines))


ANALOGIES = [(f"s{a}f0", f"s{a}f1", f"s{b}f0", f"s{b}f1") for a in range(STEMS) for b in range(a)]
RATED = [("s0f0", "s0f0", 9), ("S0F0", "s0f1", 7), ("s0f0", "s1f0", 3), ("s0f0", "s1f1", 1)]


@pytest.fixture
def directory(tmp_path):
    write_benchmark(tmp_path, "simlex999", [*RATED, ("s0f0", "unknown", 5)])
    write_benchmark(tmp_path, "ws353", [(a, b, -rating) for a, b, rating in RATED])
    write_benchmark(tmp_path, "rw", [("unknown", "s0f0", 1)])
    write_benchmark(tmp_path, "bless", [(word, word.split("f")[0]) for word in WORDS])
    write_benchmark(tmp_path, "esslli_1a", zip(WORDS[:6], "aabbbb", strict=True))
    write_benchmark(tmp_path, "msr", ANALOGIES)
    write_benchmark(
        tmp_path, "semeval2012_prototypes", [("1a", "s0f0", "s0f1"), ("2a", "unknown", "s0f1")]
    )
    relation = [("s1f0", "s1f1", 9), ("s2f0", "s2f2", 5), ("s3f1", "s3f0", 1)]
    write_benchmark(
        tmp_path, "semeval2012_gold", [(r, *pair) for r in ("1a", "2a") for pair in relation]
    )
    return tmp_path


def test_benchmarks_return_known_scores(directory):
    report = evaluate(make_planted_vectors(), directory, vocabulary=WORDS)
    expected = {
        "simlex999": (100, 4, 5),
        "ws353": (-100, 4, 4),
        "semeval2012": (100, 3, 6),
        "bless": (100, 36, 36),
        "esslli_1a": (500 / 6, 6, 6),
        "msr": (100, 66, 66),
        "rw": (math.nan, 0, 1),
    }
    assert report.results.keys() == expected.keys()
    for name, result in expected.items():
        assert tuple(report.results[name]) == pytest.approx(result, nan_ok=True), name
    assert report.score == pytest.approx((300 + 500 / 6) / 6)


def test_items_selects_even_or_odd_lines(directory):
    write_benchmark(directory, "msr", [ANALOGIES[0], (*ANALOGIES[1][:3], "s9f2")] * 3)
    actual = [
        evaluate(make_planted_vectors(), directory, vocabulary=WORDS, items=items).results["msr"]
        for items in ("even", "odd", "all")
    ]
    assert actual == [(100, 3, 3), (0, 3, 3), (50, 6, 6)]


def test_vocabulary_determines_scored_items(directory):
    full = make_planted_vectors(noise=0.3)
    vocabulary = WORDS[:-3]
    shuffled = Vectors(WORDS[::-1], full.matrix[::-1] * np.arange(1, 37, dtype=np.float32)[:, None])
    first, second, incomplete = (
        evaluate(vectors, directory, vocabulary=vocabulary)
        for vectors in (full, shuffled, Vectors(WORDS[9:], full.matrix[9:]))
    )
    assert first.score == pytest.approx(second.score)
    assert first.results["msr"].covered == incomplete.results["msr"].covered == 55
    assert incomplete.results["msr"].value < first.results["msr"].value


def test_analogy_candidates_are_most_frequent_words(directory, monkeypatch):
    monkeypatch.setattr(score, "ANALOGY_CANDIDATES", 18)
    vocabulary = sort_by_frequency(WORDS, range(36))
    assert vocabulary == WORDS[::-1]
    result = evaluate(make_planted_vectors(), directory, vocabulary=vocabulary).results["msr"]
    assert result == pytest.approx((100 * 15 / 66, 66, 66))


@pytest.mark.gensim
def test_similarity_and_analogy_scores_match_gensim(directory):
    from gensim.models import KeyedVectors

    vectors = make_planted_vectors(noise=0.25)
    rng = np.random.default_rng(0)
    pairs = [rng.choice(WORDS, 2, replace=False) for _ in range(40)]
    write_benchmark(directory, "simlex999", [(*pair, rng.integers(5)) for pair in pairs])
    (directory / "questions").write_text(": all\n" + "\n".join(map(" ".join, ANALOGIES)))
    reference = KeyedVectors(vectors.matrix.shape[1])
    reference.add_vectors(WORDS, vectors.matrix)
    results = evaluate(vectors, directory, vocabulary=WORDS).results
    accuracy = reference.evaluate_word_analogies(str(directory / "questions"))[0]
    assert 0.1 < accuracy < 0.9
    assert results["msr"].value == pytest.approx(100 * accuracy)
    correlation = reference.evaluate_word_pairs(str(directory / "simlex999.tsv"))[1][0]
    assert results["simlex999"].value == pytest.approx(100 * correlation, abs=0.5)


def test_identical_vectors_have_zero_correlation():
    unit = normalize_rows(np.ones((3, 2), dtype=np.float32))
    cosines = metrics.compute_cosines(unit, np.array([[0, 1], [0, 2]]))
    assert metrics.make_spearman(cosines, np.arange(2.0))(np.ones((1, 2))) == 0


@pytest.mark.parametrize("line", ["a,b,1", "word1\tword2\tscore", "a\tb\tnan"])
def test_error_reports_invalid_line(directory, line):
    (directory / "ws353.tsv").write_text(f"a\tb\t1\n\n{line}\na\tc\t2\n")
    with pytest.raises(InputError, match=r"ws353\.tsv, line 3: .*two words and a number"):
        evaluate(make_planted_vectors(), directory, vocabulary=WORDS)


def test_error_reports_wrong_benchmark_kind(directory):
    write_benchmark(directory, "ws353", ANALOGIES)
    with pytest.raises(InputError, match=r"ws353\.tsv: holds analogy where similarity"):
        evaluate(make_planted_vectors(), directory, vocabulary=WORDS)


def test_error_reports_missing_benchmark(tmp_path):
    with pytest.raises(InputError, match=r"simlex999\.tsv: cannot be read"):
        evaluate(make_planted_vectors(), tmp_path, vocabulary=WORDS)
