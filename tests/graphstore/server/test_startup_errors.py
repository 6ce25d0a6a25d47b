"""Errors that are raised before a server starts."""

import platform
import subprocess
import sys

import pytest
from click.testing import CliRunner

from graphstore.errors import InputError, ServerError, StoreError
from graphstore.server import ManagedServer, java
from graphstore.server.layout import StoreLayout
from graphstore.server.settings import read_settings
from lexistack.cli.root import main

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses shell scripts")


@pytest.mark.parametrize("action", ["start", "stop", "status"])
def test_missing_store_is_not_created(tmp_path, action):
    server = ManagedServer(tmp_path / "store")
    with pytest.raises(StoreError, match="create=True"):
        getattr(server, action)()
    assert not server.exists
    assert not list(tmp_path.iterdir())


def test_existing_files_never_become_store(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(StoreError, match="not empty"):
        ManagedServer(tmp_path).start(create=True)
    with pytest.raises(StoreError, match="is a file"):
        ManagedServer(notes).start(create=True)
    with pytest.raises(StoreError, match="Cannot use the store"):
        ManagedServer(notes / "store").start(create=True)
    assert list(tmp_path.iterdir()) == [notes]
    assert notes.read_text() == "mine"


@pytest.mark.parametrize("action", ["start", "stop", "status"])
def test_server_commands_reject_uri(action):
    result = CliRunner().invoke(main, ["--uri", "bolt://db.invalid", "server", action])
    assert result.exit_code == 1
    assert "Give --store" in result.stderr


@pytest.fixture
def install_java(tmp_path, monkeypatch):
    """Hide the machine's Java, and return a function that installs a script printing a version."""
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(tmp_path / "path" / "bin"))
    monkeypatch.setattr(java, "INSTALL_LOCATIONS", [(tmp_path, "usual*")])

    def install_script(directory_name, version):
        script = tmp_path / directory_name / "bin" / "java"
        script.parent.mkdir(parents=True)
        script.write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\" 2025-04-15' >&2\n")
        script.chmod(0o755)
        return script

    return install_script


def test_missing_java_error_names_package_and_leaves_no_store(install_java, tmp_path):
    with pytest.raises(ServerError, match=r"Java 25, but none was found.*install"):
        ManagedServer(tmp_path / "store").start(create=True)
    assert not (tmp_path / "store").exists()


@posix_only
def test_unsupported_java_versions_are_reported_and_skipped(install_java):
    install_java("home", "21.0.1")
    install_java("path", "1.8.0_402")
    with pytest.raises(ServerError, match=r"is Java 21\.0\.1;.*is Java 1\.8"):
        java.find_java()
    assert install_java("usual-25", "25") == java.find_java().executable


@posix_only
def test_java_home_takes_precedence_over_path(install_java):
    install_java("path", "25.0.1")
    assert install_java("home", "25.0.2") == java.find_java().executable


@pytest.mark.parametrize(
    ("system", "release", "expected"),
    [
        ("darwin", None, "brew install openjdk@25"),
        ("win32", None, "Temurin.25.JRE"),
        ("linux", {"ID": "ubuntu", "ID_LIKE": "debian"}, "apt install openjdk-25"),
        ("linux", {"ID": "rocky", "ID_LIKE": "rhel centos fedora"}, "dnf install java-25"),
        ("linux", {"ID": "debian", "VERSION_CODENAME": "bookworm"}, "conda-forge openjdk=25"),
        ("linux", None, "conda-forge openjdk=25"),
    ],
)
def test_java_install_command_matches_platform(monkeypatch, system, release, expected):
    def read_release():
        if release is None:
            raise FileNotFoundError
        return release

    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(platform, "freedesktop_os_release", read_release)
    assert expected in java._describe_installation()


@pytest.fixture
def stopped_store(tmp_path):
    layout = StoreLayout(tmp_path / "store")
    layout.create_directories()
    layout.databases.mkdir()
    return layout


def list_files(layout):
    return {
        path: (*path.stat()[:7], path.stat().st_ctime_ns) for path in layout.directory.rglob("*")
    }


@posix_only
def test_unsupported_java_leaves_store_unchanged(install_java, stopped_store):
    install_java("home", "17.0.2")
    before = list_files(stopped_store)
    with pytest.raises(ServerError, match=r"needs Java 25, but .* is Java 17\.0\.2"):
        ManagedServer(stopped_store.directory).start()
    assert list_files(stopped_store) == before


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ('{"neo4j": "2099.10.0", "gds": "9"}', r"upgraded to Neo4j 2099\.10\.0.*Upgrade Lexistack"),
        ('{"neo4j": "next", "gds": "9"}', r"versions\.json is damaged"),
        ("[", r"versions\.json is damaged"),
    ],
)
def test_store_of_newer_neo4j_is_rejected_unchanged(stopped_store, record, message):
    stopped_store.versions.write_text(record)
    before = list_files(stopped_store)
    with pytest.raises(StoreError, match=message):
        ManagedServer(stopped_store.directory).start()
    assert list_files(stopped_store) == before


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("LEXISTACK_HEAP", "2"),
        ("LEXISTACK_HEAP", "2m"),
        ("LEXISTACK_PAGE_CACHE", "lots"),
        ("LEXISTACK_IDLE_SECONDS", "0"),
        ("LEXISTACK_IDLE_SECONDS", "soon"),
    ],
)
def test_invalid_environment_variable_is_reported(tmp_path, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=f"{variable} is '{value}'"):
        ManagedServer(tmp_path).start(create=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("line", ["no equals sign", "server.bolt.listen_address=:7687"])
def test_invalid_custom_setting_is_reported_with_line_number(tmp_path, line):
    (tmp_path / "custom.conf").write_text(f"# mine\n{line}\n")
    with pytest.raises(InputError, match=r"custom\.conf, line 2"):
        read_settings(StoreLayout(tmp_path))


def test_environment_overrides_custom_settings_and_defaults(tmp_path, monkeypatch):
    (tmp_path / "custom.conf").write_bytes(
        b"\xef\xbb\xbfserver.memory.heap.max_size = 3G\r\n\r\n"
        b"server.memory.pagecache.size=2g\r\nserver.jvm.additional=-Da=b c -Dd\r\n"
    )
    monkeypatch.setenv("LEXISTACK_PAGE_CACHE", "1.5 GB")
    settings = read_settings(StoreLayout(tmp_path))
    assert settings.jvm_flags[-3:] == ["-Xmx3072m", "-Da=b c", "-Dd"]
    assert settings.neo4j["server.memory.pagecache.size"] == "1536m"


def test_package_import_defers_startup_dependencies():
    script = "import sys, graphstore.server; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"httpx", "jgo", "psutil", "filelock"} & set(modules)
