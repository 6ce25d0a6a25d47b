import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from reference_model import TOPICS, dump_store

from graphstore.explorer.schemas import MAX_BODY_BYTES
from lexistack.cli.root import main

VIEWS = {
    "store": {},
    "neighbors": {"word": "crow"},
    "links": {"word": ["crow", "fig"]},
    "map": {},
    "explain": {"first": "crow", "second": "owl"},
    "compare": {"first": "field", "second": "shed"},
}


def get_json(api, route, **params):
    response = api.get(route, params=params)
    assert response.status_code == 200, response.text
    return response.json()


def read_error(response, status):
    assert response.status_code == status, response.text
    return response.json()["error"]


def list_words(rows):
    return [row["word"] for row in rows]


def test_lookups_match_python_api(api, sample_store, markup_words):
    for word in ("crow", *markup_words):
        np.testing.assert_array_equal(
            np.float32(get_json(api, "vector", word=word)["vector"]), sample_store.vector(word)
        )
    result = get_json(api, "neighbors", word="CROW", k=3)
    assert (result["word"], result["guessed"], result["inferred"]) == ("crow", False, False)
    assert result["neighbors"] == [
        neighbor._asdict() for neighbor in sample_store.neighbors("crow", 3)
    ]
    cosine = get_json(api, "similarity", first="saw", second="fig", space="shed-only")["similarity"]
    assert cosine == sample_store.similarity("saw", "fig", space="shed-only")
    analogies = get_json(api, "analogy", a="crow", b="owl", c="fig")["neighbors"]
    assert list_words(analogies) == [
        neighbor.word for neighbor in sample_store.analogy("crow", "owl", "fig")
    ]
    assert get_json(api, "vector", word="hammers", guess=True)["guessed"]
    assert get_json(api, "vector", word="corbie")["inferred"]


def test_batch_lookups_keep_order_and_return_null_for_unknown_words(api, sample_store):
    words = ["fig", "nonesuch", "crow", "fig"]
    vectors = api.post("vector", json={"words": words}).json()["vectors"]
    assert [vector is None for vector in vectors] == [False, True, False, False]
    np.testing.assert_array_equal(np.float32(vectors[2]), sample_store.vector("crow"))
    lists = api.post("neighbors", json={"words": words, "k": 2}).json()["neighbors"]
    fig, crow = (
        [neighbor.word for neighbor in sample_store.neighbors(word, 2)] for word in ("fig", "crow")
    )
    assert [rows and list_words(rows) for rows in lists] == [fig, None, crow, fig]
    by_vector = api.post("neighbors", json={"vectors": vectors[2:], "k": 1}).json()["neighbors"]
    assert list(map(list_words, by_vector)) == [["crow"], ["fig"]]
    cosines = api.post("similarity", json={"pairs": [words[:2], words[2:]]}).json()["similarities"]
    assert cosines == [None, sample_store.similarity("crow", "fig")]
    assert api.post("neighbors", json={"words": ["nonesuch"]}).json() == {"neighbors": [None]}


def test_search_returns_prefix_matches_by_frequency_or_similar_spellings(api, sample_store):
    rows = sample_store.cypher(
        "MATCH (w:Word) WHERE w.text STARTS WITH 'c' "
        "RETURN w.text AS word, w.count AS count ORDER BY count DESC, word"
    )
    assert get_json(api, "search", text="C")["words"] == rows
    assert list_words(get_json(api, "search", text="hamemr")["words"])[0] == "hammer"
    assert get_json(api, "search", text="zzzzzzzz")["words"] == []
    assert len(get_json(api, "search", k=3)["words"]) == 3


def test_links_returns_strongest_of_each_type(api, sample_store):
    result = get_json(api, "links", word="Crow", k=3)
    (crow,) = result["words"]
    groups = {group["relation"]: list_words(group["strongest"]) for group in crow["relations"]}
    graph = sample_store.subgraph()
    row = graph.words.index("crow")
    dice = graph.adjacency[[row]].toarray()[0] / (graph.strengths + graph.strengths[row])
    assert groups == {
        "CO_OCCURS": [graph.words[other] for other in np.argsort(-dice)[:3]],
        "INFERRED": ["fig"],
        "SYNONYM": ["lark", "corbie"],
        "RELATED": ["owl"],
        "BROADER": ["bird"],
        "NARROWER": ["rook"],
        "ANTONYM": ["dove"],
    }
    assert crow["sources"] == [{"name": "field", "count": graph.counts[row]}]
    assert {"start": "rook", "type": "BROADER", "end": "crow"} in result["links"]
    filtered = get_json(api, "links", word="crow", without=["CO_OCCURS", "BROADER", "SYNONYM"])
    assert set(filtered["nodes"]) == {"crow", "fig", "owl", "dove"}
    assert {link["type"] for link in filtered["links"]} == {"INFERRED", "RELATED", "ANTONYM"}


def test_map_assigns_each_topic_to_one_region(api):
    result = get_json(api, "map", space="shed-only")
    region = {point["word"]: point["region"] for point in result["points"]}
    regions = [{region[word] for word in TOPICS[topic]} for topic in ("fruit", "tools", "boats")]
    assert sorted(regions, key=min) == [{0}, {1}, {2}]
    assert all(region[word] == n for n, words in enumerate(result["regions"]) for word in words)
    assert "corbie" not in list_words(get_json(api, "map")["points"])
    assert get_json(api, "map", word="Saw")["points"][0]["word"] == "saw"


