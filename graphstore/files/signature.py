"""The first line of a snapshot or a bundle, which names its format and version."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO, NamedTuple

from graphstore.errors import InputError, LexistackError

_MAX_LINE_BYTES = 32


class Signature(NamedTuple):
    """`mismatch` is the error message for a file that does not start with `prefix`."""

    prefix: bytes
    version: int
    mismatch: str

    @property
    def line(self) -> bytes:
        return b"%s%d\n" % (self.prefix, self.version)

    @contextmanager
    def open_file(self, path: str | PathLike[str]) -> Iterator[BinaryIO]:
        """Yield the file after its signature, and report any decoding error as InputError."""
        try:
            with Path(path).open("rb") as file:
                self._check_line(file.readline(_MAX_LINE_BYTES), path)
                yield file
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}.", path=path) from error
        except LexistackError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            message = "is truncated or damaged. Copy or export it again."
            raise InputError(message, path=path) from error

    def _check_line(self, line: bytes, path: str | PathLike[str]) -> None:
        if not line.startswith(self.prefix):
            raise InputError(self.mismatch, path=path)
        if not line.endswith(b"\n"):
            raise ValueError("The signature line is incomplete.")
        if line != self.line:
            raise InputError(
                f"starts with {line!r}, where this version of Lexistack reads {self.line!r}. "
                "Upgrade Lexistack, or export the file again.",
                path=path,
            )
