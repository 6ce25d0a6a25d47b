"""The benchmark harness: data paths, scratch stores, process measurement and table output."""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import psutil

from embedders.evaluation.score import Report, evaluate, sort_by_frequency
from graphstore import Vectors, WordGraph, WordStore
from graphstore.server import ManagedServer

THREADS = 2
SEEDS = (0, 1, 2)
CORPORA = {
    "20 Newsgroups": ["20newsgroups.jsonl.gz"],
    "Ohsumed": ["ohsumed.jsonl.gz"],
    "Ukrainian": ["brown-uk.jsonl.gz"],
    "Wikipedia": [f"wikipedia-{part}.jsonl.xz" for part in (1, 2, 3, 4)],
    "Wikipedia 1": ["wikipedia-1.jsonl.xz"],
    "Wikipedia 2": ["wikipedia-2.jsonl.xz"],
}


class Cost(NamedTuple):
    """`log` maps each line of standard error to the second at which it first appeared."""

    seconds: float
    gigabytes: float
    log: dict[str, float]


@dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path

    def get_paths(self, *corpora: str) -> list[Path]:
        return [self.data / "corpora" / file for corpus in corpora for file in CORPORA[corpus]]

    def evaluate_vectors(self, vectors: Vectors, graph: WordGraph) -> Report:
        vocabulary = sort_by_frequency(graph.words, graph.counts)
        return evaluate(vectors, self.data / "benchmarks", vocabulary=vocabulary)

    def compute_scores(self, graph: WordGraph, *runs: Vectors) -> dict[str, float]:
        """Return the overall score and each benchmark's, as means over `runs`."""
        reports = [self.evaluate_vectors(vectors, graph) for vectors in runs]
        means = {n: fmean(r.results[n].value for r in reports) for n in reports[0].results}
        return {"score": fmean(report.score for report in reports), **means}

    @contextmanager
    def open_store(self, name: str, *, copy_of: str | None = None) -> Iterator[WordStore]:
        """Open the scratch store `name` on a newly started server, which is stopped on exit."""
        if copy_of:
            shutil.copytree(self.scratch / copy_of, self.scratch / name)
        try:
            with WordStore.open(self.scratch / name, create=True) as store:
                yield store
        finally:
            self.stop_server(name)

    def stop_server(self, name: str) -> None:
        ManagedServer(self.scratch / name).stop()

    def run_command(self, name: str, *arguments: object, env: Mapping[str, str] = {}) -> Cost:
        """Run a `lexistack` command in a subprocess. The peak memory includes its server's."""
        program = Path(sys.executable).with_name("lexistack")
        command = [program, "--store", self.scratch / name, *arguments]
        cost = measure_process(command, env=env, server=ManagedServer(self.scratch / name))
        # An open client may serve the old version for this long.
        time.sleep(1)
        return cost


def measure_process(
    command: Sequence[object], *, env: Mapping[str, str] = {}, server: ManagedServer | None = None
) -> Cost:
    """Measure wall time, and peak resident memory sampled ten times a second."""
    pid = server.status().pid if server and server.exists else None
    limits = {"LEXISTACK_THREADS": str(THREADS), "OPENBLAS_NUM_THREADS": str(THREADS)}
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)),
        env={**os.environ, **limits, **env},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    processes = [psutil.Process(item) for item in (process.pid, pid) if item]
    peak, finished = 0, threading.Event()

    def sample_memory() -> None:
        nonlocal peak
        while not finished.wait(0.1):
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(item.memory_info().rss for item in processes))

    sampler = threading.Thread(target=sample_memory)
    sampler.start()
    log: dict[str, float] = {}
    with process:
        for line in process.stderr or ():
            log.setdefault(line.decode(errors="replace").rstrip(), time.perf_counter() - start)
    seconds = time.perf_counter() - start
    finished.set()
    sampler.join()
    if process.returncode:
        raise RuntimeError("\n".join([f"{command} failed:", *list(log)[-30:]]))
    return Cost(seconds, peak / 1e9, log)


def print_table(title: str, rows: Mapping[str, Mapping[str, float]]) -> None:
    """Print `rows` as a Markdown table for docs/benchmarks.md."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    print(f"\n| {title} | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
    for name, row in rows.items():
        cells = (_format_number(row[column]) if column in row else "" for column in columns)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _format_number(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.4f}" if abs(value) <= 1 else f"{value:.2f}" if value < 5 else f"{value:.1f}"
