"""Reading labelled and unlabelled texts in each file format."""

import csv
import json

import pyarrow
import pytest
from hypothesis import given, settings, strategies as st
from openpyxl import Workbook
from pyarrow.parquet import write_table

from embedders.classification.dataset import LabelledDataset, read_labelled, read_texts
from graphstore.errors import InputError
from ingest.corpus.corpora import read_corpus

ROWS = [
    ('a "quoted", text', "null"),
    ("два\nрядки", "NA"),
    ("no label", ""),
    ("", "lost"),
    ("None", "007"),
    ("seven", "7"),
]
EXPECTED = LabelledDataset(
    ['a "quoted", text', "два\nрядки", "None", "seven"], ["null", "NA", "007", "7"], ["no label"], 1
)
SUFFIXES = ["csv", "tsv", "xlsx", "jsonl", "parquet"]


def write_dataset(path, header, rows):
    records = [dict(zip(header, row, strict=True)) for row in rows]
    if path.suffix == ".xlsx":
        book = Workbook()
        for row in (header, *rows):
            book.active.append(row)
        book.save(path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    elif path.suffix == ".parquet":
        write_table(pyarrow.Table.from_pylist(records), path)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, "excel" if path.suffix == ".csv" else "excel-tab").writerows(
                [header, *rows]
            )
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_yields_same_rows(tmp_path, suffix):
    path = write_dataset(tmp_path / f"rows.{suffix}", ["Body", "Team"], ROWS)
    assert read_labelled(path, text_column="body", label_column="team") == EXPECTED
    assert read_texts(path, text_column="body").texts == [text for text, _ in ROWS]
    as_corpus = [document.content for document in read_corpus(path, text_column="body")]
    assert as_corpus == [text for text, _ in ROWS if text]
    with pytest.raises(InputError, match=r"no column 'label'. Found: 'Body', 'Team'.*label_col"):
        read_labelled(path, text_column="body")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_single_column_keeps_empty_texts(tmp_path, suffix):
    texts = ["", "one", "", "", "two"]
    path = write_dataset(tmp_path / f"rows.{suffix}", ["text"], [[text] for text in texts])
    assert read_texts(path).texts == texts


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(
    rows=st.lists(st.tuples(*[st.sampled_from([None, "007", "a, b", "c\nd"])] * 3), max_size=6),
    id_column=st.sampled_from(["id", "ID", "_id", "Ticket ID", "ticketId", "issue_key"]),
)
@settings(max_examples=25)
def test_read_texts_returns_each_row_with_id(tmp_path_factory, suffix, rows, id_column):
    # A sheet ends at its last row with a value.
    rows = [*rows, ("paid", "last", "x")]
    path = tmp_path_factory.mktemp("rows") / f"rows.{suffix}"
    actual = read_texts(write_dataset(path, ["paid", id_column, "text"], rows))
    assert actual.texts == [text or "" for _, _, text in rows]
    assert actual.ids == [row_id for _, row_id, _ in rows]
    assert read_texts(path, id_column="paid").ids == [paid for paid, _, _ in rows]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_default_id_column_is_detected_by_name(tmp_path, suffix):
    path = tmp_path / f"rows.{suffix}"
    assert read_texts(write_dataset(path, ["user_id", "id", "text"], [["u", "i", "t"]])).ids == [
        "i"
    ]
    assert read_texts(write_dataset(path, ["valid", "text"], [["v", "t"]])).ids is None
    with pytest.raises(InputError, match=r"no column 'number'.*id_column="):
        read_texts(path, id_column="number")


def test_csv_rows_match_dict_reader(tmp_path):
    content = 'id,text\n1,a\n\n,\n"",""\nid,text\n5,\n6,b\n\n'
    (path := tmp_path / "rows.csv").write_text(content)
    expected = list(csv.DictReader(content.splitlines()))
    texts, ids, lines = read_texts(path)
    assert (texts, ids) == ([r["text"] for r in expected], [r["id"] or None for r in expected])
    assert lines == [2, 4, 5, 6, 7, 8]


def test_json_records_may_omit_fields(tmp_path):
    records = [
        {"doc_id": 1},
        None,
        {"user_id": 9, "text": "a"},
        {"doc_id": 4.0, "text": ["One is here.", "Two."]},
        {"doc_id": {"$oid": "f"}, "text": None},
        {"doc_id": 2**70, "text": "b"},
    ]
    (tmp_path / "rows.json").write_text(json.dumps(records, indent=1))
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, records)))
    for path in tmp_path.iterdir():
        texts, ids, _ = read_texts(path)
        assert texts == ["", "", "a", "One is here. Two.", "", "b"]
        assert ids == [1, None, None, 4, '{"$oid": "f"}', str(2**70)]
        with pytest.raises(InputError, match="no column 'body'"):
            read_texts(path, text_column="body")


def test_plain_text_yields_one_text_per_line(tmp_path):
    (path := tmp_path / "lines.txt").write_text("one, two\n\n three \n")
    assert read_texts(path).texts == ["one, two", "", "three"]


def test_semicolon_csv_with_title_row_is_parsed(tmp_path):
    path = tmp_path / "export.csv"
    path.write_text("Tickets;\n\nTEXT;Label\ncafé;a\n;\nthé; b\n", encoding="cp1252")
    assert read_labelled(path, encoding="cp1252") == (["café", "thé"], ["a", "b"], [], 0)


def test_json_values_are_converted_to_strings(tmp_path):
    labels = ["7", "7.0", "true", "null", "NaN", '"null"']
    lines = ['{"text": "\\ud83d"}', *(f'{{"text": 5, "label": {label}}}' for label in labels)]
    (path := tmp_path / "rows.jsonl").write_text("\n".join(lines))
    assert read_labelled(path) == (["5"] * 4, ["7", "7", "true", "null"], ["?", "5", "5"], 0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "a", "label": "x"}\n{"text": "b", "label": ["x", "y"]}', "line 2: .*one label"),
        ("text,label\na,\n", "no row with both"),
        ("", "no row with both"),
    ],
)
def test_invalid_dataset_raises_input_error(tmp_path, content, message):
    (path := tmp_path / "rows").write_text(content)
    with pytest.raises(InputError, match=message):
        read_labelled(path)
