"""Idempotent statements for retained relationships: those that only a user's property keeps."""

from collections.abc import Sequence

from graphstore.counts import UNIT
from graphstore.cypher.database import Database
from graphstore.cypher.graph_writes import Stage, build_stage
from graphstore.cypher.indexes import has_property_key
from graphstore.cypher.integrity import LinkType
from graphstore.cypher.link_writes import build_annotated_predicate
from graphstore.cypher.schema import LINK_PROPERTIES, RETAINED
from graphstore.runtime.array_types import Integers

# The texts of a relationship's start and end. An end that is not a word has none.
type Pair = tuple[str, str | None]

_TITLE = "Writing links"
_LINKS_PER_WORD = 10


def read_retained_pairs(database: Database) -> dict[str, list[Pair]]:
    """Return the ends of the retained relationships, by type."""
    if not has_property_key(database, RETAINED):
        return {}
    rows = database.read(f"""
        MATCH (a)-[r:{"|".join(LINK_PROPERTIES)} WHERE r.{RETAINED}]->(b)
        WHERE a:Word AND a.text IS :: STRING NOT NULL
        RETURN type(r), collect([a.text, CASE WHEN b:Word THEN toStringOrNull(b.text) END])""")
    return {kind: sorted(map(tuple, pairs), key=lambda pair: pair[0]) for kind, pairs in rows}


def reinstate_links(kind: str, start_words: list[str], loaded: list[str]) -> Stage:
    """Copy the values of each retained relationship's new duplicate to it, and delete that."""
    statement = f"""
        UNWIND $rows AS text
        MATCH (a:Word {{text: text}})-[retained:{kind} WHERE retained.{RETAINED}]->(b)
        MATCH (a)-[r:{kind}]->(b) WHERE {LinkType(kind, ()).managed_predicate}
        SET r.{RETAINED} = null
        WITH r, retained WHERE NOT {build_annotated_predicate(kind)}
        WITH r, head(collect(retained)) AS retained
        SET retained += $nulls SET retained += properties(r)
        DELETE r"""
    constants = {"loaded": loaded, "nulls": dict.fromkeys([*LINK_PROPERTIES[kind], RETAINED])}
    return build_stage(_TITLE, statement, start_words, weight=_LINKS_PER_WORD, **constants)


def delete_links(kind: str, start_words: list[str], dropped: set[str], removed: set[str]) -> Stage:
    """Delete obsolete retained links, and the orphaned nodes of `dropped` words and sources."""
    statement = f"""
        UNWIND $rows AS text
        MATCH (a:Word {{text: text}})-[r:{kind} WHERE r.{RETAINED}]->(b)
        WHERE NOT {build_annotated_predicate(kind)} OR NOT b:Word|Source
            OR a.text IN $removed OR b.text IN $removed
        DELETE r
        WITH collect(a) + collect(b) AS ends UNWIND ends AS n
        WITH DISTINCT n WHERE NOT EXISTS {{ (n)--() }} AND (keys(n) = [] AND labels(n) = []
            OR keys(n) = ['text'] AND labels(n) = ['Word'] AND n.text IN $dropped)
        DELETE n"""
    constants = {"dropped": sorted(dropped), "removed": sorted(removed)}
    return build_stage(_TITLE, statement, start_words, weight=_LINKS_PER_WORD, **constants)


def write_weights(pairs: Sequence[tuple[str, str]], weights: Integers) -> Stage:
    statement = f"""
        UNWIND $rows AS row
        MATCH (a:Word {{text: row[0]}}), (b:Word {{text: row[1]}})
        WITH a, b, row MATCH (a)-[r:CO_OCCURS WHERE r.{RETAINED}]->(b)
        SET r.weight = row[2]"""
    rows = [[*pair, weight] for pair, weight in zip(pairs, (weights / UNIT).tolist(), strict=True)]
    return build_stage(_TITLE, statement, rows)
