"""The disk cache of a kernel depends on the modules whose intrinsics and kernels it inlines."""

import os
import subprocess
import sys
from pathlib import Path

from embedders.kernels import simd

INNER = """
from copied_simd import dot_rows
from graphstore.runtime.jit import compile_kernel

@compile_kernel(inline="always")
def square_row(matrix):
    return dot_rows(matrix, 0, matrix, 0)
"""
OUTER = """
from copied_simd import allocate_aligned
from graphstore.runtime.jit import compile_kernel
from inner import square_row

@compile_kernel()
def call_inner(matrix):
    return square_row(matrix)

print(call_inner(allocate_aligned(1, 16) + 3), len(call_inner.stats.cache_hits))
"""


def test_edit_of_simd_module_invalidates_cached_kernels(tmp_path):
    def run_kernel():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-m", "outer"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    source = Path(simd.__file__).read_text(encoding="utf-8")
    for name, text in {"copied_simd": source, "inner": INNER, "outer": OUTER}.items():
        (tmp_path / f"{name}.py").write_text(text, encoding="utf-8")
    assert run_kernel() == [str(16 * 3.0 * 3), "0"]
    assert run_kernel() == [str(16 * 3.0 * 3), "1"]
    edited = source.replace("product = builder.fmul(", "product = builder.fadd(")
    (tmp_path / "copied_simd.py").write_text(edited, encoding="utf-8")
    assert run_kernel() == [str(16 * (3.0 + 3)), "0"]
