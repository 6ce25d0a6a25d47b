"""The decorator that compiles the project's Numba kernels."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from inspect import getsource
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

from graphstore.runtime.fork_handlers import register_fork_handlers

# A child that is forked while another thread compiles would inherit this lock in its held state.
register_fork_handlers(
    before=global_compiler_lock.acquire,
    after_in_parent=global_compiler_lock.release,
    after_in_child=global_compiler_lock.release,
)


def compile_kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return `numba.njit(**options)`, without the GIL, and cached on disk if possible.

    Numba raises if neither the installation nor the user's cache is writable. The kernel is then
    compiled by each process: in a shared temporary directory, another account could replace it.
    """

    def compile_function(function: Callable[..., Any]) -> Any:
        # Numba names a cache file after the function, and checks only the function's own file.
        if digest := _hash_dependencies(function.__module__):
            function.__qualname__ += f"_{digest}"
        with suppress(RuntimeError):
            return numba.njit(cache=True, nogil=True, **options)(function)
        return numba.njit(nogil=True, **options)(function)

    return compile_function


@cache
def _hash_dependencies(module: str) -> str:
    """Hash the source of the modules whose kernels or intrinsics `module` imports by name."""
    values = vars(sys.modules[module]).values()
    names = {value.__module__ for value in values if isinstance(value, Dispatcher | _Intrinsic)}
    sources = [
        getsource(sys.modules[name]) + _hash_dependencies(name) for name in sorted(names - {module})
    ]
    return sha256("".join(sources).encode()).hexdigest()[:16] if sources else ""
