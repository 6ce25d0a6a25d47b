"""Detection of a table's delimiter and header, for every reader of tables.

The delimiter is the one on most of the first lines. The header is the first row that names the
reader's columns. Column names can also be data, so below a full row of the table a header must
follow an empty line, have text above a column of numbers, or be too wide for data. docs/tables.md
has the details.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from ingest.formats.delimited import split_rows, split_unquoted
from ingest.formats.files import decode_lines
from ingest.formats.limits import MAX_COLUMNS, MAX_ENTRY_LENGTH, MAX_RECORD_LENGTH
from ingest.formats.parquet_files import is_parquet, read_parquet_rows
from ingest.formats.rows import Row, find_modal_width, is_number
from ingest.formats.workbooks import is_zip, read_sheets

# In order of preference. A comma may also be a decimal comma or a list separator within a cell.
DELIMITERS = "\t;|,"
MAX_TITLE_LINES = 50

_SAMPLE_SIZE = 2 * MAX_TITLE_LINES
# After this many rows, an empty line separates sections of data rather than a preamble.
_MAX_PREAMBLE_ROWS = 10
_QUOTED = re.compile(r'"[^"]*"')


class TableSpec(NamedTuple):
    """What a reader expects of a table.

    `is_header(row, rows_below)` is true if `row` names the reader's columns. With
    `requires_header`, any row that is not data may be the header, under any delimiter. With
    `allows_any_titles`, an invalid row could pass for a header, so the search ends at the first
    row of data. `is_value` generalizes "number" to other cells that are never titles.
    `all_rows` keeps empty rows and repeated headers. A row with more than `max_text_cells` cells of
    text is not data, unless it is below a header. With `is_ragged`, a row of any width may be data.
    """

    is_header: Callable[[Row, Sequence[Row]], object]
    requires_header: bool = False
    allows_any_titles: bool = False
    allows_spaces: bool = False
    all_rows: bool = False
    is_value: Callable[[str], bool] = is_number
    max_text_cells: int = MAX_COLUMNS
    is_ragged: bool = False


class Table(NamedTuple):
    """The `rows` below `header`, or all rows if there is none. A Parquet schema is a header.

    `sample` has the first of them, parsed leniently. Only text has a `delimiter`.
    """

    header: Row | None
    rows: Iterator[Row]
    sample: Sequence[Row]
    sheet: str = ""
    delimiter: str = ""


def read_tables(
    stream: io.BufferedReader, spec: TableSpec, encoding: str | None = None
) -> list[Table]:
    """Return the table of a text or Parquet file, or one for each sheet of a workbook."""
    if is_zip(stream.peek()):
        return [_split_sheet(name, rows, spec) for name, rows in read_sheets(stream).items()]
    if is_parquet(stream.peek()):
        rows = read_parquet_rows(stream)
        schema, *sample = islice(rows, _SAMPLE_SIZE)
        return [Table(schema, chain(sample, rows), sample)]
    return [split_table(decode_lines(stream, encoding=encoding), spec)]


def split_table(lines: Iterable[str], spec: TableSpec, default: str = ",") -> Table:
    """Detect the delimiter and the header of `lines`, and split them lazily.

    A single column has no delimiter, so `default` determines how its quotes are parsed.
    """
    lines = iter(lines)
    prefix = list(islice(lines, _SAMPLE_SIZE))
    clipped = [line[:MAX_ENTRY_LENGTH] for line in prefix]
    delimiter, *alternatives = _rank_delimiters(clipped, spec.allows_spaces)
    header = _find_header(_parse_sample(clipped, delimiter), spec)
    for other in alternatives if spec.requires_header else ():
        above = clipped[: header.line - 1] if header else clipped
        if earlier := _find_header(_parse_sample(above, other), spec):
            header, delimiter = earlier, other

    # The width distinguishes a literal quote from one that opens a cell.
    if header and spec.requires_header:
        width = len(header.cells)
    else:
        widths = Counter(len(split_unquoted(line, delimiter)) for line in clipped)
        width = max((width for width in widths if width > 1), key=widths.__getitem__, default=0)
    delimiter = default if width == 1 else delimiter
    start = header.line if header else 1
    lines = chain(prefix[start - 1 :], lines)
    rows = split_rows(lines, delimiter, line_number=start, width=width, all_rows=spec.all_rows)
    table = _make_table(header, rows, _parse_sample(clipped, delimiter), spec)
    return table._replace(delimiter=delimiter)


def _find_header(sample: Sequence[Row], spec: TableSpec) -> Row | None:
    """Apply the module's rule to `sample`, the first nonempty rows of a table."""
    if sample and spec.is_header(sample[0], sample[1:]):
        return sample[0]  # The common case needs no column statistics.
    width = find_modal_width(sample)
    body = [row for row in sample if not row.is_single_cell and not row.is_comment]
    value_counts = (sum(spec.is_value(row.get_cell(i)) for row in body) for i in range(width))
    value_columns = [index for index, count in enumerate(value_counts) if 2 * count >= len(body)]
    is_in_table = False
    for index, row in enumerate(sample[: MAX_TITLE_LINES + 1]):
        cells = list(filter(None, map(row.get_cell, value_columns)))
        is_data = bool(cells) and all(map(spec.is_value, cells))
        follows_gap = index < _MAX_PREAMBLE_ROWS and sample[index - 1].line < row.line - 1
        is_too_wide = sum(map(bool, row.cells)) > spec.max_text_cells
        # A single cell among the rows is the heading of a section.
        has_evidence = not row.is_single_cell and (cells or follows_gap or is_too_wide)
        is_distinct = not is_data and (has_evidence or spec.requires_header)
        if (is_distinct or not is_in_table) and spec.is_header(row, sample[index + 1 :]):
            return row
        if not row.is_single_cell and not row.is_comment:
            if is_data and spec.allows_any_titles:
                break
            is_in_table = is_in_table or spec.is_ragged or row.width == width
    return None


