"""Opening Neo4j's driver, and sharing it among the threads of one process."""

import logging
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import neo4j
from neo4j.exceptions import ConfigurationError

from graphstore.errors import ServerError

_CREDENTIALS = re.compile(r"@|(?:password|pwd)=", re.IGNORECASE)

# The driver logs each retry as a warning, which Python would print if there were no handler.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


class SharedDriver:
    """The driver for the latest address. A replaced or closed one stays open while it is in use."""

    def __init__(self) -> None:
        self._address: tuple[str, Any] | None = None
        self._current: neo4j.Driver | None = None
        # Being the current driver counts as one reference.
        self._reference_counts: Counter[neo4j.Driver] = Counter()
        self._lock = threading.RLock()
        self._is_closed = False

    @contextmanager
    def acquire_driver(self, address: tuple[str, Any]) -> Iterator[neo4j.Driver]:
        """Yield the driver for `address`, which is the URI and the driver's `auth`."""
        with self._lock:
            driver = self._current
            if driver is None or address != self._address:
                driver = _open_driver(*address)
                self._set_current(None if self._is_closed else driver)
                self._address = address
            self._reference_counts[driver] += 1
        try:
            yield driver
        finally:
            self._release_driver(driver)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._set_current(None)

    def close_inherited_sockets(self) -> None:
        """In a forked child: close its copies of the descriptors, without ending the connections.

        The driver's `close` and its finalizers would shut the parent's connections down. Copies
        left open would keep a killed parent's transactions, and so its lock on the store, alive.
        """
        self._lock = threading.RLock()
        for driver in list(self._reference_counts):
            # The driver has no public access to its sockets. Only its Bolt pools keep any.
            for connections in getattr(driver._pool, "connections", {}).values():
                for connection in connections:
                    connection.socket._socket.close()
            driver._closed = True

    def _set_current(self, driver: neo4j.Driver | None) -> None:
        previous, self._current = self._current, driver
        if driver is not None:
            self._reference_counts[driver] += 1
        if previous is not None:
            self._release_driver(previous)

    def _release_driver(self, driver: neo4j.Driver) -> None:
        with self._lock:
            self._reference_counts[driver] -= 1
            if not self._reference_counts[driver]:
                driver.close()
                del self._reference_counts[driver]


def _open_driver(uri: str, auth: Any) -> neo4j.Driver:
    if _CREDENTIALS.search(uri):
        raise ServerError(
            "The URI must not hold a user or password: set NEO4J_USERNAME and NEO4J_PASSWORD."
        )
    is_basic_auth = isinstance(auth, tuple) and len(auth) in (0, 2, 3)
    # The driver would quote it in its own error.
    if not (auth is None or hasattr(auth, "__dict__") or is_basic_auth):
        raise ServerError("`auth` must be a tuple (user, password), or a token of Neo4j's driver.")
    try:
        return neo4j.GraphDatabase.driver(
            uri,
            auth=auth,
            connection_timeout=10,
            liveness_check_timeout=0.5,
            # A cluster needs time to elect a new leader.
            max_transaction_retry_time=30 if uri.startswith("neo4j") else 10,
            notifications_min_severity="OFF",
            warn_notification_severity="OFF",
            telemetry_disabled=True,
        )
    except (ConfigurationError, ValueError) as error:
        raise ServerError(
            f"{uri!r} is not a Neo4j address such as bolt://localhost:7687. {error}"
        ) from error
