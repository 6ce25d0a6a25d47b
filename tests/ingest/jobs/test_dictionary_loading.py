"""Dictionaries in a real store: their relationships, and their effect on a space."""

import io
import random

import networkx as nx
import numpy as np
import pytest
from reference_model import (
    TOPICS,
    assert_spaces_written,
    dump_store,
    generate_topic_texts,
    get_neighbor_set,
    write_lines,
)

from embedders import block, merge, remove_source, stack, train
from graphstore.errors import InputError
from ingest import ingest_dictionary

TEXTS = generate_topic_texts(*TOPICS)
ROWS = [
    "canoe,kayak,synonym",
    "kayak,sea kayak,synonym",
    "kite,raft,synonym",
    "crow,dove,antonym",
    "owl,raptor,broader",
    "fig,date,related",
]


def write_relations(tmp_path, name, rows):
    return write_lines(tmp_path / f"{name}.csv", ["word1,word2,relation", *rows])


def read_relationships(store):
    rows = store.cypher(
        """MATCH (a)-[r:SYNONYM|ANTONYM|RELATED|BROADER]->(b)
        RETURN a.text + ' ' + type(r) + ' ' + b.text AS link, r.sources AS sources, r.one_way AS one
        """
    )
    return sorted((r["link"], r["sources"], *(["one way"] if r["one"] else [])) for r in rows)


def test_relations_become_relationships_with_sources(store, tmp_path):
    ingest_dictionary(store, write_relations(tmp_path, "first", ROWS))
    initial = read_relationships(store)
    assert initial == [
        ("canoe SYNONYM kayak", ["first"]),
        ("crow ANTONYM dove", ["first"]),
        ("date RELATED fig", ["first"]),
        ("kayak SYNONYM sea kayak", ["first"]),
        ("kite SYNONYM raft", ["first"]),
        ("owl BROADER raptor", ["first"]),
    ]
    ingest_dictionary(store, write_lines(tmp_path / "solr.txt", ["Kayak => canoe", "tv => telly"]))
    assert [row for row in read_relationships(store) if row not in initial] == [
        ("canoe SYNONYM kayak", ["first", "solr"]),
        ("tv SYNONYM telly", ["solr"], "one way"),
    ]
    remove_source(store, "first")
    assert read_relationships(store) == [
        ("kayak SYNONYM canoe", ["solr"], "one way"),
        ("tv SYNONYM telly", ["solr"], "one way"),
    ]
    assert store.subgraph().words == ["canoe", "kayak", "telly", "tv"]
    assert store.subgraph().relations["SYNONYM"].nonzero()[0].tolist() == [1, 3]
    remove_source(store, "solr")
    assert not store.cypher("MATCH (w:Word) RETURN w")


def test_reload_extends_or_replaces_and_invalid_file_changes_nothing(cli, store, tmp_path):
    cli("ingest", "dictionary", write_relations(tmp_path, "terms", ROWS))
    before = dump_store(store)
    assert not ingest_dictionary(store, write_relations(tmp_path, "copy", reversed(ROWS))).changed
    assert not ingest_dictionary(store, write_relations(tmp_path, "terms", ROWS)).changed
    invalid_path = write_relations(tmp_path, "terms", ["a,b,synonym", "c,,synonym", "d,e,f,g,h"])
    assert ", line " in cli("ingest", "dictionary", invalid_path, expect=1).stderr
    assert dump_store(store) == before

    path = write_relations(tmp_path, "more", ["kite,raft,antonym", "tug,barge,synonym"])
    assert ingest_dictionary(store, path, name="terms").retained == 5
    assert len(read_relationships(store)) == 7
    command = ["ingest", "dictionary", path, "--name", "terms", "--replace"]
    assert "5 pairs" in cli(*command, expect=1).stderr
    cli(*command, "--yes")
    assert [row[0] for row in read_relationships(store)] == [
        "barge SYNONYM tug",
        "kite ANTONYM raft",
    ]


def test_default_space_uses_dictionaries_until_removed(cli, store, tmp_path):
    stack(store, TEXTS, name="topics")
    train(store, space="plain", sources="topics")
    old = store.vectors()
    report = cli("ingest", "dictionary", write_relations(tmp_path, "terms", ROWS), "--json")
    covered = ["canoe", "kite", "raft", "crow", "dove", "owl", "fig", "date"]
    tokens = " ".join(TEXTS).split()
    assert report["coverage"]["tokens"] == sum(map(tokens.count, covered)) / len(tokens)
    assert [change["space"] for change in cli("stack", "--json")["spaces"]] == ["embedding"]
    assert_spaces_written(store)

    new = store.vectors()
    assert new.similarity("kite", "raft") > old.similarity("kite", "raft") + 0.05
    assert new.similarity("crow", "dove") < old.similarity("crow", "dove") - 0.02
    inferred = {"kayak", "sea kayak", "raptor"}
    assert set(np.array(new.words)[new.inferred]) == inferred
    marked = store.cypher("MATCH (w:Word {embedding_inferred: true}) RETURN w.text AS text")
    assert {row["text"] for row in marked} == inferred
    assert get_neighbor_set(store, "Sea  Kayak", 3) <= set(TOPICS["boats"])
    assert not get_neighbor_set(store, "canoe", 100) & inferred
    assert "kayak" in get_neighbor_set(store, "canoe", 100, inferred=True)
    actual = cli("neighbors", "Crow", "-k", 100, "--no-antonyms", "--json")
    assert {row["word"] for row in actual} == set(old.words) - {"crow", "dove"}

    remove_source(store, "terms")
    np.testing.assert_array_equal(store.vectors().matrix, old.matrix)
    assert not store.cypher("MATCH (w:Word) WHERE w.embedding_inferred RETURN w")
    assert_spaces_written(store)