@pytest.mark.parametrize(
    "filters",
    [
        {},
        {"within": "shed"},
        {"within": "thesaurus", "inferred": True},
        {"absent_from": ["shed", "thesaurus"]},
        {"not_in_dictionary": True},
        {"within": "field", "min_count": 75},
        {"min_count": 100},
        {"antonyms": False},
        {"linked": False},
    ],
    ids=str,
)
def test_neighbors_cypher_snippet_returns_same_words(api, sample_store, filters):
    result = get_json(api, "neighbors", word="crow", k=100, **filters)
    (statement,) = result["recipe"]["statements"]
    rows = sample_store.cypher(statement["cypher"], statement["parameters"])
    expected = {neighbor["word"]: neighbor["similarity"] for neighbor in result["neighbors"]}
    assert expected
    assert {row["word"]: row["similarity"] for row in rows} == pytest.approx(expected, abs=1e-5)
    if filters:
        assert result["neighbors"] != get_json(api, "neighbors", word="crow", k=100)["neighbors"]


def test_snippets_run_and_write_nothing(api, sample_store, store_directory, markup_words):
    before = dump_store(sample_store)
    markup_requests = [
        (route, {"word": markup_words[3]}) for route in ("neighbors", "links", "map")
    ]
    for route, values in [*VIEWS.items(), *markup_requests, ("neighbors", {"word": "1993"})]:
        recipe = get_json(api, route, **values)["recipe"]
        for statement in recipe["statements"]:
            rows = sample_store.cypher(statement["cypher"], statement["parameters"])
            _, *command = shlex.split(statement["shell"].replace("\\\n", ""))
            cli_result = CliRunner().invoke(
                main, ["--store", str(store_directory), *command, "--json"]
            )
            assert rows, statement
            assert json.loads(cli_result.stdout) == rows
        imports, _, call = recipe["python"].rpartition("\n\n")
        exec(imports, names := {"store": sample_store})
        assert eval(call, names)
    assert dump_store(sample_store) == before


@pytest.mark.parametrize(
    ("request_", "parameter", "suggestion"),
    [
        ("neighbors?word=crwo", "word", "crow"),
        ("neighbors?word=crow&space=embeding", "space", "embedding"),
        ("neighbors?word=shedd&within=shedd", "within", "shed"),
        ("links?word=crow&word=hamer", "word", "hammer"),
        ("map?word=crwo", "word", "crow"),
        ("explain?first=crow&second=hamer", "second", "hammer"),
        ("compare?first=feild&second=shed", "first", "field"),
    ],
)
def test_unknown_name_error_has_suggestions(api, request_, parameter, suggestion):
    error = read_error(api.get(request_), 404)
    assert (error["parameter"], error["suggestions"][0]) == (parameter, suggestion)
    assert repr(error["value"]) in error["message"]


def test_invalid_requests_return_json_error_with_cause(api):
    for request_, parameter in {
        "neighbors": "word",
        "neighbors?word=crow&k=0": "k",
        "neighbors?word=crow&k=1001": "k",
        "neighbors?word=crow&spcae=x": "spcae",
        "vector?word=" + "x" * 257: "word",
        "links?word=crow&without=HAS_BLOCK": "without",
    }.items():
        assert read_error(api.get(request_), 400)["parameter"] == parameter
    for body, cause in [
        ({"words": ["crow"] * 1001}, "at most 1000"),
        ({"words": ["crow"] * 101, "k": 1000}, "100,000"),
        ({"words": ["crow"], "vectors": [[1]]}, "either"),
        ({"vectors": [[1, 2]]}, "8 dimensions"),
        ({"vectors": [[0] * 8]}, "zeros"),
        ({"words": [7]}, "string"),
        (["crow"], "JSON object"),
    ]:
        assert cause in read_error(api.post("neighbors", json=body), 400)["message"]
    json_headers = {"Content-Type": "application/json"}
    for text in (b"{", b"\xff", rb'{"words": ["\ud800"]}', rb'{"words": [], "\ud800": 1}'):
        assert read_error(api.post("vector", content=text, headers=json_headers), 400)["message"]
    assert "Content-Type" in read_error(api.post("vector", data={"words": "crow"}), 400)["message"]
    oversized_body = b" " * (MAX_BODY_BYTES + 1)
    for content in (oversized_body, iter([oversized_body])):
        response = api.post("vector", content=content, headers=json_headers)
        assert "1,048,576" in read_error(response, 413)["message"]
    assert "openapi" in read_error(api.get("nothing"), 404)["message"]
    assert read_error(api.delete("store"), 405)


def test_foreign_host_and_cross_site_requests_are_rejected(api, url):
    assert url.startswith("http://127.0.0.1:")
    for address in (url, "store"):
        for host in ("stranger.example", "localhost.example", "127.0.0.1.example:80"):
            assert "Host" in read_error(api.get(address, headers={"Host": host}), 400)["message"]
        response = api.get(address, headers={"Host": "localhost:1234"})
        assert response.status_code == 200
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert "unsafe" not in response.headers["Content-Security-Policy"]
        assert "Access-Control-Allow-Origin" not in response.headers
    for site in ("cross-site", "same-site"):
        assert read_error(api.get("store", headers={"Sec-Fetch-Site": site}), 403)
    assert api.get(url, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200
    assert read_error(api.get(f"{url}%2e%2e/app.py"), 404)


def test_docs_list_every_route_and_parameter(api):
    page = (Path(__file__).parents[3] / "docs/explorer.md").read_text(encoding="utf-8")
    paths = get_json(api, "openapi.json")["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert routes == set(re.findall(r"^\| `((?:GET|POST) /api/\w+)`", page, re.MULTILINE))
    for methods in paths.values():
        for parameter in methods["get"].get("parameters", []):
            assert f"`{parameter['name']}`" in page
