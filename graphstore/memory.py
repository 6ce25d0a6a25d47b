"""The memory budget of a job, and checks for memory and disk space. See docs/scale.md."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from graphstore.errors import InputError, UnavailableError

# The remainder is left to Neo4j, the operating system and other programs.
_BUDGET_FRACTION = 0.5
# A job holds up to three large link arrays at once, plus its per-word arrays.
_ARRAYS_PER_BUDGET = 4
# With partitions smaller than budget / this, repeated passes over the graph would dominate.
_MAX_PARTITIONS = 16
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


class NoRoomError(UnavailableError):
    """A job needs more memory or disk than there is."""


def get_memory_budget() -> int:
    """Return the bytes that a job plans for: `LEXISTACK_MEMORY`, or half of the machine's."""
    return _read_memory_setting() or int(_BUDGET_FRACTION * get_total_memory())


def get_array_limit() -> int:
    """Return the maximum bytes of one more link array. Larger arrays are partitioned."""
    budget = get_memory_budget()
    unused = budget - psutil.Process().memory_info().rss
    return max(min(budget // _ARRAYS_PER_BUDGET, unused // 2), budget // _MAX_PARTITIONS)


def get_memory_limit() -> int:
    """Return the bytes above which a job is rejected: `LEXISTACK_MEMORY`, or the machine's."""
    return _read_memory_setting() or get_total_memory()


def get_total_memory() -> int:
    """Return the physical memory, or the control group's limit if that is lower."""
    return min([psutil.virtual_memory().total, *_read_cgroup_limits()])


def require_memory(required: float, task: str, remedy: str) -> None:
    if required > get_memory_limit():
        origin = "LEXISTACK_MEMORY allows" if _read_memory_setting() else "this machine has"
        alternative = "raise LEXISTACK_MEMORY" if _read_memory_setting() else "use a larger machine"
        raise NoRoomError(
            f"{task} needs at least {format_size(required)} of memory, and {origin} "
            f"{format_size(get_memory_limit())}. {remedy}, or {alternative}."
        )


def require_disk(required: float, directory: Path, task: str, remedy: str) -> None:
    if required > (free := shutil.disk_usage(directory).free):
        raise NoRoomError(
            f"{task} needs at least {format_size(required)} of disk in {directory}, which has "
            f"{format_size(free)} free. {remedy}."
        )


def format_size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def parse_size(text: str, base: int = 1000) -> float:
    """Return the bytes in `text`, such as "1.5 GB", or 0 if invalid. "GiB" overrides `base`."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([KMGT])(I?)B?", text.strip().upper())
    return float(match[1]) * (1024 if match[3] else base) ** " KMGT".index(match[2]) if match else 0


def _read_memory_setting() -> int | None:
    if not (text := os.environ.get("LEXISTACK_MEMORY")):
        return None
    if (size := parse_size(text)) < 1000:
        raise InputError(f"LEXISTACK_MEMORY is {text!r}. Give a size such as 8GB or 500MB.")
    return int(size)


def _read_cgroup_limits() -> Iterator[int]:
    """Yield the memory limit of each cgroup, v1 or v2, that contains this process."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in ("", "memory"):
            name = "memory.limit_in_bytes" if controller else "memory.max"
            relative = Path(path.lstrip("/"))
            for group in (relative, *relative.parents):
                # A container sees its own cgroup as the root, and an unlimited cgroup reads "max".
                with suppress(OSError, ValueError):
                    yield int((_CGROUPS / controller / group / name).read_text())
