"""Python values as documents."""

from collections import namedtuple

import numpy as np
import pyarrow as pa
import pytest

from graphstore.errors import InputError
from graphstore.text.document_inputs import parse_document, select_documents

Row = namedtuple("Row", "id text")
SENTENCES = ["Otters eat trout.", "Herons wait by the river."]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Otters eat", "Otters eat"),
        (None, ""),
        (np.float32("nan"), ""),
        ([], ()),
        (["Otters", "eat", "."], ("Otters", "eat", ".")),
        (("otters", "eat"), ("otters", "eat")),
        (np.array(["otters", "eat"]), ("otters", "eat")),
        (["new york", "is", "large"], ("new york", "is", "large")),
        (["Apple Inc.", "grew", " ", "\n"], ("Apple Inc.", "grew", " ", "\n")),
        (["水獭", "。"], ("水獭", "。")),
        (["中华人民共和国", "成立"], ("中华人民共和国", "成立")),
        (("水獭", "吃", "鱼"), ("水獭", "吃", "鱼")),
        (["Hello", "there."], ("Hello", "there.")),
        ({"text": ["Hi.", "My card never arrived.", "Bye."]}, "Hi.\nMy card never arrived.\nBye."),
        (["Hi.", "Card lost.", "Thanks."], "Hi.\nCard lost.\nThanks."),
        ({"body": "Otters eat"}, "Otters eat"),
        ({"body": None}, ""),
        ({"id": 7, "Text": "Otters eat"}, "Otters eat"),
        ({"id": 7, "tokens": ["new york"]}, ("new york",)),
        (Row("a1", "Otters eat"), "Otters eat"),
        (SENTENCES, "\n".join(SENTENCES)),
        (["水獭吃鱼。", "苍鹭在等。"], "水獭吃鱼。\n苍鹭在等。"),
        ({"text": ["Diet", *SENTENCES]}, "\n".join(["Diet", *SENTENCES])),
    ],
)
def test_value_is_parsed_as_text_or_tokens(value, expected):
    assert parse_document(value) == expected


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ((7, "otters eat trout"), r"\(id, text\)"),
        (("a1", "otters eat"), r"\(id, text\)"),
        (("a1", "animals", "otters eat"), r"\(id, text\)"),
        (["a1", "Otters eat trout."], r"\(id, text\)"),
        (["a1", "x", "y", "one two three four five six seven eight nine"], "several words"),
        (["17", "billing", "my card never arrived"], r"\(id, text\)"),
        (("17", "我的卡没有到"), r"\(id, text\)"),
        (["17", "billing", "カードが届かない"], r"\(id, text\)"),
        (["17", "บัตรของฉันยังไม่มา"], r"\(id, text\)"),
        (["machine learning", "neural networks"], "tokenized=True"),
        ({"id": 7, "body": "Otters eat"}, "no column 'text'. It has: 'id', 'body'"),
        ({"otters": 2}, "has 2 where a text"),
        ({"p": {"text": "Otters"}}, "where a text"),
        (b"otters", "where a text"),
    ],
)
def test_ambiguous_value_is_rejected_with_cause(value, cause):
    with pytest.raises(InputError, match=f"^Document 3 .*{cause}"):
        parse_document(value, subject="Document 3")


def test_phrases_are_tokens_when_declared():
    phrases = ["new york", "los angeles"]
    assert parse_document(phrases, tokenized=True) == tuple(phrases)
    assert parse_document(phrases, terms=set(phrases)) == tuple(phrases)
    assert parse_document(("in", "我的卡没有到"), terms={"我的卡没有到"}) == ("in", "我的卡没有到")


def test_table_yields_text_column():
    table = pa.table({"id": ["a", "b"], "body": ["Otters eat", None]})
    rows = select_documents(table, text_column="body")
    assert [parse_document(row) for row in rows] == ["Otters eat", ""]
    with pytest.raises(InputError, match="It has: 'id', 'body'"):
        select_documents(table)


@pytest.mark.parametrize("collection", ["one text", b"bytes", {"a1": "Otters eat"}, 7])
def test_string_or_mapping_collection_is_rejected(collection):
    with pytest.raises(InputError, match=f"not a {type(collection).__name__}"):
        select_documents(collection)
