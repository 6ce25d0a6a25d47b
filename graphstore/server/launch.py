"""Start of a store's JVM and its watcher, and the wait for readiness."""

import os
import re
import secrets
import shutil
import socket
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from graphstore.errors import ServerError
from graphstore.progress import Progress
from graphstore.server import password
from graphstore.server.jars import install_jars, read_pinned_jars, read_pinned_versions
from graphstore.server.java import JavaRuntime, find_java
from graphstore.server.layout import StoreLayout, write_private_file
from graphstore.server.probe import probe_server
from graphstore.server.processes import spawn_process, stop_process
from graphstore.server.settings import ServerSettings, read_idle_seconds, read_settings
from graphstore.server.state import HOST, RunState, read_state
from graphstore.server.versions import ServerVersions, check_upgrade, record_versions

# Above Neo4j's default 7687, and below the ephemeral port range.
_PORTS = range(17687, 27687)
# Recovery after a crash replays the transaction log first, which can take minutes.
_START_TIMEOUT_SECONDS = 600
# How long the server may reject statements after the Bolt port opens.
_REJECTION_TIMEOUT_SECONDS = 10
# How long a killed JVM may keep its file locks.
_UNLOCK_TIMEOUT_SECONDS = 3


@dataclass(frozen=True, kw_only=True)
class Runtime:
    """The inputs of a launch that are outside the store."""

    java: JavaRuntime
    jar_home: Path
    settings: ServerSettings
    versions: ServerVersions


def prepare_runtime(layout: StoreLayout, progress: Progress) -> Runtime:
    """Check the settings, find Java and install the jars, without touching the store."""
    read_idle_seconds()
    settings = read_settings(layout)
    versions = read_pinned_versions()
    check_upgrade(layout, versions)
    java = find_java()
    jar_home = install_jars(read_pinned_jars(), progress=progress)
    return Runtime(java=java, jar_home=jar_home, settings=settings, versions=versions)


def start_server(layout: StoreLayout, runtime: Runtime, progress: Progress) -> RunState:
    """Start a server and wait until it is ready. The caller holds the store's lock."""
    _require_unlocked_files(layout)
    record_versions(layout, runtime.versions, progress)
    progress(f"Starting Neo4j for {layout.directory}")
    while True:
        state = ensure_watcher(layout, _spawn_jvm(layout, runtime))
        try:
            wait_until_ready(layout, state)
        except ServerError:
            # Another program can take the port in the seconds before Neo4j binds it.
            if _is_port_free(state.port):
                raise
        else:
            return state


def _spawn_jvm(layout: StoreLayout, runtime: Runtime) -> RunState:
    if layout.creation_marker.exists():
        # Neo4j cannot recover a database whose creation was interrupted.
        for directory in (layout.databases, layout.transactions):
            shutil.rmtree(directory, ignore_errors=True)
    elif not (layout.databases.exists() or layout.transactions.exists()):
        layout.creation_marker.touch(mode=0o600)
    password.prepare_password(layout)
    port = _choose_port(layout)
    config = runtime.settings.render_config(layout, jar_home=runtime.jar_home, port=port)
    write_private_file(layout.settings, config)
    write_private_file(layout.log, "")
    token = secrets.token_hex(8)
    command = _build_command(layout, runtime, token)
    jvm = spawn_process(command, cwd=layout.directory, log=layout.log, env=_build_environment())
    try:
        return RunState(
            token=token,
            path=str(layout.directory),
            identity=layout.read_identity(),
            port=port,
            pid=jvm.pid,
            java_version=runtime.java.version,
        ).save(layout)
    except BaseException:
        # A JVM that is not in the state file could never be found or stopped.
        jvm.kill()
        raise


def ensure_watcher(layout: StoreLayout, state: RunState) -> RunState:
    """Start the process that stops an idle server, unless it is running."""
    if state.find_process(state.watcher_pid):
        return state
    arguments = [str(layout.directory), state.token, str(read_idle_seconds())]
    watcher = spawn_process(
        [sys.executable, "-m", "graphstore.server.watcher", *arguments],
        # From here, -m finds this copy of the package, whether or not it is installed.
        cwd=Path(__file__).parents[2],
        log=layout.log,
        env=password.build_child_environment(),
    )
    return replace(state, watcher_pid=watcher.pid).save(layout)


