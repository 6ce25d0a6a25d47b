"""The lock that gives one writer at a time access to a store."""

import getpass
import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime

from neo4j.exceptions import DriverError, Neo4jError

from graphstore.cypher.database import Database
from graphstore.cypher.store_node import Lease
from graphstore.errors import ServerError, StoreBusyError
from graphstore.progress import Progress

_POLL_SECONDS = 0.25
_TAKE_LOCK = "MATCH (lock:LexistackLock) SET lock.held = true"
_PROBE_TIMEOUT_SECONDS = 1
_MAX_PROBE_TIMEOUT_SECONDS = 16
_UNKNOWN_HOLDER = "a transaction that this Neo4j account cannot identify"


@contextmanager
def acquire_lease(
    database: Database, job: str, wait: float | None, progress: Progress
) -> Iterator[Lease]:
    """Take the lock, and fence off any earlier writer that has lost it."""
    with acquire_lock(database, job, wait, progress):
        yield Lease(database)


@contextmanager
def acquire_lock(
    database: Database, job: str, wait: float | None, progress: Progress
) -> Iterator[None]:
    """Take the lock, waiting up to `wait` seconds for another writer (None: no timeout).

    The lock is an open transaction, so it writes nothing, and Neo4j frees it when its holder dies.
    """
    deadline = time.monotonic() + (float("inf") if wait is None else wait)
    reported = None
    with ExitStack() as stack:
        while holder := _try_lock(database, job, stack):
            if time.monotonic() >= deadline:
                raise StoreBusyError(f"Another writer holds the store: {holder}. Try again later.")
            if holder != reported:
                progress(f"Waiting for another writer: {holder}.")
                reported = holder
            time.sleep(_POLL_SECONDS)
        yield


def _try_lock(database: Database, job: str, stack: ExitStack) -> str | None:
    """Add the lock to `stack`, or else return a description of its holder.

    Neo4j has no non-blocking lock. So writers test and take it one at a time, under a guard lock
    that each holds for just that long.
    """
    # Also before the guard, so that waiting writers do not queue behind each other's probes.
    if holder := _find_holder(database):
        return holder
    with _hold_locks(database, "MATCH (:Lexistack)-[guard:HAS_LOCK]->() SET guard.held = true"):
        if holder := _find_holder(database):
            return holder
        since = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
        user = f"{_get_user_name()}@{socket.gethostname()}"
        owner = f"`{job}` by {user}, process {os.getpid()}, since {since}"
        stack.enter_context(_hold_locks(database, _TAKE_LOCK, lexistack_writer=owner))
    return None


@contextmanager
def _hold_locks(
    database: Database, statement: str, timeout: float = 0, **metadata: str
) -> Iterator[None]:
    """Hold the locks that `statement` takes, then roll it back. A `timeout` of 0 is no timeout."""
    with database.open_session(write=True) as session:
        tx = session.begin_transaction(metadata=metadata, timeout=timeout)
        try:
            tx.run(statement).consume()
            yield
        finally:
            # A dropped connection holds no lock, and must not mask the job's own result.
            with suppress(DriverError, Neo4jError):
                tx.close()


def _find_holder(database: Database) -> str | None:
    """Return a description of the lock's holder, or None if the lock is free."""
    holder = _find_visible_holder(database)
    if holder or not _is_lock_held(database):
        return holder
    # A writer of this account may have taken the lock just before the probe.
    return _find_visible_holder(database) or _UNKNOWN_HOLDER


def _is_lock_held(database: Database, timeout: float = _PROBE_TIMEOUT_SECONDS) -> bool:
    """Whether a transaction times out while it waits for the lock. This needs no privilege."""
    try:
        with _hold_locks(database, _TAKE_LOCK, timeout):
            return False
    except ServerError as error:
        code = getattr(error.__cause__, "code", None) or ""
        if code.endswith((".LockClientStopped", ".LockAcquisitionTimeout")):
            return True
        # It timed out for another reason than the lock, so the server is slow.
        if "TransactionTimedOut" in code and timeout < _MAX_PROBE_TIMEOUT_SECONDS:
            return _is_lock_held(database, 2 * timeout)
        raise


def _find_visible_holder(database: Database) -> str | None:
    """Find the holder's metadata. In Enterprise Edition, an ordinary account sees only its own."""
    statement = """
        SHOW TRANSACTIONS YIELD database, metaData, startTime, status
        WHERE metaData.lexistack_writer IS NOT NULL AND database = $name
            AND NOT status STARTS WITH 'Terminated'
        RETURN metaData.lexistack_writer ORDER BY startTime"""
    ((name,),) = database.read("CALL db.info() YIELD name")
    # Run as a write, so that it is routed to a cluster's leader.
    holders = database.write(statement, name=name)
    return holders[0][0] if holders else None


def _get_user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
