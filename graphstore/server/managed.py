"""Start, stop and status of a store's managed Neo4j.

Every look-up locates the running server, so everything else is imported lazily.
"""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from graphstore.errors import ServerError, StoreError
from graphstore.progress import Progress, ignore_progress
from graphstore.server.layout import StoreLayout
from graphstore.server.password import USERNAME, read_password
from graphstore.server.state import RunState, read_live_state, read_state

if TYPE_CHECKING:
    from psutil import Process

_ADDRESS_TTL_SECONDS = 1.0


@dataclass(frozen=True)
class Address:
    """The URI and credentials for a driver."""

    uri: str
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class ServerStatus:
    """`pid` (the JVM's), `uri` and `java_version` are None while the server is stopped."""

    running: bool
    pid: int | None
    uri: str | None
    username: str
    password_file: Path
    keep_running: bool
    log: Path
    neo4j_version: str
    gds_version: str
    java_version: str | None


class ManagedServer:
    """The Neo4j of the store in `directory`. Safe to use from many processes at once."""

    def __init__(self, directory: Path) -> None:
        self.directory = Path(os.path.realpath(Path(directory).expanduser()))
        self._layout = StoreLayout(self.directory)
        self._cached_address: tuple[Address, Process, float] | None = None

    @property
    def exists(self) -> bool:
        """Whether the directory is a store."""
        with self._translate_os_errors():
            return self._layout.marker.is_file()

    @property
    def cache_directory(self) -> Path:
        """The directory in which clients cache decoded blocks."""
        return self._layout.cache

    def start(
        self,
        *,
        create: bool = False,
        keep_running: bool = False,
        progress: Progress = ignore_progress,
    ) -> Address:
        """Return the address of a ready server, installing and starting it if necessary.

        The server stops when idle, unless any call has passed `keep_running`.
        """
        with self._translate_os_errors():
            if create:
                self._layout.require_store_or_empty()
            else:
                self._require_store()
            if state := read_live_state(self._layout):
                self._layout.restrict_permissions()
                # Touch `last_use` before reading the state; the watcher uses the opposite order.
                self._layout.last_use.touch(mode=0o600)
                state = read_live_state(self._layout)
            if state is None or not self._is_ready(state, keep_running):
                state = self._ensure_running(keep_running, progress)
            return Address(state.uri, USERNAME, read_password(self._layout))

    def resolve_address(self, progress: Progress = ignore_progress) -> Address:
        """Like `start`, but fast enough to call before each query.

        For one second after a full check, it checks only that the JVM is alive.
        """
        from graphstore.server.processes import is_alive

        if self._cached_address:
            address, jvm, expiry = self._cached_address
            if time.monotonic() < expiry and is_alive(jvm):
                return address
        address, state = self.start(progress=progress), read_state(self._layout)
        if state and state.uri == address.uri and (process := state.find_process(state.pid)):
            self._cached_address = address, process, time.monotonic() + _ADDRESS_TTL_SECONDS
        return address

    def stop(self) -> bool:
        """Stop the server and wait until it exits. Return whether it was running."""
        with self._translate_os_errors():
            self._require_store()
            with self._acquire_lock():
                return self._stop_processes()

    def status(self) -> ServerStatus:
        """Return the status, without starting the server or resetting its idle timer."""
        from graphstore.server.jars import read_pinned_versions
        from graphstore.server.versions import read_versions

        with self._translate_os_errors():
            self._require_store()
            state = read_live_state(self._layout)
            # A server that an earlier release started runs until it is stopped.
            versions = (state and read_versions(self._layout)) or read_pinned_versions()
        return ServerStatus(
            running=state is not None,
            pid=state.pid if state else None,
            uri=state.uri if state else None,
            username=USERNAME,
            password_file=self._layout.password,
            keep_running=state.keep_running if state else False,
            log=self._layout.log,
            neo4j_version=versions.neo4j,
            gds_version=versions.gds,
            java_version=state.java_version if state else None,
        )

    def _require_store(self) -> None:
        if not self.exists:
            remedy = "Create one with `create=True`, or name another with `directory=`."
            raise StoreError(f"There is no store in {self.directory}. {remedy}")

    def _is_ready(self, state: RunState, keep_running: bool) -> bool:
        return (
            state.ready
            and (state.keep_running or not keep_running)
            and state.find_process(state.watcher_pid) is not None
            and bool(read_password(self._layout))
        )

    def _ensure_running(self, keep_running: bool, progress: Progress) -> RunState:
        from graphstore.server import disk, launch

        layout = self._layout
        # Before any write, so that a missing Java leaves the directory as it was.
        runtime = None if read_live_state(layout) else launch.prepare_runtime(layout, progress)
        layout.create_directories()
        with self._acquire_lock():
            state = read_live_state(layout) if read_password(layout) else None
            if state:
                state = launch.ensure_watcher(layout, state)
                try:
                    launch.wait_until_ready(layout, state)
                except ServerError:
                    # The server was stopping or half started. Start a new one.
                    state = None
            if state is None:
                runtime = runtime or launch.prepare_runtime(layout, progress)
                self._stop_processes()
                disk.require_disk_space(self.directory)
                state = launch.start_server(layout, runtime, progress)
            layout.last_use.touch(mode=0o600)
            keep_running = keep_running or state.keep_running
            return replace(state, ready=True, keep_running=keep_running).save(layout)

    def _stop_processes(self) -> bool:
        from graphstore.server.processes import stop_process

        state = read_state(self._layout)
        # A copy's state file names the original's server, which must keep running.
        if state is None or state.identity != self._layout.read_identity():
            return False
        jvm = state.find_process(state.pid)
        if jvm:
            # A full disk must not keep a server from being stopped.
            with suppress(OSError):
                replace(state, ready=False, keep_running=False).save(self._layout)
            # The JVM of a moved store would write its last files to the old path.
            stop_process(jvm, gracefully=state.is_for_directory(self._layout))
        if watcher := state.find_process(state.watcher_pid):
            stop_process(watcher)
        return jvm is not None

    @contextmanager
    def _acquire_lock(self) -> Iterator[None]:
        from filelock import FileLock

        with FileLock(self._layout.lock, mode=0o600):
            yield

    @contextmanager
    def _translate_os_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT) and self.directory.is_dir():
                from graphstore.server.disk import describe_full_disk

                raise StoreError(describe_full_disk(self.directory)) from error
            if error.filename is None:
                raise
            raise StoreError(
                f"Cannot use the store in {self.directory}: {error.strerror} ({error.filename}). "
                "A store needs a directory that you own and can write to."
            ) from error
