"""The backup file format: a ZIP archive that ends in a checksum of all preceding bytes."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import BinaryIO, NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import orjson
import xxhash

from graphstore.catalog import FORMAT_VERSION, Catalog, Key
from graphstore.cypher.user_data import UserData
from graphstore.errors import InputError
from graphstore.storage.catalog_codec import decode_catalog
from graphstore.storage.payloads import compute_key

BACKUP_FORMAT = 1
_MANIFEST, _ADDITIONS, _PAYLOADS = "manifest.json", "additions.json", "payloads/"
# The archive's comment is this signature, followed by the checksum.
_SIGNATURE = b"Lexistack backup "
_CHECKSUM_BYTES = 32
_READ_BYTES = 1 << 20
_UPGRADE_HINT = "Upgrade Lexistack; nothing was changed."


class Backup(NamedTuple):
    """A summary of a backup file. `created` is in UTC."""

    file: str
    created: str
    bytes: int
    sources: list[str]
    spaces: list[str]
    classifiers: list[str]


def write_archive(
    file: BinaryIO, catalog: Key, payloads: Iterable[tuple[Key, bytes]], additions: UserData
) -> str:
    """Write the archive to `file`, and return its creation time."""
    created = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    manifest = {
        "backup_format": BACKUP_FORMAT,
        "store_format": FORMAT_VERSION,
        "created": created,
        "catalog": catalog,
    }
    with ZipFile(file, "w") as archive:
        archive.comment = _SIGNATURE + bytes(_CHECKSUM_BYTES)
        archive.writestr(_MANIFEST, orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
        archive.writestr(_ADDITIONS, additions.to_json(), ZIP_DEFLATED)
        for key, payload in payloads:
            # Payloads are already compressed.
            archive.writestr(_PAYLOADS + key, payload)
    file.flush()
    with Path(file.name).open("rb") as reader:
        checksum = _compute_checksum(reader)
    file.seek(-_CHECKSUM_BYTES, os.SEEK_END)
    file.write(checksum)
    return created


class Archive:
    """A backup whose checksum has been verified. `key` is the payload key of its `catalog`."""

    def __init__(self, path: Path, members: ZipFile) -> None:
        self._path, self._members = path, members
        manifest = orjson.loads(members.read(_MANIFEST))
        for kind, expected in (("backup", BACKUP_FORMAT), ("store", FORMAT_VERSION)):
            if (actual := manifest[f"{kind}_format"]) != expected:
                problem = f"has {kind} format {actual}, and this Lexistack reads format {expected}"
                raise InputError(f"{problem}. {_UPGRADE_HINT}", path=path)
        self.created: str = manifest["created"]
        self.key: Key = manifest["catalog"]
        self.catalog = decode_catalog(self.read_payload(self.key))
        self.additions = UserData.from_json(members.read(_ADDITIONS))
        for key in self.catalog.list_payload_keys():
            members.getinfo(_PAYLOADS + key)

    def read_payload(self, key: Key) -> bytes:
        try:
            payload = self._members.read(_PAYLOADS + key)
        except (BadZipFile, EOFError) as error:
            raise _build_checksum_error(self._path) from error
        if compute_key(payload) != key:
            raise _build_checksum_error(self._path)
        return payload


def describe_backup(path: str | PathLike[str], created: str, catalog: Catalog) -> Backup:
    names = (list(catalog.sources), list(catalog.spaces), list(catalog.models))
    return Backup(os.fspath(path), created, Path(path).stat().st_size, *names)


@contextmanager
def open_archive(path: str | PathLike[str]) -> Iterator[Archive]:
    """Open the backup at `path`, after verifying the checksum of the whole file."""
    path = Path(path)
    if not path.is_file():
        reason = "is not a plain file" if path.exists() else "does not exist"
        raise InputError(f"{reason}. Name a file that `store.backup()` wrote.", path=path)
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(_SIGNATURE) - _CHECKSUM_BYTES))
        trailer = re.fullmatch(_SIGNATURE + b"(.*)", file.read(), re.DOTALL)
        if not trailer:
            problem = "is cut short, or is no file that `store.backup()` wrote"
            raise InputError(f"{problem}. Nothing was changed.", path=path)
        if trailer[1] != _compute_checksum(file):
            raise _build_checksum_error(path)
        try:
            archive = Archive(path, ZipFile(file))
        except (BadZipFile, LookupError, TypeError, orjson.JSONDecodeError) as error:
            problem = f"is whole, but holds what this Lexistack does not know ({error})"
            raise InputError(f"{problem}. {_UPGRADE_HINT}", path=path) from error
        yield archive


def _compute_checksum(file: BinaryIO) -> bytes:
    """Hash `file` except its last bytes, which store the checksum."""
    size, digest = file.seek(0, os.SEEK_END) - _CHECKSUM_BYTES, xxhash.xxh3_128()
    file.seek(0)
    for start in range(0, size, _READ_BYTES):
        digest.update(file.read(min(_READ_BYTES, size - start)))
    return digest.hexdigest().encode()


def _build_checksum_error(path: Path) -> InputError:
    message = "is damaged: it does not match its checksum. Nothing was changed; use another copy."
    return InputError(message, path=path)
