"""Consistent reads: each result comes from one catalog, at most a second old."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from time import monotonic
from typing import ClassVar, NamedTuple

from graphstore.catalog import Catalog, Key
from graphstore.cypher.store_node import read_head
from graphstore.errors import ServerError, StoreError
from graphstore.runtime.array_types import Matrix
from graphstore.runtime.fork_handlers import register_for_reset
from graphstore.storage.disk_cache import DiskCache
from graphstore.storage.payloads import PayloadReader
from graphstore.storage.space_reader import read_vectors
from graphstore.vectors import Vectors

_REFRESH_SECONDS = 1.0


class CatalogView(NamedTuple):
    """A catalog, and the vectors already read from it by space and version (None: current)."""

    key: Key | None
    catalog: Catalog
    vectors: dict[tuple[str, int | None], Vectors]


class _ThreadState(threading.local):
    """The view that `read_consistently` has fixed for this thread."""

    view: CatalogView | None = None


class StoreReader:
    """A thread-safe cache of a store's catalog and vectors.

    Until the monotonic time `expires_at`, `lookup_tables` has a space's matrix and row index.
    """

    _last_restored: ClassVar["StoreReader | None"] = None

    def __init__(self, payloads: PayloadReader, cache: Path | None) -> None:
        self.disk_cache = DiskCache(cache, self.refresh_catalog)
        self.expires_at = 0.0
        self.lookup_tables: dict[str, tuple[Matrix, Mapping[str, int]]] = {}
        self.pins: dict[str, int | None] = {}
        self.payloads = payloads
        self._thread_state = _ThreadState()
        # No store has this key, not even an empty one.
        self._view = CatalogView("", Catalog(), {})
        register_for_reset(self)

    def reset_after_fork(self) -> None:
        # Another thread may have replaced the view or a pin, and not yet have cleared this.
        self.lookup_tables = {}

    def restore_state(self, pins: Mapping[str, int | None]) -> None:
        """Initialize the reader of an unpickled store.

        A pool unpickles the store for each task, so this starts from the previous copy's view.
        That is valid for any store, since a view is compared with the head by checksums.
        """
        self.pins = dict(pins)
        if StoreReader._last_restored:
            self._view = StoreReader._last_restored._view
        StoreReader._last_restored = self

    def expire_view(self) -> None:
        """Make the next read check the store's head."""
        self.expires_at = 0

    def refresh_catalog(self) -> Catalog:
        self.expire_view()
        return self.get_view().catalog

    def pin_version(self, space: str, version: int | None) -> None:
        self.pins[space] = version
        self.lookup_tables = {}

    def get_view(self) -> CatalogView:
        now = monotonic()
        if now >= self.expires_at:
            self._update_view()
            self.expires_at = now + _REFRESH_SECONDS
        return self._view

    def get_vectors(self, space: str, version: int | None = None) -> Vectors:
        key = (space, self.pins.get(space) if version is None else version)
        vectors = (self._thread_state.view or self.get_view()).vectors.get(key)
        if vectors is None:
            return self.read_consistently(lambda view: self._load_vectors(view, *key))
        return vectors

    def load_lookup_table(self, space: str) -> Vectors:
        # Read first: if the version changes meanwhile, the entry goes into a discarded dict.
        tables = self.lookup_tables
        vectors = self.get_vectors(space)
        if self._thread_state.view is None:
            tables[space] = vectors.matrix, vectors.row_of
        return vectors

    def read_consistently[Result](self, read: Callable[[CatalogView], Result]) -> Result:
        """Call `read`, and again if a writer replaces its payloads meanwhile."""
        if self._thread_state.view:
            return read(self._thread_state.view)
        view = self.get_view()
        while True:
            self._thread_state.view = view
            try:
                return read(view)
            except (StoreError, ServerError):
                self._update_view()
                if self._view.key == view.key:
                    raise
                view = self._view
            finally:
                self._thread_state.view = None

    def query_nodes[Result](
        self, query: Callable[[], Result], fallback: Callable[[], Result]
    ) -> Result:
        """Return `query()` if the nodes match this read's catalog, or else `fallback()`."""
        key, database = (self._thread_state.view or self.get_view()).key, self.payloads.database
        head = read_head(database)
        if head and head.catalog == key and not head.updating:
            result = query()
            if read_head(database) == head:
                return result
        return fallback()

    def _update_view(self) -> None:
        while (key := self._read_catalog_key()) != self._view.key:
            try:
                catalog = self.payloads.read_catalog(key)
            except (StoreError, ServerError):
                if self._read_catalog_key() == key:
                    raise
                continue
            old = self._view
            unchanged = {
                (space, number): vectors
                for (space, number), vectors in list(old.vectors.items())
                if _is_same_version(old.catalog, catalog, space, number)
            }
            self._view = CatalogView(key, catalog, unchanged)
            self.lookup_tables = {}
            self.disk_cache.evict_unused(catalog)
            return

    def _read_catalog_key(self) -> Key | None:
        head = read_head(self.payloads.database)
        return head.catalog if head else None

    def _load_vectors(self, view: CatalogView, space: str, number: int | None) -> Vectors:
        record = view.catalog.space(space)
        version = record.get_version(number)
        cache = self.disk_cache if version.vectors == record.current.vectors else None
        vectors = read_vectors(self.payloads, version, view.catalog.settings.rules, cache)
        view.vectors[space, number] = vectors
        return vectors


def _is_same_version(old: Catalog, new: Catalog, space: str, number: int | None) -> bool:
    if space not in new.spaces or old.settings.rules != new.settings.rules:
        return False
    versions = new.spaces[space].versions
    cached = old.spaces[space].get_version(number)
    return any(
        (version.number, version.vectors) == (cached.number, cached.vectors)
        for version in (versions[-1:] if number is None else versions)
    )
