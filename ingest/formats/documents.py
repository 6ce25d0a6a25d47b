"""The documents of a file in any corpus format."""

import io
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

from graphstore.errors import InputError
from graphstore.progress import Progress, report_warning
from graphstore.text import CHUNK_LENGTH
from graphstore.text.document_inputs import DEFAULT_TEXT_COLUMNS, parse_document
from ingest.formats.extractors import FORMATS, select_format
from ingest.formats.extractors.base import CorpusFile, Records, format_location
from ingest.formats.files import check_encoding, format_path
from ingest.formats.limits import MAX_RECORD_LENGTH
from ingest.formats.tables import Column, ColumnSelector, MissingColumnError

Content = str | tuple[str, ...]

DOCUMENT_UNITS = ("line", "paragraph", "file")


@dataclass(frozen=True, kw_only=True)
class DocumentLayout:
    """The options of `read_corpus` that locate the documents in a file."""

    format: str | None = None
    text_column: str | None = None
    tokenized: bool = False
    documents: str = "line"
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(f"`format={self.format!r}` is not one of {', '.join(FORMATS)}.")
        if self.documents not in DOCUMENT_UNITS:
            units = ", ".join(DOCUMENT_UNITS)
            raise InputError(f"`documents={self.documents!r}` is not one of {units}.")
        check_encoding(self.encoding)


def read_contents(
    stream: io.BufferedReader, layout: DocumentLayout, *, in_directory: bool, progress: Progress
) -> Iterator[Content]:
    """Yield the nonblank documents of `stream`, which is from `open_bytes`."""
    path = stream.name

    @cache
    def warn_split() -> None:
        problem = f"{format_path(path)} has a document of over {MAX_RECORD_LENGTH:,} characters"
        report_warning(progress, f"{problem}, which is split between words into several.")

    try:
        records = read_records(stream, layout, in_directory=in_directory, on_split=warn_split)
        for record_number, (line, (value,)) in enumerate(records, 1):
            try:
                content = parse_content(value, tokenized=layout.tokenized)
            except InputError as error:
                location = format_location(path, line, record_number)
                raise InputError(str(error), path=location, line=line) from None
            if content:
                yield content
    except MissingColumnError as error:
        hint = ", or move the file out of the directory" if in_directory else ""
        error.args = (f"{error} Select the text column with `text_column=`{hint}.",)
        raise


def parse_content(value: Any, *, tokenized: bool) -> Content:
    """Convert the field `value` to a text or tokens; empty if it is blank or missing."""
    if not isinstance(value, str):
        value = parse_document(value, tokenized=tokenized, is_field=True, subject="")
        if not isinstance(value, str):
            return tuple(value)
    return _split_tokens(value) if tokenized else str.strip(value)


def _split_tokens(text: str) -> tuple[str, ...]:
    if len(text) <= CHUNK_LENGTH:
        return tuple(text.split())
    # Intern the tokens, or a very long line would take ten times its size in memory.
    parts = re.finditer(rf"(?s).{{1,{CHUNK_LENGTH}}}\S*", text)
    return tuple(chain.from_iterable(map(sys.intern, part[0].split()) for part in parts))


def read_records(
    stream: io.BufferedReader,
    layout: DocumentLayout,
    required: Sequence[Column] = (),
    *,
    optional: Sequence[Column] = (),
    all_rows: bool = False,
    in_directory: bool = False,
    on_split: Callable[[], None] | None = None,
) -> Records:
    """Yield each record's line, and a tuple of its text, `required` and `optional` columns.

    With `all_rows`, a table's empty rows are records too, and a JSON record may lack its text. With
    `on_split`, plain text over MAX_RECORD_LENGTH is split instead of rejected.
    """
    text_column = layout.text_column or DEFAULT_TEXT_COLUMNS
    columns = ColumnSelector([text_column, *required], optional, all_rows)
    expects_table = bool(required or layout.text_column)
    file = CorpusFile(
        stream, columns, layout.encoding, layout.documents, expects_table, in_directory, on_split
    )
    return select_format(file, layout.format).read(file)
