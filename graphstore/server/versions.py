"""The record of the Neo4j version that last opened a store's files. Upgrades are one-way."""

import json
from typing import NamedTuple

from graphstore.errors import StoreError
from graphstore.progress import Progress, report_warning
from graphstore.server.layout import StoreLayout, write_private_file


class ServerVersions(NamedTuple):
    neo4j: str
    gds: str


# The versions of Lexistack 0.1.0, which wrote no record.
_UNRECORDED_VERSIONS = ServerVersions("5.26.30", "2.13.9")


def read_versions(layout: StoreLayout) -> ServerVersions | None:
    """Return the recorded versions, or None if no server has run on the store."""
    try:
        record = json.loads(layout.versions.read_bytes())
        versions = ServerVersions(record["neo4j"], record["gds"])
        _parse_version(versions.neo4j)
    except FileNotFoundError:
        return _UNRECORDED_VERSIONS if layout.databases.exists() else None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise StoreError(
            f"{layout.versions} is damaged. Delete it if no later release of Lexistack has "
            "opened this store."
        ) from error
    return versions


def check_upgrade(layout: StoreLayout, target: ServerVersions) -> ServerVersions | None:
    """Return the store's versions. Raise StoreError if its Neo4j is newer than `target`."""
    current = read_versions(layout)
    if current and _parse_version(current.neo4j) > _parse_version(target.neo4j):
        raise StoreError(
            f"The store in {layout.directory} was upgraded to Neo4j {current.neo4j}, and this "
            f"release of Lexistack runs {target.neo4j}, which cannot read it. The store is "
            "unchanged. Upgrade Lexistack, or restore a backup into a new store."
        )
    return current


def record_versions(layout: StoreLayout, target: ServerVersions, progress: Progress) -> None:
    """Call this before the server starts, since a start that is killed may upgrade the files."""
    current = check_upgrade(layout, target)
    if current and current.neo4j != target.neo4j:
        report_warning(
            progress,
            f"Upgrading {layout.directory} from Neo4j {current.neo4j} to {target.neo4j}. The "
            "upgrade is one-way: earlier releases of Lexistack cannot open the store afterwards.",
        )
    if current != target:
        write_private_file(layout.versions, json.dumps(target._asdict()))


def _parse_version(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))
