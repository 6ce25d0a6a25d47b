"""Another application's graph in a store's database, with names that resemble the store's.

Its nodes have the property `unrelated`, and its index names have that prefix.
"""

from contextlib import contextmanager

import neo4j

_SCHEMA = (
    "CREATE CONSTRAINT unrelated_name IF NOT EXISTS FOR (p:Person) REQUIRE p.name IS UNIQUE",
    "CREATE INDEX unrelated_text IF NOT EXISTS FOR (p:Person) ON p.text",
    "CREATE INDEX unrelated_weight IF NOT EXISTS FOR ()-[r:KNOWS]-() ON r.weight",
    "CREATE FULLTEXT INDEX unrelated_search IF NOT EXISTS FOR (p:Person) ON EACH [p.text]",
    "CREATE VECTOR INDEX unrelated_vectors IF NOT EXISTS FOR (p:Person) ON p.embedding",
)
_NODES = """
    CREATE (:Person {unrelated: 1, name: 'topics', text: 'owl', count: 7, embedding: [1.0, 2.0]}),
        (:Person {unrelated: 2, name: 'embedding', text: 'crow',
            strength: 2.5, key: 'k', index: 0}),
        ({unrelated: 3, name: 'store', text: 'saw'})"""
_LINKS = """
    MATCH (a WHERE a.unrelated IS NOT NULL), (b WHERE b.unrelated > a.unrelated)
    CREATE (a)-[:%s {weight: 0.5, count: 3}]->(b)"""
# The store's other relationship types are omitted, because tests count them database-wide.
_RELATIONSHIPS = ("KNOWS", "OCCURS_IN", "HAS_BLOCK", "TRAINED_ON")
_STATE_QUERIES = (
    "MATCH (n WHERE n.unrelated IS NOT NULL) RETURN elementId(n), labels(n), properties(n)",
    """MATCH (n WHERE n.unrelated IS NOT NULL)-[r]-(m)
    RETURN elementId(n), elementId(r), type(r), properties(r), elementId(m)""",
    """SHOW INDEXES YIELD id, name, createStatement
    WHERE name STARTS WITH 'unrelated' RETURN id, createStatement""",
    """SHOW CONSTRAINTS YIELD id, name, createStatement
    WHERE name STARTS WITH 'unrelated' RETURN id, createStatement""",
)
_GRAPHS = "CALL gds.graph.list('unrelated') YIELD modificationTime, schemaWithOrientation RETURN *"


@contextmanager
def guard_unrelated_data(uri, auth, *, graph_owner, relationships=()):
    """Recreate the data, and assert on exit that it is unchanged.

    `graph_owner`, if not None, is an account to create, with `auth`'s password and a GDS graph.
    """
    with neo4j.GraphDatabase.driver(uri, auth=auth, notifications_min_severity="OFF") as driver:
        owner = (graph_owner, auth[1])

        def run_query(statement, as_user=None, **parameters):
            result = driver.execute_query(statement, parameters, database_="neo4j", auth_=as_user)
            return sorted(map(repr, result.records))

        def read_state():
            return [
                *map(run_query, _STATE_QUERIES),
                *([run_query(_GRAPHS, owner)] if graph_owner else []),
            ]

        run_query("MATCH (n WHERE n.unrelated IS NOT NULL) DETACH DELETE n")
        for statement in (
            *_SCHEMA,
            _NODES,
            *(_LINKS % t for t in (*_RELATIONSHIPS, *relationships)),
        ):
            run_query(statement)
        if graph_owner:
            run_query(
                "CREATE USER $name IF NOT EXISTS SET PASSWORD $password CHANGE NOT REQUIRED",
                name=graph_owner,
                password=auth[1],
            )
            run_query("CALL gds.graph.drop('unrelated', false) YIELD graphName", owner)
            run_query("CALL gds.graph.project('unrelated', 'Person', 'KNOWS')", owner)
        before = read_state()
        assert all(before)
        yield
        assert read_state() == before
