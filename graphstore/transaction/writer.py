"""Changing a store: take the lock, stage payloads, and commit a catalog atomically."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress

from graphstore.catalog import Catalog, Key
from graphstore.cypher.blocks import delete_payloads_except, write_payload
from graphstore.cypher.database import Database
from graphstore.cypher.store_node import INITIAL_CHECKPOINT, Head, Lease, create_store, read_head
from graphstore.cypher.write_lock import acquire_lease
from graphstore.errors import LexistackError
from graphstore.progress import Progress
from graphstore.storage.catalog_codec import encode_records
from graphstore.storage.payloads import PayloadReader, compute_key
from graphstore.transaction.graph_sync import rewrite_graph, sync_graph


class Writer(PayloadReader):
    """Uploads staged payloads in the background. They belong to no catalog until `commit`.

    `committed` is the store's catalog, and `derived` the one that its nodes and links match. They
    differ only after `preview_draft`.
    """

    def __init__(self, lease: Lease, progress: Progress) -> None:
        super().__init__(lease.database)
        self._lease = lease
        self._progress = progress
        self._uploader = ThreadPoolExecutor(1)
        self._uploads: list[Future[None]] = []
        self._cache: dict[Key, bytes] = {}
        self._has_previewed = False
        # Read after the lease began, so that a dead writer's last commit is in it.
        self._key = self._derived_key = recover_job(lease, progress).catalog
        self.committed = self.derived = self.read_catalog(self._key)
        self._stored_keys: set[Key] = set()
        self.discard_staged()

    def read_bytes(self, keys: Sequence[Key]) -> list[bytes]:
        missing = [key for key in keys if key not in self._cache]
        self._cache.update(zip(missing, super().read_bytes(missing), strict=True))
        return [self._cache[key] for key in keys]

    def put_payload(self, payload: bytes) -> Key:
        key = compute_key(payload)
        self._cache[key] = payload
        if key not in self._stored_keys:
            self._stored_keys.add(key)
            self._uploads.append(self._uploader.submit(write_payload, self._lease, key, payload))
        return key

    def preview_draft(self, draft: Catalog) -> None:
        """Make the nodes and links match `draft`, so that Cypher can be run on it.

        The store's catalog is unchanged. Unless `commit` follows, this is rolled back.
        """
        key = self._upload_catalog(draft)
        self._has_previewed = True
        self._lease.write(None, head=INITIAL_CHECKPOINT | {"draft": key})
        rewrite_graph(self._lease, self, Head(key, self._derived_key), self._progress)
        self._derived_key, self.derived = key, draft

    def commit(self, catalog: Catalog, *, derived: Catalog | None = None) -> None:
        """Make `catalog` the store's state, then synchronize the graph with it.

        If `derived` is given, the nodes and links are assumed to match it.
        """
        start = self.put_payload(encode_records(derived)) if derived else self._derived_key
        key = self._upload_catalog(catalog)
        # From here the commit may have succeeded even if it raises, so its blocks must stay.
        self._uploads.clear()
        self._has_previewed = False
        self._lease.write(None, head=INITIAL_CHECKPOINT | {"catalog": key, "derived": start})
        self._key = self._derived_key = key
        self.committed = self.derived = catalog
        self._stored_keys = {*catalog.list_payload_keys(), key}
        try:
            sync_graph(self._lease, self, Head(key, start), self._progress)
        except BaseException:
            self._progress("The job's work is saved. The next command finishes writing its nodes.")
            raise

    def discard_staged(self, damaged: Collection[Key] = ()) -> None:
        """Delete the payloads that the catalog does not name, and those in `damaged`."""
        keys = {*self.committed.list_payload_keys(), self._key or ""}
        self._stored_keys = keys.difference(damaged)
        delete_payloads_except(self._lease, self._stored_keys)

    def close(self, *, skip_rollback: bool = False) -> None:
        """Roll back uncommitted work. `skip_rollback` leaves a preview to the next command."""
        self._uploader.shutdown(cancel_futures=True)
        if self._has_previewed and skip_rollback:
            self._progress("The job saved nothing. The next command restores the nodes.")
        elif self._has_previewed or self._uploads:
            # If the server is unreachable, the next writer does this.
            with suppress(LexistackError):
                if self._has_previewed:
                    # This write waits for any earlier one whose response was lost.
                    self._lease.write(None, head={})
                    recover_job(self._lease, self._progress)
                self.discard_staged()

    def _upload_catalog(self, catalog: Catalog) -> Key:
        key = self.put_payload(encode_records(catalog))
        for done, upload in enumerate(self._uploads):
            self._progress("Saving blocks", done, len(self._uploads))
            upload.result()
        return key


def recover_job(lease: Lease, progress: Progress) -> Head:
    """Finish a job that was interrupted after its commit, or roll back one interrupted before."""
    head = read_head(lease.database) or Head(None, None, updating=False)
    if not head.updating:
        return head
    payloads = PayloadReader(lease.database)
    if head.draft:
        progress("Rolling back an interrupted job.")
        # A plan leads from one complete state to another, so the rollback starts at the draft.
        rewrite_graph(lease, payloads, head._replace(catalog=head.draft), progress)
        lease.write(None, head=INITIAL_CHECKPOINT)
        head = Head(head.catalog, head.draft)
    else:
        progress("Finishing an interrupted job.")
    sync_graph(lease, payloads, head, progress)
    return Head(head.catalog, head.catalog, updating=False)


@contextmanager
def open_writer(
    database: Database, job: str, wait: float | None, progress: Progress
) -> Iterator[Writer]:
    """Lock the store, creating it if necessary. Exiting without `commit` changes nothing."""
    if read_head(database) is None:
        create_store(database)
    with acquire_lease(database, job, wait, progress) as store_lease:
        writer, is_interrupted = Writer(store_lease, progress), False
        try:
            yield writer
        except KeyboardInterrupt:
            is_interrupted = True
            raise
        finally:
            writer.close(skip_rollback=is_interrupted)
