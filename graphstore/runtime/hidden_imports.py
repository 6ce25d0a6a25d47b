"""Suppressed imports, which shorten a command's start-up."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hide_packages(*packages: str) -> Iterator[None]:
    """Make imports of `packages` fail, so that a library skips them as optional dependencies.

    That library never retries them, so this is only for commands, which own their process.
    """
    hidden = [name for name in packages if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
