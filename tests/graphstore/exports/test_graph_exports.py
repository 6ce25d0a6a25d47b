"""Graphs as files and as other libraries' objects, against one list of edges."""

import csv
import io
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pyarrow.parquet
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays
from reference_model import get_graph_weights
from scipy.sparse import csr_array

from embedders.methods.spectral import Spectral
from graphstore import TextRules, WordGraph
from graphstore.counts import UNIT
from graphstore.errors import InputError, UnavailableError
from graphstore.exports import GRAPH_FORMATS, export_graph
from graphstore.exports.spreadsheet import escape_cell, unescape_cell
from graphstore.exports.thinning import strongest
from graphstore.lexicon import RELATIONS
from ingest.graph_files import read_graph

WORDS = ["'=x", "-5", "<a&b>", "=sum(a1)", "alone", "ice cream", 'say "hi", then', "кіт"]
EDGES = [
    ("'=x", "-5", "CO_OCCURS", 1 / 3, False),
    ("-5", "ice cream", "CO_OCCURS", 2.5, False),
    ("<a&b>", "кіт", "CO_OCCURS", 12345.0, False),
    ("=sum(a1)", 'say "hi", then', "CO_OCCURS", 0.1, False),
    ("-5", "ice cream", "SYNONYM", 0.1, False),
    ("кіт", "=sum(a1)", "SYNONYM", 1.0, True),
    ("'=x", "кіт", "ANTONYM", 1.0, False),
    ("<a&b>", "-5", "BROADER", 1.0, True),
    ("ice cream", "кіт", "INFERRED", 0.75, False),
]


