"""The rows of CSV, TSV, xlsx and Parquet files."""

import io
import re
from functools import partial

from graphstore.text.document_inputs import mark_tokens
from ingest.formats.extractors.base import CorpusFile, CorpusFormat, Records
from ingest.formats.files import get_content_suffix
from ingest.formats.parquet_files import is_parquet, iter_values, open_parquet
from ingest.formats.table_detection import DELIMITERS, MAX_TITLE_LINES, read_tables, split_table
from ingest.formats.workbooks import is_zip

_TEXT_CELL = re.compile(rf'(?i)(?:^|[{DELIMITERS}]) *"?text"? *(?:$|[{DELIMITERS}])')


def _is_delimited(file: CorpusFile) -> bool:
    """Whether the caller named a column, or the first line is a header with a `text` column."""
    if file.in_directory or file.expects_table:
        return not file.in_directory
    first_line = "".join(file.peek_lines(1))[:10_000]
    if not _TEXT_CELL.search(first_line):
        return False
    table = split_table(file.peek_lines(MAX_TITLE_LINES), file.columns.spec)
    if not table.header or len(table.header.cells) < 2:
        return False
    # Prose has a space after each comma, and a varying number of commas per line.
    widths = {len(row.cells) for row in table.sample}
    return f"{table.delimiter} " not in first_line or widths == {len(table.header.cells)}


def _read_delimited(file: CorpusFile, delimiter: str = ",") -> Records:
    return file.columns.select_rows([split_table(file.read_lines(), file.columns.spec, delimiter)])


def _is_workbook(stream: io.BufferedReader) -> bool:
    return is_zip(stream.peek()) and get_content_suffix(stream.name) != ".zip"


def _read_workbook(file: CorpusFile) -> Records:
    return file.columns.select_rows(read_tables(file.stream, file.columns.spec))


def _read_parquet(file: CorpusFile) -> Records:
    """Yield typed values, since a text column may hold lists of tokens."""
    with open_parquet(file.stream) as table:
        names = table.schema_arrow.names
        indices = file.columns.find_indices(names)
        keys = [None if index is None else names[index] for index in indices]
        for row_number, (text, *values) in enumerate(iter_values(table, keys), 1):
            yield row_number, (mark_tokens(keys[0], text), *values)


FORMATS = {
    "csv": CorpusFormat(_read_delimited, (".csv",), _is_delimited),
    "tsv": CorpusFormat(partial(_read_delimited, delimiter="\t"), (".tsv", ".tab")),
    "parquet": CorpusFormat(
        _read_parquet, (".parquet",), has_signature=lambda stream: is_parquet(stream.peek())
    ),
    "xlsx": CorpusFormat(_read_workbook, has_signature=_is_workbook, is_read_in_directory=False),
}
