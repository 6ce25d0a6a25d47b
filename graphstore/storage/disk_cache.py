"""A disk cache of large arrays that were decoded from payloads, shared among processes.

An entry is named by the keys of its payloads, which are checksums, so it cannot be stale. Its file
is a JSON line, the arrays, and a checksum. The directory may be deleted at any time.
"""

import mmap
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import xxhash

from graphstore.catalog import Catalog, Key
from graphstore.runtime.atomic_file import TEMP_SUFFIX, replace_atomically

# Arrays, and lists of words.
Fields = Mapping[str, Any]

# Neo4j returns anything smaller in a few milliseconds.
_MIN_ENTRY_BYTES = 4 << 20
# Reserved for Neo4j.
_MIN_FREE_BYTES = 2 << 30
_ALIGNMENT = 64
_CHECKSUM_BYTES = 16
# An older temporary file was left by a process that was killed.
_MAX_TEMP_SECONDS = 600
_WORDS = "words"


class DiskCache:
    """Disabled if `directory` is None. `read_catalog` returns the store's latest catalog."""

    def __init__(self, directory: Path | None, read_catalog: Callable[[], Catalog]) -> None:
        self._directory = directory
        self._read_catalog = read_catalog

    def get_or_build(
        self, kind: str, payloads: Sequence[Key], build: Callable[[], Fields]
    ) -> Fields:
        """Return `build()`, cached by `payloads`. A change of its output needs a new `kind`."""
        if self._directory is None:
            return build()
        path = self._directory / f"{kind}-{xxhash.xxh3_128_hexdigest(' '.join(payloads).encode())}"
        with suppress(OSError, ValueError):
            return _read_entry(path)
        fields = build()
        if sum(getattr(value, "nbytes", 0) for value in fields.values()) >= _MIN_ENTRY_BYTES:
            with suppress(OSError):
                _write_entry(path, payloads, fields)
            # A job may have removed these payloads, and evicted entries, since they were read.
            self.evict_unused(self._read_catalog())
        return fields

    def evict_unused(self, catalog: Catalog) -> None:
        """Delete the entries that are not from `catalog`'s corpora or current vectors."""
        if self._directory is None:
            return
        vectors = (space.current.vectors for space in catalog.spaces.values())
        owners: list[Any] = [*catalog.corpora.values(), *vectors]
        live_keys = {key for owner in owners for key in owner.list_payload_keys()}
        for path in self._directory.glob("*"):
            with suppress(OSError):
                if not _is_live(path, live_keys):
                    path.unlink()


def _is_live(path: Path, live_keys: set[Key]) -> bool:
    if path.suffix == TEMP_SUFFIX and time.time() - path.stat().st_mtime > _MAX_TEMP_SECONDS:
        return False
    with path.open("rb") as file, suppress(ValueError, KeyError, TypeError):
        return live_keys.issuperset(orjson.loads(file.readline())["payloads"])
    return False


def _read_entry(path: Path) -> Fields:
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if xxhash.xxh3_128_digest(memoryview(mapped)[:-_CHECKSUM_BYTES]) != mapped[-_CHECKSUM_BYTES:]:
        raise ValueError("The checksum of the cache entry does not match.")
    header = mapped.readline()
    fields, offset = {}, len(header)
    for name, kind, shape in orjson.loads(header)["fields"]:
        offset += -offset % _ALIGNMENT
        array = np.frombuffer(mapped, np.uint8 if kind == _WORDS else kind, prod(shape), offset)
        fields[name] = orjson.loads(array.data) if kind == _WORDS else array.reshape(shape)
        offset += array.nbytes
    return fields


def _write_entry(path: Path, payloads: Sequence[Key], fields: Fields) -> None:
    chunks = list(_encode_entry(payloads, fields))
    path.parent.mkdir(mode=0o700, exist_ok=True)
    if shutil.disk_usage(path.parent).free - sum(map(len, chunks)) < _MIN_FREE_BYTES:
        return
    checksum = xxhash.xxh3_128()
    # The checksum detects an entry that a crash has truncated.
    with replace_atomically(path, private=True, durable=False) as temp, temp.open("wb") as file:
        for chunk in chunks:
            checksum.update(chunk)
            file.write(chunk)
        file.write(checksum.digest())


def _encode_entry(payloads: Sequence[Key], fields: Fields) -> Iterator[bytes | memoryview]:
    descriptors, contents = [], []
    for name, value in fields.items():
        is_words = isinstance(value, list)
        array = np.frombuffer(orjson.dumps(value), np.uint8) if is_words else value
        descriptors.append((name, _WORDS if is_words else array.dtype.str, array.shape))
        contents.append(array.ravel().view(np.uint8).data)
    header = orjson.dumps({"payloads": payloads, "fields": descriptors}) + b"\n"
    yield header
    offset = len(header)
    for content in contents:
        yield (padding := bytes(-offset % _ALIGNMENT))
        yield content
        offset += len(padding) + len(content)