def build_graph():
    dense = {name: np.zeros((8, 8)) for name in ("CO_OCCURS", "INFERRED", *RELATIONS)}
    for source, target, relation, weight, one_way in EDGES:
        endpoints = WORDS.index(source), WORDS.index(target)
        dense[relation][endpoints] = weight
        if relation in RELATIONS and not one_way:
            dense[relation][endpoints[::-1]] = weight
    pairs = csr_array(np.rint(dense["CO_OCCURS"] * UNIT).astype(np.int64))
    near = csr_array(pairs.toarray() // 2 * (pairs.toarray() > UNIT))
    relations = {name: csr_array(np.float32(dense[name])) for name in RELATIONS}
    counts = np.arange(8.0)
    return WordGraph(
        WORDS, counts, counts * 1.5, pairs, near, relations, csr_array(dense["INFERRED"])
    )


GRAPH = build_graph()
PLAIN = replace(GRAPH, relations={}, inferred=None)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("graphstore.files.output._BATCH_ROWS", 3)


def iter_edges(graph):
    for *endpoints, data in graph.edges(data=True):
        endpoints.sort(key=lambda word: (word != data.get("origin"), word))
        yield *endpoints, data["relation"], data["weight"], "origin" in data


def to_dense_lists(graph):
    named = {"pairs": graph.pairs, "inferred": graph.inferred, **graph.relations}
    return {name: m.toarray().tolist() for name, m in named.items() if m is not None}


def test_networkx_reads_graphml(tmp_path):
    export_graph(GRAPH, tmp_path / "out.graphml")
    nx_graph = nx.read_graphml(tmp_path / "out.graphml")
    assert sorted(iter_edges(nx_graph)) == sorted(EDGES)
    assert (list(nx_graph), nx_graph.nodes["alone"]) == (WORDS, {"count": 4, "strength": 6})
    assert to_dense_lists(WordGraph.from_networkx(nx_graph)) == to_dense_lists(GRAPH)


def test_graphml_rejects_control_characters(tmp_path):
    with pytest.raises(InputError, match=r"x07.*\.csv"):
        export_graph(replace(GRAPH, words=["\a", *WORDS[1:]]), tmp_path / "out.graphml")
    assert not list(tmp_path.iterdir())


def test_pyarrow_reads_parquet(tmp_path):
    export_graph(GRAPH, tmp_path / "out.parquet")
    table = pyarrow.parquet.read_table(tmp_path / "out.parquet")
    assert sorted(tuple(row.values()) for row in table.to_pylist()) == sorted(EDGES)
    assert table["source"].type == pyarrow.string()


def test_csv_has_every_edge_and_no_formula(tmp_path):
    export_graph(GRAPH, tmp_path / "out.csv")
    text = (tmp_path / "out.csv").read_bytes().decode()
    header, *rows = csv.reader(io.StringIO(text))
    assert header == ["\ufeffsource", "target", "relation", "weight", "one_way"]
    escapes = {"'=x": "''=x", "=sum(a1)": "'=sum(a1)"}
    expected = [(escapes.get(a, a), escapes.get(b, b), *fields) for a, b, *fields in EDGES]
    actual = [(*row[:3], float(row[3]), row[4] == "true") for row in rows]
    assert sorted(actual) == sorted(expected)


@given(st.text("a'\" =+-@;\t\r\n＝", max_size=8))
def test_escaping_neutralizes_formulas_and_is_reversible(text):
    assert unescape_cell(escape_cell(text)) == text
    cells = escape_cell(text).translate(dict.fromkeys(b"\t\r\n", ";")).split(";")
    assert not any(cell.lstrip('" ').startswith(tuple("=+-@＝")) for cell in cells)


@pytest.mark.parametrize("suffix", GRAPH_FORMATS)
def test_read_graph_restores_co_occurrences(tmp_path, suffix):
    notices = []
    (path,) = export_graph(GRAPH, tmp_path / f"out{suffix}")
    restored = read_graph(path, TextRules(), progress=lambda message, *_: notices.append(message))
    assert get_graph_weights(WordGraph.from_counts(restored)) == get_graph_weights(GRAPH)
    assert any("2 SYNONYM" in notice for notice in notices)


def test_apostrophe_in_foreign_csv_is_preserved(tmp_path):
    (tmp_path / "own.csv").write_text("source,target,weight\n'-5,cat,2\n")
    assert read_graph(tmp_path / "own.csv", TextRules()).vocabulary.words == ["'-5", "cat"]


@pytest.mark.parametrize("suffix", GRAPH_FORMATS)
def test_graph_without_co_occurrences_is_exported(tmp_path, suffix):
    (path,) = export_graph(strongest(GRAPH, 0), tmp_path / f"out{suffix}")
    readers = {
        ".graphml": lambda: nx.read_graphml(path).size(),
        ".csv": lambda: len(path.read_bytes().splitlines()) - 1,
        ".parquet": lambda: len(pyarrow.parquet.read_table(path)),
    }
    assert readers[suffix]() == 5


@given(dense=arrays("int64", (9, 9), elements=st.integers(0, 3)), k=st.integers(0, 10))
def test_strongest_keeps_top_links_by_dice(dense, k):
    pairs = csr_array(np.triu(dense, 1) * (UNIT // 3))
    strengths = (pairs + pairs.T).sum(axis=1)
    graph = WordGraph(list("abcdefghi"), np.ones(9), strengths / UNIT, pairs, pairs)
    symmetric = (pairs + pairs.T).toarray()
    dice = symmetric / np.maximum(strengths[:, None] + strengths, 1)
    best = np.argsort(np.argsort(-dice, axis=1, kind="stable"), axis=1) < k
    expected, sparse = np.triu(symmetric * (best | best.T)), strongest(graph, k)
    for band in (sparse.pairs, sparse.near_pairs):
        np.testing.assert_array_equal(band.toarray(), expected, strict=True)
        assert band.nnz == np.count_nonzero(expected)


@pytest.mark.parametrize("graph", [GRAPH, PLAIN, strongest(GRAPH, 0)])
def test_networkx_round_trip_preserves_graph(graph):
    restored = WordGraph.from_networkx(graph.to_networkx())
    assert (restored.words, to_dense_lists(restored)) == (WORDS, to_dense_lists(graph))
    np.testing.assert_array_equal(restored.near_pairs.toarray(), graph.near_pairs.toarray())
    np.testing.assert_array_equal(
        [restored.counts, restored.strengths], [graph.counts, graph.strengths]
    )


def test_to_networkx_uses_multigraph_only_for_typed_edges():
    typed, plain = GRAPH.to_networkx(), PLAIN.to_networkx()
    assert sorted(iter_edges(typed)) == sorted(EDGES)
    assert typed["ice cream"]["-5"]["SYNONYM"]["weight"] == 0.1
    assert plain["ice cream"]["-5"]["weight"] == 2.5
    np.testing.assert_array_equal(nx.to_numpy_array(plain), GRAPH.adjacency.toarray())


def test_any_networkx_graph_can_be_embedded():
    nx_graph = nx.planted_partition_graph(3, 20, 0.7, 0.02, seed=0)
    vectors = Spectral(dimensions=3).fit(WordGraph.from_networkx(nx_graph))
    matches = [
        int(vectors.neighbors(str(node), 1)[0].word) // 20 == node // 20 for node in nx_graph
    ]
    assert np.mean(matches) > 0.9


@pytest.mark.parametrize(
    ("peer", "weight"),
    [
        (nx.Graph([("b", "a"), ("a", "a")]), 1),
        (nx.MultiGraph([("b", "a", {"weight": 2}), ("a", "b", {"relation": "cites"})]), 3),
        (nx.DiGraph([("b", "a", {"weight": 2}), ("a", "b", {"weight": 3})]), 5),
        (nx.DiGraph([("b", "a", {"weight": 2}), ("a", "b", {"weight": 2})]), 2),
    ],
)
def test_from_networkx_sums_parallel_edges(peer, weight):
    graph = WordGraph.from_networkx(peer)
    assert graph.adjacency.toarray().tolist() == [[0, weight], [weight, 0]]
    assert (graph.strengths.tolist(), graph.counts.tolist()) == ([weight] * 2, [5, 5])


@pytest.mark.parametrize("weight", [-1, float("nan"), float("inf"), "heavy", None, 1e11])
def test_invalid_weight_is_rejected(weight):
    with pytest.raises(InputError, match="weight"):
        WordGraph.from_networkx(nx.Graph([("a", "b", {"weight": weight})]))


def test_nodes_with_equal_strings_are_rejected():
    with pytest.raises(InputError, match="'1'"):
        WordGraph.from_networkx(nx.Graph([(1, "1")]))


def test_pyg_message_passing_matches_adjacency():
    import torch
    from torch_geometric.nn import SimpleConv

    data = GRAPH.to_pyg()
    assert data.validate() and data.words == WORDS
    for code, relation in enumerate(data.relations):
        expected = {"CO_OCCURS": GRAPH.adjacency, "INFERRED": GRAPH.inferred + GRAPH.inferred.T}
        mask = data.edge_type == code
        received = SimpleConv()(torch.eye(8), data.edge_index[:, mask], data.edge_weight[mask])
        np.testing.assert_allclose(
            received.T, (expected | GRAPH.relations)[relation].toarray(), rtol=1e-6
        )


def test_to_py2neo_has_every_node_and_relationship():
    subgraph = GRAPH.to_py2neo()
    assert sorted(node["text"] for node in subgraph.nodes) == WORDS
    actual = [
        (r.start_node["text"], r.end_node["text"], type(r).__name__, r["weight"], "one_way" in r)
        for r in subgraph.relationships
    ]
    assert sorted(actual) == sorted(EDGES)


@pytest.mark.parametrize(
    ("convert", "package", "extra"),
    [
        (WordGraph.to_networkx, "networkx", "networkx"),
        (WordGraph.to_py2neo, "py2neo", "py2neo"),
        (WordGraph.to_pyg, "torch", "neural"),
    ],
)
def test_missing_package_error_names_extra(monkeypatch, convert, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(UnavailableError, match=rf"\[{extra}\]"):
        convert(GRAPH)
