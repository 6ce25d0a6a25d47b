"""The interface between a corpus format and the readers of documents."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ingest.formats.files import PathName, check_line_lengths, decode_parts, format_path, peek_lines
from ingest.formats.limits import MAX_RECORD_LENGTH
from ingest.formats.tables import ColumnSelector

# Each record's first line number, if known, and a value for each column, starting with the text.
Records = Iterator[tuple[int | None, tuple[Any, ...]]]


@dataclass
class CorpusFile:
    """An open file and the options for reading it. `unit` is "line", "paragraph" or "file".

    `expects_table` is set if the caller named a column. With `on_split`, plain text over
    MAX_RECORD_LENGTH is split instead of rejected.
    """

    stream: io.BufferedReader
    columns: ColumnSelector
    encoding: str | None
    unit: str
    expects_table: bool
    in_directory: bool
    on_split: Callable[[], None] | None

    @cached_property
    def parts(self) -> Iterator[str]:
        """The unread lines, with an overlong line in several parts."""
        return decode_parts(self.stream, self.encoding, MAX_RECORD_LENGTH)

    def read_lines(self) -> Iterator[str]:
        return check_line_lengths(self.parts, MAX_RECORD_LENGTH)

    def peek_lines(self, count: int) -> list[str]:
        """Return the first `count` nonblank lines without consuming them."""
        lines, self.parts = peek_lines(self.parts, count)
        return lines


class CorpusFormat(NamedTuple):
    """A format's reader, with a test of the text (`can_read`) or, if binary, of the first bytes."""

    read: Callable[[CorpusFile], Records]
    suffixes: tuple[str, ...] = ()
    can_read: Callable[[CorpusFile], bool] = lambda file: False
    has_signature: Callable[[io.BufferedReader], bool] | None = None
    has_columns: bool = True
    is_read_in_directory: bool = True


def format_location(path: PathName, line: int | None, record_number: int) -> str:
    """Return the name of `path` in messages, with `record_number` if `line` is unknown."""
    return format_path(path) + ("" if line else f", record {record_number:,}")
