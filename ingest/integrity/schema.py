"""Verification of the constraints, the indexes and the lock."""

from graphstore.catalog import Catalog
from graphstore.cypher.database import Database
from graphstore.cypher.integrity import has_lock, read_indexes
from ingest.integrity.report import Report

# Matched by label and key, since Neo4j treats an equal constraint of any name as equivalent.
_UNIQUE = (("Lexistack", "name"), ("Word", "text"))


def check_schema(database: Database, catalog: Catalog, report: Report) -> list[str]:
    """Record schema problems in `report`. Return the names of the indexes to drop and rebuild."""
    existing, broken = read_indexes(database), []
    if not has_lock(database):
        report.add_problem("Lock", "missing", "LexistackLock")
    for label, key in (*_UNIQUE, ("Block", "key")):
        is_unique = (label, key) in _UNIQUE
        subject = "Constraints" if is_unique else "Indexes"
        target = ("RANGE", [label], [key])
        matches = [i for i in existing if (i.type, i.labels, i.properties) == target]
        report.verified[subject.lower()] += 1
        if not matches or (is_unique and not matches[0].constraint):
            report.add_problem(subject, "missing", f"{label}.{key}")
        elif matches[0].state == "FAILED":
            report.add_problem(subject, "failed", f"{label}.{key}")
        else:
            continue
        # A plain index blocks the creation of the constraint that replaces it.
        broken += [index.name for index in matches if not index.constraint]
    by_name = {i.name: i for i in existing if (i.type, i.labels) == ("VECTOR", ["Word"])}
    for name, space in catalog.spaces.items():
        report.verified["indexes"] += 1
        if (index := by_name.get(name)) is None:
            report.add_problem("Indexes", "missing", repr(name))
            continue
        metric = str(index.settings.get("vector.similarity_function")).lower()
        actual = (index.properties, index.settings.get("vector.dimensions"), metric)
        is_expected = actual == ([name], space.current.dimensions, "cosine")
        if index.state == "FAILED" or not is_expected:
            fault = "failed" if is_expected else "with wrong settings"
            report.add_problem("Indexes", fault, repr(name))
            broken.append(name)
    return broken
