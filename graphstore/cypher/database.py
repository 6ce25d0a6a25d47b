"""A connection to Neo4j, whose failures become Lexistack's errors."""

import os
import re
from asyncio import CancelledError
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import neo4j
from neo4j.exceptions import IncompleteCommit

from graphstore.cypher.driver_errors import translate_errors
from graphstore.cypher.drivers import SharedDriver
from graphstore.cypher.hints import UnknownName, find_unknown_names, suppress_driver_log
from graphstore.cypher.read_only import check_read_only
from graphstore.cypher.results import convert_value
from graphstore.cypher.server_limits import detect_halt
from graphstore.errors import ServerError, StoreError
from graphstore.runtime.fork_handlers import register_for_reset
from graphstore.server.locations import Location

Transaction = neo4j.ManagedTransaction

_MIN_SERVER_VERSION = (5, 26)
_QUERY_CACHE_SIZE = 1000
_COMMIT_ATTEMPTS = 3


class _UnloggedList(list[Any]):
    def __repr__(self) -> str:
        return f"<{len(self)} values>"


class _UnloggedBytes(bytes):
    def __repr__(self) -> str:
        return f"<{len(self)} bytes>"


def wrap_bulk_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Wrap the lists and bytes among `parameters` in types with a short `repr`.

    The driver formats them for its debug log even when that is off, which for vectors takes ten
    times as long as sending them.
    """
    wrappers: dict[type, type] = {list: _UnloggedList, bytes: _UnloggedBytes}
    return {
        name: wrappers[type(value)](value) if type(value) in wrappers else value
        for name, value in parameters.items()
    }


class Database:
    """Connects on first use, and again in each forked child.

    `location` is resolved before each session, so that a managed server that has stopped is
    started again, and found if its port has changed.
    """

    def __init__(self, location: Location) -> None:
        self.location = location
        self._is_closed = False
        # By process id, since servers such as uWSGI fork without running Python's fork handlers.
        self._drivers: dict[int, SharedDriver] = {}
        self._read_only_queries: set[str] = set()
        register_for_reset(self)

    @property
    def uri(self) -> str:
        return self.location.resolve_address()[0]

    def check_server(self) -> None:
        """Raise unless the server is reachable and new enough. It is not retried."""
        with (
            self._acquire_driver() as (driver, uri),
            translate_errors(self.location, uri, has_connected=False),
        ):
            agent = driver.get_server_info().agent
        # Aura's agent is "Neo4j/5.27-aura"; an agent with no version is accepted.
        version = re.search(r"/(\d+)\.(\d+)", agent)
        if version and tuple(map(int, version.groups())) < _MIN_SERVER_VERSION:
            raise ServerError(f"{uri} runs {agent}, but Lexistack needs Neo4j 5.26 or later.")

    def close(self) -> None:
        self._is_closed = True
        self._get_shared_driver().close()

    def reset_after_fork(self) -> None:
        for shared_driver in self._drivers.values():
            shared_driver.close_inherited_sockets()
        self._drivers = {}

    def read(self, statement: str, /, **parameters: Any) -> list[neo4j.Record]:
        with self.open_session(write=False) as session:
            return session.execute_read(lambda tx: list(tx.run(statement, parameters)))

    def write(self, statement: str, /, **parameters: Any) -> list[neo4j.Record]:
        return self.run_transaction(lambda tx: list(tx.run(statement, parameters)))

    def run_transaction[Result](self, function: Callable[[Transaction], Result]) -> Result:
        """Run `function` in one write transaction, and retry it after a transient error."""
        with self.open_session(write=True) as session:
            return session.execute_write(function)

    def run_idempotent[Result](self, function: Callable[[Transaction], Result]) -> Result:
        """Run a transaction, and retry if the commit's response is lost: it may commit twice."""
        for _ in range(_COMMIT_ATTEMPTS - 1):
            try:
                return self.run_transaction(function)
            except ServerError as error:
                if not isinstance(error.__cause__, IncompleteCommit):
                    raise
        return self.run_transaction(function)

    def run_user_query(
        self, query: str, parameters: Mapping[str, Any], *, write: bool
    ) -> tuple[list[dict[str, Any]], list[UnknownName]]:
        """Return the rows, and the names in `query` that the database does not have."""
        # An implicit transaction, since `CALL { ... } IN TRANSACTIONS` runs in no other.
        with (
            self.open_session(write=write, notifications_min_severity="WARNING") as session,
            suppress_driver_log(),
        ):
            if not (write or query in self._read_only_queries):
                check_read_only(session, query, dict(parameters))
                if len(self._read_only_queries) >= _QUERY_CACHE_SIZE:
                    self._read_only_queries.clear()
                self._read_only_queries.add(query)
            result = session.run(query, dict(parameters))
            # All records first: a later one may have the nodes of an earlier one's relationship.
            keys, records = result.keys(), list(result)
            rows = [dict(zip(keys, map(convert_value, record), strict=True)) for record in records]
            return rows, find_unknown_names(result.consume())

    @contextmanager
    def open_session(self, *, write: bool, **config: Any) -> Iterator[neo4j.Session]:
        with self._acquire_driver() as (driver, uri):
            session = driver.session(
                database=self.location.database_name,
                default_access_mode=neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS,
                # On a cluster, this client then reads its own writes.
                bookmark_manager=driver.execute_query_bookmark_manager,
                fetch_size=-1,
                **config,
            )
            with (
                translate_errors(self.location, uri),
                detect_halt(self.location, uri),
                _close_on_exit(session),
            ):
                yield session

    @contextmanager
    def _acquire_driver(self) -> Iterator[tuple[neo4j.Driver, str]]:
        shared_driver = self._get_shared_driver()
        if self._is_closed:
            raise StoreError("This store is closed. Open it again.")
        address = self.location.resolve_address()
        with shared_driver.acquire_driver(address) as driver:
            yield driver, address[0]

    def _get_shared_driver(self) -> SharedDriver:
        pid = os.getpid()
        return self._drivers.get(pid) or self._drivers.setdefault(pid, SharedDriver())


@contextmanager
def _close_on_exit(session: neo4j.Session) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        # Closing would wait for the statement, or for the response to a partial message. This makes
        # the driver drop the connection, upon which Neo4j rolls back.
        session.__exit__(CancelledError, None, None)
        raise
    finally:
        session.close()
