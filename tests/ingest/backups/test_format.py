"""A store and a backup of format 1 open completely. The expected values must never change."""

import gzip
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from reference_model import (
    assert_spaces_written,
    compute_expected_graph,
    compute_pair_weights,
    get_graph_weights,
    read_actual_graph,
)

from embedders import stack
from embedders.classification import load_classifier
from graphstore.cypher.values import build_property_write, decode_properties
from ingest.backups import restore

SCRIPT = runpy.run_path(str(Path(__file__).parents[3] / "scripts" / "make_format_fixture.py"))
TALES = SCRIPT["HARBOR"] + SCRIPT["KITCHEN"]
BOAT = {
    1: [-0.87569404, -0.21055923, 0.26304883, 0.04271457, -0.33631942, -0.06851937],
    2: [-0.85973924, -0.149252, 0.4361118, 0.03754179, -0.21645804, 0.01072813],
}


def load_database_dump(store, backup):
    """Create every node, relationship and index of the format 1 dump, without running a job."""
    dump = json.loads(gzip.decompress(backup.with_name("database.json.gz").read_bytes()))
    for statement in dump["schema"]:
        store.cypher(statement.replace(" FOR ", " IF NOT EXISTS FOR ", 1), write=True)
    store.cypher(
        f"""
        UNWIND $nodes AS node CREATE (n:$(node[0])) {build_property_write("n", "node[1]")}
        WITH collect(n) AS nodes
        UNWIND $links AS link WITH link, nodes[link[0]] AS a, nodes[link[2]] AS b
        CREATE (a)-[r:$(link[1])]->(b) {build_property_write("r", "link[3]")}""",
        nodes=[[labels, decode_properties(values)] for labels, values in dump["nodes"]],
        links=[[*link, decode_properties(values)] for *link, values in dump["links"]],
        write=True,
    )
    store.cypher("CALL db.awaitIndexes()", write=True)


def assert_counts(store, sources):
    texts = [text for source in sources.values() for text in source]
    exact = {pair: float(weight) for pair, weight in compute_pair_weights(texts, 4).items()}
    assert get_graph_weights(store.subgraph(min_count=1)) == exact
    also = {"vessel", "loaf"}
    actual = read_actual_graph(store)
    expected = compute_expected_graph(sources, min_count=2, links=3, window=4, extra_words=also)
    assert actual == expected | {"sources": sorted([*sources, "manual", "thesaurus"])}
    assert_spaces_written(store)


def assert_user_data(store):
    assert store.cypher("""
        MATCH (boat:Word:Checked), (cook)-[:OCCURS_IN {doubted: true}]->(source),
            (cook)-[:RELATED]->(oven)-[filed:FILED_UNDER]->(topic:Topic)
        RETURN [boat.text, toString(boat.checked), cook.text, source.owner, oven.text,
            toString(filed.rank), topic.name] AS all""") == [
        {"all": ["boat", "2024-02-29", "cook", "Ann", "oven", "1", "кухня"]}
    ]


@pytest.mark.parametrize("load", [load_database_dump, restore], ids=["live", "backup"])
def test_format_1_opens_completely_and_accepts_new_sources(store, saved, load):
    load(store, saved)
    catalog = store.refresh()
    settings = catalog.settings
    assert (settings.window, settings.min_count, settings.links) == (4, 2, 3)
    assert [tuple(source.to_summary().values()) for source in catalog.sources.values()] == [
        ("tales", "corpus", 31, 12, 99, None),
        ("thesaurus", "dictionary", 7, None, None, 5),
        ("manual", "dictionary", 2, None, None, 1),
    ]
    assert [part.document_count for part in catalog.sources["tales"].parts] == [6, 6]
    assert catalog.blocked_pairs == (("cake", "soup", ""),)
    assert_counts(store, {"tales": TALES})

    graph = store.subgraph()
    assert set(get_graph_weights(graph, graph.relations["SYNONYM"])) == {
        ("boat", "ship"),
        ("boat", "vessel"),
        ("ship", "vessel"),
        ("bread", "loaf"),
    }
    assert set(get_graph_weights(graph, graph.relations["ANTONYM"])) == {("dawn", "dusk")}
    inferred = store.cypher("MATCH (a)-[l:INFERRED]->(b) RETURN a.text, b.text, l.weight")
    assert (catalog.enhancement.rule, len(inferred)) == ("thesis", 48)
    assert get_graph_weights(graph.enhanced()).keys() >= {
        (r["a.text"], r["b.text"]) for r in inferred
    }

    versions = catalog.space("embedding").versions
    assert [(v.number, v.change, v.words, v.inferred_count, v.is_kept) for v in versions] == [
        (1, "train", 25, 0, True),
        (2, "stack", 27, 2, False),
    ]
    for number, vector in BOAT.items():
        np.testing.assert_allclose(store.vectors(version=number)["boat"], vector, atol=1e-7)
    assert [neighbor.word for neighbor in store.neighbors("boat", 3)] == ["ship", "sails", "harbor"]
    classifier = load_classifier(store, "place")
    assert classifier.labels == ["food", "sea"]
    sea_probabilities = classifier.probabilities(["a sailor at the harbor", "warm loaf"])[:, 1]
    np.testing.assert_allclose(sea_probabilities, [0.9901956, 0.13900557], atol=1e-5)
    assert_user_data(store)

    # The stored document hashes detect the duplicates, and the vectors can be updated.
    stack(store, SCRIPT["HARBOR"], name="tales")
    assert store.catalog.sources["tales"].documents == 12
    new_texts = ["a gull follows the boat", "the gull follows the ship"]
    stack(store, new_texts, name="gulls")
    assert_counts(store, {"tales": TALES, "gulls": new_texts})
    assert "gull" in store
    assert store.catalog.sources["manual"].relations == 2
    assert_user_data(store)
