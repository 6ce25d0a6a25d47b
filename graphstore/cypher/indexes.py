"""The statements for vector indexes, and for the names that a new one must not reuse."""

from typing import NamedTuple

from graphstore.cypher.database import Database
from graphstore.cypher.graph_writes import Stage
from graphstore.cypher.schema import quote_name


def drop_index(space: str) -> Stage:
    return Stage("Indexing vectors", f"DROP INDEX {quote_name(space)} IF EXISTS", 1, is_schema=True)


def create_index(space: str, dimensions: int) -> Stage:
    """Build a denser HNSW graph than the default, whose recall at 10 of 50 is below 0.99."""
    statement = f"""
        CREATE VECTOR INDEX {quote_name(space)} IF NOT EXISTS FOR (w:Word) ON w.{quote_name(space)}
        OPTIONS {{indexConfig: {{
            `vector.dimensions`: {dimensions:d},
            `vector.similarity_function`: 'cosine',
            `vector.quantization.enabled`: false,
            `vector.hnsw.m`: 32,
            `vector.hnsw.ef_construction`: 128
        }}}}"""
    return Stage("Indexing vectors", statement, 1, is_schema=True)


class IndexState(NamedTuple):
    state: str
    percent: float
    failure: str


def read_index_states(database: Database) -> dict[str, IndexState]:
    statement = "SHOW VECTOR INDEXES YIELD name, state, populationPercent, failureMessage"
    return {name: IndexState(*state) for name, *state in database.write(statement)}


def has_property_key(database: Database, key: str) -> bool:
    """Whether any entity ever had the property `key`. This needs no scan."""
    statement = "CALL db.propertyKeys() YIELD propertyKey WHERE propertyKey = $key RETURN 1"
    return bool(database.read(statement, key=key))


def is_name_in_use(database: Database, name: str) -> bool:
    """Whether a new space `name` would overwrite an existing property, index or constraint."""
    scan = "MATCH (w:Word) WHERE w[$name] IS NOT NULL RETURN 1 LIMIT 1"
    return bool(
        database.read("SHOW INDEXES YIELD name WHERE name = $name", name=name)
        or database.read("SHOW CONSTRAINTS YIELD name WHERE name = $name", name=name)
        or (has_property_key(database, name) and database.read(scan, name=name))
    )
