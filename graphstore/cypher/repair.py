"""The idempotent statements with which `repair` corrects nodes and relationships."""

from collections.abc import Sequence
from typing import Any

from graphstore.catalog import RELATIONS
from graphstore.cypher.graph_writes import Stage, build_stage
from graphstore.cypher.integrity import IS_MANAGED, KEY_PROPERTIES, LinkType
from graphstore.cypher.link_writes import build_annotated_predicate, build_deletion
from graphstore.cypher.schema import IS_USER_RELATION, LINK_PROPERTIES

_TITLE = "Repairing"


def set_links(kind: LinkType, rows: Sequence[Any], loaded: list[str]) -> Stage:
    """For each (word, end, properties) in `rows`, leave one relationship; none for None."""
    statement = f"""
        UNWIND $rows AS row
        MATCH (a:Word {{text: row[0]}}), (b:{kind.target} {{{KEY_PROPERTIES[kind.target]}: row[1]}})
        WITH a, b, row[2] AS expected, CASE WHEN row[2] IS NULL THEN 0 ELSE 1 END AS quota,
            COLLECT {{
                MATCH (a)-[r:{kind.name}]->(b) WHERE {kind.managed_predicate}
                RETURN r ORDER BY {build_annotated_predicate(kind.name)} DESC
            }} AS actual
        CALL (actual, quota) {{ UNWIND actual[quota..] AS r {build_deletion(kind.name)} }}
        FOREACH (r IN actual[..quota] | SET r += expected)
        FOREACH (once IN CASE WHEN size(actual) < quota THEN [1] ELSE [] END |
            CREATE (a)-[r:{kind.name}]->(b) SET r += expected)"""
    return build_stage(_TITLE, statement, list(rows), loaded=loaded)


def release_invalid_nodes(
    label: str, duplicates: list[str], properties: Sequence[str], loaded: list[str]
) -> Stage:
    """Remove managed data from the nodes whose name is in `duplicates` or is missing.

    Among duplicates, the node with the most properties, labels and relationships stays. Each other
    one is deleted, or loses its label if it has user data.
    """
    key = KEY_PROPERTIES[label]
    statement = f"""
        MATCH (n:{label}) WHERE n.{key} IN $duplicates
            OR NOT n.{key} IS :: STRING NOT NULL AND {IS_MANAGED[label]}
        WITH n ORDER BY size(keys(n)) + size(labels(n)) + COUNT {{ (n)--() }} DESC
        WITH n.{key} AS name, collect(n) AS copies
        UNWIND CASE WHEN name IS :: STRING NOT NULL THEN copies[1..] ELSE copies END AS n
        CALL (n) {{
            MATCH (n)-[r]-(:Word|Source|Space|Block)
            WHERE type(r) IN ['TRAINED_ON', 'HAS_BLOCK']
                OR all(key IN keys(r) WHERE key IN $link_properties[type(r)])
                AND type(r) IN keys($link_properties)
                AND NOT (type(r) IN $relations AND {IS_USER_RELATION})
            DELETE r
        }}
        REMOVE n:{label} SET n += $nulls
        WITH n WHERE all(key IN keys(n) WHERE key = '{key}')
            AND labels(n) = [] AND NOT EXISTS {{ (n)--() }}
        DELETE n"""
    parameters = {"duplicates": duplicates, "nulls": dict.fromkeys(properties), "loaded": loaded}
    schema = {"link_properties": LINK_PROPERTIES, "relations": list(RELATIONS)}
    return Stage(_TITLE, statement, 1, lambda rows: {**parameters, **schema})
