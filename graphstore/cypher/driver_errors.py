"""Translation of driver and server errors into Lexistack's errors, with a remedy."""

import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from neo4j import exceptions
from neo4j.exceptions import DriverError, IncompleteCommit, Neo4jError

from graphstore.cypher.read_only import WRITE_HINT
from graphstore.errors import ServerError
from graphstore.server.locations import Location, ManagedLocation

# By a part of the error's code.
_REMEDIES = {
    "Memory": "Give the server more heap (for a store's own, set LEXISTACK_HEAP), or raise the "
    "limit that it names.",
    "TransactionTimedOut": "Raise the server's db.transaction.timeout.",
    "DatabaseNotFound": "Check NEO4J_DATABASE.",
    "Security.Forbidden": "Use an account that has this privilege.",
}
_JAVA_EXCEPTION = re.compile(r"Caused by: (?:\w+\.)+[\w$]+: ")
# The first of these is followed by a dump of the vector.
_INVALID_VECTOR = re.compile(
    r"Vector must only contain finite values.*|(?<=is not a valid vector) for this similarity.*",
    re.DOTALL,
)


@contextmanager
def translate_errors(location: Location, uri: str, *, has_connected: bool = True) -> Iterator[None]:
    """Raise driver errors as `ServerError`. `has_connected` rules out a wrong scheme in `uri`."""
    try:
        yield
    except exceptions.AuthError as error:
        raise ServerError(_describe_login_failure(location, uri)) from error
    except Neo4jError as error:
        raise ServerError(_describe_server_error(error)) from error
    except (exceptions.ServiceUnavailable, exceptions.SessionExpired) as error:
        raise ServerError(_describe_unavailable(location, uri, error, has_connected)) from error
    except exceptions.ConnectionPoolError as error:
        raise ServerError(
            f"No connection to Neo4j at {uri} became available in time. Run fewer queries at once "
            f"on one store, and check that the server responds. ({_get_reason(error)})"
        ) from error
    except exceptions.BrokenRecordError as error:
        raise ServerError(
            f"The result has a value that Python cannot represent ({error.__cause__}). {error}. "
            "Return it as text, with toString()."
        ) from error
    except DriverError as error:
        raise ServerError(
            f"Neo4j's driver failed with {type(error).__name__}: {_get_reason(error)}"
        ) from error


def _describe_login_failure(location: Location, uri: str) -> str:
    if isinstance(location, ManagedLocation):
        return (
            f"The server of {location.server.directory} refused the store's password. Delete the "
            "file `password` there; the next command makes a new one and keeps the graph."
        )
    return f"{uri} refused the user name or password. Check NEO4J_USERNAME and NEO4J_PASSWORD."


def _describe_server_error(error: Neo4jError) -> str:
    code = error.code or ""
    if code == "Neo.ClientError.Statement.AccessMode":
        return f"The query writes, and {WRITE_HINT}"
    message = f"Neo4j answered: {_JAVA_EXCEPTION.sub('', error.message or '')}"
    if invalid := _INVALID_VECTOR.search(message):
        context = message[: invalid.start()].rstrip(": ").removesuffix("Neo4j answered")
        rule = "A query vector must be finite and not all zeros."
        return f"{context}. {rule}" if context else rule
    remedy = next((text for part, text in _REMEDIES.items() if part in code), None)
    return f"{message.rstrip('. ')}. {remedy}" if remedy else message


def _describe_unavailable(
    location: Location, uri: str, error: DriverError, has_connected: bool
) -> str:
    outcome = " The last write may have been saved." if isinstance(error, IncompleteCommit) else ""
    if isinstance(location, ManagedLocation):
        directory = location.server.directory
        return (
            f"The server of {directory} stopped or closed the connection.{outcome} Try again, "
            f"which restarts it if necessary. Its logs are in {directory / 'logs'}."
        )
    causes = list(_walk_causes(error))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return (
                f"The certificate of {uri} is not trusted: {cause.verify_message.rstrip('.')}. "
                "Set SSL_CERT_FILE to its authority's certificate, or skip the check by writing "
                "+ssc for +s."
            )
    if has_connected:
        return (
            f"The connection to Neo4j at {uri} was lost.{outcome} Check the server and the "
            f"network, and try again. ({_get_reason(error)})"
        )
    advice = "Check the address, and that the server is running."
    if not any(isinstance(cause, ConnectionRefusedError | socket.gaierror) for cause in causes):
        advice += (
            " Leave out the + part if it has no TLS." if "+s" in uri else " It may need TLS (+s)."
        )
    if uri.startswith("neo4j"):
        advice += " For one server behind a proxy or a mapped port, write bolt for neo4j."
    return f"Neo4j at {uri} cannot be reached. {advice} ({_get_reason(error)})"


def _get_reason(error: DriverError) -> str:
    return str(error).strip().rpartition("\n")[2]


def _walk_causes(error: BaseException) -> Iterator[BaseException]:
    yield error
    # The driver groups the failures of a host's addresses.
    for inner in (*getattr(error, "exceptions", ()), error.__cause__):
        if inner is not None:
            yield from _walk_causes(inner)
