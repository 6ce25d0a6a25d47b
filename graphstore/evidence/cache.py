"""A per-store LRU cache of values derived from payloads."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from typing import Any, Protocol
from weakref import WeakKeyDictionary

from graphstore.catalog import Catalog, Key
from graphstore.runtime.fork_handlers import register_for_reset
from graphstore.storage.readable_store import ReadableStore

MOST_BYTES = 2 << 30
# Approximate size of a short Python string and its list slot.
BYTES_PER_WORD = 70


class SupportsNbytes(Protocol):
    @property
    def nbytes(self) -> int: ...


@dataclass
class _Entry:
    build_lock: threading.Lock = field(default_factory=threading.Lock)
    value: Any = None
    nbytes: int = 0


class PayloadCache:
    """Values derived from payloads. The least recently used are evicted above `MOST_BYTES`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[tuple[Hashable, tuple[Key, ...]], _Entry] = OrderedDict()
        self._catalog: Catalog | None = None
        register_for_reset(self)

    def reset_after_fork(self) -> None:
        """Replace the locks, which a parent's thread may hold, and keep the values."""
        self._lock = threading.Lock()
        self._catalog = None
        for entry in self._entries.values():
            entry.build_lock = threading.Lock()

    @property
    def nbytes(self) -> int:
        return sum(entry.nbytes for entry in list(self._entries.values()))

    def evict_stale(self, catalog: Catalog) -> None:
        """Evict the values whose payloads are not in `catalog`."""
        with self._lock:
            if catalog is not self._catalog:
                self._catalog, live = catalog, catalog.list_payload_keys()
                for key in [key for key in self._entries if not live.issuperset(key[1])]:
                    del self._entries[key]

    def get_or_build[Value: SupportsNbytes](
        self, name: Hashable, payloads: Collection[Key], build: Callable[[], Value]
    ) -> Value:
        """Return the cached value, or call `build`. Concurrent callers share one call."""
        key = (name, tuple(payloads))
        with self._lock:
            entry = self._entries.setdefault(key, _Entry())
            self._entries.move_to_end(key)
        with entry.build_lock:
            if entry.value is None:
                entry.value = build()
                entry.nbytes = entry.value.nbytes
                with self._lock:
                    while self.nbytes > MOST_BYTES:
                        self._entries.popitem(last=False)
            return entry.value


_caches: WeakKeyDictionary[ReadableStore, PayloadCache] = WeakKeyDictionary()


def get_cache(store: ReadableStore, catalog: Catalog) -> PayloadCache:
    cache = _caches.get(store) or _caches.setdefault(store, PayloadCache())
    cache.evict_stale(catalog)
    return cache
