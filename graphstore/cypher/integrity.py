"""The statements with which `check` reads the actual blocks, nodes, relationships and indexes.

Large results are streamed, so that memory does not grow with the store's size.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from graphstore.catalog import RELATIONS, Key
from graphstore.cypher.database import Database
from graphstore.cypher.schema import IS_USER_RELATION, RETAINED

# The property that identifies a node of each label, and the condition that Lexistack wrote it.
KEY_PROPERTIES = {"Word": "text", "Source": "name", "Space": "name"}
_HAS_BLOCKS = "EXISTS { (n)-[:HAS_BLOCK]->(:Block) }"
IS_MANAGED = {
    "Word": "(n.count IS NOT NULL OR n.strength IS NOT NULL)",
    "Source": f"(n.kind IS NOT NULL AND n.words IS NOT NULL OR {_HAS_BLOCKS})",
    "Space": f"(n.method IS NOT NULL AND n.words IS NOT NULL OR {_HAS_BLOCKS})",
}


class LinkType(NamedTuple):
    """A type of relationship from Word nodes to those labelled `target`."""

    name: str
    properties: tuple[str, ...]
    target: str = "Word"

    @property
    def managed_predicate(self) -> str:
        """The condition that Lexistack wrote `r`, given the `$loaded` dictionaries' names."""
        return f"NOT {IS_USER_RELATION}" if self.name in RELATIONS else f"r.{RETAINED} IS NULL"


class IndexInfo(NamedTuple):
    name: str
    type: str
    labels: list[str] | None
    properties: list[str] | None
    state: str
    constraint: str | None
    settings: dict[str, Any]


def count_blocks(database: Database) -> dict[Key, Counter[Any]]:
    """Count the Block nodes of each key, by block index."""
    counts: dict[Key, Counter[Any]] = defaultdict(Counter)
    statement = "MATCH (b:Block) WHERE b.key IS NOT NULL RETURN b.key, b.index"
    for key, index in _stream_rows(database, statement):
        counts[str(key)][index if isinstance(index, int) else None] += 1
    return dict(counts)


def read_indexes(database: Database) -> list[IndexInfo]:
    rows = database.write("""
        SHOW INDEXES YIELD name, type, labelsOrTypes, properties, state, owningConstraint, options
        RETURN name, type, labelsOrTypes, properties, state, owningConstraint,
            coalesce(options.indexConfig, {})""")
    return [IndexInfo(*row) for row in rows]


def has_lock(database: Database) -> bool:
    return database.read("RETURN EXISTS { (:Lexistack)-[:HAS_LOCK]->(:LexistackLock) }")[0][0]


def has_derived_nodes(database: Database) -> bool:
    return database.read("RETURN EXISTS { ()-[:HAS_BLOCK]->(:Block) }")[0][0]


def stream_nodes(database: Database, label: str, properties: list[str]) -> Iterator[Any]:
    """Yield each node's name or None, whether it is managed, and the values of `properties`."""
    statement = f"""
        MATCH (n:{label}) WITH n, n.{KEY_PROPERTIES[label]} AS name
        RETURN CASE WHEN name IS :: STRING THEN name END, {IS_MANAGED[label]},
            [key IN $properties | n[key]]"""
    return _stream_rows(database, statement, properties=properties)


def stream_owner_links(database: Database, label: str) -> Iterator[Any]:
    """Yield each Source's or Space's name, blocks (key, index) and TRAINED_ON (name, weight)."""
    statement = f"""
        MATCH (n:{label}) WHERE n.name IS :: STRING NOT NULL
        RETURN n.name, [(n)-[:HAS_BLOCK]->(b:Block) | [b.key, b.index]],
            [(n)-[link:TRAINED_ON]->(s:Source) | [s.name, link.weight]]"""
    return _stream_rows(database, statement)


def stream_links(database: Database, kind: LinkType, loaded: list[str]) -> Iterator[Any]:
    """Yield each word's text, and its outgoing relationships as [end, *properties]."""
    end = f"b.{KEY_PROPERTIES[kind.target]}"
    values = ", ".join(f"r.{name}" for name in kind.properties)
    statement = f"""
        MATCH (a:Word) WHERE a.text IS :: STRING NOT NULL
        WITH a, [(a)-[r:{kind.name}]->(b:{kind.target})
            WHERE {kind.managed_predicate} AND {end} IS :: STRING NOT NULL
            | [{end}, {values}]] AS links
        WHERE links <> [] RETURN a.text, links"""
    return _stream_rows(database, statement, loaded=loaded)


def _stream_rows(database: Database, statement: str, /, **parameters: Any) -> Iterator[Any]:
    # Run as a write, so that it is routed to a cluster's leader, not to a lagging follower.
    with database.open_session(write=True) as session:
        yield from session.run(statement, parameters)