def test_inferred_flag_is_cleared_when_corpus_has_word(store, tmp_path):
    ingest_dictionary(store, write_relations(tmp_path, "terms", ROWS))
    stack(store, TEXTS, name="topics", language="en")
    stack(store, generate_topic_texts("boats", documents=10, extra=["kayak"], seed=3), name="more")
    assert "kayak" in get_neighbor_set(store, "canoe", 9)
    assert store.cypher("MATCH (w {text: 'kayak'}) RETURN w.embedding_inferred AS x") == [
        {"x": None}
    ]
    assert_spaces_written(store)


def test_dictionary_without_corpus_creates_space(store, tmp_path):
    ingest_dictionary(store, write_lines(tmp_path / "groups.txt", map(", ".join, TOPICS.values())))
    stack(store)
    assert get_neighbor_set(store, "owl", 7) == set(TOPICS["birds"]) - {"owl"}
    stack(store, TEXTS, name="topics")
    assert not store.vectors().inferred.any()
    remove_source(store, "topics")
    assert store.vectors().inferred.all()
    assert_spaces_written(store)


def test_blocked_pair_persists_after_dictionary_removal(cli, store, tmp_path):
    path = write_relations(tmp_path, "terms", ROWS)
    ingest_dictionary(store, path)
    stack(store, TEXTS, name="topics")
    refined_cosine = store.similarity("kite", "raft")
    assert cli("block", "Raft", "kite", "--json") == [
        {"word": "kite", "other": "raft", "relation": "any"}
    ]
    blocked_cosine = store.similarity("kite", "raft")
    assert blocked_cosine < refined_cosine - 0.05
    remove_source(store, "terms")
    ingest_dictionary(store, path, name="again")
    stack(store)
    assert store.similarity("kite", "raft") == pytest.approx(blocked_cosine, abs=1e-5)
    assert len(read_relationships(store)) == len(ROWS) - 1
    block(store, "kite", "raft", undo=True)
    block(store, "crow", "dove", relation="synonym")
    assert len(read_relationships(store)) == len(ROWS)
    assert store.similarity("kite", "raft") == pytest.approx(refined_cosine, abs=1e-5)


def test_manual_relationships_become_source(store, tmp_path):
    stack(store, TEXTS, name="topics")
    old = store.similarity("kite", "raft")
    store.cypher(
        "MATCH (a {text: 'raft'}), (b {text: 'kite'}) CREATE (a)-[:SYNONYM {why: 'sails'}]->(b)",
        write=True,
    )
    stack(store)
    assert store.similarity("kite", "raft") > old + 0.05
    ingest_dictionary(store, write_relations(tmp_path, "terms", ROWS))
    remove_source(store, "terms")
    assert store.cypher("MATCH ()-[r:SYNONYM]->() RETURN properties(r) AS r") == [
        {"r": {"why": "sails", "sources": ["manual"]}}
    ]
    with pytest.raises(InputError, match="reserved for manual relationships"):
        ingest_dictionary(store, write_relations(tmp_path, "manual", ROWS))
    store.cypher("MATCH ()-[r:SYNONYM]->() DELETE r", write=True)
    stack(store)
    assert store.similarity("kite", "raft") == old


def test_dictionaries_and_blocks_merge(store, other, tmp_path):
    stack(store, TEXTS, name="topics")
    ingest_dictionary(store, write_relations(tmp_path, "terms", ROWS[:3]))
    ingest_dictionary(other, write_relations(tmp_path, "terms", ROWS[2:]))
    stack(other)
    block(other, "date", "fig")
    merge(store, other)
    assert [row[1] for row in read_relationships(store)] == [["terms"]] * 5
    assert "raptor" in store
    merged = dump_store(store)
    merge(store, other)
    assert dump_store(store) == merged
    assert_spaces_written(store)


