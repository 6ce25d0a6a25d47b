"""The code against `public_interface.toml`, which lists the interface that the user docs show."""

import ast
import inspect
import json
import pkgutil
import shlex
import tomllib
from pathlib import Path

import click
import httpx
import pytest
from click.testing import CliRunner
from reference_model import TOPICS, generate_topic_texts, write_lines

from graphstore import LexistackError
from graphstore.explorer import serving
from lexistack.cli.root import main

ROOT = Path(__file__).parents[1]
INTERFACE = tomllib.loads((ROOT / "tests/public_interface.toml").read_text(encoding="utf-8"))
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PACKAGES = ("graphstore", "ingest", "embedders", "lexistack")


@pytest.mark.parametrize("module", INTERFACE["python"])
def test_module_has_documented_names_and_parameters(module):
    for name, expected in INTERFACE["python"][module].items():
        member = pkgutil.resolve_name(f"{module}:{name}")
        if expected:
            assert set(expected.split()) <= set(inspect.signature(member).parameters), name


@pytest.mark.parametrize(("name", "base"), INTERFACE["errors"].items())
def test_error_has_documented_bases(name, base):
    error = pkgutil.resolve_name(name)
    assert issubclass(error, LexistackError)
    assert base in [ancestor.__name__ for ancestor in error.__mro__]


@pytest.mark.parametrize(("path", "expected"), INTERFACE["commands"].items())
def test_command_has_documented_options(path, expected):
    command, context = main, click.Context(main)
    for name in path.split()[1:]:
        command = command.get_command(context, name)
    assert command is not None
    options = {flag: p for p in command.params for flag in (*p.opts, *p.secondary_opts)}
    for flag, _, values in (option.partition("=") for option in expected.split()):
        assert flag in options
        if values:
            assert set(values.split("|")) <= set(options[flag].type.choices)


@pytest.mark.parametrize(("method", "expected"), INTERFACE["methods"].items())
def test_method_has_documented_settings(method, expected):
    output = CliRunner().invoke(main, ["methods", method, "--json"]).stdout
    assert set(expected.split()) <= {row["setting"] for row in json.loads(output)}


def test_source_has_documented_variables_and_identifiers():
    literals = {
        node.value
        for package in PACKAGES
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant)
    }
    # A name may be formatted from a prefix and its last word, as LEXISTACK_MERGE_* are.
    literals |= {
        prefix + suffix
        for prefix in literals
        if isinstance(prefix, str) and prefix.startswith("LEXISTACK_") and prefix.endswith("_")
        for suffix in literals
        if isinstance(suffix, str)
    }
    for group, names in INTERFACE["literals"].items():
        assert set(names.split()) - literals == set(), group


def test_package_has_documented_script_and_extras():
    for table, names in INTERFACE["package"].items():
        assert set(names.split()) <= set(PROJECT[table])


def list_json_keys(value, parent="."):
    """Yield the (parent path, key) of every object member. Lists do not add to the path."""
    if isinstance(value, list):
        for item in value:
            yield from list_json_keys(item, parent)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield parent, key
            yield from list_json_keys(item, f"{parent.rstrip('.')}.{key}")


def write_inputs():
    texts = {topic: generate_topic_texts(topic, documents=30) for topic in TOPICS}
    rows = [f"{text},{topic}" for topic in ("fruit", "tools") for text in texts[topic]]
    ratings = [f"apple\t{word}\t{index}" for index, word in enumerate(TOPICS["tools"])]
    files = {
        "news.csv": ["text,label", *rows],
        "papers.txt": generate_topic_texts(*TOPICS, seed=1, documents=30),
        "thesaurus.txt": ["apple, pear", "pear, quince"],
        "edges.csv": ["a,b,w", "apple,hammer,2"],
        "glove.txt": ["apple 1 0", "pear 0 1"],
        "ratings.tsv": ratings,
    }
    for name, lines in files.items():
        write_lines(Path(name), lines)


def test_results_have_documented_keys_and_attributes(
    store, cli, other_server, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_inputs()
    actual = {}
    for line in INTERFACE["json"]:
        if not (other_server and line.startswith("server")):
            actual[line] = cli(*shlex.split(line), "--json")
    with serving(store) as url, httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
        for request in INTERFACE["http"]:
            method, route, body = f"{request} ".split(" ", 2)
            headers = {"Content-Type": "application/json"}
            response = client.request(method, route, content=body.strip(), headers=headers)
            actual[request] = response.json()
    expected = INTERFACE["json"] | INTERFACE["http"]
    missing = [
        (step, parent, key)
        for step, output in actual.items()
        for parent, keys in expected[step].items()
        for key in set(keys.split()) - {k for p, k in list_json_keys(output) if p == parent}
    ]

    namespace = {name.partition(".")[0]: __import__(name) for name in INTERFACE["python"]}
    namespace["store"] = store
    for expression, attributes in INTERFACE["attributes"].items():
        result = eval(expression, namespace)
        missing += [(expression, name) for name in attributes.split() if not hasattr(result, name)]
    assert missing == []
