"""The statements that write relationships. None deletes one that has a user's property.

Each `write_` function returns three stages: for the created, updated and deleted entries.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from graphstore.counts import UNIT, take_words
from graphstore.cypher.graph_writes import Stage
from graphstore.cypher.schema import IS_USER_RELATION, LINK_PROPERTIES, RETAINED
from graphstore.runtime.array_types import Array
from graphstore.sparse.matrix_diff import Entries, MatrixDiff

_LINK_ENDS = """
    UNWIND range(0, size($heads) - 1) AS group
    MATCH (a:Word {text: $heads[group]})
    UNWIND range($starts[group], $starts[group + 1] - 1) AS i
    MATCH (b:Word {text: $tails[i]})
"""
_OCCURRENCE_ENDS = """
    UNWIND range(0, size($heads) - 1) AS group
    MATCH (s:Source {name: $heads[group]})
    UNWIND range($starts[group], $starts[group + 1] - 1) AS i
    MATCH (w:Word {text: $tails[i]})
"""


def build_annotated_predicate(kind: str) -> str:
    """Return the condition that the relationship `r`, of type `kind`, has a user's property."""
    return f"any(key IN keys(r) WHERE NOT key IN {[*LINK_PROPERTIES[kind], RETAINED]})"


def build_deletion(kind: str) -> str:
    """Return clauses that delete the relationship `r`, or retain it if it has a user's property."""
    zeros = {"CO_OCCURS": "", "INFERRED": ", weight: 0.0", "OCCURS_IN": ", count: 0"}
    values = zeros.get(kind, ", weight: 0.0, sources: []")
    key = LINK_PROPERTIES[kind][0]
    # The first write takes the lock, so that a property that is being committed is seen.
    return f"""
        SET r.{key} = r.{key}
        WITH r, {build_annotated_predicate(kind)} AS is_annotated
        FOREACH (once IN CASE WHEN is_annotated THEN [1] ELSE [] END |
            SET r += {{{RETAINED}: true{values}}})
        WITH r WHERE NOT is_annotated DELETE r"""


def write_links(kind: str, words: list[str], diff: MatrixDiff) -> list[Stage]:
    def encode_values(values: Array) -> dict[str, Any]:
        return {"values": (values / UNIT).tolist()}

    statements = [
        f"{_LINK_ENDS} CREATE (a)-[:{kind} {{weight: $values[i]}}]->(b)",
        f"{_LINK_ENDS} WITH a, b, i MATCH (a)-[link:{kind}]->(b) SET link.weight = $values[i]",
        f"{_LINK_ENDS} WITH a, b MATCH (a)-[r:{kind}]->(b) {build_deletion(kind)}",
    ]
    return _build_stages("Writing links", statements, words, words, diff, encode_values)


def write_occurrences(sources: list[str], words: list[str], diff: MatrixDiff) -> list[Stage]:
    ends = _OCCURRENCE_ENDS
    statements = [
        f"{ends} CREATE (w)-[:OCCURS_IN {{count: $values[i]}}]->(s)",
        f"{ends} WITH w, s, i MATCH (w)-[link:OCCURS_IN]->(s) SET link.count = $values[i]",
        f"{ends} WITH w, s MATCH (w)-[r:OCCURS_IN]->(s) {build_deletion('OCCURS_IN')}",
    ]
    return _build_stages("Linking words to sources", statements, sources, words, diff)


def write_relations(
    kind: str, words: list[str], diff: MatrixDiff, properties: Mapping[int, Any], loaded: list[str]
) -> list[Stage]:
    """The values of `diff` are keys of `properties`. `loaded` names the loaded dictionaries."""

    def encode_values(values: Array) -> dict[str, Any]:
        codes, indices = np.unique(values, return_inverse=True)
        distinct = [properties.get(code) for code in codes.tolist()]
        return {"values": indices.tolist(), "properties": distinct, "loaded": loaded}

    managed = f"{_LINK_ENDS} WITH a, b, i MATCH (a)-[r:{kind}]->(b) WHERE NOT {IS_USER_RELATION}"
    statements = [
        f"{_LINK_ENDS} CREATE (a)-[r:{kind}]->(b) SET r = $properties[$values[i]]",
        f"{managed} SET r.one_way = null SET r += $properties[$values[i]]",
        f"{managed} {build_deletion(kind)}",
    ]
    return _build_stages("Writing relations", statements, words, words, diff, encode_values)


def _build_stages(
    title: str,
    statements: list[str],
    heads: list[str],
    tails: list[str],
    diff: MatrixDiff,
    encode_values: Callable[[Array], dict[str, Any]] = lambda values: {"values": values.tolist()},
) -> list[Stage]:
    def build_parameters(entries: Entries, batch: slice) -> dict[str, Any]:
        # Grouped by their first node, which is then looked up once.
        groups, starts = np.unique(entries.rows[batch], return_index=True)
        values = entries.values[batch]
        return {
            "heads": take_words(heads, groups),
            "starts": [*starts.tolist(), len(values)],
            "tails": take_words(tails, entries.columns[batch]),
            **encode_values(values),
        }

    return [
        Stage(title, statement, len(entries.rows), partial(build_parameters, entries))
        for statement, entries in zip(statements, diff, strict=True)
    ]