def test_statistics_agree_with_networkx(cli, store, tmp_path):
    rng = random.Random(0)
    graph = nx.Graph()
    for size in [2] * 60 + [3] * 10 + [6]:
        graph.update(nx.complete_graph(rng.sample([f"word{n}" for n in range(140)], size)))
    ingest_dictionary(
        store, write_relations(tmp_path, "terms", (f"{a},{b},synonym" for a, b in graph.edges))
    )
    actual = cli("info", "terms", "--json", "--plot", tmp_path / "degrees.png")
    expected = {
        "nodes": len(graph),
        "edges": graph.size(),
        "average_degree": 2 * graph.size() / len(graph),
        "components": nx.number_connected_components(graph),
        "largest_clique": max(map(len, nx.find_cliques(graph))),
        "clustering": nx.average_clustering(graph),
    }
    assert {name: actual[name] for name in expected} == pytest.approx(expected)
    assert actual["degrees"] == {str(d): n for d, n in enumerate(nx.degree_histogram(graph)) if n}
    assert (tmp_path / "degrees.png").read_bytes().startswith(b"\x89PNG")
    assert "█" in cli("info", "terms").stdout
    stack(store, TEXTS, name="topics")
    (links,) = store.cypher("MATCH ()-[l:CO_OCCURS]->() RETURN count(l) AS n")
    assert cli("info", "topics", "--json")["edges"] == links["n"]


def test_store_counts_lemmas_and_phrases(cli, store, tmp_path):
    phrases = write_lines(tmp_path / "phrases.txt", ["sea kayak"])
    cli("init", "--language", "en", "--lemmas", "--phrases", phrases)
    ingest_dictionary(store, write_relations(tmp_path, "terms", ["Canoes,sea kayaks,synonym"]))
    stack(store, ["Sea kayaks and canoes", "a canoe and a sea kayak"] * 3, name="boats")
    assert read_relationships(store) == [("canoe SYNONYM sea kayak", ["terms"])]
    assert store.cypher("MATCH (w {text: 'sea kayak'}) RETURN w.count AS n") == [{"n": 6}]
    assert "Canoes" in store


def test_language_can_be_set_if_counts_are_unaffected(cli, store):
    stack(store, TEXTS, name="topics")
    assert "'und' against 'tr'" in cli("init", "--language", "tr", expect=1).stderr
    assert cli("init", "--language", "en", "--json")["language"] == "en"
    assert "'en' against 'de'" in cli("init", "--language", "de", expect=1).stderr


def test_relationship_with_custom_sources_is_removed_only_with_manual(store, tmp_path):
    ingest_dictionary(store, write_relations(tmp_path, "terms", ROWS))
    create_query = """MATCH (a {text: 'kite'}), (b {text: 'raft'})
        CREATE (a)-[:SYNONYM {sources: ['my notes']}]->(b)"""
    store.cypher(create_query, write=True)
    remove_source(store, "manual")
    assert [row[1] for row in read_relationships(store)] == [["terms"]] * len(ROWS)
    store.cypher(create_query, write=True)
    remove_source(store, "terms")
    assert read_relationships(store) == [("kite SYNONYM raft", ["my notes"])]


def test_small_dictionary_has_effect_alongside_large_one(store, tmp_path):
    stack(store, TEXTS, name="topics")
    groups = [
        [*words, *(f"{topic}{sense}x{n}" for n in range(24))]
        for topic, words in TOPICS.items()
        for sense in range(6)
    ]
    large = write_lines(tmp_path / "large.txt", map(", ".join, groups))
    ingest_dictionary(store, large, format="solr")
    ingest_dictionary(store, write_relations(tmp_path, "mine", ["kite,raft,synonym"]))
    stack(store)
    train(store, space="muted", sources={"topics": 1, "large": 1, "mine": 0.01})
    assert store.similarity("kite", "raft") > store.similarity("kite", "raft", space="muted") + 0.05


def test_deleting_pair_restores_relation_from_other_file(store, tmp_path):
    ingest_dictionary(
        store, write_relations(tmp_path, "p", ["big,large,synonym", *ROWS]), name="terms"
    )
    before = read_relationships(store)
    rows = ["hot,cold,antonym", "big,large,antonym"]
    ingest_dictionary(store, write_relations(tmp_path, "q", rows), name="terms")
    assert [link for link, _ in read_relationships(store) if "big" in link] == ["big ANTONYM large"]
    ingest_dictionary(store, write_relations(tmp_path, "q", rows[:1]), name="terms")
    assert read_relationships(store) == sorted([*before, ("cold ANTONYM hot", ["terms"])])


def test_each_stdin_load_is_separate_file(store, monkeypatch):
    losses = []

    def load_rows(rows):
        data = "\n".join(rows).encode()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
        return ingest_dictionary(store, "-", name="mine", format="solr", confirm=losses.extend)

    rows = ["big, large", "car, auto", "fast, quick", "ill, sick", "shut, close"]
    load_rows(rows[:3])
    assert load_rows(rows[3:]).dropped == 0
    assert (len(read_relationships(store)), losses) == (len(rows), [])
    # A stream with most of an earlier stream's pairs is its revision, and needs confirmation.
    assert load_rows(rows[:2]).dropped == len(losses) == 1
    assert len(read_relationships(store)) == len(rows) - 1
