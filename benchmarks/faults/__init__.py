"""Fault injection during jobs (kills, full disks, dropped connections), and concurrent readers."""

import random
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle, product
from pathlib import Path
from unittest.mock import patch

from benchmarks.bench import Bench, print_table
from benchmarks.faults import disks, readers, scenarios, trials
from benchmarks.faults.trials import AFTER, BEFORE, DURING, PHASES, PREVIEW, TrialRunner
from graphstore import WordStore
from graphstore.cypher import graph_writes
from graphstore.server import ManagedServer

# SERVER and DISK trials each need a server restart, so they get fewer runs.
RUNS = {trials.CLIENT: 42, trials.CONNECTION: 35, trials.SERVER: 15, trials.DISK: 8}
_COLUMNS = ("runs", *PHASES, "too late", "state before", "state after", "answers", "violations")
_JOBS_WITH_PREVIEW = ("stack", "remove", "merge")


def run_benchmark(bench: Bench, runs: Mapping[str, int] = RUNS, seed: int = 0) -> None:
    """Print the phase and outcome of the injected faults; raise AssertionError on any violation."""
    mount_point, violations = bench.scratch / "faults", []
    mount_point.mkdir()
    table = {fault: Counter(dict.fromkeys(_COLUMNS, 0)) for fault in runs}
    with ExitStack() as stack:
        is_tmpfs = stack.enter_context(disks.mount_tmpfs(mount_point))
        directory = stack.enter_context(_run_server(mount_point / "store"))
        other_directory = stack.enter_context(_run_server(bench.scratch / "faults-other"))
        # Small batches, so that faults also occur inside a stage of this small store.
        stack.enter_context(patch.object(graph_writes, "_BATCH_SIZE", 150))
        with WordStore.open(other_directory) as store:
            scenarios.populate_other_store(store)
        full_disk = (
            partial(disks.fill_disk, mount_point)
            if is_tmpfs
            else partial(disks.limit_file_size, directory)
        )
        runner = TrialRunner(directory, other_directory, full_disk)
        for index, (fault, job, enhanced, phase) in enumerate(_plan_trials(runs, seed)):
            outcome = runner.run_trial(job, enhanced, fault, phase, seed * 1000 + index)
            title = f"{index}: {fault}, {job}{' (enhanced)' * enhanced}"
            print(title, *outcome, sep="; ", file=sys.stderr, flush=True)
            table[fault].update(["runs", outcome.phase or "too late"])
            table[fault].update([f"state {outcome.state}"] if outcome.state else [])
            table[fault]["answers"] += outcome.answer_count
            table[fault]["violations"] += bool(outcome.violations)
            violations += [f"{title}: {violation}" for violation in outcome.violations]
        with WordStore.open(other_directory) as store:
            scenarios.Snapshot([], []).restore_store(store)
            store.cypher("DROP INDEX embedding", write=True)
        report = readers.read_during_writes(other_directory, rounds=5)
    print_table(f"Fault (the disk: {'a tmpfs' if is_tmpfs else 'a limit on file sizes'})", table)
    summary = report._replace(errors=len(report.errors), inconsistent=len(report.inconsistent))
    print_table("Beside a writer", {"16 readers": summary._asdict()})
    violations += [*report.errors, *(f"inconsistent: {answer}" for answer in report.inconsistent)]
    violations += [
        f"no fault was injected in phase {phase!r}"
        for phase in PHASES
        if not any(row[phase] for row in table.values())
    ]
    if violations:
        raise AssertionError("\n".join(violations))


def _plan_trials(runs: Mapping[str, int], seed: int) -> Iterator[tuple[str, str, bool, str]]:
    """Cycle through jobs and phases for each fault; random timing would rarely hit the commit."""
    rng = random.Random(seed)
    for fault, count in runs.items():
        cases = list(product(scenarios.JOBS, (False, True)))
        rng.shuffle(cases)
        phases = cycle((BEFORE, AFTER, DURING, AFTER, BEFORE, DURING, AFTER))
        for _, (job, enhanced), phase in zip(range(count), cycle(cases), phases):
            has_preview = (
                enhanced and job in _JOBS_WITH_PREVIEW and (phase == BEFORE or rng.random() < 0.3)
            )
            yield fault, job, enhanced, PREVIEW if has_preview else phase


@contextmanager
def _run_server(directory: Path) -> Iterator[Path]:
    server = ManagedServer(directory)
    directory.mkdir()
    # The optimizing compiler would dominate the run time of a short-lived server.
    with patch.dict("os.environ", JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1"):
        server.start(create=True)
        try:
            yield directory
        finally:
            server.stop()
