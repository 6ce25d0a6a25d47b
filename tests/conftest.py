"""Real Neo4j servers, started once and cleared for each test.

With `--server KIND`, the fixtures `store` and `cli` connect by URI. `other` stays a managed server,
so that a merge crosses from one kind to the other.
"""

import json
import os
import sys
from contextlib import nullcontext

import pytest
from click.testing import CliRunner
from hypothesis import settings
from other_servers import KINDS, WITHOUT_GDS, OtherServer
from reference_model import clear_store
from unrelated_data import guard_unrelated_data

from graphstore import WordStore
from graphstore.server import ManagedServer, launch
from lexistack.cli.root import main

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

# On stores this small, Java's optimizing compiler takes a third of the CPU time and gains nothing.
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"


def pytest_addoption(parser):
    kinds = "; ".join(f"{kind}: {description}" for kind, description in KINDS.items())
    parser.addoption(
        "--server",
        action="append",
        default=[],
        choices=KINDS,
        help=f"Start another kind of Neo4j for the tests. Repeat it to combine kinds. {kinds}.",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if {"store_directory", "other_directory"}.intersection(item.fixturenames):
            item.add_marker("server")
    if sys.version_info >= (3, 14):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("gensim")])
        items[:] = [item for item in items if not item.get_closest_marker("gensim")]


@pytest.fixture(autouse=True)
def require_server_marker(request, monkeypatch):
    """Keep `pytest -m "not server"` quick: an unmarked test may not launch a server."""
    if not request.node.get_closest_marker("server"):
        monkeypatch.setattr(
            launch,
            "_spawn_jvm",
            lambda *_: pytest.fail("This test starts Neo4j, so it needs `pytest.mark.server`."),
        )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except Exception as error:
        kinds = item.config.getoption("server")
        may_skip = item.get_closest_marker("gds") and WITHOUT_GDS.intersection(kinds)
        if may_skip and "lacks the Graph Data Science plugin" in str(error):
            pytest.skip("the server has no GDS")
        raise


@pytest.fixture(scope="session", autouse=True)
def isolated_environment():
    """Unset the variables that could point a test at a developer's own store."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("NEO4J_", "LEXISTACK_URI", "LEXISTACK_STORE", "LEXISTACK_MERGE")):
                patch.delenv(name)
        yield


def _run_server(tmp_path_factory, name):
    directory = tmp_path_factory.mktemp(name) / "store"
    server = ManagedServer(directory)
    server.start(create=True)
    yield directory
    server.stop()


@pytest.fixture(scope="session")
def other_server(pytestconfig, tmp_path_factory):
    """The server that `--server` selects, or None."""
    kinds = pytestconfig.getoption("server")
    return OtherServer(kinds, tmp_path_factory.mktemp("software")) if kinds else None


@pytest.fixture(scope="session")
def store_directory(tmp_path_factory, other_server):
    with other_server.patch_next_store() if other_server else nullcontext():
        for directory in _run_server(tmp_path_factory, "main"):
            if other_server:
                other_server.directory = directory
            yield directory


@pytest.fixture(scope="session")
def other_directory(tmp_path_factory):
    yield from _run_server(tmp_path_factory, "other")


@pytest.fixture
def store(store_directory, other_server):
    guard = nullcontext()
    if other_server is None:
        client = WordStore.open(store_directory)
    else:
        uri, auth = other_server.uri, other_server.auth
        client = WordStore.connect(uri, auth)
        if "shared" in other_server.kinds:
            guard = guard_unrelated_data(
                uri, auth, graph_owner="unrelated_user" if other_server.has_gds else None
            )
    with client:
        clear_store(client)
        with guard:
            yield client


@pytest.fixture
def other(other_directory):
    with WordStore.open(other_directory) as client:
        clear_store(client)
        yield client


@pytest.fixture
def working_directory(store, store_directory, tmp_path, monkeypatch):
    """Change to `tmp_path`, where the default store directory is a link to `store`'s."""
    (tmp_path / "lexistack-store").symlink_to(store_directory)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(store, store_directory, other_server):
    """A function that runs a command on `store` and asserts the exit code `expect`."""
    target, env = ["--store", str(store_directory)], None
    if other_server:
        target, env = ["--uri", other_server.uri], {"NEO4J_PASSWORD": other_server.auth[1]}

    def run_command(*arguments, expect=0, input=None):
        argv = [*target, *map(str, arguments)]
        result = CliRunner(env=env).invoke(main, argv, input=input, catch_exceptions=False)
        assert result.exit_code == expect, result.output
        store.refresh()
        return json.loads(result.stdout) if "--json" in argv and not expect else result

    return run_command
