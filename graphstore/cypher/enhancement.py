"""The read-only statements that infer links from CO_OCCURS; see docs/enhancement.md.

The engines differ in how they compute the Jaccard index of two words' neighbors.
"""

import re
from collections.abc import Sequence
from typing import Any

from graphstore.cypher.database import Database
from graphstore.cypher.indexes import has_property_key
from graphstore.cypher.schema import RETAINED

# In terms of `a_ids`, the ids of one word's neighbors, and `b`, the other word.
# GDS's algorithms are unsuitable: `gds.nodeSimilarity` compares all pairs, and in 2.13
# `gds.triangles` ends its stream early, with no error, after some 32,768 triangles.
_JACCARD = {
    "cypher": """head([shared IN [size([(b)-[:CO_OCCURS]-(n) WHERE id(n) IN a_ids | 1])]
        | toFloat(shared) / (size(a_ids) + COUNT { (b)-[:CO_OCCURS]-() } - shared)])""",
    "gds": "gds.similarity.jaccard(a_ids, [(b)-[:CO_OCCURS]-(n) | id(n)])",
}
ENGINES = tuple(_JACCARD)

_INFLECTIONS = """
    UNWIND $words AS text
    MATCH (a:Word {text: text})
    WITH a, left(text, size(text) - $length) AS stem, right(text, $length) AS suffix
    MATCH (b:Word) USING INDEX b:Word(text)
    WHERE b.text STARTS WITH stem AND size(stem) + $length <= size(b.text) <= size(stem) + $longest
    WITH a, b, suffix, substring(b.text, size(stem)) AS other
    WHERE left(suffix, 1) <> left(other, 1) AND (size(other) > $length OR suffix < other)
        AND b.count >= $min_count
    WITH suffix, other, collect([a, b]) AS pairs
    WHERE size(pairs) >= $support AND suffix + other =~ '[\\\\p{L}\\\\p{M}]+'
    CALL (pairs) {
        UNWIND pairs AS pair
        WITH pair[0] AS a, pair[1] AS b
        WITH b, [(a)-[:CO_OCCURS]-(n) | id(n)] AS a_ids
        WHERE id(b) IN a_ids OR (a_ids <> [] AND %s > 0)
        RETURN toFloat(count(*)) AS near
    }
    WITH pairs, near / size(pairs) AS fraction WHERE fraction > $threshold
    RETURN [pair IN pairs | pair[0].text], [pair IN pairs | pair[1].text], fraction"""

_SIMILAR_PAIRS = """
    UNWIND $words AS text
    MATCH (a:Word {text: text})
    WITH a, [(a)-[:CO_OCCURS]-(n) | id(n)] AS a_ids
    MATCH (a)-[:CO_OCCURS]->(b:Word)
    WITH a, b, a_ids, COUNT { (b)-[:CO_OCCURS]-() } AS degree
    // The index is at most the ratio of the degrees, which prunes most pairs with a hub.
    WHERE CASE WHEN size(a_ids) >= $threshold * degree AND degree >= $threshold * size(a_ids)
        THEN %s > $threshold ELSE false END
    RETURN a.text, b.text, size(a_ids), degree"""


def find_inflections(database: Database, engine: str, **parameters: Any) -> Sequence[Any]:
    """For each suffix swap of `length` letters: return `words`, partners and linked fraction."""
    return _read_links(database, _INFLECTIONS % _JACCARD[engine], **parameters)


def find_similar_pairs(
    database: Database, engine: str, words: list[str], threshold: float
) -> Sequence[Any]:
    """Return (word, word, degree, degree) for links from `words` with Jaccard > `threshold`."""
    statement = _SIMILAR_PAIRS % _JACCARD[engine]
    return _read_links(database, statement, words=words, threshold=threshold)


def count_partner_neighbors(database: Database, partners: list[Any]) -> Sequence[Any]:
    """For each (word, partners): return the word, their neighbors, and each one's partner count."""
    statement = """
        UNWIND $partners AS row
        CALL (row) {
            UNWIND row[1] AS partner
            MATCH (:Word {text: partner})-[:CO_OCCURS]-(k:Word)
            WITH k, count(*) AS path_count WHERE k.text <> row[0]
            RETURN collect(k.text) AS neighbors, collect(path_count) AS counts
        }
        RETURN row[0], neighbors, counts"""
    return _read_links(database, statement, partners=partners)


def _read_links(database: Database, statement: str, **parameters: Any) -> Sequence[Any]:
    """Run `statement` without the retained links, so that its result depends only on the counts."""
    # Only if a link was ever retained, since a filter keeps Neo4j from using stored degrees.
    if has_property_key(database, RETAINED):
        statement = re.sub(
            r"\[:CO_OCCURS]",
            lambda match: f"[r{match.start()}:CO_OCCURS WHERE r{match.start()}.{RETAINED} IS NULL]",
            statement,
        )
    return database.read(statement, **parameters)
