"""A table's row, and the parsing of its cells."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

# The line number of a Parquet schema, which no data row has.
SCHEMA_LINE = 0

_DECIMAL_COMMA = re.compile(r"(?![1-9]\d{0,2},\d{3}$)[-+]?\d*,\d+(?:[eE][-+]?\d+)?")


class Row(NamedTuple):
    """A row's first line number (in Parquet, its 1-based row number) and its cells."""

    line: int
    cells: tuple[str, ...]

    @property
    def width(self) -> int:
        """The number of cells up to the last nonempty one."""
        return max((index for index, cell in enumerate(self.cells, 1) if cell), default=0)

    @property
    def is_comment(self) -> bool:
        """Whether the row starts with "# ". A hashtag is a word."""
        return self.cells[0].partition(" ")[0] == "#"

    @property
    def is_single_cell(self) -> bool:
        return sum(map(bool, self.cells)) < 2

    def get_cell(self, index: int | None) -> str:
        return "" if index is None or index >= len(self.cells) else self.cells[index]


def find_modal_width(rows: Iterable[Row]) -> int:
    """Return the most frequent `width` of `rows`, preferring any width over 1."""
    widths = Counter(row.width for row in rows)
    return max(widths, key=lambda width: (width > 1, widths[width], width), default=0)


def parse_number(cell: str) -> float | None:
    """Parse `cell` with a decimal point or comma; None for text and for the ambiguous "1,234"."""
    try:
        return float(cell)
    except ValueError:
        return float(cell.replace(",", ".")) if _DECIMAL_COMMA.fullmatch(cell) else None


def parse_finite(cell: str, *, decimal_comma: bool = False) -> float | None:
    """As `parse_number`, but None for "nan" and "infinity". `decimal_comma` resolves "1,234"."""
    value = parse_number(cell.replace(",", ".") if decimal_comma else cell)
    return value if value is not None and math.isfinite(value) else None


def is_number(cell: str) -> bool:
    return parse_finite(cell, decimal_comma=True) is not None


def normalize_title(title: str) -> str:
    """Case-fold `title`, and remove its spaces and punctuation."""
    return re.sub(r"[\W_]+", "", title.casefold())
