"""Run one job, inject one fault at a chosen request, and verify the store afterwards.

A proxy counts the client's requests, so the injection point does not depend on the machine's speed.
Clients are forked from this process, which has already imported and compiled their code.
"""

import multiprocessing
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks.faults.proxy import COMMIT, Connection, run_proxy
from benchmarks.faults.readers import (
    FULL_INDEX_ANSWER,
    Answer,
    ReaderPool,
    query_index,
    read_answers,
)
from benchmarks.faults.scenarios import (
    JOBS,
    Snapshot,
    annotate_links,
    has_user_data,
    populate_store,
    read_state,
)
from embedders import stack
from graphstore import WordStore
from graphstore.cypher.write_lock import acquire_lock
from graphstore.errors import LexistackError
from graphstore.progress import ignore_progress
from graphstore.server import ManagedServer
from graphstore.server.processes import stop_process
from ingest import enhance
from ingest.integrity import check

FAULTS = CLIENT, CONNECTION, SERVER, DISK = (
    "client killed",
    "connection dropped",
    "server killed",
    "disk full",
)
# In an enhanced store, a job previews its counts in the database before it commits.
PHASES = BEFORE, PREVIEW, DURING, AFTER = ("before", "preview", "during", "after")
# The keys `draft` and `catalog` with a checksum for their value, as Bolt packs them.
_PHASE_MARKERS = {PREVIEW: b"\x85draft\xd0\x20", DURING: b"\x87catalog\xd0\x20"}
_READ_INTERVAL_SECONDS = 0.05
_JOB_TIMEOUT_SECONDS = 300


class Reference(NamedTuple):
    """The states, request counts and answers of a job that runs without a fault."""

    start: Snapshot
    before: list[str]
    after: list[str]
    requests: Counter[str]
    answers: set[Answer]


class Outcome(NamedTuple):
    """`phase` is None if the job ended before the fault; `state` is BEFORE, AFTER or None."""

    phase: str | None
    state: str | None
    error: str | None
    violations: list[str]
    answer_count: int


class FaultInjector:
    """Counts a job's requests, and passes the one at `trigger` (phase, index) to `inject`."""

    def __init__(
        self,
        trigger: tuple[str, int] | None = None,
        inject: Callable[[Connection, bytes], None] = Connection.forward,
    ) -> None:
        self.requests: Counter[str] = Counter()
        self.connections: set[Connection] = set()
        self.fault_phase: str | None = None
        self._trigger, self._inject = trigger, inject
        self._phase, self._has_committed = BEFORE, False
        self._lock = threading.Lock()

    def __call__(self, connection: Connection, request: bytes) -> None:
        with self._lock:
            self.connections.add(connection)
            started_phases = (
                phase for phase, marker in _PHASE_MARKERS.items() if marker in request
            )
            self._phase = AFTER if self._has_committed else next(started_phases, self._phase)
            self._has_committed |= self._phase == DURING and COMMIT in request
            position = (PHASES.index(self._phase), self.requests[self._phase])
            self.requests[self._phase] += 1
            trigger = self._trigger
            if (
                trigger
                and not self.fault_phase
                and position >= (PHASES.index(trigger[0]), trigger[1])
            ):
                self.fault_phase = self._phase
                self._inject(connection, request)
                return
        connection.forward(request)


