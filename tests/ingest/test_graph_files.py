import gzip
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings, strategies as st
from openpyxl import Workbook
from reader_samples import GRAPHML

from graphstore.counts import UNIT
from graphstore.errors import InputError
from graphstore.text import TextRules
from ingest.graph_files import read_graph

ROWS = "Cat,dog,0.3\nfrom,to,2\ndog,cat,1\nnull,New  York,1\n"
EXPECTED = {("cat", "dog"): 1.3, ("from", "to"): 2, ("new york", "null"): 1}


def read_content(tmp_path, content, **options):
    path = tmp_path / "edges"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_graph(path, TextRules(), **options)


def get_weights(counts):
    words, pairs = counts.vocabulary.words, counts.weights.tocoo()
    return {
        (words[row], words[column]): weight / UNIT
        for row, column, weight in zip(pairs.row, pairs.col, pairs.data, strict=True)
    }


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        "Source,TARGET,Weight\n" + ROWS,
        "My graph\n\nword_1,word_2,count\n" + ROWS.replace("\n", "\n,,\n"),
        "Exported,today\nfrom,to,n\n" + ROWS,
        "# made by a script, in 2020\n" + ROWS,
        ROWS.replace(",", "\t"),
        ROWS.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        ROWS.replace(",", " ").replace("New  York", '"New York"'),
        ",weight,dst,src\n0,1.3,cat,dog\n1,2,from,to\n2,,null,new york\n",
        ROWS.encode("utf-16"),
        gzip.compress(ROWS.encode(), mtime=0),
        GRAPHML,
    ],
)
def test_all_layouts_yield_same_graph(tmp_path, content):
    assert get_weights(read_content(tmp_path, content)) == EXPECTED


@pytest.mark.parametrize("names", [["Source", "Target", "Weight"], ["0", "1", "2"]])
def test_parquet_edges_are_read_by_name_or_position(tmp_path, names):
    columns = [["cat", "from", "null"], ["dog", "to", "new york"], [1.3, 2, 1]]
    pq.write_table(pa.table(columns, names=names), tmp_path / "edges.parquet")
    assert get_weights(read_graph(tmp_path / "edges.parquet", TextRules())) == EXPECTED


def test_workbook_edge_sheet_is_selected(tmp_path):
    book = Workbook()
    book.active.append(["Id", "Label"])
    edges = book.create_sheet("Edges")
    for row in [("Source", "Target", "Weight"), *((*pair, n) for pair, n in EXPECTED.items())]:
        edges.append(row)
    book.save(tmp_path / "a.xlsx")
    assert get_weights(read_graph(tmp_path / "a.xlsx", TextRules())) == EXPECTED
    book.copy_worksheet(edges)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="several sheets: 'Edges', 'Edges Copy'"):
        read_graph(tmp_path / "a.xlsx", TextRules())


@pytest.mark.parametrize("delimiter", " \t")
def test_quote_character_can_be_word(tmp_path, delimiter):
    content = '" a 1\n" b 2\nc " 3\nc d 4\n"e f 5\n'.replace(" ", delimiter)
    expected = {('"', "a"): 1, ('"', "b"): 2, ('"', "c"): 3, ("c", "d"): 4, ('"e', "f"): 5}
    assert get_weights(read_content(tmp_path, content)) == expected


def test_weight_defaults_to_one_and_later_title_pair_is_edge(tmp_path):
    assert get_weights(read_content(tmp_path, "<s>,b\nfrom,to\n")) == {
        ("<s>", "b"): 1,
        ("from", "to"): 1,
    }


def test_column_options_select_columns(tmp_path):
    content = "pmi,x,y\n3,a,b\n"
    endpoints = {"source_column": "X", "target_column": "y"}
    assert get_weights(read_content(tmp_path, content, **endpoints, weight_column="pmi")) == {
        ("a", "b"): 3
    }
    assert get_weights(read_content(tmp_path, content, **endpoints, weight_column="")) == {
        ("a", "b"): 1
    }
    with pytest.raises(InputError, match="weight_column='pmi'"):
        read_content(tmp_path, content, **endpoints)


