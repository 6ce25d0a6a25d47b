"""Pooling and fusion against gensim and plain arithmetic, and the scikit-learn transformer."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from embedders.documents import DocumentVectorizer
from graphstore import Vectors
from graphstore.documents import embed_documents, fuse, pool
from graphstore.errors import InputError
from graphstore.text import TextRules, bag_of_words

WORDS = ["the", "owl", "crow", "saw", "drill", "сова"]
MATRIX = np.random.default_rng(0).standard_normal((6, 4), dtype=np.float32)
SPACE = Vectors(WORDS, MATRIX, TextRules())
OTHER = Vectors(["owl", "yacht"], MATRIX[:2] + 1, TextRules())
RULES = [
    TextRules(),
    TextRules(language="fr", stop_words=("a",), protected=("C++",), lowercase=False),
    TextRules(phrases=("a l",)),
]
FRAGMENTS = st.sampled_from([*"al'. \n\r\t\0\xa0\u0301\u200d\u2028Σ日ー🙂", "C++", "\ud83d"])


@given(st.lists(st.lists(FRAGMENTS).map("".join) | st.text(), max_size=4), st.sampled_from(RULES))
def test_count_words_matches_tokenize(texts, rules):
    words, counts = bag_of_words.count_words(texts, rules)
    actual = [{w: n for w, n in zip(words, row, strict=True) if n} for row in counts.toarray()]
    assert actual == [Counter(rules.tokenize(text)) for text in texts]


DOCUMENTS = st.lists(
    st.lists(st.sampled_from([*WORDS, "unknown"]), min_size=1), min_size=1, max_size=5
)


@pytest.mark.gensim
@given(DOCUMENTS)
def test_mean_pooling_matches_gensim(documents):
    keyed = SPACE.to_gensim()
    expected = [keyed.get_mean_vector(tokens, pre_normalize=False) for tokens in documents]
    np.testing.assert_allclose(pool(SPACE, documents).matrix, expected, atol=1e-5)


@given(DOCUMENTS)
def test_mean_pooling_ignores_unknown_tokens(documents):
    rows = [[WORDS.index(token) for token in tokens if token in WORDS] for tokens in documents]
    expected = [MATRIX[indices].sum(axis=0) / max(len(indices), 1) for indices in rows]
    for form in (documents, [", ".join(tokens).upper() for tokens in documents]):
        matrix, coverage = pool(SPACE, form)
        np.testing.assert_allclose(matrix, expected, atol=1e-5)
        assert coverage == pytest.approx([1 - d.count("unknown") / len(d) for d in documents])


@pytest.mark.parametrize("pooling", ["mean", "weighted"])
def test_pool_returns_zeros_without_known_words(pooling):
    matrix, coverage = pool(SPACE, ["", "?!", "zebra", None, float("nan"), []], pooling=pooling)
    assert (matrix.tolist(), coverage.tolist()) == ([[0] * 4] * 6, [0] * 6)
    assert pool(SPACE, [], pooling=pooling).matrix.shape == (0, 4)


def test_weighted_pooling_follows_zipfs_law():
    size = 10_000
    matrix = np.zeros((size, 2), dtype=np.float32)
    matrix[0, 0] = matrix[-1, 1] = 1
    space = Vectors([f"w{rank}" for rank in range(size)], matrix)
    ((common, rare),) = pool(space, ["w0 w9999"], pooling="weighted").matrix
    assert common + rare == pytest.approx(1)
    # The most frequent word is about 5% of all tokens, and the rarest nearly 0%.
    assert common / rare == pytest.approx(1e-3 / 0.055, rel=0.05)


def test_pool_is_independent_of_batch_size(monkeypatch):
    texts = ["owl saw", "", "crow " * 9, "drill yacht"] * 3
    unbatched = pool(SPACE, texts)
    monkeypatch.setattr(bag_of_words, "_BATCH_LENGTH", 10)
    for batched, expected in zip(pool(SPACE, iter(texts)), unbatched, strict=True):
        np.testing.assert_allclose(batched, expected, atol=1e-6)


def test_fusion_concatenates_and_sums_spaces():
    texts = ["crow yacht zebra zebra", "saw"]
    first, second = MATRIX[2:4], np.array([OTHER["yacht"], np.zeros(4)])
    joined = embed_documents([SPACE, OTHER], texts)
    np.testing.assert_allclose(joined.matrix, np.hstack([first, second]))
    assert joined.coverage.tolist() == [0.5, 1]
    summed = embed_documents([SPACE, OTHER], texts, fusion="sum", weights=[1.4, -0.14]).matrix
    np.testing.assert_allclose(summed, 1.4 * first - 0.14 * second, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pool(SPACE, "one text"), "list of texts"),
        (lambda: pool(SPACE, [3]), "where a text"),
        (lambda: pool(SPACE, [], pooling="max"), "mean or weighted"),
        (lambda: fuse([MATRIX, MATRIX[:, :2]], fusion="sum"), "4 and 2 dimensions"),
        (lambda: fuse([MATRIX, MATRIX], weights=[1]), "for each space: 2"),
        (lambda: fuse([MATRIX], weights=[np.nan]), "finite"),
        (lambda: embed_documents([], ["owl"]), "at least one"),
        (lambda: DocumentVectorizer({"a": SPACE}).fit(["owl"]), "There are: a"),
    ],
)
def test_invalid_arguments_raise_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_transformer_passes_estimator_checks():
    results = check_estimator(DocumentVectorizer(SPACE), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30


def test_transformer_accepts_texts_tokens_and_tables():
    expected = pool(SPACE, ["owl saw", "crow"]).matrix
    table = np.array([["Owl", "saw"], ["crow", None]], dtype=object)
    for form in (["Owl, saw", "crow"], [["owl", "saw"], ["crow"]], table):
        np.testing.assert_allclose(DocumentVectorizer(SPACE).fit_transform(form), expected)
    columns = make_column_transformer((DocumentVectorizer(SPACE), 0)).fit(table)
    np.testing.assert_allclose(columns.transform(table), MATRIX[1:3])
    assert len(columns.get_feature_names_out()) == 4


def test_grid_search_selects_best_space_and_pickles():
    rules = TextRules(language="en", lemmas=True)
    spaces = {"blind": Vectors(["yacht"], MATRIX[:1], rules), "good": Vectors(WORDS, MATRIX, rules)}
    pipeline = make_pipeline(DocumentVectorizer(spaces), LogisticRegression(C=100))
    grid = {"documentvectorizer__spaces": ["blind", "good"]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(["the owls", "the drills"] * 4, ["b", "t"] * 4)
    assert (search.best_params_, search.best_score_) == ({"documentvectorizer__spaces": "good"}, 1)
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert best.predict(["drill", "owl"]).tolist() == ["t", "b"]
    assert not hasattr(clone(best[0]), "vectors_")


@pytest.mark.parametrize("dtype", ["string[python]", object])
def test_pandas_column_that_arrow_rejects_is_embedded(dtype):
    column = pd.Series(["owl \ud800 saw", None], dtype=object).astype(dtype)
    np.testing.assert_array_equal(pool(SPACE, column).matrix, pool(SPACE, ["owl saw", ""]).matrix)
