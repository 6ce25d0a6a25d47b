"""The statements that the explorer runs, and those that it shows beside a view made from blocks."""

from collections.abc import Sequence
from typing import Any

from graphstore.cypher.database import Database

OCCURRENCES = """\
MATCH (w:Word) WHERE w.text IN $words
RETURN w.text AS word, coalesce(w.count, 0) AS count, COLLECT {
  MATCH (w)-[o:OCCURS_IN]->(s:Source) WHERE o.count > 0
  RETURN {name: s.name, count: o.count} ORDER BY o.count DESC, s.name
} AS sources"""

STRONGEST_LINKS = """\
MATCH (w:Word)-[link]-(other:Word)
WHERE w.text IN $words AND type(link) IN $types AND other.text IS NOT NULL
  AND link.lexistack_retained IS NULL
WITH w, link, other, toFloatOrNull(link.weight) AS weight,
  CASE WHEN type(link) = 'BROADER' AND endNode(link) = w
    THEN 'NARROWER' ELSE type(link) END AS relation
ORDER BY coalesce(CASE relation
    WHEN 'CO_OCCURS' THEN weight / (w.strength + other.strength) ELSE weight END, 1) DESC,
  coalesce(other.count, 0) DESC, other.text
WITH w, relation, collect({word: other.text, weight: weight, sources: link.sources}) AS links
RETURN w.text AS word, relation, size(links) AS total, links[..$k] AS strongest"""

LINKS_AMONG = """\
MATCH (w:Word) WHERE w.text IN $words
WITH collect(w) AS shown
UNWIND shown AS a
MATCH (a)-[link]->(b) WHERE type(link) IN $types AND b IN shown
  AND link.lexistack_retained IS NULL
RETURN a.text AS start, type(link) AS type, b.text AS end ORDER BY start, type, end"""

NEIGHBORS = """\
MATCH (w:Word {text: $word})
CALL db.index.vector.queryNodes($space, 50 + 30 * $k, w[$space]) YIELD node, score
WHERE node <> w AND node[$space + '_inferred'] IS NULL
RETURN node.text AS word, 2 * score - 1 AS similarity LIMIT $k"""

FILTERED_NEIGHBORS = """\
MATCH (w:Word {text: $word}), (other:Word)
WHERE other <> w AND other[$space] IS NOT NULL
  AND ($inferred OR other[$space + '_inferred'] IS NULL)
  AND ($antonyms OR NOT EXISTS { (w)-[r:ANTONYM]-(other) WHERE r.lexistack_retained IS NULL })
  AND ($linked OR NOT EXISTS {
    (w)-[r:SYNONYM|ANTONYM|RELATED|BROADER]-(other) WHERE r.lexistack_retained IS NULL })
  AND reduce(n = 0, uses IN [(other)-[o:OCCURS_IN]->(s WHERE s.name IN $counted) | o.count]
    | n + uses) >= $min_count
WITH w, other, [(other)-[o:OCCURS_IN WHERE o.count > 0]->(s) | s.name] AS corpora, COLLECT {
  MATCH (other)-[r:SYNONYM|ANTONYM|RELATED|BROADER]-() UNWIND r.sources AS name RETURN DISTINCT name
} AS dictionaries
WHERE ($within = [] OR any(name IN corpora + dictionaries WHERE name IN $within))
  AND none(name IN corpora + dictionaries WHERE name IN $absent_from)
  AND NOT ($not_in_dictionary AND dictionaries <> [])
RETURN other.text AS word, 2 * vector.similarity.cosine(w[$space], other[$space]) - 1 AS similarity
ORDER BY similarity DESC LIMIT $k"""

MOST_FREQUENT_VECTORS = """\
MATCH (w:Word) WHERE w[$space] IS NOT NULL
RETURN w.text AS word, w[$space] AS vector ORDER BY w.count DESC LIMIT $k"""

SIMILARITY = """\
MATCH (a:Word {text: $first}), (b:Word {text: $second})
RETURN 2 * vector.similarity.cosine(a[$space], b[$space]) - 1 AS similarity,
  head([(a)-[link:CO_OCCURS]-(b) | link.weight]) AS link"""

SHARED_CONTEXTS = """\
MATCH (:Word {text: $first})-[a:CO_OCCURS]-(context)-[b:CO_OCCURS]-(:Word {text: $second})
WHERE a.lexistack_retained IS NULL AND b.lexistack_retained IS NULL
RETURN context.text AS word, a.weight AS first_weight, b.weight AS second_weight
ORDER BY a.weight * b.weight / context.strength DESC LIMIT $k"""

FREQUENCY_SHIFTS = """\
MATCH (one:Source {name: $first})<-[a:OCCURS_IN]-(w)-[b:OCCURS_IN]->(other:Source {name: $second})
WHERE a.count >= $min_count AND b.count >= $min_count
RETURN w.text AS word, a.count AS first_count, b.count AS second_count
ORDER BY abs(log(1.0 * a.count / one.tokens * other.tokens / b.count)) DESC LIMIT $k"""

SOURCES = """\
MATCH (s:Source)
RETURN s.name AS name, s.kind AS kind, s.words AS words, s.documents AS documents,
  s.tokens AS tokens, s.relations AS relations"""

SPACES = """\
MATCH (s:Space)
RETURN s.name AS name, s.method AS method, s.version AS version, s.words AS words,
  s.dimensions AS dimensions, [(s)-[:TRAINED_ON]->(source) | source.name] AS sources"""


def read_occurrences(database: Database, words: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Return the total and per-source counts of each of `words` that has a node."""
    return {row["word"]: row.data() for row in database.read(OCCURRENCES, words=words)}


def read_strongest_links(
    database: Database, words: Sequence[str], types: Sequence[str], k: int
) -> list[dict[str, Any]]:
    """Return a row for each word and relation, with the `k` strongest of its `total` links."""
    return [row.data() for row in database.read(STRONGEST_LINKS, words=words, types=types, k=k)]


def read_links_among(
    database: Database, words: Sequence[str], types: Sequence[str]
) -> list[dict[str, Any]]:
    return [row.data() for row in database.read(LINKS_AMONG, words=words, types=types)]
