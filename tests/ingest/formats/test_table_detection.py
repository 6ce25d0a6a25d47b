"""The rule for a table's delimiter and header, and the readers' use of it on standard input."""

import csv
import io
import sys

import pytest
from hypothesis import given, settings, strategies as st
from reader_samples import DICTIONARIES, GRAPHML

from graphstore.errors import InputError
from graphstore.text import TextRules
from ingest.corpus.corpora import read_corpus
from ingest.dictionaries import read_dictionary
from ingest.formats.table_detection import TableSpec, split_table
from ingest.graph_files import read_graph

SPEC = TableSpec(lambda row, rows_below: row.cells[:2] == ("from", "to"))


def set_stdin(monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.text('ab ,;|"\n', min_size=1).filter(str.strip)] * 2), max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["", "Title\n", "Title\n\n# from, to\n"]),
    st.booleans(),
)
def test_detected_table_matches_written_rows(records, delimiter, preamble, has_header):
    records = [("a", "b")] * 3 + records
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows([("from", "to")] * has_header + records)
    table = split_table(io.StringIO(preamble * has_header + file.getvalue()), SPEC)
    assert (table.delimiter, table.header is not None) == (delimiter, has_header)
    assert [row.cells for row in table.rows] == [(a.strip(), b.strip()) for a, b in records]


@pytest.mark.parametrize(
    ("text", "header_line"),
    [
        ("Title\nfrom,to\na,b\n", 2),
        ("Edges, by Ann, in May\nfrom,to\na,b\n", 2),
        ("# Edges, by Ann\nfrom,to\na,b\n", 2),
        ("Author,Ann\n\nfrom,to\na,b\n", 3),
        ("Author,Ann,Bo\nfrom,to,n\na,b,1\nc,d,2\n", 2),
        ("a,b\nfrom,to\nc,d\n", None),
        ("a,b,1\n\nfrom,to,3\nc,d,2\n", None),
        ("a,b\n" * 10 + "\nfrom,to\n", None),
        ("Title\n" * 50 + "from,to\na,b\n", 51),
        ("Title\n" * 51 + "from,to\na,b\n", None),
    ],
)
def test_header_below_full_row_needs_empty_line_or_numbers(text, header_line):
    header = split_table(io.StringIO(text), SPEC).header
    assert (header and header.line) == header_line


def test_edge_header_with_three_titles_may_follow_preamble_of_equal_width(tmp_path):
    (path := tmp_path / "edges.csv").write_text("Edges,Ann,May\nfrom,to,note\na,b,new\nb,c,old\n")
    assert read_graph(path, TextRules()).vocabulary.words == ["a", "b", "c"]


def test_section_heading_does_not_discard_rows_above_it(tmp_path):
    (path := tmp_path / "words.csv").write_text("big,large\n\nSynonyms\nhot,warm\n")
    assert read_dictionary(path, TextRules()).words == ["big", "hot", "large", "warm"]


def test_terms_equal_to_column_names_do_not_discard_longer_groups_above(tmp_path):
    (path := tmp_path / "words.csv").write_text("big,large,huge\nleft,right\ncar,auto\nhot,warm\n")
    assert {"big", "huge", "left", "right"} < set(read_dictionary(path, TextRules()).words)


def test_data_cell_equal_to_column_name_is_not_header(tmp_path):
    (path := tmp_path / "chat.csv").write_text("id,type,message\n1,text,hello\n2,image,a cat\n")
    with pytest.raises(InputError, match=r"line 1: .*Found: 'id', 'type', 'message'"):
        list(read_corpus(path))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ticket ID,text\n1,a b\n2,c\n", ["a b", "c"]),
        ('"Created (UTC)"; Text; Due date\n1; a b; 2\n', ["a b"]),
        ("Maps, text, and so on\nA second line\n", ["Maps, text, and so on", "A second line"]),
        ("text\na b\n", ["text", "a b"]),
    ],
)
def test_stdin_is_table_only_with_text_header(monkeypatch, text, expected):
    set_stdin(monkeypatch, text)
    assert [document.content for document in read_corpus("-")] == expected


@pytest.mark.parametrize("is_format_specified", [False, True])
@pytest.mark.parametrize("format", DICTIONARIES)
def test_stdin_dictionary_matches_file(tmp_path, monkeypatch, format, is_format_specified):
    (path := tmp_path / "words").write_text(DICTIONARIES[format][0])
    expected = read_dictionary(path, TextRules())
    set_stdin(monkeypatch, path.read_text())
    actual = read_dictionary("-", TextRules(), format=format if is_format_specified else None)
    assert (actual.format, actual.words) == (format, expected.words)
    for name, matrix in expected.relations.items():
        assert (actual.relations[name] != matrix).nnz == 0


@pytest.mark.parametrize("text", [GRAPHML, "from,to\ncat,dog\nto,from\nnull,New York\n"])
def test_stdin_graph_is_read(monkeypatch, text):
    set_stdin(monkeypatch, text)
    words = read_graph("-", TextRules()).vocabulary.words
    assert words == ["cat", "dog", "from", "new york", "null", "to"]


def test_stdin_error_names_standard_input(monkeypatch):
    set_stdin(monkeypatch, "word,synonym\na,b\n,c\n")
    with pytest.raises(InputError, match=r"^standard input, line 3: "):
        read_dictionary("-", TextRules())
