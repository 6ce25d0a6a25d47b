"""Create the small store that later releases must open, for tests/ingest/backups/test_format.py.

   python scripts/make_format_fixture.py tests/ingest/backups/format-2

Run it once for each new format. Never regenerate an earlier format's directory: it must be the
output of the release that introduced that format.
"""

import gzip
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from embedders import block, stack, train
from embedders.classification import train_classifier
from graphstore import WordStore
from graphstore.cypher.values import build_property_read, encode_properties
from graphstore.server import ManagedServer
from ingest import configure, enhance, ingest_corpus, ingest_dictionary, init, keep_version
from ingest.backups import backup

HARBOR = [
    "the boat sails from the harbor at dawn",
    "the ship sails from the harbor at dusk",
    "a sailor rows the boat to the ship",
    "the wind fills the sails and the ship leaves the harbor",
    "a sailor ties the boat at dusk",
    "the wind drives the boat to the harbor",
]
KITCHEN = [
    "the cook bakes bread in the oven at dawn",
    "the cook stirs soup in the kitchen at dusk",
    "a cook bakes a cake in the oven",
    "warm bread and warm soup fill the kitchen",
    "the cake leaves the oven warm",
    "the cook stirs the soup and cuts the bread",
]
THESAURUS = "boat, ship, vessel\nbread, loaf\nsoup, cake\n"
CREATE_MANUAL_RELATION = (
    "MATCH (a:Word {text: 'dawn'}), (b:Word {text: 'dusk'}) CREATE (a)-[:ANTONYM]->(b)"
)
CREATE_USER_DATA = """
    MATCH (boat:Word {text: 'boat'}), (oven:Word {text: 'oven'}), (cook:Word {text: 'cook'}),
        (cook)-[seen:OCCURS_IN]->(tales:Source)
    SET boat:Checked, boat.checked = date('2024-02-29'), seen.doubted = true, tales.owner = 'Ann'
    CREATE (oven)-[:FILED_UNDER {rank: 1}]->(:Topic {name: 'кухня'}), (cook)-[:RELATED]->(oven)"""


def populate_store(store: WordStore, temp_directory: Path) -> None:
    init(store, window=4)
    configure(store, min_count=2, links=3)
    ingest_corpus(store, HARBOR, name="tales")
    ingest_corpus(store, KITCHEN, name="tales")
    train(store, dimensions=6)
    keep_version(store, 1)
    (temp_directory / "thesaurus.txt").write_text(THESAURUS, encoding="utf-8")
    block(store, "soup", "cake")
    ingest_dictionary(store, temp_directory / "thesaurus.txt")
    store.cypher(CREATE_MANUAL_RELATION, write=True)
    enhance(store, rule="thesis", threshold=0.2)
    stack(store)
    train_classifier(store, HARBOR + KITCHEN, ["sea"] * 6 + ["food"] * 6, model="place")
    store.cypher(CREATE_USER_DATA, write=True)


def dump_database(store: WordStore) -> dict[str, object]:
    """Return every node, relationship, constraint and index, uninterpreted."""
    read = store.database.read
    nodes = read(f"MATCH (n) RETURN elementId(n), labels(n), {build_property_read('n', 'keys(n)')}")
    indices = {element: index for index, (element, _, _) in enumerate(nodes)}
    links = read(f"""
        MATCH (a)-[r]->(b)
        RETURN elementId(a), type(r), elementId(b), {build_property_read("r", "keys(r)")}""")
    schema = read("SHOW CONSTRAINTS YIELD createStatement") + read("""
        SHOW INDEXES YIELD createStatement, type, owningConstraint
        WHERE type <> 'LOOKUP' AND owningConstraint IS NULL RETURN createStatement""")
    return {
        "schema": [statement for (statement,) in schema],
        "nodes": [[labels, encode_properties(pairs)] for _, labels, pairs in nodes],
        "links": [[indices[a], kind, indices[b], encode_properties(p)] for a, kind, b, p in links],
    }


def main(output_directory: Path) -> None:
    output_directory.mkdir()
    with TemporaryDirectory() as temp_directory:
        directory = Path(temp_directory) / "store"
        try:
            with WordStore.open(directory, create=True) as store:
                populate_store(store, Path(temp_directory))
                (output_directory / "database.json.gz").write_bytes(
                    gzip.compress(orjson.dumps(dump_database(store)))
                )
                backup(store, output_directory / "backup.zip")
        finally:
            ManagedServer(directory).stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
