"""Search, packing and link selection against reference implementations."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from graphstore import UnknownWordError, Vectors
from graphstore.errors import InputError
from graphstore.sparse.array_codec import open_packed, pack_fields, unpack_fields
from graphstore.sparse.csr_codec import PackedMatrix, pack_matrices
from graphstore.sparse.summation import Summand, sum_matrices
from graphstore.transaction.link_selection import select_strongest_links

SMALL = Vectors(["a b", "a_b", "c"], np.float32([[1, 0], [0, 2], [1e-8, 3]]))


@given(size=st.integers(1, 400), k=st.integers(1, 30), seed=st.integers(0, 99))
def test_neighbors_match_full_sort(size, k, seed):
    matrix = np.random.default_rng(seed).normal(size=(size, 6)).astype(np.float32)
    vectors = Vectors([f"w{row}" for row in range(size)], matrix)
    unit = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    cosines = np.sort(unit @ unit[-1])[::-1]
    by_word, by_vector = vectors.neighbors(vectors.words[-1], k), vectors.neighbors(matrix[-1], k)
    assert [neighbor.similarity for neighbor in by_word] == pytest.approx(
        cosines[1 : k + 1], abs=1e-5
    )
    assert [neighbor.similarity for neighbor in by_vector] == pytest.approx(cosines[:k], abs=1e-5)
    batched = vectors.neighbors(iter(vectors.words[-2:]), k)
    assert dict(batched[-1]) == pytest.approx(dict(by_word), abs=1e-5)
    for word, similarity in by_word:
        assert vectors.similarity(word, vectors.words[-1]) == pytest.approx(similarity, abs=1e-5)


@pytest.mark.parametrize(
    "query", [[0, 0], [1, 2, 3], [np.nan, 1], [[1, 2], [3]], ["c", 3], 7, None]
)
def test_invalid_query_is_rejected(query):
    with pytest.raises(InputError):
        SMALL.neighbors(query)


def test_guess_requires_known_ngram():
    with pytest.raises(UnknownWordError, match="too little"):
        SMALL.vector("zzz", guess=True)


@given(marks=arrays("bool", 60), k=st.integers(1, 20), inferred_words=st.integers(0, 59))
def test_mask_restricts_neighbors(marks, k, inferred_words):
    matrix = np.random.default_rng(0).normal(size=(60, 6)).astype(np.float32)
    vectors = Vectors([str(row) for row in range(60)], matrix, inferred_words=inferred_words)
    ranked = [word for word, _ in vectors.neighbors("7", 60) if marks[int(word)]]
    assert [word for word, _ in vectors.neighbors("7", k, among=marks)] == ranked[:k]


@pytest.mark.parametrize("among", [[True, False], [0, 1, 2], ["a b", "a_b", "c"]])
def test_invalid_mask_is_rejected(among):
    with pytest.raises(InputError, match="True or False"):
        SMALL.neighbors("c", among=among)


@given(
    array=st.sampled_from(["int32", "int64", "uint64", "float32"]).flatmap(
        lambda kind: arrays(kind, st.integers(0, 50))
    ),
    words=st.lists(st.text()),
)
def test_packing_round_trips(array, words):
    ascending = ["array"] if array.dtype.kind != "f" else []
    for options in ({}, {"ascending": ascending}):
        fields = unpack_fields(pack_fields({"array": array, "words": words}, **options))
        assert (fields["array"].tobytes(), fields["words"]) == (array.tobytes(), words)


def test_packing_uses_common_factor_only_if_exact():
    weights = np.arange(1, 600_000) * 2520
    weights[300_000] += 1
    np.testing.assert_array_equal(
        unpack_fields(pack_fields({"weights": weights}))["weights"], weights
    )


@given(dense=arrays("int64", (9, 9), elements=st.integers(0, 3)), k=st.integers(0, 10))
def test_strongest_links_break_ties_by_word_order(dense, k):
    upper = np.triu(dense, 1)
    full = upper + upper.T
    strengths = full.sum(axis=1)
    expected = np.zeros_like(upper)
    for i in range(9):
        partners = sorted(
            np.flatnonzero(full[i]), key=lambda j: -full[i, j] / strengths[[i, j]].sum()
        )
        for j in partners[:k]:
            expected[min(i, j), max(i, j)] = full[i, j]
    np.testing.assert_array_equal(
        select_strongest_links(csr_array(upper), strengths, k).toarray(), expected
    )


@given(
    terms=st.lists(
        st.tuples(
            arrays("int64", (6, 6), elements=st.integers(0, 3)),
            arrays("bool", 6),
            st.sets(st.integers(0, 7), min_size=6, max_size=6),
            st.sampled_from([1, -1, 2.5]),
        ),
        max_size=3,
    ),
    slab=st.integers(1, 40),
)
def test_sum_matrices_matches_dense_sum(terms, slab):
    expected, sparse = np.zeros((8, 8)), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("graphstore.sparse.row_chunks.CHUNK_ENTRIES", slab)
        patch.setattr("graphstore.sparse.array_codec._SEGMENT_ITEMS", 4)
        for number, (dense, mask, indices, factor) in enumerate(terms):
            indices, matrix = np.int32(sorted(indices)), csr_array(dense)
            expected[np.ix_(indices[mask], indices[mask])] += factor * dense[mask][:, mask]
            if number % 2 == 0:
                matrix = PackedMatrix.from_fields(open_packed(pack_matrices({"m": matrix})), "m")
            sparse.append(Summand(matrix, np.where(mask, indices, -1), factor))
        total = sum_matrices(sparse, 8)
    np.testing.assert_array_equal(total.toarray(), expected)
    assert (total.has_canonical_format, total.nnz) == (True, np.count_nonzero(expected))
