"""Stores that the first release wrote on Neo4j 5.26, made by running that release's own code."""

import os
import random
import subprocess
import sys
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from file_modes import list_shared_paths
from reference_model import assert_matches_model, write_lines

from benchmarks.faults.readers import NEAREST_NEIGHBORS
from embedders import stack
from graphstore import WordStore
from graphstore.server import ManagedServer
from graphstore.server.jars import read_pinned_versions
from ingest.integrity import check
from lexistack.cli.root import main

pytestmark = [
    pytest.mark.server,
    pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and modes"),
]

FIRST_RELEASE = "35283f2"
# Enough words that a refit drops the vector index in that release.
WORDS = [f"w{number}" for number in range(600)]
TEXTS = {
    name: [" ".join(rng.choices(WORDS, k=12)) for _ in range(count)]
    for name, count in {"first": 700, "second": 700, "third": 20}.items()
    for rng in [random.Random(name)]
}
PREAMBLE = """
import os, shutil, sys, numpy
from pathlib import Path
from embedders import stack
from graphstore import WordStore
from graphstore.server import ManagedServer, java

# It was released for Java 17 and 21, which a machine with Java 25 need not have.
java.SUPPORTED_RELEASES += (25,)
root = Path(sys.argv[1])
"""
MAKE_STORES = """
server = ManagedServer(root / "killed")
with WordStore.open(server.directory, create=True) as store:
    stack(store, root / "first.txt")
    store.cypher("MATCH (w:Word {text: 'w1'}) SET w.note = 'mine'", write=True)
    numpy.save(root / "w1.npy", store.vector("w1"))
server.stop()
for name in ("stopped", "running"):
    shutil.copytree(server.directory, root / name)

link_stages = []
def kill_server_among_links(message, done=None, total=None):
    link_stages.extend([message] * (message == "Writing links"))
    if len(link_stages) == 2:
        os.kill(server.status().pid, 9)
        os._exit(0)

stack(WordStore.open(server.directory), root / "second.txt", progress=kill_server_among_links)
sys.exit("The job was not killed.")
"""


@pytest.fixture(scope="module")
def run_first_release(tmp_path_factory):
    packages = ("graphstore", "ingest", "embedders")
    command = ["git", "archive", "--format=zip", FIRST_RELEASE, *packages]
    archive = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True)
    if archive.returncode and not os.environ.get("CI"):
        pytest.skip(f"needs a clone that has commit {FIRST_RELEASE}")
    archive.check_returncode()
    source_directory = tmp_path_factory.mktemp("release")
    zipfile.ZipFile(BytesIO(archive.stdout)).extractall(source_directory)

    def run_script(script, root):
        arguments = [sys.executable, "-c", PREAMBLE + script, root]
        subprocess.run(arguments, cwd=source_directory, check=True, umask=0o022)

    return run_script


@pytest.fixture(scope="module")
def root(run_first_release, tmp_path_factory):
    root = tmp_path_factory.mktemp("stores")
    for name, texts in TEXTS.items():
        write_lines(root / f"{name}.txt", texts)
    try:
        run_first_release(MAKE_STORES, root)
        yield root
    finally:
        stop_servers(root)


@pytest.fixture(autouse=True)
def stop_servers_afterwards(root):
    yield
    stop_servers(root)


def stop_servers(root):
    for marker in root.glob("*/LEXISTACK"):
        ManagedServer(marker.parent).stop()


def run_info(directory):
    result = CliRunner().invoke(main, ["--store", str(directory), "info"])
    assert result.exit_code == 0, result.output
    return result.stderr


def assert_store_intact(directory, source_names):
    with WordStore.open(directory) as store:
        assert_matches_model(store, {name: TEXTS[name] for name in source_names})
        assert store.cypher("MATCH (w {note: 'mine'}) RETURN w.text AS text") == [{"text": "w1"}]
        assert len(store.cypher(NEAREST_NEIGHBORS, word="w1")) == 10
        assert check(store).ok


def test_stopped_store_is_upgraded_and_made_private(root):
    directory = root / "stopped"
    assert list_shared_paths(directory)
    notice = " ".join(run_info(directory).split())
    assert f"from Neo4j 5.26.30 to {read_pinned_versions().neo4j}. The upgrade is one-way" in notice
    assert_store_intact(directory, ["first"])
    with WordStore.open(directory) as store:
        np.testing.assert_array_equal(store.vector("w1"), np.load(root / "w1.npy"))
        assert not stack(store, root / "first.txt").loaded.changed
        stack(store, root / "third.txt")
    assert_store_intact(directory, ["first", "third"])
    assert list_shared_paths(directory) == []


def test_job_interrupted_by_server_kill_is_completed(root):
    assert "Finishing an interrupted job" in run_info(root / "killed")
    assert_store_intact(root / "killed", ["first", "second"])


def test_running_old_server_is_used_until_stopped(root, run_first_release):
    run_first_release("ManagedServer(root / 'running').start()", root)
    server = ManagedServer(root / "running")
    before = server.status()
    assert (before.running, before.neo4j_version) == (True, "5.26.30")
    with WordStore.open(server.directory) as store:
        stack(store, root / "third.txt")
    address = server.start()
    with WordStore.connect(address.uri, (address.username, address.password)) as store:
        assert_matches_model(store, {name: TEXTS[name] for name in ("first", "third")})
    assert server.status().pid == before.pid
    assert server.directory.stat().st_mode & 0o777 == 0o700

    server.stop()
    assert "Upgrading" in run_info(server.directory)
    assert server.status().neo4j_version == read_pinned_versions().neo4j
    assert_store_intact(server.directory, ["first", "third"])
