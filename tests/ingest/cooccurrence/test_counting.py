import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from graphstore import text
from graphstore.counts import NEAR_WINDOW, UNIT
from graphstore.errors import InputError
from graphstore.text import TextRules
from ingest import cooccurrence
from ingest.cooccurrence import count_corpus, pairs, token_encoder

RULES = [
    TextRules(),
    TextRules(language="fr", stop_words=("a",), lowercase=False),
    TextRules(language="tr", protected=("C++",), protected_patterns=(r"1-[^x]+",)),
]
FRAGMENTS = [
    *"abIΣ1.,'’`_-:ーゝ〱゛ｰﾞ한😀 \n\t\r\0\x1c\x85\xa0\u0301\u200b\u200d\u00ad\ud800",
    *["  ", "l'", "C++", "1-", "longerthan", "北京大学", "タワー", "ภาษาไทย", "ខ្មែរ", "می"],
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=40).map("".join)
token_lists = st.lists(st.sampled_from(["a", "A", "b", "new york", "\n", "?"]), max_size=30)


def compute_reference_weights(documents, window):
    weights = Counter()
    for words in documents:
        for index, word in enumerate(words):
            for distance, other in enumerate(words[index + 1 : index + 1 + window], 1):
                if word != other:
                    weights[min(word, other), max(word, other)] += Fraction(1, distance)
    return weights


def assert_counts(graph, documents, window):
    words = graph.vocabulary.words
    counts = Counter(word for document in documents for word in document)
    assert list(zip(words, graph.vocabulary.counts, strict=True)) == sorted(counts.items())
    for matrix, radius in (graph.near, min(window, NEAR_WINDOW)), (graph.weights, window):
        assert (matrix.dtype, matrix.indices.dtype) == (np.int64, np.int32)
        links = matrix.tocoo()
        actual = [
            ((words[row], words[column]), Fraction(int(weight), UNIT))
            for row, column, weight in zip(links.row, links.col, links.data, strict=True)
        ]
        assert actual == sorted(compute_reference_weights(documents, radius).items())
    strengths = Counter()
    for pair, weight in actual:
        strengths.update(dict.fromkeys(pair, weight * UNIT))
    assert graph.vocabulary.strengths.tolist() == [strengths[word] for word in words]


@settings(derandomize=True, deadline=None, max_examples=250)
@given(
    st.lists(texts | token_lists, max_size=6),
    st.sampled_from(RULES),
    st.sampled_from([1, 2, 3, 10, 20]),
    st.sampled_from([3, 17, 1000]),
    st.sampled_from(["1", "3"]),
)
def test_counts_match_reference_at_any_batch_size(contents, rules, window, size, threads):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEXISTACK_THREADS", threads)
        patch.setattr(text, "CHUNK_LENGTH", 4 * size)
        patch.setattr(cooccurrence, "MAX_CHUNK_TOKENS", size)
        patch.setattr(pairs, "TASK_TOKENS", size)
        patch.setattr(token_encoder, "CACHE_SLOTS", 64)
        for name in ("BATCH_BYTES", "BATCH_TOKENS", "CACHE_BYTES"):
            patch.setattr(token_encoder, name, size)
        graph = count_corpus(iter(contents), rules, window=window)
        documents = [rules.tokenize(c) if isinstance(c, str) else c for c in contents]
    assert_counts(graph, documents, window)


def test_run_cache_is_reused_across_batches(monkeypatch):
    monkeypatch.setattr(token_encoder, "BATCH_BYTES", 2000)
    choose = random.Random(0).choices
    words = [f"{'w' * (number % 9)}{number}" for number in range(6000)]
    documents = [choose(words, k=50) for _ in range(200)]
    assert_counts(count_corpus(map(", ".join, documents), TextRules(), window=3), documents, 3)


def test_large_vocabulary_links_cover_full_index_range():
    words = [f"{number:06}" for number in range(270_000)]
    graph = count_corpus([[*words, words[0]]], TextRules(), window=1)
    assert graph.weights.indices.tolist() == [1, len(words) - 1, *range(2, len(words))]


def test_empty_and_overlong_tokens_are_skipped():
    notices = []
    graph = count_corpus(
        [["a", "", "x" * 300, "b"]], TextRules(), progress=lambda text, *_: notices.append(text)
    )
    assert_counts(graph, [["a", "b"]], 10)
    assert "over 256 characters" in notices[-1]


@pytest.mark.parametrize("window", [0, 21])
def test_out_of_range_window_is_rejected(window):
    with pytest.raises(InputError, match="from 1 to 20"):
        count_corpus(["a b"], TextRules(), window=window)