def _rank_delimiters(lines: Sequence[str], allows_spaces: bool) -> list[str]:
    """Sort the delimiters by the number of `lines` that have them outside quotes."""
    lines = _QUOTED.sub("_", "".join(lines)).split("\n")
    lines = [line for line in lines if line.strip()]
    counts: dict[str, float] = {char: sum(char in line for line in lines) for char in DELIMITERS}
    if allows_spaces:
        # A space also occurs within cells, so it has half the weight.
        counts[" "] = sum(" " in line.strip() for line in lines) / 2
    return sorted(counts, key=counts.__getitem__, reverse=True)


def _parse_sample(lines: Sequence[str], delimiter: str) -> list[Row]:
    """Split `lines` into nonempty rows without errors, since a title need not be valid CSV."""
    csv.field_size_limit(MAX_RECORD_LENGTH)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, line_number = [], 1
    for cells in reader:
        rows.append(Row(line_number, tuple(map(str.strip, cells[:MAX_COLUMNS]))))
        line_number = reader.line_num + 1
    return [row for row in rows if any(row.cells)]


def _split_sheet(name: str, rows: list[Row], spec: TableSpec) -> Table:
    sample = rows[:_SAMPLE_SIZE]
    if spec.all_rows and rows:
        cells_by_line = dict(rows)
        rows = [Row(line, cells_by_line.get(line, ())) for line in range(1, rows[-1].line + 1)]
    return _make_table(_find_header(sample, spec), iter(rows), sample, spec)._replace(sheet=name)


def _make_table(
    header: Row | None, rows: Iterator[Row], sample: Sequence[Row], spec: TableSpec
) -> Table:
    if header is None:
        return Table(None, rows, sample)
    # Concatenated files repeat their header. In a single column, the same text is data.
    repeated = header.cells if len(header.cells) > 1 and not spec.all_rows else None
    body = (row for row in rows if row.line > header.line and row.cells != repeated)
    return Table(header, body, [row for row in sample if row.line > header.line])
