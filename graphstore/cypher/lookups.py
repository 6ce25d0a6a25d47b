"""The statements for look-ups that need the graph and not only a space."""

from graphstore.catalog import RELATIONS
from graphstore.cypher.database import Database


def read_related_words(database: Database, words: list[str], kind: str | None) -> list[set[str]]:
    """Return, for each of `words`, the words that the relation `kind` (None: any) links to it."""
    statement = f"""
        UNWIND $words AS text
        RETURN COLLECT {{
            MATCH (:Word {{text: text}})-[:{kind or "|".join(RELATIONS)}]-(other) RETURN other.text
        }}"""
    return [set(row[0]) for row in database.read(statement, words=words)]


def read_inferred_weight(database: Database, first: str, second: str) -> float | None:
    """Return the weight of the INFERRED link between `first` and `second`, or None."""
    statement = """
        MATCH (:Word {text: $first})-[link:INFERRED]-(:Word {text: $second})
        RETURN max(toFloatOrNull(link.weight))"""
    return database.read(statement, first=first, second=second)[0][0]


def count_graph(database: Database) -> tuple[int, int, bool]:
    """Count the Word nodes and CO_OCCURS links, and return whether they are being rewritten."""
    rows = database.read("""
        MATCH (s:Lexistack)
        RETURN COUNT { (:Word) }, COUNT { (:Word)-[:CO_OCCURS]->() }, s.updating""")
    return (rows[0][0], rows[0][1], rows[0][2]) if rows else (0, 0, False)
