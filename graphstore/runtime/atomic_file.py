"""Atomic file replacement: write to a temporary file, then rename it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TEMP_SUFFIX = ".part"


@contextmanager
def replace_atomically(
    path: Path, *, private: bool = False, durable: bool = True
) -> Iterator[Path]:
    """Yield a new temporary file, which replaces `path` if the block ends without an error.

    A `private` file has mode 0o600. A `durable` one is on the disk before it is renamed.
    """
    # In the same directory, since a rename cannot cross file systems.
    temp_path = path.with_name(f".{os.urandom(8).hex()}{TEMP_SUFFIX}")
    temp_path.touch(mode=0o600 if private else 0o666, exist_ok=False)
    try:
        yield temp_path
        if durable:
            sync_file(temp_path)
        temp_path.replace(path)
    finally:
        temp_path.unlink(missing_ok=True)


def sync_file(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())
