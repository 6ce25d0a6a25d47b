"""A small store with user data, the jobs to run on it, and snapshots of its state.

Snapshots use plain Cypher, so they share no code with `check` or `backup`.
"""

import random
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import orjson

from embedders import merge, remove_source, stack, train
from graphstore import WordStore
from graphstore.storage.catalog_codec import encode_records
from ingest import enhance, ingest_corpus

STEMS = ["".join(letters) for letters in product("bдf", "aio", "kmr")]
_IGNORED_KEYS = ("catalog", "derived", "writer")
_IS_STORE_NODE = "n:Word|Source|Space|Block|Lexistack|LexistackLock OR n.mine IS NOT NULL"
# The `remove` job deletes this word and this source.
_ADD_USER_DATA = """
    MATCH (w:Word {text: $word}), (s:Source {name: 'second'}), (e:Space), (a:Word {text: 'bak'})
    SET w:Mine, w.mine = 'word', s.mine = 'source', e.mine = 'space'
    CREATE (note:Mine {mine: 'note'})-[:ABOUT {mine: 1}]->(w), (note)-[:ABOUT {mine: 2}]->(s),
        (a)-[:SYNONYM {mine: 3}]->(w)"""
_ANNOTATE_LINKS = """
    MATCH (:Source {name: 'first'})<-[:OCCURS_IN]-()-[link:CO_OCCURS]->()
        -[:OCCURS_IN]->(:Source {name: 'first'})
    SET link.mine = 4
    WITH count(link) AS link_count MATCH (a:Word {text: 'bak'}) SET a.mine = link_count"""
_MATCH_USER_DATA = """
    MATCH (note:Mine {mine: 'note'})-[:ABOUT {mine: 1}]->(w:Word:Mine {mine: 'word'}),
        (note)-[:ABOUT {mine: 2}]->({mine: 'source'}), (:Space {mine: 'space'}),
        (a:Word {text: 'bak'})-[:SYNONYM {mine: 3}]->(w)
    WHERE coalesce(a.mine, 0) = COUNT { ()-[:CO_OCCURS {mine: 4}]->() }
    RETURN w.text"""


def generate_inflected_texts(stems: list[str]) -> list[str]:
    """Give each stem's forms the same context words, so that `enhance` links them."""
    rng = random.Random(stems[0])
    return [
        f"{stem}0 by{ending}0 {stem}{ending} {rng.choice(stems)}1"
        for stem in stems
        for ending in ("", "s", "ing")
        for _ in range(rng.randint(5, 9))
    ]


# Each takes the store, and a function that opens the one to merge.
JOBS: dict[str, Callable[[WordStore, Callable[[], WordStore]], object]] = {
    "stack": lambda store, _: stack(store, generate_inflected_texts(STEMS[18:23]), name="third"),
    "remove": lambda store, _: remove_source(store, "second"),
    "merge": lambda store, other: _merge_and_close(store, other()),
    "enhance": lambda store, _: enhance(store, rule="thesis", threshold=0.4),
    "train": lambda store, _: train(store, seed=1, min_count=6),
}


def _merge_and_close(store: WordStore, other: WordStore) -> None:
    with other:
        merge(store, other)


def populate_store(store: WordStore) -> None:
    ingest_corpus(store, generate_inflected_texts(STEMS[:12]), name="first")
    ingest_corpus(store, generate_inflected_texts(STEMS[12:18]), name="second")
    train(store, dimensions=8)
    store.cypher(_ADD_USER_DATA, word=STEMS[12], write=True)
    stack(store)


def annotate_links(store: WordStore) -> None:
    """Set a property on each link whose words no job removes, and record how many there are."""
    store.cypher(_ANNOTATE_LINKS, write=True)


def populate_other_store(other: WordStore) -> None:
    ingest_corpus(other, generate_inflected_texts(STEMS[23:]), name="theirs")
    train(other, dimensions=8)


def has_user_data(store: WordStore) -> bool:
    return len(store.cypher(_MATCH_USER_DATA)) == 1


class Snapshot(NamedTuple):
    """Nodes as (labels, properties), and relationships as (node, type, node, properties)."""

    nodes: list[Any]
    links: list[Any]

    @classmethod
    def from_store(cls, store: WordStore) -> "Snapshot":
        rows = store.database.read(f"""
            MATCH (n) WHERE {_IS_STORE_NODE} RETURN elementId(n), labels(n), properties(n),
                [(n)-[r]->(m) | [type(r), elementId(m), properties(r)]]""")
        indices = {row[0]: index for index, row in enumerate(rows)}
        links = [
            [indices[row[0]], kind, indices[end], properties]
            for row in rows
            for kind, end, properties in row[3]
        ]
        return cls([[row[1], row[2]] for row in rows], links)

    def restore_store(self, store: WordStore) -> None:
        store.database.write(f"MATCH (n) WHERE {_IS_STORE_NODE} DETACH DELETE n")
        store.database.write(
            """
            UNWIND $nodes AS node CREATE (n:$(node[0])) SET n = node[1]
            WITH collect(n) AS nodes
            UNWIND $links AS link WITH link, nodes[link[0]] AS a, nodes[link[2]] AS b
            CREATE (a)-[r:$(link[1])]->(b) SET r = link[3]""",
            **self._asdict(),
        )
        store.refresh()


def read_state(store: WordStore) -> list[str]:
    """Return the catalog without timestamps, and each node, relationship and index, as text.

    Blocks are compared by checksum and HAS_BLOCK only, since unreferenced ones may remain.
    """
    catalog = orjson.loads(encode_records(store.refresh()))
    for space in catalog["spaces"].values():
        for version in space["versions"]:
            del version["created"]
    nodes, links = Snapshot.from_store(store)
    names = [f"{sorted(labels)} {_get_node_name(properties)}" for labels, properties in nodes]
    lines = [f"catalog {catalog}", *map(str, store.cypher("SHOW VECTOR INDEXES YIELD name, state"))]
    for labels, properties in nodes:
        if labels != ["Block"]:
            items = sorted(item for item in properties.items() if item[0] not in _IGNORED_KEYS)
            lines.append(f"{sorted(labels)} {items}")
    for start, kind, end, properties in links:
        lines.append(f"{names[start]} {kind} {names[end]} {sorted(properties.items())}")
    return sorted(lines)


def _get_node_name(properties: dict[str, Any]) -> object:
    return properties.get("text", properties.get("name", properties.get("key")))
