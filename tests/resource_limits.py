"""Memory and CPU time limits for a process that passes malformed files to the readers."""

import resource
import signal
from contextlib import contextmanager

import psutil


class CpuTimeout(BaseException):
    """A BaseException, so that `except Exception` cannot convert it to an InputError."""


def _raise_timeout(signal_number, frame):
    raise CpuTimeout


@contextmanager
def limit_resources(*, megabytes, seconds):
    """Allow `megabytes` of memory and `seconds` of CPU time beyond the current usage."""
    old_limits = resource.getrlimit(resource.RLIMIT_AS)
    max_bytes = psutil.Process().memory_info().vms + (megabytes << 20)
    resource.setrlimit(resource.RLIMIT_AS, (max_bytes, old_limits[1]))
    signal.signal(signal.SIGPROF, _raise_timeout)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, old_limits)
