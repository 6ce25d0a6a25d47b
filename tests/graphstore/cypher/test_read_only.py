"""A query without `write=True` changes nothing, whatever mode its procedures declare."""

import pytest

from graphstore.cypher.gds import require_gds
from graphstore.errors import ServerError

DROP = "CALL gds.graph.drop('g') YIELD graphName"
WRITE_QUERIES = [
    DROP,
    "call `gds`.`graph` . /* tidy */ drop('g')",
    f"PROFILE {DROP} RETURN 1",
    f"RETURN 1 AS n UNION CALL () {{ {DROP} RETURN 2 AS n }} RETURN n",
    f"RETURN [i IN [1] | COLLECT {{ {DROP} RETURN graphName }}] AS names",
    f"RETURN '`' AS a, CASE WHEN rand() < 2 THEN COUNT {{ {DROP} RETURN 1 }} END AS b, '`' AS c",
    f"LOAD CSV FROM 'file:///' + COLLECT {{ {DROP} RETURN graphName }}[0] AS row RETURN row",
    "CALL gds.graph.project('h', '*', '*')",
    "MATCH (a)-->(b) RETURN gds.graph.project('h', a, b)",
    "MATCH (a)-->(b) RETURN gds.alpha.graph.project('h', a, b)",
    "RETURN CASE WHEN rand() < 2 THEN COLLECT { MATCH (a) RETURN gds.graph.project('h', a) } END",
    "CALL gds.graph.generate('h', 5, 1)",
    "CALL gds.graph.filter('h', 'g', '*', '*')",
    "CALL gds.graph.sample.rwr('h', 'g')",
    "CALL gds.degree.mutate('g', {mutateProperty: 'degree'})",
    "CALL gds.degree.write('g', {writeProperty: 'degree'})",
    "CALL gds.graph.relationships.drop('g', 'TO')",
    "CALL gds.graph.export('g', {dbName: 'copy'})",
    "CALL gds.graph.export.csv('g', {exportName: 'copy'})",
    "CALL gds.beta.graph.export.csv('g', {exportName: 'copy'})",
    "CALL gds.beta.pipeline.linkPrediction.create('p')",
    "CALL gds.model.drop('m', false)",
    "CALL db.stats.collect('QUERIES')",
    "USE system CALL dbms.killConnections([])",
    "TERMINATE TRANSACTIONS 'neo4j-transaction-0'",
    "CREATE (:Thing)",
    "CREATE INDEX FOR (t:Thing) ON t.name",
]
READ_QUERIES = [
    "CALL gds.degree.stream('g')",
    "CALL gds.wcc.stats('g')",
    "CALL gds.degree.mutate.estimate('g', {mutateProperty: 'degree'})",
    "CALL gds.graph.relationships.stream('g')",
    "RETURN gds.graph.exists('g'), gds.similarity.jaccard([1], [1]), date.truncate('day', date())",
    "RETURN [i IN [1] | COUNT { CALL db.labels() YIELD label RETURN label }]",
    "RETURN \"CALL gds.graph.drop('g')\", 'gds.graph.project(' // CALL gds.model.drop('m')",
    "profile MATCH (t:Thing) RETURN t",
    "// a note\nPROFILE MATCH (t:Thing) RETURN t",
    "CYPHER runtime=slotted PROFILE RETURN 1;",
    "CALL db.labels",
    "CALL dbms.components()",
    "USE system CALL dbms.showCurrentUser()",
    "SHOW DATABASES",
    "SHOW TRANSACTIONS",
]
# The same nested call forms, for a server without GDS.
CLEAR = "CALL db.clearQueryCaches() YIELD value"
WRITE_QUERIES += [
    "call `db` . /* tidy */ clearQueryCaches",
    f"PROFILE {CLEAR} RETURN 1",
    f"CYPHER 5 {CLEAR} RETURN 1",
    f"RETURN 1 AS n UNION CALL () {{ {CLEAR} RETURN 2 AS n }} RETURN n",
    f"RETURN [i IN [1] | COLLECT {{ {CLEAR} RETURN value }}] AS names",
    f"RETURN '`' AS a, CASE WHEN rand() < 2 THEN COUNT {{ {CLEAR} RETURN 1 }} END AS b, '`' AS c",
    f"LOAD CSV FROM 'file:///' + COLLECT {{ {CLEAR} RETURN value }}[0] AS row RETURN row",
    f"MATCH (t:Thing) OPTIONAL {CLEAR} RETURN value",
    "CREATE USER someone SET PASSWORD 'a long password'",
    "SHOW TRANSACTIONS YIELD transactionId AS id TERMINATE TRANSACTIONS id YIELD message RETURN 1",
]
CYPHER_25_WRITE_QUERIES = [
    f"RETURN 1 AS n NEXT {CLEAR} RETURN value",
    f"WHEN rand() < 2 THEN {CLEAR} RETURN value ELSE RETURN '' AS value",
    f"LET v = COLLECT {{ WHEN rand() < 2 THEN {CLEAR} RETURN value }} RETURN v",
    f"MATCH (t:Thing) FILTER rand() > 2 OR EXISTS {{ {CLEAR} RETURN value }} RETURN t",
    "MATCH (t:Thing) TERMINATE TRANSACTIONS 'neo4j-transaction-0' YIELD message RETURN message",
    "RETURN CASE WHEN rand() < 2 THEN COLLECT {"
    " TERMINATE TRANSACTIONS 'neo4j-transaction-0' YIELD message RETURN message } END AS m",
    "INSERT (:Thing)",
]


