import csv
import gzip
import io
import json
import sys

import pyarrow
import pytest
from hypothesis import given, settings, strategies as st
from pyarrow.parquet import write_table
from xopen import xopen

from graphstore.errors import InputError
from ingest.corpus.corpora import read_corpus
from ingest.corpus.file_listing import derive_source_name
from ingest.formats import documents
from ingest.formats.extractors import base, json_records, plain_text
from ingest.formats.table_detection import split_table
from ingest.formats.tables import ColumnSelector, read_table

TEXTS = ["Café, one", "null"]
JSON_LINES = '{"id": 1, "text": "Café, one"}\n\n{"Text": "null"}\n{"text": null}\n'


def read_contents(corpus, **options):
    return [document.content for document in read_corpus(corpus, **options)]


def read_delimited_rows(lines, columns):
    selector = ColumnSelector(columns)
    return selector.select_rows([split_table(lines, selector.spec)])


def write_file(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Café, one\r\n \r\nnull"),
        ("a.jsonl", JSON_LINES),
        ("a.txt", JSON_LINES),
        ("a.json", json.dumps([{"text": text} for text in TEXTS], indent=2)),
        ("a.json", json.dumps(TEXTS)),
        ("a.csv", 'id,text\r1,"Café, one"\r,\r2,null\r'),
        ("a.CSV", "My notes;\n\nId; TEXT\n1;Café, one\n2;null\n"),
        ("a.csv", "text\nCafé, one\nnull\n"),
        ("a.tsv", "text\tid\nCafé, one\t1\nnull\t2\n"),
    ],
)
def test_all_layouts_yield_same_documents(tmp_path, name, text, encoding):
    assert read_contents(write_file(tmp_path / name, text.encode(encoding))) == TEXTS


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compressed_file_is_read_fully_or_rejected(tmp_path, suffix):
    path = tmp_path / f"a.jsonl.{suffix}"
    with xopen(path, "wt", threads=0) as file:
        file.write(JSON_LINES)
    compressed = path.read_bytes()
    assert read_contents(write_file(path, compressed * 2)) == TEXTS * 2
    with pytest.raises(InputError, match="truncated"):
        read_contents(write_file(path, compressed[:-6]))


