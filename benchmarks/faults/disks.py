"""Two ways to make a server's disk writes fail, both for Linux."""

import resource
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from graphstore.server import ManagedServer


@contextmanager
def mount_tmpfs(mount_point: Path) -> Iterator[bool]:
    """Mount a tmpfs on `mount_point`, and yield whether the mount succeeded."""
    command = ["mount", "-t", "tmpfs", "-o", "size=192m", "faults", mount_point]
    is_mounted = subprocess.run(command, capture_output=True).returncode == 0
    try:
        yield is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", mount_point], check=True)


@contextmanager
def fill_disk(mount_point: Path) -> Iterator[None]:
    """Consume all free space of the tmpfs at `mount_point`."""
    filler = mount_point / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))
    try:
        yield
    finally:
        filler.unlink()


@contextmanager
def limit_file_size(directory: Path) -> Iterator[None]:
    """Set the server's RLIMIT_FSIZE to 0, so that every write fails."""
    jvm = psutil.Process(ManagedServer(directory).status().pid)
    original_limit = jvm.rlimit(resource.RLIMIT_FSIZE)
    jvm.rlimit(resource.RLIMIT_FSIZE, (0, original_limit[1]))
    try:
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            jvm.rlimit(resource.RLIMIT_FSIZE, original_limit)
