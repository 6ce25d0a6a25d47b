"""Background processes that outlive the command that started them."""

import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

# Neo4j recovers from its transaction log, so a JVM that hangs this long may be killed.
_STOP_TIMEOUT_SECONDS = 60


def spawn_process(
    command: Sequence[str], *, cwd: Path, log: Path, env: Mapping[str, str]
) -> "subprocess.Popen[bytes]":
    """Start a process that shares no terminal, signal or pipe with this one."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    with log.open("ab") as output:
        child = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            creationflags=flags,
            umask=0o077,
        )
    # A long-lived client would otherwise collect a zombie for each server that ends.
    threading.Thread(target=child.wait, daemon=True).start()
    return child


def is_alive(process: psutil.Process) -> bool:
    """Whether a recently found process is neither a zombie nor gone."""
    try:
        return process.status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    except psutil.Error:
        return False


def has_exited(process: psutil.Process) -> bool:
    """Whether the process has released its files and ports."""
    try:
        # A container may never reap a zombie, and a process looks like one before its last
        # thread has gone.
        return not process.is_running() or (
            process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
        )
    except psutil.NoSuchProcess:
        return True


def stop_process(process: psutil.Process, *, gracefully: bool = True) -> None:
    """Terminate or kill `process`, and wait until it exits."""
    signals = [process.terminate, process.kill] if gracefully else [process.kill]
    for send_signal in signals:
        with suppress(psutil.NoSuchProcess):
            send_signal()
        deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            if has_exited(process):
                return
            time.sleep(0.02)