def wait_until_ready(layout: StoreLayout, state: RunState) -> None:
    """Wait until the database responds. On failure, stop the JVM and raise ServerError."""
    auth = password.USERNAME, password.read_password(layout)
    start_time = time.monotonic()
    deadline = start_time + _START_TIMEOUT_SECONDS
    while True:
        failure = probe_server(state.uri, auth)
        if failure is None:
            layout.creation_marker.unlink(missing_ok=True)
            return
        jvm = state.find_process(state.pid)
        # A process that has only just been spawned may not show its command line yet.
        if jvm is None and time.monotonic() > start_time + 0.5:
            raise _build_start_error("Neo4j stopped while starting", layout.log)
        if failure.startswith("Neo."):
            deadline = min(deadline, time.monotonic() + _REJECTION_TIMEOUT_SECONDS)
        wrong_password = ".Security." in failure
        if jvm and (wrong_password or time.monotonic() > deadline):
            stop_process(jvm)
            if wrong_password:
                raise ServerError(
                    f"Neo4j refused the password in {layout.password}. Put the right one there, "
                    "or delete the file to get a new one; the graph is kept."
                )
            raise _build_start_error(f"Neo4j did not become ready ({failure})", layout.debug_log)
        time.sleep(0.5 if failure.startswith("Neo.") else 0.05)


def _require_unlocked_files(layout: StoreLayout) -> None:
    """Raise ServerError if a server that is not in the state file has locked the database."""
    store_lock = layout.databases / "store_lock"
    if sys.platform != "win32" and store_lock.exists():
        import fcntl

        deadline = time.monotonic() + _UNLOCK_TIMEOUT_SECONDS
        with store_lock.open("ab") as stream:
            while time.monotonic() < deadline:
                with suppress(BlockingIOError, PermissionError):
                    fcntl.lockf(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    return
                time.sleep(0.05)
        raise ServerError(
            f"Another Neo4j is using {layout.directory}, perhaps from another machine or "
            f"container. Stop the process that holds {store_lock}, or use "
            "`lexistack.connect(uri)`."
        )


def _is_port_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


def _choose_port(layout: StoreLayout) -> int:
    previous = read_state(layout)
    # A copy has the original's password, so on the same port it could be mistaken for it.
    directory, identity = str(layout.directory), layout.read_identity()
    is_same_store = previous and (previous.path == directory or previous.identity == identity)
    if previous and is_same_store and _is_port_free(previous.port):
        return previous.port
    for port in secrets.SystemRandom().sample(_PORTS, 100):
        if _is_port_free(port):
            return port
    raise ServerError(f"Cannot bind a port on {HOST}. Allow it, or use `lexistack.connect(uri)`.")


def _build_command(layout: StoreLayout, runtime: Runtime, token: str) -> list[str]:
    class_path = [str(runtime.jar_home / directory / "*") for directory in ("lib", "plugins")]
    return [
        str(runtime.java.executable),
        f"-Dlexistack.run={token}",
        *runtime.settings.jvm_flags,
        *("-cp", os.pathsep.join(class_path)),
        "org.neo4j.server.Neo4jCommunity",
        f"--home-dir={layout.directory}",
        f"--config-dir={layout.run}",
        "--console-mode",
    ]


def _build_environment() -> dict[str, str]:
    environment = password.build_child_environment()
    if sys.platform == "linux" and sys.getfilesystemencoding() == "utf-8":
        # Java takes the encoding of file names from the locale, and under LANG=C that is ASCII.
        environment["LC_ALL"] = "C.UTF-8"
    return environment


def _build_start_error(summary: str, log: Path) -> ServerError:
    text = log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
    # debug.log is JSON, in which a stack trace is one string.
    text = text.replace("\\nCaused by: ", "\nCaused by: ").replace("\\n\\tat ", "\n")
    # The last match is the root cause of Java's exception chain, or the JVM's own error.
    causes = re.findall(
        r"^(?:Caused by: |Exception in thread \S+ |Error: |(?=Unrecognized ))(.+)", text, re.M
    )
    cause = f": {causes[-1].strip().rstrip('.')}" if causes else ""
    return ServerError(f"{summary}{cause}. See {log}.")
