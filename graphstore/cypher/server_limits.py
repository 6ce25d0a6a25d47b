"""Detection of a server that has run out of disk, memory or time."""

from collections.abc import Iterator
from contextlib import contextmanager

from neo4j.exceptions import Neo4jError

from graphstore.errors import ServerError
from graphstore.server.locations import Location, ManagedLocation


class ServerHaltedError(ServerError):
    """Neo4j failed to write its files, and serves nothing until it is restarted."""


@contextmanager
def detect_halt(location: Location, uri: str) -> Iterator[None]:
    """Raise `ServerHaltedError` on a halt. Stop a managed server, which then restarts on use."""
    try:
        yield
    except Neo4jError as error:
        # Neo4j does not report why it could not log a transaction.
        is_fatal = (error.code or "").startswith("Neo.DatabaseError.Transaction.")
        if not (is_fatal or "No space left on device" in (error.message or "")):
            raise
        if isinstance(location, ManagedLocation):
            from graphstore.server.disk import kill_failed_server

            raise ServerHaltedError(kill_failed_server(location.server.directory)) from error
        raise ServerHaltedError(
            f"Neo4j at {uri} could not write to its disk, which is probably full. Free space "
            "there, restart Neo4j, and run the command again; nothing that was saved is lost."
        ) from error


def is_limit_exceeded(error: ServerError) -> bool:
    """Whether `error` is from the server's memory or time limit, so that a retry would fail too."""
    code = getattr(error.__cause__, "code", None) or ""
    return "Memory" in code or "TimedOut" in code
