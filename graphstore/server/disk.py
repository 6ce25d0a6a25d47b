"""Full-disk handling for a managed server."""

import shutil
from pathlib import Path

from graphstore.errors import StoreError
from graphstore.server.layout import StoreLayout
from graphstore.server.password import USERNAME, read_password
from graphstore.server.probe import probe_server
from graphstore.server.processes import stop_process
from graphstore.server.state import read_live_state

# A start writes logs, and recovery writes the pages that the last run did not flush.
_MIN_FREE_BYTES = 8 << 20


def require_disk_space(directory: Path) -> None:
    """Raise StoreError on a full disk, where Neo4j could neither start nor log the cause."""
    if shutil.disk_usage(directory).free < _MIN_FREE_BYTES:
        raise StoreError(describe_full_disk(directory))


def describe_full_disk(directory: Path) -> str:
    usage = shutil.disk_usage(directory)
    cause = "full" if usage.free < _MIN_FREE_BYTES else "full or failing, or a quota is reached"
    return (
        f"The disk of {directory} is {cause} ({usage.free / 1e6:,.0f} MB free). Free space, and "
        "run the command again; nothing that was saved is lost."
    )


def kill_failed_server(directory: Path) -> str:
    """Kill a server that failed to write, so that the next use starts one that recovers.

    Return the error message. Write no file, and leave a server that responds again running.
    """
    layout = StoreLayout(directory)
    state = read_live_state(layout)
    if state and state.ready and (jvm := state.find_process(state.pid)):
        failure = probe_server(state.uri, (USERNAME, read_password(layout)))
        if failure and failure.startswith("Neo.DatabaseError."):
            stop_process(jvm, gracefully=False)
    return describe_full_disk(directory)
