"""Read labelled and unlabelled texts from files."""

import json
import reprlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from graphstore.errors import InputError
from graphstore.text.document_inputs import is_missing
from ingest.formats.documents import DocumentLayout, parse_content, read_records
from ingest.formats.extractors.base import format_location
from ingest.formats.files import PathName, format_path, open_bytes
from ingest.formats.tables import ID_COLUMN_PATTERN, MissingColumnError


class LabelledDataset(NamedTuple):
    """`texts[i]` has `labels[i]`. `unlabelled` texts had no label, and `blank` labels no text."""

    texts: list[str]
    labels: list[str]
    unlabelled: list[str]
    blank: int


RowId = str | int | None


class TextRows(NamedTuple):
    """One item for each row of a file. `ids` is None if the file has no id column."""

    texts: list[str]
    ids: list[RowId] | None
    lines: list[int]

    def get_location(self, index: int) -> dict[str, RowId]:
        """Return the `line` and `id` of the row at `index`."""
        return {"line": self.lines[index], "id": self.ids[index] if self.ids else None}


def read_labelled(
    path: PathName,
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
) -> LabelledDataset:
    """Read a CSV, TSV, xlsx, JSON Lines or Parquet file, or standard input as `-`.

    The columns default to `text` and `label`. Labels are strings, as written: `007`, `NA` and
    `null` are three labels. Only an empty cell or a JSON null is a missing label.
    """
    layout = DocumentLayout(text_column=text_column, encoding=encoding)
    label_column = label_column or "label"
    if label_column.casefold() == (text_column or "text").casefold():
        raise InputError(f"The column {label_column!r} cannot be both the text and the label.")
    texts, labels, unlabelled, blank = [], [], [], 0
    options = "`text_column=` and `label_column=`"
    rows = _read_rows(path, layout, _parse_label, options, required=[label_column])
    for _, (text, label) in rows:
        if text and label:
            texts.append(text)
            labels.append(label)
        elif text:
            unlabelled.append(text)
        elif label:
            blank += 1
    if not texts:
        raise InputError("has no row with both a text and a label.", path=format_path(path))
    return LabelledDataset(texts, labels, unlabelled, blank)


def read_texts(
    path: PathName,
    *,
    text_column: str | None = None,
    id_column: str | None = None,
    encoding: str | None = None,
    format: str | None = None,
) -> TextRows:
    """Read every table row, JSON record or plain line. An empty or null text is "".

    `id_column` defaults to `id`, or else to the first column that `ID_COLUMN_PATTERN` matches.
    """
    layout = DocumentLayout(format=format, text_column=text_column, encoding=encoding)
    options = "`text_column=` and `id_column=`" if id_column else "`text_column=`"
    columns = {"required": [id_column]} if id_column else {"optional": ["id", ID_COLUMN_PATTERN]}
    rows = list(_read_rows(path, layout, _parse_id, options, all_rows=True, **columns))
    table = [cells for _, cells in rows]
    texts, *candidates = map(list, zip(*table, strict=True)) if rows else [[]]
    ids = next((ids for ids in candidates if id_column or set(ids) != {None}), None)
    return TextRows(texts, ids, [line for line, _ in rows])


def _read_rows(
    path: PathName,
    layout: DocumentLayout,
    parse_cell: Callable[[Any], Any],
    column_options: str,
    **selection: Any,
) -> Iterator[tuple[int, tuple[Any, ...]]]:
    """Yield each row's line, its text, and `parse_cell` of the other cells in `selection`."""
    try:
        with open_bytes(path) as stream:
            records = read_records(stream, layout, **selection)
            for number, (line, (text, *cells)) in enumerate(records, start=1):
                try:
                    # An item of a JSON array has a number, and no line.
                    yield line or number, (_parse_text(text), *map(parse_cell, cells))
                except InputError as error:
                    location = format_location(path, line, number)
                    raise InputError(str(error), path=location, line=line) from None
    except MissingColumnError as error:
        error.args = (f"{error} Choose with {column_options}.",)
        raise


def _parse_id(value: Any) -> RowId:
    """Return a 64-bit integer as it is, and any other value as a string."""
    # pandas writes integers as 7.0 in a column with missing values.
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and -(2**63) <= value < 2**63:
        return value
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return None if is_missing(value) else _replace_surrogates(str(value)) or None


def _replace_surrogates(cell: str) -> str:
    """Replace lone surrogates, which JSON can encode and UTF-8 cannot."""
    return cell.encode(errors="replace").decode()


def _parse_text(value: Any) -> str:
    if isinstance(value, int | float):
        return _parse_label(value)
    # Token lists and sentence lists are both joined, so they need not be distinguished.
    content = parse_content(value, tokenized=not isinstance(value, str))
    return _replace_surrogates(content if isinstance(content, str) else " ".join(content))


def _parse_label(value: Any) -> str:
    if isinstance(value, list | dict | bytes):
        preview = reprlib.repr(value)
        raise InputError(f"has {preview:.60} where one label should be. Give each text one label.")
    if is_missing(value):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    # pandas writes integers as 7.0 in a column with missing values.
    label = int(value) if isinstance(value, float) and value.is_integer() else value
    return _replace_surrogates(str(label).strip())