class TrialRunner:
    """Runs trials on the empty store in `directory`; the store in `other_directory` is merged.

    The server's writes must fail inside `full_disk()`.
    """

    def __init__(
        self,
        directory: Path,
        other_directory: Path,
        full_disk: Callable[[], AbstractContextManager[Any]],
    ) -> None:
        self._server, self._full_disk = ManagedServer(directory), full_disk
        self._open_store = partial(WordStore.open, directory)
        self._open_other_store = partial(WordStore.open, other_directory)
        self._references: dict[tuple[str, bool], Reference] = {}
        with self._open_store() as store:
            populate_store(store)
            annotate_links(store)
            self._snapshots = {False: Snapshot.from_store(store)}
            enhance(store)
            stack(store)
            self._snapshots[True] = Snapshot.from_store(store)

    def get_reference(self, job: str, enhanced: bool) -> Reference:
        if (job, enhanced) not in self._references:
            start, injector = self._snapshots[enhanced], FaultInjector()
            with self._open_store() as store, ExitStack() as stack:
                start.restore_store(store)
                before, answers = read_state(store), {FULL_INDEX_ANSWER, *read_answers(store)}
                self._make_client(job, stack, injector)()
                after = read_state(store)
                answers.update(read_answers(store))
            if before == after or not injector.requests[DURING]:
                raise AssertionError(f"Job {job!r} changed nothing, or no commit was detected.")
            self._references[job, enhanced] = Reference(
                start, before, after, injector.requests, answers
            )
        return self._references[job, enhanced]

    def run_trial(self, job: str, enhanced: bool, fault: str, phase: str, seed: int) -> Outcome:
        """Inject `fault` at a random request of `phase`, or of the next phase that the job has."""
        reference, rng = self.get_reference(job, enhanced), random.Random(seed)
        with self._open_store() as store:
            reference.start.restore_store(store)
        trigger = (phase, rng.randrange(reference.requests[phase] or 1))
        address, readers = self._server.start(), ReaderPool(_READ_INTERVAL_SECONDS)
        with ExitStack() as fault_stack:
            # By URI, so that the readers do not restart a server that was killed.
            with WordStore.connect(address.uri, (address.username, address.password)) as client:
                read_answers(client)
                queries = [partial(read_answers, client)] * 2 + [partial(query_index, client)]
                with readers.run_queries(forked=queries):
                    fault_phase, error = self._run_with_fault(
                        job, fault, trigger, rng, fault_stack, readers
                    )
            errors = [error, self._get_read_error()] if fault == DISK else []
        violations = [f"crashed: {error}"] if error and error.startswith("!") else []
        violations += [
            f"the error does not mention the disk: {text}"
            for text in errors
            if text and "disk" not in text and "No space left" not in text
        ]
        violations += [f"a reader failed: {text}" for text in readers.errors]
        violations += [
            f"inconsistent: {answer}" for answer in {*readers.answers} - reference.answers
        ]
        state = self._verify_store(job, reference, violations)
        if state == BEFORE and (error is None or fault_phase == AFTER):
            violations.append("a committed job was lost")
        if state == AFTER and fault == CLIENT and fault_phase in (BEFORE, PREVIEW):
            violations.append("an uncommitted job took effect")
        return Outcome(fault_phase, state, error, violations, len(readers.answers))

    def _make_client(
        self, job: str, stack: ExitStack, injector: FaultInjector
    ) -> Callable[[], None]:
        address = self._server.start()
        uri = stack.enter_context(run_proxy(int(address.uri.rpartition(":")[2]), injector))

        def run_client() -> None:
            with WordStore.connect(uri, (address.username, address.password)) as store:
                JOBS[job](store, self._open_other_store)

        return run_client

    def _run_with_fault(
        self,
        job: str,
        fault: str,
        trigger: tuple[str, int],
        rng: random.Random,
        fault_stack: ExitStack,
        readers: ReaderPool,
    ) -> tuple[str | None, str | None]:
        """Return the fault's phase and the client's error, which starts with "!" for a crash."""
        is_sent, delay, drops_all = rng.random() < 0.7, rng.random() ** 3 / 50, rng.random() < 0.5
        jvm = psutil.Process(self._server.status().pid)

        def inject_fault(connection: Connection, request: bytes) -> None:
            # Drop the response, or the client would advance past the trigger.
            connection.drops_response = fault != DISK
            if fault in (SERVER, DISK):
                readers.server_is_down.set()
            if fault == DISK:
                fault_stack.enter_context(self._full_disk())
            if is_sent or fault == DISK:
                connection.forward(request)
                time.sleep(delay)
            if fault == CLIENT:
                client.kill()
            elif fault == SERVER:
                stop_process(jvm, gracefully=False)
            elif fault == CONNECTION:
                for target in injector.connections if drops_all else [connection]:
                    target.disconnect()

        injector = FaultInjector(trigger, inject_fault)
        context = multiprocessing.get_context("fork")
        receiver, sender = context.Pipe(duplex=False)
        with ExitStack() as stack, receiver, sender:
            run_client = self._make_client(job, stack, injector)
            client = context.Process(target=_send_outcome, args=[run_client, sender])
            client.start()
            client.join(_JOB_TIMEOUT_SECONDS)
            if client.is_alive():
                client.kill()
                return injector.fault_phase, "!the client timed out"
            return injector.fault_phase, receiver.recv() if receiver.poll() else "killed"

    def _get_read_error(self) -> str | None:
        """Return the error that a reader gets while the disk is full, if any."""
        try:
            with self._open_store() as store:
                store.vectors()
        except LexistackError as error:
            return str(error)
        return None

    def _verify_store(self, job: str, reference: Reference, violations: list[str]) -> str | None:
        # The server needs time to detect a dead client and release its lock.
        with self._open_store() as store, acquire_lock(store.database, "wait", 60, ignore_progress):
            pass
        with self._open_store() as store:
            actual = read_state(store)
            state = {0: BEFORE, 1: AFTER}.get(
                [reference.before, reference.after, actual].index(actual)
            )
            if state is None:
                differences = (
                    {*actual} ^ {*expected} for expected in (reference.before, reference.after)
                )
                sample = [line[:200] for line in sorted(min(differences, key=len))[:4]]
                violations.append(f"the state matches neither reference state: {sample}")
            violations += [f"check: {problem}" for problem in check(store).problems]
            if not has_user_data(store):
                violations.append("user data was lost")
            if state == BEFORE:
                JOBS[job](store, self._open_other_store)
                if read_state(store) != reference.after:
                    violations.append("the retried job differs from the reference")
        return state


def _send_outcome(run_client: Callable[[], None], pipe: Any) -> None:
    try:
        run_client()
        pipe.send(None)
    except LexistackError as error:
        pipe.send(str(error))
    except Exception as error:
        pipe.send(f"!{error!r}")
