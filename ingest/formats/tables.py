"""Columns of CSV, TSV, Parquet and xlsx files, selected by name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from graphstore.errors import InputError
from ingest.formats.files import PathName, open_bytes
from ingest.formats.rows import Row
from ingest.formats.table_detection import Table, TableSpec, read_tables

# A column name, a sequence of aliases in order of preference, or a pattern.
Column = str | Sequence[str] | re.Pattern[str]
Columns = Sequence[Column]

# Matches the last word of a name, as in `_id`, `Ticket ID`, `ticketId` and `issue_key`.
ID_COLUMN_PATTERN = re.compile(r"(?i:(?<![^\W_])(?:id|uuid|guid|key))$|(?<=[a-z])(?:Id|ID)$")


class MissingColumnError(InputError):
    """A table lacks a required column. A reader with an option for it appends the remedy."""


@dataclass(frozen=True)
class ColumnSelector:
    """Selects the `required` and then the `optional` columns.

    `all_rows` keeps empty rows and repeated headers. A blank line is then a row only in a
    single-column table, which has no other way to represent "".
    """

    required: Columns
    optional: Columns = ()
    all_rows: bool = False

    @property
    def spec(self) -> TableSpec:
        def is_header(row: Row, rows_below: Sequence[Row]) -> bool:
            return not self._find_missing(row.cells)

        return TableSpec(is_header, requires_header=True, all_rows=self.all_rows)

    def select_rows(self, tables: Sequence[Table]) -> Iterator[Row]:
        """Yield the selected cells of every table that has a header."""
        if not any(table.header for table in tables):
            # Report the most likely header: the first multi-cell row with the fewest missing names.
            rows = [row for table in tables for row in table.sample]
            rows.sort(key=lambda row: (len(self._find_missing(row.cells)), row.is_single_cell))
            for row in rows:
                self.check_names(row.cells, row.line)
        for table in tables:
            if table.header:
                yield from self._select_cells(table, table.header)

    def find_indices(self, names: Sequence[str], line: int | None = None) -> list[int | None]:
        """Return the index of each column in `names`, or None for an absent optional one."""
        self.check_names(names, line)
        indices = [find_column(column, names) for column in (*self.required, *self.optional)]
        for index in indices[: len(self.required)]:
            if index is not None and names.count(names[index]) > 1:
                raise InputError(f"has two columns named {names[index]!r}. Rename one.", line=line)
        return indices

    def check_names(self, names: Sequence[str], line: int | None = None) -> None:
        if missing := self._find_missing(names):
            raise MissingColumnError(describe_missing(missing[0], names), line=line)

    def _find_missing(self, names: Sequence[str]) -> list[Column]:
        return [column for column in self.required if find_column(column, names) is None]

    def _select_cells(self, table: Table, header: Row) -> Iterator[Row]:
        indices, width = self.find_indices(header.cells, header.line or None), len(header.cells)
        last_required = max(index or 0 for index in indices[: len(self.required)])
        for row in table.rows:
            if table.delimiter and (any(row.cells[width:]) or len(row.cells) <= last_required):
                problem = f"has {len(row.cells)} cells where the header has {width}"
                hint = f"quote a cell that contains {table.delimiter!r} or a line break"
                raise InputError(f"{problem}. Add the missing cells, or {hint}.", line=row.line)
            yield Row(row.line, tuple(map(row.get_cell, indices)))


def read_table(
    path: PathName, columns: Columns, *, optional: Columns = (), encoding: str | None = None
) -> Iterator[Row]:
    """Yield the cells of `columns`, then of `optional`, as text, for each nonempty row.

    An empty cell, a Parquet null and an absent optional column are all "".
    """
    selector = ColumnSelector(columns, optional)
    with open_bytes(path) as stream:
        yield from selector.select_rows(read_tables(stream, selector.spec, encoding))


def find_column(column: Column, names: Sequence[str]) -> int | None:
    """Return the index of `column` in `names`: an exact match, or else a case-insensitive one."""
    if isinstance(column, re.Pattern):
        return next((index for index, name in enumerate(names) if column.search(name)), None)
    for alias in _list_aliases(column):
        if alias in names:
            return names.index(alias)
        for index, name in enumerate(names):
            if name.strip().casefold() == alias.strip().casefold():
                return index
    return None


def describe_missing(column: Column, names: Sequence[str]) -> str:
    expected = " or ".join(map(repr, _list_aliases(column)))
    actual = ", ".join(repr(name[:40]) for name in names[:30]) or "none"
    return f"has no column {expected}. Found: {actual}."


def _list_aliases(column: Column) -> Sequence[str]:
    if isinstance(column, re.Pattern):
        return [column.pattern]
    return [column] if isinstance(column, str) else column
