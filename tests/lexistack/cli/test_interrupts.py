"""SIGINT, sent to a real command that is blocked indefinitely."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from polling import wait_until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")

# A test run in a shell's background inherits an ignored SIGINT, which a terminal's does not.
PROGRAM = """
import signal; signal.signal(signal.SIGINT, signal.default_int_handler)
import lexistack.__main__ as program
%s
program.run()"""
BLOCKED_COMMAND = """
import concurrent.futures, ctypes, time, lexistack.cli.root
program._GRACE_SECONDS = %d
def wait():
    open(%r, "w").close()
    time.sleep(600)
def command():
    %s
    time.sleep(600)
lexistack.cli.root.main = command"""


@contextmanager
def interrupt_on_exit(*arguments, setup="program._GRACE_SECONDS = 600", **variables):
    command = [sys.executable, "-c", PROGRAM % setup, *arguments]
    env = os.environ | variables
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield
            process.send_signal(signal.SIGINT)
            stderr = process.communicate(timeout=25)[1]
        finally:
            process.kill()
    assert process.returncode == 1
    assert "Aborted!" in stderr and "Traceback" not in stderr


def test_interrupt_cancels_and_rolls_back_query(store, store_directory):
    slow_query = "CREATE (n:Note) WITH n UNWIND range(1, 2000000000) AS i RETURN sum(sin(i) ^ 3)"
    status_query = """SHOW TRANSACTIONS YIELD currentQuery, currentQueryStatus
        WHERE currentQuery = $text AND currentQueryStatus = 'running'"""
    with interrupt_on_exit("--store", store_directory, "cypher", "--write", slow_query):
        wait_until(lambda: store.cypher(status_query, text=slow_query))
    wait_until(lambda: not store.cypher(status_query, text=slow_query))
    assert not store.cypher("MATCH (n:Note) RETURN n")


def test_interrupt_cancels_stalled_download_and_leaves_no_store(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as stalled_mirror:
        stalled_mirror.settimeout(60)
        with interrupt_on_exit(
            *("--store", tmp_path / "store", "server", "start"),
            LEXISTACK_CACHE=str(tmp_path / "cache"),
            LEXISTACK_MAVEN_MIRROR=f"http://127.0.0.1:{stalled_mirror.getsockname()[1]}",
            no_proxy="127.0.0.1",
        ):
            request, _ = stalled_mirror.accept()
        request.close()
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    ("grace", "work"),
    [
        (600, "ctypes.CFUNCTYPE(None)(wait)()"),
        (0, "with concurrent.futures.ThreadPoolExecutor() as pool: pool.submit(wait).result()"),
    ],
    ids=["in a callback from C", "behind a busy thread"],
)
def test_interrupt_exits_command_that_cannot_unwind(tmp_path, grace, work):
    start_marker = tmp_path / "begun"
    with interrupt_on_exit(setup=BLOCKED_COMMAND % (grace, str(start_marker), work)):
        wait_until(start_marker.exists)
