"""The process that stops a server when it is idle or its store is moved or deleted.

Run as `python -m graphstore.server.watcher DIRECTORY TOKEN IDLE_SECONDS`.
"""

import socket
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from graphstore.server import processes
from graphstore.server.layout import StoreLayout
from graphstore.server.state import HOST, RunState, read_state

_POLL_SECONDS = 0.25
# Well under the time for which a closed connection stays in the TCP table.
_ACTIVITY_CHECK_SECONDS = 10


class ActivityMonitor:
    """Detects whether a server has been used since the previous poll."""

    def __init__(self, layout: StoreLayout, jvm: psutil.Process, port: int) -> None:
        self._layout = layout
        self._jvm = jvm
        self._port = port
        self._last_use_ns = 0
        self._client_ports: set[int] = set()

    def poll_activity(self) -> bool:
        return any([self._poll_last_use(), self._poll_connections()])

    def _poll_last_use(self) -> bool:
        previous_ns = self._last_use_ns
        if self._layout.last_use.exists():
            self._last_use_ns = self._layout.last_use.stat().st_mtime_ns
        return self._last_use_ns != previous_ns

    def _poll_connections(self) -> bool:
        try:
            # The TCP table retains closed connections, so it also shows short-lived clients.
            endpoints = [(c.laddr, c.raddr, c.status) for c in psutil.net_connections("tcp")]
        except psutil.AccessDenied:  # macOS shows that table to root alone.
            endpoints = [(c.laddr, c.raddr, c.status) for c in self._jvm.net_connections("tcp")]
        previous_ports, self._client_ports = self._client_ports, set()
        connected = False
        for local, remote, status in endpoints:
            if local and remote and self._port in (local.port, remote.port):
                self._client_ports.add(remote.port if local.port == self._port else local.port)
                connected |= local.port == self._port and status == psutil.CONN_ESTABLISHED
        return connected or bool(self._client_ports - previous_ports)


def watch_server(layout: StoreLayout, token: str, idle_seconds: float) -> None:
    """Poll the server until it exits."""
    state = _read_matching_state(layout, token)
    if state is None or (jvm := state.find_process(state.pid)) is None:
        return
    monitor = ActivityMonitor(layout, jvm, state.port)
    check_interval = min(_ACTIVITY_CHECK_SECONDS, idle_seconds / 4)
    last_use = last_check = time.monotonic()
    while not processes.has_exited(jvm):
        now = time.monotonic()
        if (state := _read_matching_state(layout, token)) is None:
            # A graceful stop would write to the old path, where another store may be by now.
            processes.stop_process(jvm, gracefully=False)
        elif layout.creation_marker.exists() and _is_port_open(state.port):
            # The process that started the server may have exited, and clients can now write.
            layout.creation_marker.unlink(missing_ok=True)
        elif not state.keep_running and now - last_check > check_interval:
            last_check = now
            if monitor.poll_activity() or (
                now - last_use > idle_seconds and not _stop_if_idle(layout, token, jvm, monitor)
            ):
                last_use = now
        time.sleep(_POLL_SECONDS)


def _is_port_open(port: int) -> bool:
    with socket.socket() as connection:
        connection.settimeout(1)
        return connection.connect_ex((HOST, port)) == 0


def _read_matching_state(layout: StoreLayout, token: str) -> RunState | None:
    state = read_state(layout)
    try:
        return state if state and state.token == token and state.is_for_directory(layout) else None
    except FileNotFoundError:
        return None


def _stop_if_idle(
    layout: StoreLayout, token: str, jvm: psutil.Process, monitor: ActivityMonitor
) -> bool:
    try:
        with FileLock(layout.lock, timeout=0, mode=0o600):
            state = _read_matching_state(layout, token)
            if state is None or state.keep_running:
                return False
            # A client touches `last_use` and then reads `ready`, with no lock. With the opposite
            # order here, either its use is detected, or it waits for the lock and starts a server.
            replace(state, ready=False).save(layout)
            if monitor.poll_activity():
                state.save(layout)
                return False
            processes.stop_process(jvm)
            return True
    except Timeout:
        return False


if __name__ == "__main__":
    watch_server(StoreLayout(Path(sys.argv[1])), sys.argv[2], float(sys.argv[3]))
