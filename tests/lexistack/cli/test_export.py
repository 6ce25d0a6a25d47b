"""The export commands on a real store, and their documented examples."""

import json
import shlex
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
from doc_examples import read_examples
from reference_model import (
    compute_pair_weights,
    generate_topic_texts,
    get_graph_weights,
    write_lines,
)

from embedders import stack
from graphstore import Vectors
from ingest import ingest_corpus, ingest_dictionary

NEWS = [
    *generate_topic_texts("tools", extra=["disk", "drive"]),
    *generate_topic_texts("birds"),
    "the rarity",
]
PAPERS = generate_topic_texts("boats", "birds", seed=1)


@pytest.fixture
def loaded_sources(store, working_directory):
    relations = ["word1,word2,relation", "owl,night bird,synonym", "owl,bird,broader"]
    ingest_dictionary(store, write_lines(Path("thesaurus.csv"), relations))
    ingest_corpus(store, PAPERS, name="papers")
    stack(store, NEWS, name="news")


def read_page_code(page, language):
    return "".join(read_examples(f"docs/{page}", language))


def read_edge_rows(path):
    return sorted(tuple(row.values())[:4] for row in pyarrow.parquet.read_table(path).to_pylist())


def test_default_graph_export_matches_cypher(store, cli, loaded_sources):
    import networkx as nx

    cli("enhance", "--rule", "thesis", "--threshold", "0.1")
    record = cli("export", "graph", "all.parquet", "--json")
    cypher_rows = store.cypher(
        "MATCH (a:Word)-[r]->(b:Word) RETURN a.text, b.text, type(r), r.weight"
    )
    expected, actual = (
        sorted(tuple(row.values()) for row in cypher_rows),
        read_edge_rows("all.parquet"),
    )
    assert [row[:3] for row in actual] == [row[:3] for row in expected]
    assert [row[3] for row in actual] == pytest.approx([row[3] for row in expected])
    assert set(record["edges"]) == {"CO_OCCURS", "SYNONYM", "BROADER", "INFERRED"}
    assert sum(record["edges"].values()) == len(cypher_rows)
    assert "--links all" in cli("export", "graph", "all.graphml").stderr
    assert nx.read_graphml("all.graphml").size() == len(cypher_rows)


def test_full_graph_and_space_round_trip(store, cli, loaded_sources):
    cli(
        "export",
        "graph",
        "out.csv",
        "--sources",
        "news, thesaurus",
        "--links",
        "ALL",
        "--min-count",
        1,
    )
    cli("ingest", "graph", "out.csv", "--name", "again")
    exact = {pair: float(weight) for pair, weight in compute_pair_weights(NEWS).items()}
    assert get_graph_weights(store.subgraph("again", min_count=1)) == exact

    assert cli("export", "vectors", "out.bin", "--json")["companions"] == ["out.bin.keys.json"]
    cli("ingest", "vectors", "out.bin", "--space", "again")
    imported, original = store.vectors("again"), store.vectors()
    assert "night bird" in imported.words and imported.words == original.words
    np.testing.assert_array_equal(imported.matrix, original.matrix)


def test_export_rejects_invalid_options_and_confirms_overwrite(cli, loaded_sources):
    assert "'news'" in cli("export", "graph", "out.csv", "--sources", "new", expect=1).stderr
    assert ".graphml" in cli("export", "graph", "out.vec", expect=1).stderr
    assert "'all'" in cli("export", "graph", "out.csv", "--links", "-1", expect=2).stderr
    assert (
        "minimum"
        in cli(
            "export", "graph", "out.csv", "--sources", "news", "--min-count", 999, expect=1
        ).stderr
    )
    assert not Path("out.csv").exists()
    for kind, name in (("vectors", "downloaded.vec"), ("graph", "thesaurus.csv")):
        Path(name).write_text("1 2\nword 0.5 0.5\n")
        assert name in cli("export", kind, name, input="n\n", expect=1).stderr
        assert Path(name).read_text() == "1 2\nword 0.5 0.5\n"
        cli("export", kind, name, "--yes")
        cli("export", kind, name, expect=1)
        assert "owl" in Path(name).read_text(encoding="utf-8")


def test_export_examples_run(store, cli, loaded_sources):
    for line in read_page_code("exports.md", "sh").splitlines():
        cli(*shlex.split(line)[1:])
    assert Vectors.load("words.vectors").neighbors("Owl")[0].word == store.neighbors("owl")[0].word
    assert json.loads(Path("words.vec.keys.json").read_bytes()) == {"night_bird": "night bird"}
    namespace = {}
    exec(read_page_code("exports.md", "python"), namespace)
    assert (
        set(namespace["ranks"]) == set(namespace["data"].words) == set(store.subgraph("news").words)
    )
    assert namespace["club"].pairs.nnz == 78


def test_gensim_migration_examples_run_without_gensim(store, working_directory):
    namespace = {}
    exec("".join(read_examples("docs/gensim.md", "python")[:2]), namespace)
    namespace["store"].close()
    assert "prince" in namespace["vectors"] and namespace["vectors"].matrix.shape[1] == 8


@pytest.mark.gensim
def test_gensim_migration_examples_match_gensim(store, working_directory):
    namespace = {}
    exec(read_page_code("gensim.md", "python"), namespace)
    vectors, keyed = namespace["vectors"], namespace["keyed"]
    assert "prince" in namespace["served"] and vectors.matrix.shape[1] == 8
    for actual, expected in [
        (vectors.neighbors("king", k=3), keyed.most_similar("king", topn=3)),
        (vectors.neighbors(vectors["king"], k=3), keyed.similar_by_vector(keyed["king"], topn=3)),
        (vectors.analogy("man", "king", "woman"), keyed.most_similar(["king", "woman"], ["man"])),
    ]:
        assert dict(actual) == pytest.approx(dict(expected), abs=1e-5)
