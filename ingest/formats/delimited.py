"""Splitting delimited text into rows, with line numbers and size limits."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator

from graphstore.errors import InputError
from ingest.formats.limits import MAX_COLUMNS, MAX_RECORD_LENGTH
from ingest.formats.rows import Row

MAX_ROW_LINES = 1 << 22
# Many writers do not quote cells between these delimiters, so a quote may be literal text.
_UNQUOTED_DELIMITERS = "\t "


def split_rows(
    lines: Iterable[str],
    delimiter: str,
    *,
    line_number: int = 1,
    width: int = 0,
    all_rows: bool = False,
) -> Iterator[Row]:
    """Yield every nonempty row with all its cells.

    `line_number` is that of the first of `lines`, and `width` the column count, or 0 if unknown.
    """
    csv.field_size_limit(MAX_RECORD_LENGTH)
    lines = iter(lines)
    row_lines: list[str] = []
    pushback: deque[str] = deque()

    def feed_lines() -> Iterator[str]:
        length = 0
        while (line := pushback.popleft() if pushback else next(lines, None)) is not None:
            length = length + len(line) if row_lines else len(line)
            if length > MAX_COLUMNS:
                check_size(line, length)
            row_lines.append(line)
            yield line

    def check_size(line: str, length: int) -> None:
        if row_lines and (length > MAX_RECORD_LENGTH or len(row_lines) > MAX_ROW_LINES):
            pushback.appendleft(line)
            raise csv.Error(f"the row spans {len(row_lines):,} lines, {length:,} characters")
        if width != 1 and _is_too_wide(line, delimiter, bool(row_lines)):
            message = f"has over {MAX_COLUMNS:,} cells. Write one record per line."
            raise InputError(message, line=line_number)

    def create_reader() -> Iterator[list[str]]:
        return csv.reader(feed_lines(), delimiter=delimiter, skipinitialspace=True, strict=True)

    reader = create_reader()
    while True:
        try:
            cells = next(reader, None)
            is_literal = (
                delimiter in _UNQUOTED_DELIMITERS
                and min(len(row_lines), width) > 1
                and all(len(split_unquoted(line, delimiter)) == width for line in row_lines)
            )
        except csv.Error as error:
            if delimiter not in _UNQUOTED_DELIMITERS:
                hint = 'Inside a quoted cell, write each quote twice ("").'
                message = f"has a misplaced or unclosed quote ({error}). {hint}"
                raise InputError(message, line=line_number) from error
            is_literal = True
        if is_literal:
            cells = split_unquoted(row_lines[0], delimiter)
            pushback.extendleft(reversed(row_lines[1:]))
            del row_lines[1:]
            reader = create_reader()
        if cells is None:
            return
        if width == 1 and len(cells) > 1:
            # In a single-column table, the delimiter is literal text.
            cells = ["".join(row_lines)]
        if any(stripped := tuple(map(str.strip, cells))):
            yield Row(line_number, stripped)
        elif all_rows and (width == 1 or row_lines[0].strip(" \r\n")):
            yield Row(line_number, ("",) * width)
        line_number += len(row_lines)
        row_lines.clear()


def split_unquoted(line: str, delimiter: str) -> list[str]:
    """Split `line`, treating quotes as literal text. Consecutive spaces are one delimiter."""
    cells = line.split(delimiter)
    return [cell for cell in cells if cell.strip()] if delimiter == " " else cells


def _is_too_wide(line: str, delimiter: str, starts_quoted: bool) -> bool:
    """Check the cell count before splitting: a cell takes far more memory than its delimiter."""
    if line.count(delimiter) < MAX_COLUMNS:
        return False
    unquoted = line.split('"')[starts_quoted::2]
    return sum(part.count(delimiter) for part in unquoted) >= MAX_COLUMNS