@pytest.mark.parametrize(
    "data",
    [
        JSON_LINES.encode(),
        gzip.compress(JSON_LINES.encode(), mtime=0),
        "id;text\n1;Café, one\n2;null".encode(),
    ],
    ids=["jsonl", "gzip", "csv"],
)
def test_stdin_format_is_detected(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert list(read_corpus("-")) == [("", text) for text in TEXTS]


def test_parquet_columns_are_selected_by_name(tmp_path):
    path = tmp_path / "a.parquet"
    write_table(pyarrow.table({"Text": ["a b", None], "words": [["A"], []], "n": [7, 8]}), path)
    assert read_contents(path) == ["a b"]
    assert read_contents(path, text_column="words") == [("A",)]
    rows = read_table(path, ["n", "text"], optional=["x"])
    assert list(rows) == [(1, ("7", "a b", "")), (2, ("8", "", ""))]


def test_document_unit_groups_lines(tmp_path):
    path = write_file(tmp_path / "a.txt", "a B,\nc\n\né\n".encode("cp1252"))
    assert read_contents(path, encoding="cp1252", documents="paragraph") == ["a B,\nc", "é"]
    actual = read_contents(path, encoding="cp1252", documents="file", tokenized=True)
    assert actual == [("a", "B,", "c", "é")]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", b"fine\n" * 5000 + b"caf\xe9\n", "line 5001: .*encoding="),
        ("a.txt", b"fine\n\0\1", "line 2: .*binary"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b\n', "line 2: is not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{"text": 5}\n', "line 2: has 5 where"),
        ("a.jsonl", '{"id": 1, "body": "a"}\n', "line 1: .*'id', 'body'.*text_column="),
        ("a.csv", "Title\nid;body\n1;a\n", "line 2: .*'id', 'body'.*text_column="),
        ("a.csv", 'id,text\n1,"a\nb"\n2,c,d\n', "line 4: has 3 cells"),
        ("a.csv", 'id,text\n1,"a\n2,b\n', "line 2: .*unclosed quote"),
        ("a.parquet", "text", "not a complete Parquet file"),
        ("a.json", '[\n{"text": "a"},\n{"text": "b"}\n{"text": "c"}]', "line 4: is not valid JSON"),
        ("a.json", '[\n{"text": "a"},\n{"text": "b"}\n', "line 3: is not valid JSON"),
        ("a.json", '[{"text": "a"}, {"id": 2}]', "record 2: has no column"),
    ],
    ids=range(12),
)
def test_invalid_input_error_names_line(tmp_path, name, data, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_contents(write_file(tmp_path / name, data))


def test_directory_yields_each_text_file_once(tmp_path):
    later, first = write_file(tmp_path / "z.txt", "two"), write_file(tmp_path / "sub" / "a", "one")
    for name in (".hidden", "store/LEXISTACK", "store/password"):
        write_file(tmp_path / name, "secret")
    write_file(tmp_path / "stray.bin", b"\0\1")
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    calls = []
    actual = list(read_corpus([tmp_path, later], progress=lambda *call: calls.append(call)))
    assert actual == [(str(first.resolve()), "one"), (str(later.resolve()), "two")]
    assert any("stray.bin" in call[0] for call in calls)
    assert calls[-1] == ("Reading", 8, 8)


def test_directory_skips_backup_and_binary_files(tmp_path):
    for name in ("a.txt", "a.txt~", "#a.txt#", "a.txt.bak", "~$a.docx", ".DS_Store", "._a.txt"):
        write_file(tmp_path / name, "once")
    write_file(tmp_path / "Thumbs.db", b"\xd0\xcf\x11\xe0\0")
    write_file(tmp_path / "empty.txt", "")
    (tmp_path / "dangling").symlink_to(tmp_path / "gone")
    calls = []
    assert read_contents(tmp_path, progress=lambda *call: calls.append(call)) == ["once"]
    assert sum(call[0].startswith("Skipped") for call in calls) == 6
    write_file(tmp_path / "info.json", '{"version": 1}')
    with pytest.raises(InputError, match=r"info\.json.*move the file out"):
        read_contents(tmp_path)


@pytest.mark.parametrize("unit", ["line", "paragraph", "file"])
def test_overlong_plain_text_is_split_between_words(tmp_path, monkeypatch, unit):
    for module in (base, documents, plain_text):
        monkeypatch.setattr(module, "MAX_RECORD_LENGTH", 100_000)
    words = [f"слово{n}" for n in range(50_000)]
    path = write_file(tmp_path / "a.txt", " ".join(words) + "\n")
    calls = []
    actual = read_contents(path, documents=unit, progress=lambda *call: calls.append(call))
    assert " ".join(actual).split() == words
    assert 5 <= len(actual) <= 6 and max(map(len, actual)) < 100_100
    assert sum("split between words" in call[0] for call in calls) == 1


@given(
    st.lists(st.text('a "\\\n😀[],'), min_size=1, max_size=6),
    st.sampled_from([None, 0, 2]),
    st.integers(1, 90),
)
def test_json_array_is_independent_of_chunk_size(texts, indent, size):
    records = [{"n": -12.5e30, "text": text} for text in texts] + [123456789, None]
    content = json.dumps(records, indent=indent)
    parts = [
        content[:5],
        *(content[offset : offset + size] for offset in range(5, len(content), size)),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_records, "_BLOCK_LENGTH", size)
        items = json_records._read_items(iter(parts))
        assert list(items) == records


def test_arguments_are_checked_before_reading(tmp_path):
    with pytest.raises(InputError, match=r"absent\.txt"):
        read_corpus(tmp_path / "absent.txt")
    with pytest.raises(InputError, match="names a file"):
        read_corpus([str(write_file(tmp_path / "a.txt", "a"))])


def test_iterable_is_read_once():
    assert read_contents(iter(["a b", " ", ["C", "d"], []])) == ["a b", ("C", "d")]
    with pytest.raises(InputError, match="Document 2 has"):
        read_contents(["a", [1, 2]])


def test_default_name_derives_from_path(tmp_path):
    corpora = ["data/news.jsonl.gz", tmp_path / "news.2024.txt", "-"]
    assert list(map(derive_source_name, corpora)) == ["news", "news.2024", "stdin"]


def test_quotes_in_unquoted_tsv_are_literal():
    lines = ["id\ttext\n", '1\t"Hi" she said\n', '2\t"open\n', '3\t5 1/4"\n']
    rows = list(read_delimited_rows(lines, ["text"]))
    assert rows == [(2, ('"Hi" she said',)), (3, ('"open',)), (4, ('5 1/4"',))]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('a0 ,;|"\n'), max_size=5), st.sampled_from(",;\t|"))
def test_csv_writer_output_round_trips(texts, delimiter):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    writer.writerows([("id", "text"), *(("007", text) for text in texts)])
    rows = read_delimited_rows(io.StringIO(file.getvalue()), ["text", "id"])
    assert [row.cells for row in rows] == [(text.strip(), "007") for text in texts]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('[{"id": 18446744073709551615, "score": NaN, "text": "a\tb"}]', ["a\tb"]),
        ('[\n]\n[{"text": "a"}] {"text": "b"}\n[] ["c",\n"d"]', ["a", "b", "c", "d"]),
    ],
    ids=["extensions of JSON", "concatenated values"],
)
def test_json_array_accepts_common_extensions(tmp_path, content, expected):
    assert read_contents(write_file(tmp_path / "a.json", content)) == expected
