"""Detection, from a query's plan, of side effects that a read transaction does not prevent.

Neo4j refuses writes to the database in a read transaction, but trusts what a procedure declares,
and GDS declares as reads those that drop, mutate or export its graphs and models. So procedures
need an allowlist: one that a later version or another plugin adds is refused.
"""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

import neo4j
from neo4j.exceptions import CypherSyntaxError

from graphstore.errors import ServerError

WRITE_HINT = "queries are read-only by default: pass `write=True`."

_ALLOWED_PROCEDURES = (
    *("db.index.*.query*", "db.index.*.list*", "db.index.*.await*", "db.await*", "db.schema.*"),
    *("db.info", "db.labels", "db.ping", "db.propertyKeys", "db.relationshipTypes"),
    *("db.stats.retrieve*", "db.stats.status", "tx.getMetaData"),
    *("dbms.components", "dbms.info", "dbms.list*", "dbms.queryJmx", "dbms.showCurrentUser"),
    *("dbms.*.getRoutingTable", "dbms.upgradeStatus"),
    *("gds.*.stream", "gds.*.stats", "gds.*.estimate", "gds.*.exists", "gds.*.list", "gds.list*"),
    *("gds.triangles", "gds.version", "gds.debug.sysInfo", "gds.license.state"),
    *("gds.memory.summary", "gds.userLog"),
)
# A subquery that is part of an expression has no operators of its own, only this description.
_INNER_CALL = re.compile(r"(?:ResolvedCall\(|\bCALL\s+)(\w+(?:\.\w+)+)", re.IGNORECASE)
_INNER_TERMINATE = re.compile(r"\bTERMINATE\s+TRANSACTION", re.IGNORECASE)
# Functions cannot write, but these fill GDS's catalog, or run Cypher that no plan shows.
_DENIED_FUNCTION = re.compile(r"\b(?:gds\.(?:\w+\.)?graph\.project|apoc\.cypher\.\w+)\b")
_QUOTED = re.compile(r"""`[^`]*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_PROFILE = re.compile(
    r"\A((?:\s|//[^\n]*\n|/\*.*?\*/)*+(?:CYPHER\s+(?:(?:\d+|\w+\s*=\s*\w+)\s+)*)?)PROFILE\b",
    re.IGNORECASE | re.DOTALL,
)
_POSITION = re.compile(r"\(line (\d+), column (\d+) \(offset: \d+\)\)")


def check_read_only(session: neo4j.Session, query: str, parameters: dict[str, Any]) -> None:
    """Have the server plan `query`, without running it, and raise if it may have side effects."""
    # EXPLAIN and PROFILE exclude each other.
    unprofiled = _PROFILE.sub(r"\1       ", query)
    try:
        plan = session.run(f"EXPLAIN\n{unprofiled}", parameters).consume().plan
    except CypherSyntaxError as error:
        message = _POSITION.sub(
            lambda match: f"(line {max(1, int(match[1]) - 1)}, column {match[2]})",
            error.message or "",
        )
        raise ServerError(f"Neo4j answered: {message}") from error
    if plan is None:
        raise ServerError(f"Neo4j does not say what the query would do, and {WRITE_HINT}")
    if name := next(_find_side_effects(plan, query), None):
        raise ServerError(f"{name} may change something on the server, and {WRITE_HINT}")


def _find_side_effects(step: Mapping[str, Any], query: str) -> Iterator[str]:
    operator = step["operatorType"].partition("@")[0]
    # The plan leaves out LOAD CSV's address, which can be any expression.
    text = query if operator == "LoadCSV" else step.get("args", {}).get("Details", "")
    details = _QUOTED.sub("", text)
    procedures = _INNER_CALL.findall(details)
    if operator == "ProcedureCall":
        name, _, details = details.partition("(")
        procedures.append(name)
    elif "." in operator:
        # On the system database, the operator is named for its procedure.
        procedures.append(operator)
    # Cypher 25 allows it in a subquery too.
    if operator == "TerminateTransactions" or _INNER_TERMINATE.search(details):
        yield "TERMINATE TRANSACTIONS"
    for name in procedures:
        if not any(fnmatchcase(name, pattern) for pattern in _ALLOWED_PROCEDURES):
            yield name or "A procedure"
    yield from _DENIED_FUNCTION.findall(details)
    for child in step.get("children", ()):
        yield from _find_side_effects(child, query)
