"""Numba, OpenMP and OpenBLAS, after a fork and without a writable cache."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
KERNEL_MODULE = """\
from graphstore.runtime.jit import compile_kernel

@compile_kernel()
def double_value(value):
    return 2 * value
"""


def run_script(script, directory, **environment):
    inherited = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    result = subprocess.run(
        [sys.executable, "-c", script],
        cwd=directory,
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


@pytest.mark.parametrize("is_writable", [True, False])
def test_kernel_is_cached_only_in_writable_directory(tmp_path, is_writable):
    (tmp_path / "example.py").write_text(KERNEL_MODULE)
    # A file at a directory's path blocks root too, unlike a read-only mode.
    for name in ["home"] if is_writable else ["home", "__pycache__"]:
        (tmp_path / name).touch()
    home = str(tmp_path / "home")
    script = "from example import double_value as f; print(f(21), f.stats.cache_path is not None)"
    assert run_script(script, tmp_path, HOME=home, XDG_CACHE_HOME=home) == ["42", str(is_writable)]


def test_every_kernel_uses_compile_kernel():
    sources = [
        p
        for name in ("graphstore", "ingest", "embedders", "lexistack")
        for p in ROOT.glob(f"{name}/**/*.py")
    ]
    assert [path.name for path in sources if "njit" in path.read_text("utf-8")] == ["jit.py"]


def test_child_compiles_after_fork_with_compiler_lock_held(tmp_path):
    (tmp_path / "example.py").write_text(KERNEL_MODULE)
    script = """if True:
        import os, signal, threading, time
        from numba.core.compiler_lock import global_compiler_lock
        from example import double_value

        is_holding = threading.Event()

        def hold_compiler():
            with global_compiler_lock:
                is_holding.set()
                time.sleep(0.3)

        threading.Thread(target=hold_compiler).start()
        is_holding.wait()
        if not os.fork():
            signal.alarm(60)
            os._exit(double_value(21))
        print(os.waitstatus_to_exitcode(os.wait()[1]))"""
    assert run_script(script, tmp_path) == ["42"]


def test_fork_succeeds_during_concurrent_search(tmp_path):
    script = """if True:
        import os, signal, threading, time
        import numpy as np
        from graphstore import Vectors

        signal.alarm(120)
        matrix = np.random.default_rng(0).normal(size=(2000, 500)).astype(np.float32)
        vectors = Vectors(list(map(str, range(2000))), matrix)
        expected, is_done = vectors.neighbors(vectors.words[:400]), threading.Event()

        def search_until_done():
            while not is_done.is_set():
                vectors.neighbors(vectors.words[:400])

        threading.Thread(target=search_until_done).start()
        for _ in range(8):
            time.sleep(0.01)
            if not os.fork():
                signal.alarm(30)
                os._exit(vectors.neighbors(vectors.words[:400]) != expected)
            print(os.wait()[1])
        is_done.set()"""
    assert run_script(script, tmp_path) == ["0"] * 8


def test_pytorch_threads_work_after_fork(tmp_path):
    script = """if True:
        import os, signal, torch
        from embedders.neural.devices import use_device

        def sum_in_parallel():
            with use_device("cpu"):
                return int(torch.ones(1 << 20).sum()) >> 20

        sum_in_parallel()
        if not os.fork():
            signal.alarm(30)
            os._exit(sum_in_parallel())
        print(os.waitstatus_to_exitcode(os.wait()[1]), sum_in_parallel())"""
    assert run_script(script, tmp_path, LEXISTACK_THREADS="2") == ["1", "1"]
