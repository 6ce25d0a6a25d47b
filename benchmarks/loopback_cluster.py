"""A Dask scheduler and its workers as separate processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import AbstractContextManager
from pathlib import Path

from distributed import Client

_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
_START_TIMEOUT = 120


class LoopbackCluster(AbstractContextManager["LoopbackCluster"]):
    """Each worker has one thread, and no nanny to restart it. All processes log to `log`."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory, self.log = directory, directory / "log"
        self.workers: dict[str, subprocess.Popen[bytes]] = {}
        scheduler_file = directory / "scheduler.json"
        self.scheduler = self._start_process(
            "scheduler", "--port", "0", "--scheduler-file", scheduler_file
        )
        while not scheduler_file.exists() or not scheduler_file.read_text().endswith("}"):
            if self.scheduler.poll() is not None:
                raise RuntimeError(f"The scheduler did not start:\n{self.log.read_text()}")
            time.sleep(0.05)
        self.address: str = json.loads(scheduler_file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def scale_workers(self, count: int) -> None:
        """Start workers until there are at least `count`."""
        while len(self.workers) < count:
            name = f"worker-{time.monotonic_ns()}"
            options = ("--name", name, "--nthreads", "1", "--no-nanny", "--memory-limit", "0")
            self.workers[name] = self._start_process("worker", self.address, *options)
        self.client.wait_for_workers(count, timeout=_START_TIMEOUT)

    def kill_worker(self, name: str) -> None:
        worker = self.workers.pop(name)
        worker.kill()
        worker.wait()

    def __exit__(self, *_: object) -> None:
        self.client.close(timeout=2)
        for name in list(self.workers):
            self.kill_worker(name)
        self.scheduler.kill()
        self.scheduler.wait()

    def _start_process(self, *arguments: object) -> "subprocess.Popen[bytes]":
        command = [sys.executable, "-m", "dask", *map(str, arguments), *_LOOPBACK]
        env = {**os.environ, "LEXISTACK_THREADS": "1", "TMPDIR": str(self._directory)}
        with self.log.open("ab") as log:
            return subprocess.Popen(command, cwd=self._directory, env=env, stdout=log, stderr=log)
