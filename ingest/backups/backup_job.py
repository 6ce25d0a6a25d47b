"""The backup job: a consistent snapshot of a store, even during a concurrent write."""

from collections.abc import Iterator
from os import PathLike

from graphstore.catalog import Catalog, Key
from graphstore.cypher.backup import read_writer_token
from graphstore.cypher.store_node import read_head
from graphstore.cypher.user_data import StoreNames, read_user_data
from graphstore.errors import ServerError, StoreError
from graphstore.files.output import Output, open_output
from graphstore.progress import Confirm, Progress, ignore_progress
from graphstore.store import WordStore
from ingest.backups.archive import Backup, describe_backup, write_archive


class _ConcurrentWriteError(StoreError):
    """A writer changed the store during the copy."""


def backup(
    store: WordStore,
    path: str | PathLike[str],
    *,
    overwrite: bool = False,
    confirm: Confirm | None = None,
    progress: Progress = ignore_progress,
) -> Backup:
    """Save the whole store as one file, which appears only once it is complete.

    Replacing a file needs `overwrite`, or a `confirm`, which is called first and may raise.
    """
    with open_output(path, overwrite=overwrite, confirm=confirm) as output:
        output.confirm_overwrite()
        try:
            created, catalog = _copy_store(store, output, progress)
        except _ConcurrentWriteError:
            # Without the lock, a retry could be interrupted by writers indefinitely.
            with store.open_writer("backup", progress):
                created, catalog = _copy_store(store, output, progress)
    return describe_backup(path, created, catalog)


def _copy_store(store: WordStore, output: Output, progress: Progress) -> tuple[str, Catalog]:
    database = store.database
    writer, head = read_writer_token(database), read_head(database)
    if head is None or head.catalog is None:
        raise StoreError("The store is empty, so there is nothing to back up.")
    conflict = _ConcurrentWriteError("Another writer acquired the lock. Run the backup again.")
    # User data can be distinguished from managed properties only if the nodes match the catalog.
    if head.updating:
        raise conflict

    def read_payloads(keys: list[Key]) -> Iterator[tuple[Key, bytes]]:
        for done, key in enumerate(keys):
            progress("Copying blocks", done, len(keys))
            yield key, store.payloads.read_bytes([key])[0]

    try:
        catalog = store.payloads.read_catalog(head.catalog)
        progress("Reading what was added in Cypher", 0)
        names = StoreNames(list(catalog.corpora), list(catalog.dictionaries), list(catalog.spaces))
        additions = read_user_data(database, names)
        if (read_head(database), read_writer_token(database)) != (head, writer):
            raise conflict
        keys = [head.catalog, *sorted(catalog.list_payload_keys())]
        with output.open(private=True) as file:
            created = write_archive(file, head.catalog, read_payloads(keys), additions)
    except (StoreError, ServerError):
        if (read_head(database), read_writer_token(database)) != (head, writer):
            raise conflict from None
        raise
    return created, catalog
