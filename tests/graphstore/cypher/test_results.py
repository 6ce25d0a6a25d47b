"""The Python, JSON and table representations of each Neo4j type."""

import base64
import pickle

import pytest
from hypothesis import given, strategies as st
from neo4j.vector import Vector

from graphstore.cypher.results import encode_value, format_cell
from graphstore.errors import ServerError
from graphstore.graph_values import Node

CREATE_QUERY = """
    CREATE (:Bird:Pet {text: 'owl', `@id`: 7})-[:EATS {weight: 0.5}]->(:Prey {text: 'vole'})
        <-[:HUNTS]-(:Fox {vector: range(1, 100)})"""
PATH_QUERY = "MATCH p = (:Bird)-->()<--(:Fox) RETURN p"


def test_graph_values_keep_labels_types_and_directions(store):
    store.cypher(CREATE_QUERY, write=True)
    (row,) = store.cypher(
        "MATCH (w:Bird)-[r]->(v) RETURN r, {all: [w]} AS nested, w, elementId(v) AS prey_id"
    )
    for record in (row, pickle.loads(pickle.dumps(row))):
        assert (record["w"], record["w"].labels) == ({"text": "owl", "@id": 7}, ["Bird", "Pet"])
        assert record["nested"]["all"][0].labels == ["Bird", "Pet"]
        link = record["r"]
        assert (link, link.type, link.start["text"]) == ({"weight": 0.5}, "EATS", "owl")
        assert link.end.element_id == record["prey_id"]
    path = store.cypher(PATH_QUERY)[0]["p"]
    assert [node.labels for node in path.nodes] == [["Bird", "Pet"], ["Prey"], ["Fox"]]
    assert [(r.type, r.start.labels[0]) for r in path.relationships] == [
        ("EATS", "Bird"),
        ("HUNTS", "Fox"),
    ]
    assert store.cypher("RETURN $node.text AS text", node=row["w"]) == [{"text": "owl"}]


def test_cypher_command_formats_graph_values(store, cli):
    store.cypher(CREATE_QUERY, write=True)
    assert cli("cypher", PATH_QUERY).stdout.splitlines()[1] == (
        '(:Bird:Pet {`@id`: 7, text: "owl"})-[:EATS {weight: 0.5000}]->(:Prey {text: "vole"})'
        "<-[:HUNTS]-(:Fox {vector: [1, ... 100 in all]})"
    )
    path = cli("cypher", PATH_QUERY, "--json")[0]["p"]
    (owl, vole, fox), (eats, hunts) = path["nodes"], path["relationships"]
    assert (owl["text"], owl["@labels"], owl["@@id"]) == ("owl", ["Bird", "Pet"], 7)
    assert fox["vector"] == list(range(1, 101))
    assert (eats["@type"], eats["weight"], eats["@start"]) == ("EATS", 0.5, owl["@id"])
    assert (hunts["@start"], hunts["@end"]) == (fox["@id"], vole["@id"])


@pytest.mark.parametrize(
    ("function", "text"),
    [
        ("duration", "P1Y2M3DT4H5M6.000000007S"),
        ("duration", "PT-0.5S"),
        ("duration", "P-1M2DT-3.25S"),
        ("date", "2020-02-29"),
        ("localtime", "03:04:05.123456789"),
        ("time", "03:04:05-03:30"),
        ("localdatetime", "2020-01-02T03:04:05"),
        ("datetime", "2020-01-02T03:04:05Z"),
        ("datetime", "2020-01-02T03:04:05+05:45"),
        ("datetime", "2020-10-25T02:30:00.000000001+02:00[Europe/Paris]"),
        ("datetime", "2020-10-25T02:30:00+01:00[Europe/Paris]"),
    ],
)
def test_temporal_values_round_trip(store, cli, function, text):
    expression = f"{function}('{text}')"
    query = f"RETURN {expression} AS value"
    value = pickle.loads(pickle.dumps(store.cypher(query)))[0]["value"]
    printed = cli("cypher", query, "--json")[0]["value"]
    assert cli("cypher", query).stdout.splitlines()[1] == printed
    # The driver sends the offset Z back as the zone UTC, which Neo4j prints as Z[UTC].
    assert store.cypher(
        f"RETURN {function}($printed) = {expression} AS is_printed_equal, "
        f"replace(toString($value), '[UTC]', '') = toString({expression}) AS is_value_equal",
        value=value,
        printed=printed,
    ) == [{"is_printed_equal": True, "is_value_equal": True}]


def test_points_bytes_and_non_finite_numbers_round_trip(store, cli):
    query = """RETURN point({latitude: 50.450001, longitude: 30.5}) AS city,
        point({x: 1, y: 2, z: 3}) AS corner, [0.0 / 0.0, -1.0 / 0.0] AS numbers,
        [[1, 2], [], ['a, b', null]] AS lists"""
    (row,) = cli("cypher", query, "--json")
    assert row["city"] == {"srid": 4326, "longitude": 30.5, "latitude": 50.450001}
    assert row["corner"] == {"srid": 9157, "x": 1, "y": 2, "z": 3}
    assert row["numbers"] == ["NaN", "-Infinity"]
    table = cli("cypher", query).stdout
    assert "point({srid: 4326, longitude: 30.5, latitude: 50.450001})" in table
    assert '[[1, 2], [], ["a, b", null]]' in table
    (python_row,) = store.cypher(query)
    for city in (row["city"], pickle.loads(pickle.dumps(python_row["city"]))):
        (actual,) = store.cypher("RETURN $city.latitude AS latitude, $city.srid AS srid", city=city)
        assert actual == {"latitude": 50.450001, "srid": 4326}
    store.cypher("CREATE (:File {data: $data})", data=b"\x00\xff", write=True)
    (file,) = cli("cypher", "MATCH (f:File) RETURN f.data AS data", "--json")
    assert base64.b64decode(file["data"]) == b"\x00\xff"


def test_vector_is_formatted_as_list():
    vector = pickle.loads(pickle.dumps(Vector([0.5, -2.0], "f32")))
    assert (encode_value(vector), format_cell(vector)) == ([0.5, -2.0], "[0.5000, -2.0000]")


def test_unrepresentable_value_error_names_column(store):
    with pytest.raises(ServerError, match=r"'far'.*toString"):
        store.cypher("RETURN date('+12020-01-01') AS far")


@given(st.dictionaries(st.sampled_from(["id", "@id", "@@id", "@labels", "@"]), st.integers()))
def test_property_names_never_collide_with_json_metadata(properties):
    encoded = encode_value(Node(properties, ["Word"], "4:1"))
    assert (encoded.pop("@id"), encoded.pop("@labels")) == ("4:1", ["Word"])
    assert {key.removeprefix("@"): value for key, value in encoded.items()} == properties
