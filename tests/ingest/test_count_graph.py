"""`count_graph` against a reference count, against `stack`, and on data frames."""

import csv
from collections import Counter

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st

from graphstore import TextRules
from graphstore.errors import InputError
from ingest import ingest_corpus
from ingest.corpus.corpora import read_corpus
from ingest.counting import count_graph

TEXTS = ["Otters eat trout", None, "herons, too, eat trout", "", "otters swim"]
TABLE = {"id": list(range(len(TEXTS))), "Body": TEXTS}
FRAME_TYPES = [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch]


def read_contents(corpus, **options):
    return [document.content for document in read_corpus(corpus, **options)]


def assert_same_graph(actual, expected):
    assert actual.words == expected.words
    assert actual.counts.tolist() == expected.counts.tolist()
    assert actual.strengths.tolist() == expected.strengths.tolist()
    assert (actual.adjacency != expected.adjacency).nnz == (actual.near != expected.near).nnz == 0


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.lists(st.sampled_from("abcde"), min_size=1), min_size=1), st.integers(1, 4))
def test_graph_matches_reference_count(documents, min_count):
    graph = count_graph(map(" ".join, documents), window=2, min_count=min_count)
    counts = Counter(word for document in documents for word in document)
    assert graph.words == sorted(word for word in counts if counts[word] >= min_count)
    weights = Counter()
    for document in documents:
        for distance in (1, 2):
            for pair in zip(document, document[distance:], strict=False):
                weights[frozenset(pair)] += 1 / distance
    expected = [[weights[frozenset((a, b))] * (a != b) for b in graph.words] for a in graph.words]
    assert graph.adjacency.toarray().tolist() == expected


@pytest.mark.parametrize("frame_type", FRAME_TYPES)
def test_frame_and_series_match_csv(tmp_path, frame_type):
    with (tmp_path / "table.csv").open("w", newline="") as file:
        csv.writer(file).writerows([TABLE, *zip(*TABLE.values(), strict=True)])
    expected = count_graph(f"{tmp_path}/*.csv", text_column="body", min_count=1)
    assert expected.counts.sum() == 9
    frame = frame_type(TABLE)
    assert_same_graph(count_graph(frame, text_column="body", min_count=1), expected)
    assert_same_graph(count_graph(frame["Body"], min_count=1), expected)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_pandas_nulls_and_index_are_ignored(dtype):
    series = pd.Series(TEXTS, index=[9, 7, 7, 1, 0], dtype=dtype)
    assert read_contents(series) == list(filter(None, TEXTS))


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame])
def test_tokens_column_is_not_parsed_as_sentences(frame_type):
    frame = frame_type({"id": [1, 2], "tokens": [["new york", "los angeles"], None]})
    assert read_contents(frame) == read_contents(frame["tokens"]) == [("new york", "los angeles")]


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        (pd.DataFrame(TABLE), "no column 'text'. It has: 'id', 'Body'"),
        (pl.DataFrame(TABLE), "no column 'text'. It has: 'id', 'Body'"),
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), "two columns named 'text'"),
        (pd.DataFrame({"text": ["a", 7]}), "Document 2 has 7"),
        (pl.DataFrame({"text": [7]}), "Document 1 has 7"),
        (pl.LazyFrame({"text": ["a"]}), r"\.collect\(\)"),
        (pl.DataFrame({"text": [None, "?"]}), "No words were found in the corpus"),
        ([], "No words were found"),
    ],
)
def test_invalid_corpus_is_rejected(corpus, message):
    with pytest.raises(InputError, match=message):
        count_graph(corpus)


def test_overlapping_files_follow_duplicate_policy(tmp_path):
    (tmp_path / "a.txt").write_text("otters eat\nherons wait\n")
    (tmp_path / "b.txt").write_text("otters eat\ntrout swim\n")
    with pytest.raises(InputError, match=r"b\.txt overlaps .*a\.txt"):
        count_graph(tmp_path)
    for policy, expected in (("skip", 6), ("count", 8)):
        assert count_graph(tmp_path, min_count=1, on_duplicate=policy).counts.sum() == expected


def test_graph_matches_store_and_source_keeps_text_column(store):
    ingest_corpus(store, pd.DataFrame(TABLE), name="notes", text_column="body", language="en")
    ingest_corpus(store, pl.DataFrame({"body": ["otters dive"], "text": ["unused"]}), name="notes")
    expected = count_graph([*TEXTS, "otters dive"], rules=TextRules(language="en"), min_count=2)
    assert expected.words == ["eat", "otters", "trout"]
    assert_same_graph(store.subgraph(min_count=2), expected)
