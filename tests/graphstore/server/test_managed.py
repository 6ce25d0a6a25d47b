"""Real servers. A start takes seconds, so each test follows one server through several events."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from urllib.parse import urlsplit

import neo4j
import psutil
import pytest
from polling import wait_until

from graphstore.errors import ServerError
from graphstore.server import ManagedServer
from graphstore.server.layout import StoreLayout
from graphstore.server.state import read_state

pytestmark = [
    pytest.mark.server,
    pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and modes"),
]


def run_query(address, statement):
    with (
        neo4j.GraphDatabase.driver(
            address.uri, auth=(address.username, address.password)
        ) as driver,
        driver.session(database="neo4j") as session,
    ):
        # An auto-commit statement is never retried, so the first attempt must succeed.
        return session.run(statement).value()


def read_notes(address):
    return run_query(address, "MATCH (n:Note) RETURN n.text ORDER BY n.text")


def spawn_server_command(server, *arguments, **variables):
    # A test run in a shell's background inherits an ignored SIGINT, which a terminal's does not.
    enable_sigint = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    root = [sys.executable, "-c", f"{enable_sigint}; from lexistack.cli.root import main; main()"]
    return subprocess.Popen(
        [*root, "--store", server.directory, "server", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=os.environ | variables,
        start_new_session=True,
    )


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill_process(pid):
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: has_exited(pid))


def read_run_state(server):
    return read_state(StoreLayout(server.directory))


def start_and_interrupt(server, **variables):
    previous_token = read_run_state(server).token
    process = spawn_server_command(server, "start", **variables)
    wait_until(
        lambda: (
            read_run_state(server).token != previous_token and read_run_state(server).watcher_pid
        )
    )
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0


@pytest.fixture(scope="module")
def first_starts(tmp_path_factory):
    """A new store that two commands started concurrently, and the output of each."""
    server = ManagedServer(tmp_path_factory.mktemp("server") / "my wörter 词, 100%")
    variables = {"LC_ALL": "C", "LEXISTACK_IDLE_SECONDS": "1"}
    variables |= dict.fromkeys(["NEO4J_PASSWORD", "LEXISTACK_MERGE_PASSWORD"], "another-servers")
    commands = [spawn_server_command(server, "start", "--json", **variables) for _ in range(2)]
    try:
        # This would block if the server inherited either pipe.
        outputs = [process.communicate(timeout=600) for process in commands]
        assert [process.returncode for process in commands] == [0, 0], outputs
        run_query(server.start(), "CREATE (:Note {text: 'first'})")
        yield server, outputs
    finally:
        if server.exists:
            server.stop()


@pytest.fixture
def original(first_starts):
    return first_starts[0]


@pytest.fixture
def copy(original, tmp_path):
    """A copy of the running store, not yet started."""
    server = ManagedServer(shutil.copytree(original.directory, tmp_path / "copy"))
    yield server
    if server.exists:
        server.stop()


def test_concurrent_starts_share_one_server(first_starts):
    server, outputs = first_starts
    first, second = (json.loads(stdout) for stdout, _ in outputs)
    assert first == second
    assert first["pid"] == server.status().pid
    assert sum(stderr.count("Starting Neo4j") for _, stderr in outputs) == 1


def test_server_start_disables_idle_timeout(original):
    pid = original.status().pid
    original.start()
    time.sleep(3)
    assert (original.status().pid, original.status().keep_running) == (pid, True)


def test_server_runs_pinned_neo4j_and_gds_versions(original):
    address, status = original.start(), original.status()
    assert run_query(address, "RETURN gds.version()") == [status.gds_version]
    assert [status.neo4j_version] in run_query(
        address, "CALL dbms.components() YIELD versions RETURN versions"
    )
    run_query(address, "CALL gds.graph.project('g', '*', '*') YIELD nodeCount RETURN nodeCount")
    assert run_query(address, "CALL gds.degree.stream('g') YIELD score RETURN score") == [0]


def test_loopback_bolt_is_only_socket(original):
    status = original.status()
    bolt_address = ("127.0.0.1", urlsplit(status.uri).port)
    # An outgoing connection or a UDP broadcast would have another local address.
    sockets = psutil.Process(status.pid).net_connections("inet")
    assert {(tuple(connection.laddr), connection.type) for connection in sockets} == {
        (bolt_address, socket.SOCK_STREAM)
    }
    assert not psutil.Process(read_run_state(original).watcher_pid).net_connections("udp")


def test_telemetry_settings_are_disabled(original):
    # By pattern, so that a later Neo4j's new setting of this kind is checked too.
    statement = """
        SHOW SETTINGS YIELD name, value
        WHERE name =~ '.*(report|telemetry|fleet|discovery).*' AND value IN ['true', 'false']
        RETURN value"""
    assert run_query(original.start(), statement) == ["false"] * 4


def test_gds_write_mode_stores_result(original):
    address = original.start()
    run_query(address, "CALL gds.graph.project('w', 'Note', '*') YIELD nodeCount RETURN nodeCount")
    run_query(
        address, "CALL gds.degree.write('w', {writeProperty: 'degree'}) YIELD writeMillis RETURN 1"
    )
    assert run_query(address, "MATCH (n:Note) RETURN n.degree") == [0]


def test_password_is_required_and_stored_in_one_private_file(first_starts):
    server, outputs = first_starts
    address, status = server.start(), server.status()
    with pytest.raises(neo4j.exceptions.AuthError):
        read_notes(replace(address, password="neo4j"))
    assert status.password_file.stat().st_mode & 0o777 == 0o600
    files = [path for path in server.directory.rglob("*") if path.is_file()]
    secret = address.password.encode()
    assert [path for path in files if secret in path.read_bytes()] == [status.password_file]
    processes = map(psutil.Process, (status.pid, read_run_state(server).watcher_pid))
    visible = [address, status, outputs, [(p.cmdline(), p.environ()) for p in processes]]
    assert address.password not in repr(visible)
    assert "another-servers" not in repr(visible)


def test_load_csv_reads_only_import_directory(original):
    (original.directory / "import" / "words.csv").write_text("disk\n")
    statement = "LOAD CSV FROM '{}' AS row RETURN row[0]"
    assert run_query(original.start(), statement.format("file:///words.csv")) == ["disk"]
    with pytest.raises(neo4j.exceptions.ClientError, match="Couldn't load"):
        run_query(original.start(), statement.format(original.status().password_file.as_uri()))


def test_killed_watcher_is_restarted(original):
    before = read_run_state(original)
    kill_process(before.watcher_pid)
    original.start()
    assert read_run_state(original).pid == before.pid
    assert not has_exited(read_run_state(original).watcher_pid)


def test_copied_store_has_separate_server_and_survives_kill_and_move(original, copy, tmp_path):
    assert not copy.status().running
    assert not copy.stop()
    address = copy.start()
    run_query(address, "CREATE (:Note {text: 'second'})")
    assert read_notes(original.start()) == ["first"]
    assert not copy.status().keep_running

    kill_process(copy.status().pid)
    assert not copy.status().running
    assert copy.start() == address

    before = read_run_state(copy)
    moved = ManagedServer(copy.directory.rename(tmp_path / "moved"))
    try:
        assert read_notes(moved.start()) == ["first", "second"]
        assert has_exited(before.pid)
        assert not copy.directory.exists()
        last = read_run_state(moved)
    finally:
        shutil.rmtree(moved.directory)
    wait_until(lambda: has_exited(last.pid) and has_exited(last.watcher_pid))


def test_start_recovers_from_reused_pid_busy_port_and_lost_password(original, copy):
    layout = StoreLayout(copy.directory)
    with (
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other_process,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        busy_port = listener.getsockname()[1]
        replace(
            read_run_state(copy),
            path=str(copy.directory),
            identity=layout.read_identity(),
            pid=other_process.pid,
            watcher_pid=other_process.pid,
            port=busy_port,
        ).save(layout)
        layout.password.unlink()
        assert not copy.status().running
        assert not copy.stop()
        address = copy.start()
        assert urlsplit(address.uri).port != busy_port
        assert address.password != original.start().password
        assert read_notes(address) == ["first"]

        before = read_run_state(copy)
        assert copy.stop()
        assert has_exited(before.pid)
        assert has_exited(before.watcher_pid)
        other_process.communicate(b"\n")
        assert other_process.returncode == 0


def test_server_survives_sigint_and_stops_only_when_idle(copy):
    start_and_interrupt(copy, LEXISTACK_IDLE_SECONDS="2")
    before = read_run_state(copy)
    address = copy.start()

    def is_running_after(use_server):
        deadline = time.monotonic() + 3.5
        while time.monotonic() < deadline:
            use_server()
            time.sleep(0.7)
        return copy.status().pid == before.pid

    with neo4j.GraphDatabase.driver(
        address.uri, auth=(address.username, address.password)
    ) as driver:
        driver.verify_connectivity()
        assert is_running_after(lambda: None)
    assert is_running_after(copy.start)
    if sys.platform == "linux":
        assert is_running_after(lambda: run_query(address, "RETURN 1"))
    wait_until(lambda: not copy.status().running and has_exited(before.watcher_pid))
    assert "Stopped." in copy.status().log.read_text(encoding="utf-8")


def test_store_starts_after_interrupted_creation(tmp_path):
    server = ManagedServer(tmp_path)
    process = spawn_server_command(server, "start")
    try:
        wait_until((StoreLayout(tmp_path).databases / "system" / "neostore").exists)
        kill_process(read_run_state(server).pid)
        assert "Neo4j stopped while starting" in process.communicate()[1]
        # The creation marker must be removed even if the starting command has exited.
        start_and_interrupt(server)
        wait_until(lambda: not StoreLayout(tmp_path).creation_marker.exists())
        assert read_notes(server.start()) == []
    finally:
        server.stop()


def test_wrong_password_error_gives_remedy(copy):
    copy.status().password_file.write_text("not the password")
    with pytest.raises(ServerError, match=r"refused the password.*delete the file"):
        copy.start()
    assert not copy.status().running


def test_failed_start_reports_cause(copy):
    custom = copy.directory / "custom.conf"
    custom.write_text("no.such.setting=1\n")
    with pytest.raises(ServerError, match=r"no\.such\.setting"):
        copy.start()
    assert custom.read_text() == "no.such.setting=1\n"
    assert not copy.status().running


def test_start_rejects_files_locked_by_another_server(original, copy):
    shutil.rmtree(copy.directory / "data")
    (copy.directory / "data").symlink_to(original.directory / "data")
    with pytest.raises(ServerError, match="Another Neo4j is using"):
        copy.start()
    assert read_notes(original.start()) == ["first"]
