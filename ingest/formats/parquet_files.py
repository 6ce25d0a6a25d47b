"""Parquet input."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from graphstore.errors import InputError
from ingest.formats.files import STDIN, read_all_bytes
from ingest.formats.limits import check_expansion
from ingest.formats.rows import SCHEMA_LINE, Row


def is_parquet(prefix: bytes) -> bool:
    # A Thrift field header follows the magic number, unlike in a text that starts with "PAR1".
    return prefix.startswith(b"PAR1\x15")


@contextmanager
def open_parquet(stream: io.BufferedReader) -> Iterator[Any]:
    """Open the unread `stream` as a `ParquetFile`; convert errors to InputError."""
    import pyarrow
    from pyarrow.parquet import ParquetFile

    # Parquet needs random access, so a pipe or a compressed file is buffered in memory.
    if _is_uncompressed_file(path := Path(stream.name)):
        source, compressed = path, path.stat().st_size
    else:
        content = read_all_bytes(stream)
        source, compressed = pyarrow.BufferReader(content), len(content)
    try:
        with ParquetFile(source) as table:
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            decompressed = sum(group.total_byte_size for group in groups)
            check_expansion(compressed, decompressed)
            yield table
    # A corrupt date or duration raises OverflowError.
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError, OverflowError) as error:
        raise InputError(f"is not a complete Parquet file ({error}). Export it again.") from error


def iter_values(table: Any, names: Sequence[str | None]) -> Iterator[tuple[Any, ...]]:
    """Yield each row's values in the columns `names`. A name of None gives None."""
    present = [name for name in dict.fromkeys(names) if name is not None]
    for batch in table.iter_batches(batch_size=1024, columns=present):
        values = batch.to_pydict()
        yield from zip(*(values.get(name, [None] * len(batch)) for name in names), strict=True)


def read_parquet_rows(stream: io.BufferedReader) -> Iterator[Row]:
    """Yield the column names, without a pandas index, and then the nonempty rows as text."""
    with open_parquet(stream) as table:
        names = [name for name in table.schema_arrow.names if not name.startswith("__index_level_")]
        if duplicate := next((name for name in names if names.count(name) > 1), None):
            raise InputError(f"has two columns named {duplicate!r}. Rename one.")
        yield Row(SCHEMA_LINE, tuple(names))
        for row_number, values in enumerate(iter_values(table, names), 1):
            cells = tuple("" if value is None else str(value).strip() for value in values)
            if any(cells):
                yield Row(row_number, cells)


def _is_uncompressed_file(path: Path) -> bool:
    if str(path) == STDIN or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"
