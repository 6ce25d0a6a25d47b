"""The statements for the dictionary relationships that users create in Cypher.

They remain user data. Each is read, and given the source `manual` if it has none.
"""

from graphstore.catalog import RELATIONS, ManualDictionary
from graphstore.cypher.database import Database
from graphstore.cypher.graph_writes import Stage
from graphstore.cypher.schema import IS_USER_RELATION, RETAINED

# (word, relation, word, weight)
type Triple = tuple[str, str, str, float]

_RELATION_TYPES = "|".join(RELATIONS)
_IS_MANUAL = f"{IS_USER_RELATION} AND r.{RETAINED} IS NULL"


def read_manual_relations(database: Database, loaded: list[str]) -> list[Triple]:
    """Return the manual relationships, once for each direction in which they hold."""
    statement = f"""
        MATCH (a)-[r:{_RELATION_TYPES}]->(b)
        WHERE {_IS_MANUAL} AND a:Word AND b:Word AND a <> b
            AND a.text IS :: STRING NOT NULL AND b.text IS :: STRING NOT NULL
        RETURN a.text, type(r), b.text,
            CASE WHEN r.weight IS :: INTEGER NOT NULL | FLOAT NOT NULL AND 0 < r.weight < 1e9
                THEN toFloat(r.weight) ELSE 1.0 END,
            type(r) = 'BROADER' OR r.one_way = true"""
    rows = database.read(statement, loaded=loaded)
    forward = [(head, kind, tail, weight) for head, kind, tail, weight, _ in rows]
    return forward + [(tail, kind, head, w) for head, kind, tail, w, one_way in rows if not one_way]


def sync_manual_relations(loaded: list[str], *, is_present: bool) -> Stage:
    """Give each manual relationship its source, or delete them all unless `is_present`."""
    assignment = f"SET r.sources = coalesce(r.sources, ['{ManualDictionary.NAME}'])"
    action = assignment if is_present else "DELETE r"
    statement = f"MATCH (:Word)-[r:{_RELATION_TYPES}]->(:Word) WHERE {_IS_MANUAL} {action}"
    return Stage("Writing relations", statement, 1, lambda rows: {"loaded": loaded})
