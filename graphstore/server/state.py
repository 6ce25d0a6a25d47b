"""The state file of a store's latest server, shared by all clients and the watcher."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from graphstore.server.layout import StoreLayout, write_private_file

if TYPE_CHECKING:
    from psutil import Process

HOST = "127.0.0.1"


@dataclass(frozen=True, kw_only=True)
class RunState:
    """Written only under the store's lock, and kept after a stop so that the port is reused.

    `token` is on the command lines of the JVM and its watcher, which guards against reuse of their
    process ids. `path` and `identity` detect a moved or copied store.
    """

    token: str
    path: str
    identity: str
    port: int
    pid: int
    java_version: str
    watcher_pid: int | None = None
    ready: bool = False
    keep_running: bool = False

    @property
    def uri(self) -> str:
        return f"bolt://{HOST}:{self.port}"

    def is_for_directory(self, layout: StoreLayout) -> bool:
        """Whether the server was started on this directory, at its current path."""
        return self.path == str(layout.directory) and self.identity == layout.read_identity()

    def find_process(self, pid: int | None) -> "Process | None":
        """Return the live process `pid` if this run's token is on its command line."""
        import psutil

        with suppress(psutil.Error):
            if pid and self.token in " ".join((process := psutil.Process(pid)).cmdline()):
                return process
        return None

    def save(self, layout: StoreLayout) -> "RunState":
        write_private_file(layout.state, json.dumps(asdict(self)))
        return self


def read_state(layout: StoreLayout) -> RunState | None:
    """Return the state, or None if the file is missing or corrupt."""
    try:
        return RunState(**json.loads(layout.state.read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return None


def read_live_state(layout: StoreLayout) -> RunState | None:
    """Return the state if its JVM is running on this directory."""
    state = read_state(layout)
    is_live = state and state.is_for_directory(layout) and state.find_process(state.pid)
    return state if is_live else None
