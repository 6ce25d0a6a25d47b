"""Neo4j's notifications of labels, relationship types and properties that do not exist."""

import logging
import re
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import neo4j

from graphstore.cypher import schema

# The kind of name for each GQL status, and the statement that lists the existing names.
_NAME_KINDS = {
    "01N50": ("label", "CALL db.labels()"),
    "01N51": ("relationship type", "CALL db.relationshipTypes()"),
    "01N52": ("property", "CALL db.propertyKeys()"),
}
# Lexistack's own names are valid even in a store that does not use them yet.
_SCHEMA_NAMES: dict[str, Container[str]] = {
    "label": schema.LABELS,
    "relationship type": schema.MANAGED_LINKS,
    "property": {schema.RETAINED}.union(
        *schema.NODE_PROPERTIES.values(), *schema.LINK_PROPERTIES.values()
    ),
}

_is_collecting = ContextVar("is_collecting", default=False)
# The driver would log each notification as a warning, including the false positives.
logging.getLogger("neo4j.notifications").addFilter(lambda record: not _is_collecting.get())


class UnknownName(NamedTuple):
    status: str
    name: str


@contextmanager
def suppress_driver_log() -> Iterator[None]:
    token = _is_collecting.set(True)
    try:
        yield
    finally:
        _is_collecting.reset(token)


def find_unknown_names(summary: neo4j.ResultSummary) -> list[UnknownName]:
    """Return the names that the server did not recognize, except those of Lexistack's schema."""
    names = []
    for notification in summary.gql_status_objects:
        status = notification.gql_status
        if status not in _NAME_KINDS:
            continue
        match = re.search(r"`(.*?)` does not exist", notification.status_description, re.DOTALL)
        if match and match[1] not in _SCHEMA_NAMES[_NAME_KINDS[status][0]]:
            names.append(UnknownName(status, match[1]))
    return names


def is_inferred_flag(unknown: UnknownName, get_spaces: Callable[[], Container[str]]) -> bool:
    """Whether it is `<space>_inferred`, which exists only once a dictionary has added a word."""
    space = unknown.name.removesuffix(schema.INFERRED_SUFFIX)
    return space != unknown.name and space in get_spaces()


def describe_unknown_name(unknown: UnknownName, read: Callable[[str], list[neo4j.Record]]) -> str:
    """Return a hint with the existing name nearest to `unknown`. `read` runs a statement."""
    from difflib import get_close_matches

    kind, statement = _NAME_KINDS[unknown.status]
    names = {name.lower(): name for (name,) in read(statement)}
    nearest = get_close_matches(unknown.name.lower(), names, n=1)
    advice = f"Did you mean `{names[nearest[0]]}`?" if nearest else "Check its spelling."
    return f"The {kind} `{unknown.name}` does not exist in the database. {advice}"