@pytest.fixture(autouse=True)
def has_gds(store, other_server):
    store.cypher("CREATE (:Thing)-[:TO]->(:Thing)", write=True)
    if other_server and not other_server.has_gds:
        yield False
        return
    store.cypher("CALL gds.graph.project('g', 'Thing', 'TO')", write=True)
    yield True
    for row in store.cypher("CALL gds.graph.list()"):
        store.cypher("CALL gds.graph.drop($name)", name=row["graphName"], write=True)


def filter_supported(queries, has_gds):
    return [query for query in queries if has_gds or "gds" not in query]


def read_state(store, has_gds):
    queries = [
        "CALL gds.graph.list() YIELD graphName, schemaWithOrientation",
        "CALL gds.pipeline.list() YIELD pipelineName",
        "MATCH (n) RETURN n",
        "SHOW USERS",
    ]
    return [store.cypher(query) for query in filter_supported(queries, has_gds)]


def get_outcome(store, query):
    try:
        return "ran" if store.cypher(query) else "no rows"
    except ServerError as error:
        return "refused" if "write=True" in str(error) else str(error)


def test_write_queries_are_refused_on_every_attempt(store, has_gds, other_server):
    before = read_state(store, has_gds)
    queries = filter_supported(WRITE_QUERIES, has_gds)
    if other_server and "newest" in other_server.kinds:
        queries += CYPHER_25_WRITE_QUERIES
    for _ in range(2):
        assert {q: result for q in queries if (result := get_outcome(store, q)) != "refused"} == {}
    assert read_state(store, has_gds) == before


def test_read_and_stream_queries_run(store, has_gds):
    for query in filter_supported(READ_QUERIES, has_gds):
        assert get_outcome(store, query) == "ran", query


@pytest.mark.gds
def test_cypher_command_names_procedure_and_runs_it_with_write(store, cli):
    require_gds(store.database)
    assert "gds.graph.drop may change" in cli("cypher", DROP, expect=1).stderr
    assert cli("cypher", DROP, "--write", "--json") == [{"graphName": "g"}]
    store.cypher("CALL gds.graph.drop('g', false)", write=True)
    assert get_outcome(store, "CALL gds.graph.drop('g', false)") == "refused"


def test_syntax_error_position_refers_to_original_query(store):
    with pytest.raises(ServerError, match=r"\(line 2, column 8\)\s+\"RETURN m\"") as caught:
        store.cypher("MATCH (n)\nRETURN m")
    assert "EXPLAIN" not in str(caught.value)
