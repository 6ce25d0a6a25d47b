"""The sheets of an Excel workbook (.xlsx), as rows of text."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from graphstore.errors import InputError
from ingest.formats.files import read_all_bytes
from ingest.formats.limits import MAX_HELD_BYTES, check_expansion
from ingest.formats.rows import Row

# Excel's own limit.
MAX_SHEET_ROWS = 1 << 20
# Includes empty cells before a row's last, which take memory but no space in the file.
MAX_WORKBOOK_CELLS = 50_000_000


def is_zip(prefix: bytes) -> bool:
    """Whether `prefix` has the zip signature, which every xlsx workbook has."""
    return prefix.startswith(b"PK\x03\x04")


def read_sheets(stream: io.BufferedReader) -> dict[str, list[Row]]:
    """Read the nonempty rows of each visible sheet. A formula yields its cached value."""
    from openpyxl import load_workbook

    content = io.BytesIO(read_all_bytes(stream))
    try:
        with zipfile.ZipFile(content) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_expansion(content.getbuffer().nbytes, size)
        if size > MAX_HELD_BYTES:
            raise ValueError(f"it decompresses to {size:,} bytes, over {MAX_HELD_BYTES:,}")
        # openpyxl warns of each style and extension that it would lose on saving.
        with warnings.catch_warnings(action="ignore"):
            workbook = load_workbook(content, read_only=True, data_only=True)
            return dict(_iter_sheets(workbook))
    except InputError:
        raise
    # The exceptions of zipfile, the XML parser and openpyxl have no common base class.
    except Exception as error:
        hint = "Extract it if it is an archive; otherwise save it again, as .xlsx or CSV."
        raise InputError(f"is not an .xlsx workbook, or is corrupt ({error}). {hint}") from error


def _iter_sheets(workbook: Any) -> Iterator[tuple[str, list[Row]]]:
    cell_count = 0
    for sheet in workbook.worksheets:
        if sheet.sheet_state != "visible":
            continue
        # Some writers declare wrong dimensions, at which openpyxl would stop reading.
        sheet.reset_dimensions()
        rows = []
        for row_number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cell_count += len(values)
            if row_number > MAX_SHEET_ROWS:
                raise ValueError(f"the sheet {sheet.title!r} has over {MAX_SHEET_ROWS:,} rows")
            if cell_count > MAX_WORKBOOK_CELLS:
                raise ValueError(f"it has over {MAX_WORKBOOK_CELLS:,} cells")
            # Formatting a whole row makes thousands of empty cells.
            if values.count(None) < len(values) and any(cells := tuple(map(_format_cell, values))):
                rows.append(Row(row_number, cells))
        yield sheet.title, rows


def _format_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).strip()
