"""The numerical kernels, each compared with a naive reference implementation."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.sparse import csr_array, random_array

from embedders.kernels.association import Association, SymmetricRows, invert_indices
from embedders.kernels.linalg import compute_principal_axes, compute_truncated_svd, multiply_sparse
from embedders.postprocess import subwords
from embedders.postprocess.subwords import build_ngram_features, fit_subwords
from graphstore.sparse.row_chunks import slice_rows
from graphstore.vectors import normalize_rows

seeds = st.integers(0, 2**32)
quick_settings = settings(max_examples=30, derandomize=True, deadline=None)


def generate_triangle(rng, size, dtype):
    weights = rng.integers(1, 1000, (size, size)) * (rng.random((size, size)) < 0.4)
    return np.triu(weights, 1).astype(dtype)


@pytest.mark.parametrize(("rows", "columns", "width"), [(0, 3, 2), (7, 9, 1), (2000, 1500, 19)])
def test_sparse_product_matches_scipy(rows, columns, width):
    rng = np.random.default_rng(0)
    sparse = random_array((rows, columns), density=0.3, format="csr", dtype=np.float32, rng=rng)
    dense = rng.random((columns, width), dtype=np.float32)
    expected = sparse.astype(np.float64) @ dense
    np.testing.assert_allclose(multiply_sparse(sparse, dense), expected, rtol=1e-4)
    half = slice_rows(sparse, 0, rows // 2)
    np.testing.assert_allclose(multiply_sparse(half, dense), expected[: rows // 2], rtol=1e-4)
    with pytest.raises(ValueError, match="shapes"):
        multiply_sparse(sparse, dense[1:])


@pytest.mark.parametrize("decay", [0.5, 2])
def test_truncated_svd_matches_lapack(decay):
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.standard_normal((size, 80)))[0] for size in (120, 200))
    matrix = ((left * np.arange(1, 81) ** -float(decay)) @ right.T).astype(np.float32)
    weights = rng.uniform(0.5, 1, 120).astype(np.float32)
    blocks = [csr_array(matrix[:, :50]), csr_array(matrix[:, 50:])]
    axes = compute_truncated_svd(blocks, weights, rank=20, rounds=5, rng=rng)
    _, values, directions = np.linalg.svd(matrix * weights[:, None])
    assert axes.directions.shape == (200, 20)
    np.testing.assert_allclose(axes.values[:8], values[:8], rtol=1e-3)
    np.testing.assert_allclose(
        np.abs(directions[:8] @ axes.directions[:, :8]), np.eye(8), atol=0.02
    )


def test_principal_axes_are_limited_to_rank():
    rng = np.random.default_rng(0)
    matrix = (rng.standard_normal((20_000, 3)) @ rng.standard_normal((3, 10))).astype(np.float32)
    expected = np.linalg.svd(matrix, compute_uv=False)[:3]
    np.testing.assert_allclose(compute_principal_axes(matrix).values, expected, rtol=1e-4)


@quick_settings
@given(seed=seeds, size=st.integers(1, 30), dtype=st.sampled_from([np.int64, np.float64]))
def test_symmetric_rows_match_dense_matrix(seed, size, dtype):
    rng = np.random.default_rng(seed)
    triangle = generate_triangle(rng, size, dtype)
    rows, columns = (rng.permutation(size)[: rng.integers(size + 1)] for _ in range(2))
    row_scales, column_scales = rng.random((2, size))
    indices = invert_indices(rows, size), invert_indices(columns, size)
    actual = SymmetricRows(
        csr_array(triangle), *indices, (row_scales, column_scales)
    ).compute_rows()
    expected = (triangle + triangle.T) * np.outer(row_scales, column_scales)
    np.testing.assert_allclose(actual.toarray(), expected[np.ix_(rows, columns)], rtol=1e-6)


@quick_settings
@given(seed=seeds, size=st.integers(8, 30))
def test_association_matches_equations(seed, size):
    rng = np.random.default_rng(seed)
    triangle = generate_triangle(rng, size, np.int64)
    weights = triangle + triangle.T
    strengths = weights.sum(axis=1) + 1.0
    p = strengths / strengths.sum()
    lift = weights / weights.sum() / np.outer(p, p**0.8 / (p**0.8).sum())
    expected = np.log(1 + lift / 2) * p**0.2 / np.sqrt(1 + p / 0.01)
    rows, columns = rng.permutation(size), rng.permutation(size)[:5]
    actual = Association(smoothing=0.8, offset=2, power=0.2, threshold=0.01).compute_rows(
        csr_array(triangle), strengths, invert_indices(rows, size), invert_indices(columns, size)
    )
    np.testing.assert_allclose(
        actual.toarray(), normalize_rows(expected[np.ix_(rows, columns)]), atol=1e-5
    )


def list_ngrams(word):
    if any(letter.isdigit() for letter in word):
        return []
    marked = ("start", *word, "end")
    longer = [marked[i : i + k] for k in range(3, 7) for i in range(len(marked) - k + 1)]
    return [marked[:2], marked[-2:], *longer]


@quick_settings
@given(words=st.lists(st.text("aaabї<😀\0７", min_size=1, max_size=9), max_size=30, unique=True))
def test_ngram_features_match_shared_substrings(words):
    counts = Counter(gram for word in words for gram in list_ngrams(word))
    shared = [gram for gram in counts if counts[gram] > 1]
    expected = np.zeros((len(words), len(shared)))
    for row, word in zip(expected, words, strict=True):
        weighted = [
            (gram, 1 + (gram[0] == "start")) for gram in list_ngrams(word) if gram in shared
        ]
        for gram, weight in weighted:
            row[shared.index(gram)] += weight / np.linalg.norm([w for _, w in weighted])
    features = build_ngram_features(words).toarray()
    np.testing.assert_allclose(features @ features.T, expected @ expected.T, atol=1e-5)


def test_subword_fit_converges_to_ridge_regression(monkeypatch):
    monkeypatch.setattr(subwords, "_RIDGE_STEPS", 40)
    rng = np.random.default_rng(0)
    features = random_array((60, 30), density=0.15, format="csr", dtype=np.float32, rng=rng)
    unit = normalize_rows(rng.standard_normal((60, 4), dtype=np.float32))
    confidence = rng.random(60, dtype=np.float32)
    dense = features.toarray()
    weighted = dense.T * confidence
    normal = weighted @ dense + np.eye(30) / 2
    result = fit_subwords(features, unit, confidence)
    expected = dense @ np.linalg.solve(normal, weighted @ unit)
    np.testing.assert_allclose(result.predicted, expected, atol=1e-4)
    messages = (dense / normal.diagonal()) @ weighted
    np.fill_diagonal(messages, 0)
    linked = messages.any(axis=1)
    agreement = (normalize_rows(messages @ unit) * unit).sum(axis=1)
    np.testing.assert_allclose(result.agreement[linked], agreement[linked], atol=1e-4)
