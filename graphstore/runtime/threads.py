"""Threads for array work that releases the GIL."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from graphstore.runtime.fork_handlers import register_fork_handlers

_OMP_PAUSE_SOFT = 1


def get_thread_count() -> int:
    """Return `LEXISTACK_THREADS`, or else the number of cores that this process may use."""
    if setting := os.environ.get("LEXISTACK_THREADS"):
        return max(1, int(setting))
    return os.process_cpu_count() or 1


def map_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """Apply `function` to each item on all threads, keeping the order."""
    items = list(items)
    if len(items) < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(get_thread_count()) as pool:
        return list(pool.map(function, items))


def stream_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Apply `function` as `map_threads` does, but lazily, with few results in memory."""
    threads = get_thread_count()
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _stop_openmp_threads() -> None:
    """A child would deadlock on GNU OpenMP's thread pool. Either process restarts it on demand."""
    if "torch" in sys.modules or "sklearn" in sys.modules:
        from threadpoolctl import ThreadpoolController

        for library in ThreadpoolController().select(prefix="libgomp").lib_controllers:
            library.dynlib.omp_pause_resource_all(_OMP_PAUSE_SOFT)


register_fork_handlers(before=_stop_openmp_threads)
