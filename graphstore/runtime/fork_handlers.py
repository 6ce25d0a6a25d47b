"""Fork handlers. A child inherits its parent's sockets and locks, but only the forking thread."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol
from weakref import WeakSet


class Resettable(Protocol):
    def reset_after_fork(self) -> None:
        """Called in the child, while it has one thread."""


_instances: WeakSet[Resettable] = WeakSet()
_instances_lock = threading.RLock()
# The child frees other threads' thread-local data before any handler runs. Without these strong
# references, finalizers there would close the parent's connections.
_retained_instances: list[Resettable] = []
_thread_locks: "WeakSet[threading.RLock]" = WeakSet()
_acquired_thread_locks: "list[threading.RLock]" = []


class _ThreadState(threading.local):
    """A lock for each thread, so that threads that defer forks do not wait for each other."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        with _instances_lock:
            _thread_locks.add(self.lock)


_thread_state = _ThreadState()


@contextmanager
def defer_forks() -> Iterator[None]:
    """Block a fork in any other thread until this block or function has ended.

    OpenBLAS deadlocks the parent if it forks during a threaded product of dense matrices. Use this
    around array code only: the block must not wait for another thread.
    """
    with _thread_state.lock:
        yield


def register_for_reset(instance: Resettable) -> None:
    """Have each forked child call `instance.reset_after_fork()`. The reference is weak."""
    with _instances_lock:
        _instances.add(instance)


def register_fork_handlers(**handlers: Callable[[], object]) -> None:
    """Call `os.register_at_fork`, on the systems that have fork."""
    if sys.platform != "win32":
        os.register_at_fork(**handlers)


def _prepare_fork() -> None:
    _instances_lock.acquire()
    _retained_instances.extend(_instances)
    for lock in list(_thread_locks):
        lock.acquire()
        _acquired_thread_locks.append(lock)


def _finish_fork() -> None:
    while _acquired_thread_locks:
        _acquired_thread_locks.pop().release()
    _retained_instances.clear()
    _instances_lock.release()


def _reset_instances() -> None:
    try:
        for instance in _retained_instances:
            instance.reset_after_fork()
    finally:
        _finish_fork()


register_fork_handlers(
    before=_prepare_fork, after_in_parent=_finish_fork, after_in_child=_reset_instances
)
