"""Timing of short calls and whole commands, and the cookbook queries to time."""

import compileall
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.bench import THREADS

LEXISTACK = Path(sys.executable).with_name("lexistack")
_ROOT = Path(__file__).parents[1]


class Timing(NamedTuple):
    """In milliseconds. `cpu` counts this process and its finished children, but not Neo4j."""

    wall: float
    cpu: float


def time_call(call: Callable[..., object], *arguments: object) -> Timing:
    cpu, start = _read_cpu_seconds(), time.perf_counter()
    call(*arguments)
    wall = time.perf_counter() - start
    return Timing(1000 * wall, 1000 * (_read_cpu_seconds() - cpu))


def run_process(*command: object) -> None:
    result = subprocess.run(list(map(str, command)), env=prepare_environment(), capture_output=True)
    if result.returncode:
        raise RuntimeError(f"{command} failed:\n{result.stderr.decode(errors='replace')[-2000:]}")


@cache
def prepare_environment() -> dict[str, str]:
    """Compile the packages' bytecode, as an installation does, and return the environment."""
    for package in ("graphstore", "ingest", "embedders", "lexistack"):
        compileall.compile_dir(_ROOT / package, quiet=1)
    limits = {"LEXISTACK_THREADS": str(THREADS), "OPENBLAS_NUM_THREADS": str(THREADS)}
    return {n: v for n, v in os.environ.items() if n != "PYTHONDONTWRITEBYTECODE"} | limits


def read_cookbook() -> dict[str, str]:
    """Return the queries of docs/cypher.md by title, in page order."""
    page = (_ROOT / "docs/cypher.md").read_text(encoding="utf-8")
    return dict(re.findall(r"^### ([^\n]*)\n.*?^```cypher\n(.*?)^```", page, re.S | re.M))


def _read_cpu_seconds() -> float:
    times = psutil.Process().cpu_times()
    return time.process_time() + times.children_user + times.children_system
