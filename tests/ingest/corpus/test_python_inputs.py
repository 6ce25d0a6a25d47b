"""Rows, tables and lists of sentences load as their texts, or are refused."""

import json

import pyarrow as pa
import pytest
from pyarrow import parquet
from reference_model import dump_store, write_lines

from graphstore.errors import InputError
from ingest import ingest_corpus, init
from ingest.corpus.corpora import read_corpus

SENTENCES = ["Otters eat trout.", "Herons wait by the river."]


def read_contents(corpus, **options):
    return [document.content for document in read_corpus(corpus, **options)]


def test_rows_and_tables_yield_text_column():
    rows = [{"id": str(number), "body": text} for number, text in enumerate(SENTENCES)]
    assert read_contents(rows, text_column="body") == SENTENCES
    assert read_contents(pa.Table.from_pylist(rows), text_column="body") == SENTENCES
    with pytest.raises(InputError, match=r"Document 1 has no column 'text'\. It has: 'id', 'body'"):
        read_contents(rows)


@pytest.mark.parametrize(
    ("column", "value", "expected"),
    [
        ("text", SENTENCES, "\n".join(SENTENCES)),
        ("text", ["new york", "is", "large"], ("new york", "is", "large")),
        ("tokens", ["new york"], ("new york",)),
    ],
)
def test_list_field_is_read_as_sentences_or_tokens(tmp_path, column, value, expected):
    write_lines(tmp_path / "a.jsonl", [json.dumps({column: value})])
    parquet.write_table(pa.table({column: [value]}), tmp_path / "a.parquet")
    assert read_contents(tmp_path) == [expected, expected]


def test_pairs_are_rejected_and_cypher_rows_load_as_texts(store):
    init(store, phrases=["new york"])
    before = dump_store(store)
    with pytest.raises(InputError, match=r"Document 1 .*\(id, text\)"):
        ingest_corpus(store, zip("ab", SENTENCES, strict=True), name="pairs")
    assert dump_store(store) == before
    rows = store.cypher("UNWIND $texts AS text RETURN text AS body", texts=SENTENCES)
    assert ingest_corpus(store, [*rows, ["new york"]], name="rows").tokens == 9
    assert {"otters", "river", "new york"} <= set(store.subgraph(min_count=1).words)