def test_symmetric_list_counts_once_and_asymmetric_list_sums(tmp_path):
    symmetric = "a,b,2\nb,a,2\nb,c,1\nc,b,1\n"
    assert get_weights(read_content(tmp_path, symmetric)) == {("a", "b"): 2, ("b", "c"): 1}
    assert get_weights(read_content(tmp_path, symmetric + "c,b,1\n")) == {
        ("a", "b"): 4,
        ("b", "c"): 3,
    }


def test_self_loops_and_zero_weights_are_skipped_with_warning(tmp_path):
    notices = []
    counts = read_content(
        tmp_path,
        "a,b,1\nC,c,4\nd,e,0\n",
        progress=lambda message, done=None, total=None: done is None and notices.append(message),
    )
    assert counts.vocabulary.words == ["a", "b"]
    assert ["line 2" in notices[0], "line 3" in notices[1]] == [True, True]


def test_counts_derive_from_strength_clamped_to_min_count(tmp_path):
    counts = read_content(tmp_path, "a,b,0.3\nc,d,300\n", window=2, min_count=7)
    assert counts.vocabulary.counts.tolist() == [7, 7, 100, 100]
    assert (counts.near != counts.weights).nnz == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ROWS + "a,b,-1\n", "line 5.*'-1'"),
        (ROWS + "a,b,nan\n", "line 5.*'nan'"),
        (ROWS + "a,b,inf\n", "line 5.*'inf'"),
        (ROWS + "a,b,many\n", "line 5.*'many'"),
        (ROWS + 'a,b,"1,234"\n', "line 5.*'1,234'"),
        (ROWS + "a,b,1e300\n", "line 5.*add up"),
        (ROWS + "a,b,6e9\n" * 2, "line 6.*add up"),
        (ROWS + "a,,1\n", "line 5.*two words"),
        (ROWS + "a\n", "line 5.*two words"),
        (ROWS + "a,b,c,1\n", "line 5.*4 cells"),
        ("x,y,pmi\n" + ROWS, "line 1.*source_column="),
        ("target,weight\na,1\n", "line 1.*source_column="),
        ("source,target\n", "no edge"),
        ("", "two words"),
        (GRAPHML.replace("1.3", "-2"), "line 6.*'-2'"),
        (GRAPHML.replace('<node id="to"/>', ""), "line 9.*'to'"),
        (GRAPHML[:-30], "line 10.*not XML"),
        ('<!DOCTYPE g [<!ENTITY a "b">]><graphml/>', "entity 'a'"),
    ],
)
def test_invalid_graph_error_names_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_content(tmp_path, content)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(*[st.sampled_from("abcABéя")] * 2, st.floats(0, 1e6)), max_size=30))
def test_weights_match_reference_sum(tmp_path_factory, edges):
    edges = [*edges, ("y", "z", 1.0)]
    expected, strengths = Counter(), Counter()
    for source, target, weight in edges:
        pair = tuple(sorted([source.lower(), target.lower()]))
        if pair[0] != pair[1]:
            expected[pair] += round(weight * UNIT)
            strengths.update(dict.fromkeys(pair, round(weight * UNIT)))
    text = "".join(f"{source},{target},{weight!r}\n" for source, target, weight in edges)
    counts = read_content(tmp_path_factory.mktemp("graph"), text)
    assert get_weights(counts) == {pair: weight / UNIT for pair, weight in (+expected).items()}
    vocabulary = counts.vocabulary
    assert list(zip(vocabulary.words, vocabulary.strengths, strict=True)) == sorted(
        (+strengths).items()
    )
    assert (counts.weights.dtype, counts.weights.indices.dtype) == (np.int64, np.int32)
    assert counts.weights.has_canonical_format
