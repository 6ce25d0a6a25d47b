"""The errors that Lexistack raises. Each message gives the bad value and the remedy."""

from collections.abc import Sequence
from os import PathLike


class LexistackError(Exception):
    """The base of every error that a user can correct."""


class InputError(LexistackError, ValueError):
    """A file, a record or an argument that cannot be used."""

    def __init__(
        self, message: str, *, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        prefix = "" if path is None else f"{path}: " if line is None else f"{path}, line {line}: "
        super().__init__(prefix + message)
        self.path = path
        self.line = line


class NotFoundError(LexistackError, KeyError):
    """A word, source, space or version that the store does not have."""

    def __init__(self, message: str, suggestions: Sequence[str] = ()) -> None:
        hint = f" Nearest: {', '.join(map(repr, suggestions))}." if suggestions else ""
        super().__init__(message + hint)
        self.suggestions = list(suggestions)

    def __str__(self) -> str:
        # KeyError would print the message as a quoted key.
        return str(self.args[0])


class UnknownWordError(NotFoundError):
    """A word with no vector. `suggestions` holds the nearest spellings."""


class ServerError(LexistackError):
    """Neo4j could not be installed, started or reached, or refused a statement."""


class StoreError(LexistackError):
    """The store is absent, damaged, of another format, or in the wrong state for the request."""


class StoreBusyError(StoreError):
    """Another writer holds the store's lock."""


class UnavailableError(LexistackError):
    """A package, plugin or device that the request needs is missing."""


def format_list(items: Sequence[str], limit: int = 20) -> str:
    """Join the first `limit` of `items` for a message, and append the number of the others."""
    return ", ".join(items[:limit]) + (f" and {len(items) - limit:,} more" if items[limit:] else "")
