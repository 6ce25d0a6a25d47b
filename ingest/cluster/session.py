"""A Dask session for one job: connection, version checks, task results and cancellation."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from queue import Empty, SimpleQueue
from typing import Any
from weakref import WeakSet

from distributed import Client, Future, KilledWorker, get_worker
from distributed.client import ClosedClientError

from graphstore.errors import InputError, UnavailableError
from graphstore.progress import Progress
from ingest.cluster.versions import check_versions, collect_versions
from ingest.urls import strip_credentials

CONNECT_SECONDS = 10.0
# Long enough for a nanny to restart a worker, or for a cluster that scales to bring one.
WORKER_SECONDS = 60.0
_POLL_SECONDS = 0.5

# Each task's arguments, and its weight in the progress.
Work = Iterable[tuple[tuple[Any, ...], float]]


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise UnavailableError(
            f"A task was under way on {error.allowed_failures + 1} workers when they died, so "
            "nothing was loaded. Their logs say why; most often they need more memory."
        ) from None
    except (futures.CancelledError, ClosedClientError, OSError) as error:
        # Dask's connection errors have no errno, unlike a worker's disk-full error.
        if getattr(error, "errno", None) and not isinstance(error, ConnectionError):
            raise
        raise UnavailableError(
            "The Dask scheduler went away or cancelled the tasks, so nothing was loaded. Run the "
            "command again once it is back."
        ) from error


class Session:
    """Submits tasks, which `wait_for_task` returns in order of completion."""

    def __init__(self, client: Client, address: str, progress: Progress) -> None:
        self._client, self._address, self.progress = client, address, progress
        self._versions = collect_versions()
        self._submitted: WeakSet[Future] = WeakSet()
        self._done: SimpleQueue[Future] = SimpleQueue()
        self._idle_since: float | None = None
        self.thread_count = 0

    @_translate_errors()
    def check_cluster(self) -> None:
        """Require at least one worker, and the same Lexistack version on every node."""
        while not self._count_threads():
            time.sleep(_POLL_SECONDS)
        # A Lexistack function would fail to unpickle on a mismatch, so a stdlib one runs first.
        try:
            installed = {"The scheduler": self._client.run_on_scheduler(version, "lexistack")}
        except PackageNotFoundError:
            installed = {"The scheduler": None}
        on_workers = self._client.run(version, "lexistack", on_error="return")
        for address, result in on_workers.items():
            # A worker that has just died returns another error, and will get no task.
            if isinstance(result, str | PackageNotFoundError):
                installed[f"The worker {address}"] = result if isinstance(result, str) else None
        for host, actual in installed.items():
            check_versions(host, {"lexistack": actual}, self._versions)
        for address, actual in self._client.run(collect_versions, on_error="return").items():
            if isinstance(actual, dict):
                check_versions(f"The worker {address}", actual, self._versions)
            elif not isinstance(actual, OSError):
                # A task that it cannot unpickle would terminate the worker.
                raise UnavailableError(
                    f"The worker {address} cannot import Lexistack's tasks ({actual}). Install "
                    "the same Lexistack on every machine, with its extra 'distributed'."
                )

    @_translate_errors()
    def submit(self, task: Callable[..., Any], *arguments: Any, priority: int = 0) -> Future:
        key = f"lexistack-{task.__name__.replace('_', '-')}-{uuid.uuid4().hex}"
        arguments = (task, self._versions, *arguments)
        future = self._client.submit(_run_task, *arguments, key=key, priority=priority)
        self._submitted.add(future)
        future.add_done_callback(self._done.put)
        return future

    @_translate_errors()
    def wait_for_task(self) -> Future:
        """Wait for a task to end, and raise its error if it has one."""
        while True:
            try:
                future = self._done.get(timeout=_POLL_SECONDS)
            except Empty:
                self._count_threads()
                continue
            if future.status in ("error", "cancelled"):
                future.result()
            return future

    def run_tasks(self, task: Callable[..., Any], work: Work, stage: str) -> list[Any]:
        weights = {self.submit(task, *arguments): weight for arguments, weight in work}
        results, done, total = dict.fromkeys(weights), 0.0, sum(weights.values())
        for _ in weights:
            self.progress(stage, done, total)
            future = self.wait_for_task()
            results[future] = self.fetch_result(future)
            done += weights[future]
        return list(results.values())

    @_translate_errors()
    def fetch_result(self, future: Future) -> Any:
        """Return a result. One lost with its worker is recomputed, so this may wait for workers."""
        pool = futures.ThreadPoolExecutor(1)
        result = pool.submit(future.result)
        pool.shutdown(wait=False)
        while not futures.wait([result], _POLL_SECONDS).done:
            self._count_threads()
        return result.result()

    def cancel_tasks(self) -> None:
        with suppress(OSError, ClosedClientError):
            self._client.cancel(list(self._submitted))

    def _count_threads(self) -> int:
        if self._client.status != "running":
            raise ConnectionError
        self.thread_count = sum(self._client.nthreads().values())
        if self.thread_count:
            self._idle_since = None
        elif self._idle_since is None:
            self._idle_since = time.monotonic()
            self.progress(f"The scheduler has no workers; waiting {WORKER_SECONDS:g} s for one.")
        elif time.monotonic() - self._idle_since > WORKER_SECONDS:
            problem = f"The Dask scheduler at {self._address} has no workers, so nothing was loaded"
            raise UnavailableError(f"{problem}. Start one with `dask worker {self._address}`.")
        return self.thread_count


@contextmanager
def open_session(scheduler: str | Client, progress: Progress) -> Iterator[Session]:
    """Yield a checked session. On exit, its tasks are cancelled; a given Client stays open."""
    if not isinstance(scheduler, str | Client):
        hint = "Pass an address such as 'tcp://host:8786', or a distributed.Client."
        raise InputError(f"A {type(scheduler).__name__} is not a scheduler. {hint}")
    with ExitStack() as stack:
        client = scheduler
        if isinstance(client, str):
            client = stack.enter_context(_connect_client(client))
        if client.status != "running" or client.asynchronous:
            raise InputError("The Client is closed or asynchronous. Pass its scheduler's address.")
        address = strip_credentials(client.scheduler.address)
        session = Session(client, address, progress)
        stack.callback(session.cancel_tasks)
        session.check_cluster()
        yield session


def _connect_client(address: str) -> Client:
    try:
        if not address.strip() or address != strip_credentials(address) or "@" in address:
            raise ValueError
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False, name="lexistack")
    except (OSError, ValueError, TypeError, RuntimeError):
        safe_address = strip_credentials(address if "://" in address else f"tcp://{address}")
    problem = f"No Dask scheduler answers at {safe_address}, so nothing was loaded"
    hint = "Pass the address that `dask scheduler` printed, such as tcp://host:8786."
    raise UnavailableError(f"{problem}. {hint}")


def _run_task(task: Callable[..., Any], expected: dict[str, str], *arguments: Any) -> Any:
    # A worker may have joined since the cluster was checked.
    check_versions(f"The worker {get_worker().address}", collect_versions(), expected)
    return task(*arguments)
