"""The members of `WordStore` that the modules below it need, so that they do not import it."""

from collections.abc import Callable
from typing import Protocol

from graphstore.catalog import Catalog
from graphstore.cypher.database import Database
from graphstore.storage.disk_cache import DiskCache
from graphstore.storage.payloads import PayloadReader
from graphstore.vectors import Vectors


class ReadableStore(Protocol):
    database: Database
    payloads: PayloadReader
    disk_cache: DiskCache

    @property
    def catalog(self) -> Catalog: ...
    def vectors(self, space: str = ..., *, version: int | None = None) -> Vectors: ...
    def get_pinned_version(self, space: str = ...) -> int | None: ...
    def read_blocks[T](self, read: Callable[[Catalog], T]) -> T: ...
    def read_nodes[T](self, query: Callable[[], T], from_blocks: Callable[[], T]) -> T: ...
