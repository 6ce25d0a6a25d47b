"""The order of a plan's stages is part of format 1: an interrupted job resumes by stage number.

The expected row counts are those that the first release planned for the same catalogs.
"""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from graphstore.catalog import Catalog, Space
from graphstore.storage.payloads import PayloadReader
from graphstore.transaction import sync_plan

BACKUP = Path(__file__).parents[2] / "ingest" / "backups" / "format-1" / "backup.zip"
# For each operation, a clause that only its statement has.
CLAUSES = {
    "write sources": "MERGE (owner:Source",
    "write spaces": "MERGE (owner:Space",
    "write words": "MERGE (w:Word",
    "drop index": "DROP INDEX",
    "clear vectors": "REMOVE w.`",
    "write vectors": "setNodeVectorProperty",
    "create index": "CREATE VECTOR INDEX",
    "sync manual": "r:SYNONYM|",
    "drop spaces": "REMOVE owner:Space",
    "drop sources": "REMOVE owner:Source",
    "drop words": "REMOVE w.count",
}
LINK_TYPES = ("CO_OCCURS", "INFERRED", "OCCURS_IN", "SYNONYM", "ANTONYM", "RELATED", "BROADER")
WRITES = ["write sources", "write spaces", "write words"]
LINKS = [f"{action} {kind}" for kind in LINK_TYPES for action in ("create", "update", "delete")]
DROPS = ["drop spaces", "drop sources", "drop words"]


class BackupPayloads(PayloadReader):
    def __init__(self):
        with zipfile.ZipFile(BACKUP) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}

    def read_bytes(self, keys):
        return [self.members[f"payloads/{key}"] for key in keys]


@pytest.fixture(scope="module")
def payloads():
    return BackupPayloads()


@pytest.fixture
def catalog(payloads):
    return payloads.read_catalog(json.loads(payloads.members["manifest.json"])["catalog"])


def classify_statement(statement):
    for operation, clause in CLAUSES.items():
        if clause in statement:
            return operation
    for kind in LINK_TYPES:
        if f":{kind}" in statement:
            is_deletion = "DELETE" in statement
            action = "create" if "CREATE" in statement else "delete" if is_deletion else "update"
            return f"{action} {kind}"
    return statement


def describe_plan(payloads, old, new):
    """Return the operation of every stage, and the row counts of those that have rows."""
    stages = sync_plan.plan_stages(payloads, old, new)
    operations = [classify_statement(stage.statement) for stage in stages]
    return operations, {index: stage.size for index, stage in enumerate(stages) if stage.size}


def test_plan_for_new_store_has_format_1_order(payloads, catalog):
    operations, sizes = describe_plan(payloads, Catalog(), catalog)
    vectors = ["drop index", "clear vectors", "write vectors", "create index"]
    assert operations == [*WRITES, *vectors, *LINKS, "sync manual", *DROPS]
    assert sizes == {0: 3, 1: 1, 2: 27, 3: 1, 5: 27, 6: 1, 7: 48, 10: 48, 13: 25, 16: 4, 28: 1}


def test_plan_for_emptied_store_has_format_1_order(payloads, catalog):
    operations, sizes = describe_plan(payloads, catalog, Catalog())
    assert operations == [*WRITES, "drop index", "clear vectors", *LINKS, "sync manual", *DROPS]
    assert sizes == {3: 1, 4: 27, 7: 48, 10: 48, 13: 25, 16: 4, 26: 1, 27: 1, 28: 3, 29: 27}


@pytest.mark.parametrize(("threshold", "padding"), [(27, []), (26, [""])])
def test_large_vector_update_keeps_two_empty_stages(
    payloads, catalog, monkeypatch, threshold, padding
):
    assert (sync_plan._LARGE_REWRITE_COUNT, sync_plan._LARGE_REWRITE_FRACTION) == (500, 0.25)
    monkeypatch.setattr(sync_plan, "_LARGE_REWRITE_COUNT", threshold)
    space = Space("embedding", catalog.space("embedding").versions[:1])
    operations, sizes = describe_plan(
        payloads, replace(catalog, spaces={space.name: space}), catalog
    )
    vectors = [*padding, "clear vectors", "write vectors", *padding]
    assert operations == [*WRITES, *vectors, *LINKS, *DROPS]
    assert sizes == {1: 1, 4 + len(padding): 27}
