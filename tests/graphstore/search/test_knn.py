"""Cosine and n-gram search, against brute force."""

import multiprocessing
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from graphstore import Vectors
from graphstore.search import knn
from graphstore.search.fuzzy_match import NgramMatcher
from graphstore.vectors import normalize_rows


def generate_matrix(rng, size, dimensions, spread):
    """Generate clusters finer than int8 resolution, duplicates, a zero row and an outlier."""
    centers = rng.normal(size=(4, dimensions))
    matrix = centers[rng.integers(4, size=size)] + spread * rng.normal(size=(size, dimensions))
    matrix *= 10 ** rng.uniform(-3, 3, (size, 1))
    matrix[rng.integers(size, size=size // 8)] = matrix[0]
    matrix[rng.integers(size)] = 0
    matrix[rng.integers(size)] = np.eye(dimensions)[0]
    return matrix.astype(np.float32)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 999),
    size=st.sampled_from([1, 7, 33, 500, 3000]),
    dimensions=st.sampled_from([1, 3, 100, 130]),
    spread=st.sampled_from([0.003, 0.1, 3]),
    k=st.sampled_from([1, 4, 10, 600]),
    allowed=st.sampled_from([None, 0, 0.01, 0.5]),
    is_unit=st.booleans(),
)
def test_both_search_paths_match_full_sort(seed, size, dimensions, spread, k, allowed, is_unit):
    rng = np.random.default_rng(seed)
    matrix = generate_matrix(rng, size, dimensions, spread)
    matrix = normalize_rows(matrix) if is_unit else matrix
    queries = normalize_rows(matrix[rng.integers(size, size=7)])
    among = None if allowed is None else rng.random(size) < allowed
    searched = size - size // 10
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(knn, "_TILE_SCORES", 1 << 10)
        patch.setattr(knn, "_TILE_QUERIES", 5)
        patch.setattr(knn, "_SEARCHES_BEFORE_QUANTIZING", 0)
        patch.setattr(knn, "_BYTES_PER_THREAD", 1000)
        patch.setenv("LEXISTACK_THREADS", "3")
        searcher = knn.Searcher(matrix)
        batched = searcher.find_nearest(queries, k, searched, among)
        assert batched == [
            searcher.find_nearest(query[None], k, searched, among)[0] for query in queries
        ]
    rows = np.arange(searched) if among is None else np.flatnonzero(among[:searched])
    exact = queries.astype(float) @ normalize_rows(matrix.astype(float)).T
    for matches, cosines in zip(batched, exact, strict=True):
        assert set(matches.rows) <= set(rows.tolist())
        np.testing.assert_allclose(matches.cosines, np.sort(cosines[rows])[::-1][:k], atol=2e-6)
        np.testing.assert_allclose(matches.cosines, cosines[matches.rows], atol=2e-6)


def test_ties_are_broken_by_row_order():
    matrix = np.random.default_rng(0).normal(size=(2000, 20)).astype(np.float32)
    matrix[::50] = matrix[0]
    vectors = Vectors(list(map(str, range(2000))), matrix)
    results = [vectors.neighbors("100", 3) for _ in range(20)] + vectors.neighbors(["100"] * 9, 3)
    assert {tuple(word for word, _ in neighbors) for neighbors in results} == {("0", "50", "150")}


def test_nan_row_is_excluded_without_affecting_results():
    matrix = np.random.default_rng(0).normal(size=(300, 5)).astype(np.float32)
    words = list(map(str, range(300)))
    expected = Vectors(words[:-1], matrix[:-1].copy()).neighbors(words[:20])
    matrix[-1] = np.nan
    vectors = Vectors(words, matrix)
    assert vectors.neighbors(words[:20]) == list(map(vectors.neighbors, words[:20])) == expected


@pytest.mark.filterwarnings("ignore:.*fork")
def test_search_works_after_fork(monkeypatch):
    monkeypatch.setattr(knn, "_BYTES_PER_THREAD", 1000)
    monkeypatch.setenv("LEXISTACK_THREADS", "2")
    matrix = np.random.default_rng(0).normal(size=(500, 20)).astype(np.float32)
    vectors = Vectors(list(map(str, range(500))), matrix)
    *_, expected = (vectors.neighbors("7") for _ in range(20))
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    context.Process(target=lambda: results.put(vectors.neighbors("7")), daemon=True).start()
    assert results.get(timeout=60) == expected


@given(st.lists(st.text("ab<> ї", max_size=9), unique=True), st.text("ab<> ї", max_size=9))
def test_ngram_matcher_matches_brute_force(words, word):
    query, padded = f"<{word}>", [f"<{entry}>" for entry in words]
    scores = np.zeros(len(words))
    for start, end in combinations(range(len(query) + 1), 2):
        matching = [row for row, entry in enumerate(padded) if query[start:end] in entry]
        for row in matching if 3 <= end - start <= 6 else ():
            scores[row] += np.log((len(words) + 1) / len(matching)) / len(padded[row]) ** 0.5
    rows, weights = NgramMatcher(words).find_similar(word)
    np.testing.assert_allclose(weights, np.sort(scores[scores > 0])[::-1][:8] ** 3)
    np.testing.assert_allclose(weights, scores[rows] ** 3)
