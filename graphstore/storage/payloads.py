"""The store's immutable contents, each addressed by its checksum."""

from collections.abc import Sequence
from typing import Any

import xxhash

from graphstore.catalog import Catalog, Key
from graphstore.cypher.blocks import read_payloads
from graphstore.cypher.database import Database
from graphstore.errors import StoreError
from graphstore.sparse.array_codec import unpack_fields
from graphstore.storage.catalog_codec import decode_catalog


def compute_key(payload: bytes) -> Key:
    return xxhash.xxh3_128_hexdigest(payload)


class PayloadReader:
    def __init__(self, database: Database) -> None:
        self.database = database

    def read_bytes(self, keys: Sequence[Key]) -> list[bytes]:
        payloads = read_payloads(self.database, set(keys)) if keys else {}
        for key, payload in payloads.items():
            if compute_key(payload) != key:
                raise StoreError(
                    f"The store is damaged: the Block nodes with key {key} are missing or altered. "
                    "Run `store.check()` to see what can be repaired."
                )
        return [payloads[key] for key in keys]

    def read_fields(self, keys: Sequence[Key]) -> list[dict[str, Any]]:
        return [unpack_fields(payload) for payload in self.read_bytes(keys)]

    def read_catalog(self, key: Key | None) -> Catalog:
        return decode_catalog(self.read_bytes([key])[0]) if key else Catalog()
