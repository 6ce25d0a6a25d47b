"""Optional dependencies."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from graphstore.errors import UnavailableError


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Turn a missing module in the block into an error that names the `extra` to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UnavailableError(
            f"This needs the package {error.name!r}. Install Lexistack with its extra {extra!r}: "
            f'in its directory, run `pip install ".[{extra}]"`.'
        ) from error


@contextmanager
def require_gensim(alternative: str) -> Iterator[None]:
    """Require the extra `gensim`. On a Python with no gensim build, suggest `alternative`."""
    try:
        with require_extra("gensim"):
            yield
    except UnavailableError as error:
        major, minor = sys.version_info[:2]
        if (major, minor) <= (3, 13):
            raise
        raise UnavailableError(
            f"This needs gensim, which has no build for Python {major}.{minor}. {alternative} "
            "Or use Python 3.13, and install Lexistack there with its extra 'gensim'."
        ) from error
