"""Parsers of word2vec's text and binary formats, which GloVe and fastText also write."""

import re
import struct
from collections import Counter
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from graphstore.errors import InputError
from graphstore.vectors import MAX_DIMENSIONS, Matrix
from ingest.formats.limits import MAX_ENTRY_LENGTH

MAX_KEY_BYTES = 65_536
BLOCK_BYTES = 8 << 20

_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(?:\r?\n|\r|\Z)")
_TEXT_ROW_END = re.compile(rb"[ \t,;](?:[!-~]*\d[!-~]*|[-+]?nan|[-+]?inf)\Z", re.IGNORECASE)
_NUMBER = re.compile(rb"[-+]?(?:(?:\d++\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.I)
_NAME_NUMBER = re.compile(rb"[1-9]\d*(?:\.\d+)?|0\d*")
_KEY_SEGMENT = re.compile(rb"[^\x00-\x20\x7f]{1,64} ")
_SAMPLE_ROWS = 25
_MAX_SPACED_KEY_BYTES = 512


class VectorLayout(NamedTuple):
    """The layout detected from a file's first block. `rows` is None if it has no header."""

    dimensions: int
    rows: int | None
    binary: bool
    header_bytes: int


class VectorRows(NamedTuple):
    """Undecoded keys, their vectors, and their line numbers (row numbers in a binary file)."""

    keys: list[bytes]
    matrix: Matrix
    numbers: list[int]


def detect_layout(prefix: bytes) -> VectorLayout:
    header = _HEADER.match(prefix)
    start = header.end() if header else 0
    sample = prefix[start:].lstrip().splitlines()[:_SAMPLE_ROWS]
    lines = [line.rstrip() for line in sample if line.strip()]
    is_text = 2 * sum(bool(_TEXT_ROW_END.search(line[-64:])) for line in lines) >= len(lines)
    if header:
        layout = VectorLayout(int(header[2]), int(header[1]), not is_text, start)
    else:
        # Use the modal length, since the first row may be invalid or have spaces in its key.
        lengths = Counter(map(_count_numbers, lines if is_text else []))
        layout = VectorLayout(max(lengths, key=lengths.__getitem__, default=0), None, False, 0)
    if not prefix.strip():
        raise InputError("the file is empty.")
    if layout.dimensions == 0:
        hint = "Each line needs a word and its numbers, separated by spaces, with decimal points."
        problem = f"no vectors in a known format: the file starts with {prefix[:40]!r}"
        raise InputError(f"{problem}. {hint}", line=1)
    check_dimensions(layout.dimensions)
    if not header and _is_bare_matrix(lines):
        problem = f"the rows start with numbers such as {format_key(lines[0].split()[0])}"
        raise InputError(f"{problem}, so they have no words. Put each word before its numbers.")
    return layout


def check_dimensions(dimensions: int) -> None:
    if dimensions > MAX_DIMENSIONS:
        problem = f"{dimensions:,} dimensions exceed Neo4j's maximum of {MAX_DIMENSIONS:,}"
        raise InputError(f"{problem}. Reduce the vectors first, for instance by PCA.")


def read_text_rows(stream: IO[bytes], prefix: bytes, layout: VectorLayout) -> Iterator[VectorRows]:
    """Yield blocks of rows from `prefix`, which is already read, and then from `stream`."""
    line_number = len(prefix[: layout.header_bytes].splitlines()) + 1
    block = prefix[layout.header_bytes :]
    while True:
        next_block = stream.read(BLOCK_BYTES)
        # The last line may be incomplete, and a final carriage return may precede a line feed.
        end = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1 if next_block else len(block)
        lines, remainder = block[:end].splitlines(), block[end:]
        for number, line in enumerate([*lines, remainder], line_number):
            if len(line) > MAX_ENTRY_LENGTH:
                message = f"is longer than {MAX_ENTRY_LENGTH:,} bytes. Write one row per line."
                raise InputError(message, line=number)
        stripped = [line.rstrip() for line in lines]
        numbers = [number for number, line in enumerate(stripped, line_number) if line]
        if numbers:
            yield _parse_lines(list(filter(None, stripped)), numbers, layout.dimensions)
        if not next_block:
            return
        line_number, block = line_number + len(lines), remainder + next_block


def read_binary_rows(
    stream: IO[bytes], prefix: bytes, layout: VectorLayout
) -> Iterator[VectorRows]:
    """Yield blocks of rows. Each row is a key, a space and little-endian 32-bit floats."""
    size = 4 * layout.dimensions
    data, row_count = prefix[layout.header_bytes :], 0
    while True:
        next_block = stream.read(BLOCK_BYTES)
        data += next_block
        last_start = len(data) - size - (MAX_KEY_BYTES if next_block else 0)
        keys, vectors, position = [], [], 0
        while position < last_start:
            start = data.find(b" ", position, position + MAX_KEY_BYTES) + 1
            if not start or start + size > len(data):
                break
            if _KEY_SEGMENT.match(data, start):
                start = _find_vector_start(data, start, layout.dimensions)
            keys.append(data[position : start - 1].lstrip(b"\n"))
            position = start + size
            vectors.append(data[start:position])
        matrix = np.frombuffer(b"".join(vectors), dtype="<f4").reshape(-1, layout.dimensions)
        yield VectorRows(keys, matrix, list(range(row_count + 1, row_count + len(keys) + 1)))
        row_count, data = row_count + len(keys), data[position:]
        if data.strip() and (position < last_start or not next_block):
            row = f"row {row_count + 1:,}, {format_key(data.lstrip().partition(b' ')[0])}"
            problem = f"does not have the {layout.dimensions} numbers that the header declares"
            raise InputError(f"{row}, {problem}. The file is truncated or corrupt: copy it again.")
        if not next_block:
            return


def format_key(key: bytes) -> str:
    return repr(key[:60].decode(errors="replace"))


def _is_bare_matrix(lines: list[bytes]) -> bool:
    """Whether `lines` have no keys, as from NumPy or the Projector. Integers may be ids."""
    fields = [line.split(None, 1)[0] for line in lines]
    float_count = sum(b"." in field and not field.startswith(b".") for field in fields)
    return len(fields) > 1 and 2 * float_count > len(fields) and all(map(_NUMBER.fullmatch, fields))


def _find_vector_start(data: bytes, start: int, dimensions: int) -> int:
    """Return the offset of the floats, given that the space before `start` may be inside the key.

    gensim writes such keys, though the format cannot escape them. Letters and misaligned bytes,
    read as floats, have magnitudes that no embedding has.
    """
    candidate = start
    while candidate + 4 * dimensions <= len(data) and candidate < start + _MAX_SPACED_KEY_BYTES:
        values = struct.iter_unpack("<f", memoryview(data)[candidate : candidate + 4 * dimensions])
        if all(value == 0 or 1e-15 < abs(value) < 1e5 for (value,) in values):
            return candidate
        if not (segment := _KEY_SEGMENT.match(data, candidate)):
            break
        candidate = segment.end()
    return start


def _parse_lines(lines: list[bytes], numbers: list[int], dimensions: int) -> VectorRows:
    def split_line(line: bytes, number: int) -> tuple[bytes, bytes]:
        key, _, values = line.partition(b" ")
        if values.count(b" ") == dimensions - 1 and b"\t" not in line:
            return key, values
        return _split_row(line, number, dimensions)

    keys, values = zip(*map(split_line, lines, numbers), strict=True)
    try:
        floats = _parse_floats(b" ".join(values))
    except pa.ArrowInvalid as error:
        for line, number in zip(lines, numbers, strict=True):
            _split_row(line, number, dimensions)
        raise InputError(f"a number is unreadable: {error}", line=numbers[0]) from error
    return VectorRows(list(keys), floats.reshape(len(lines), dimensions), numbers)


def _parse_floats(text: bytes) -> Matrix:
    # As one column of a table: Arrow's parser is several times faster than NumPy's, and threaded.
    table = pyarrow.csv.read_csv(
        pa.py_buffer(text.replace(b" ", b"\n") + b"\n"),
        pyarrow.csv.ReadOptions(column_names=["value"]),
        pyarrow.csv.ParseOptions(quote_char=False, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types={"value": pa.float32()}, null_values=[]),
    )
    return table["value"].to_numpy()


def _split_row(line: bytes, number: int, dimensions: int) -> tuple[bytes, bytes]:
    """Split `line` into a key, which may have spaces, and its values, or raise InputError."""
    fields = line.rsplit(None, dimensions)
    if len(fields) == dimensions and line[:1].isspace():
        fields.insert(0, b"")
    key, *values = fields
    invalid = next((value for value in values if not _NUMBER.fullmatch(value)), None)
    if len(values) == dimensions and invalid is not None:
        problem = f"has {format_key(invalid)} where one of its {dimensions} numbers should be"
    elif b"\t" in key.strip() and not _has_extra_value(key, values):
        key, invalid = key.strip().split(b"\t")[:2]
        problem = f"has {format_key(invalid)} between its key and its {dimensions} numbers"
    elif len(values) < dimensions or _has_extra_value(key, values):
        key = line.split(None, 1)[0]
        problem = f"has {_count_numbers(line):,} numbers, where the file's rows have {dimensions}"
    else:
        return key, b" ".join(values)
    hint = "Correct or delete it; if it is the last, the file may be truncated."
    raise InputError(f"the row of {format_key(key)} {problem}. {hint}", line=number)


def _has_extra_value(key: bytes, values: list[bytes]) -> bool:
    """Distinguish a row with too many values from a key such as "web 2.0", by decimal places."""
    fields = key.split()
    if len(fields) < 2 or not _NUMBER.fullmatch(last := fields[-1]) or last.isalpha():
        return False
    decimals = [len(value.partition(b".")[2]) for value in (last, *values)]
    return not _NAME_NUMBER.fullmatch(last) or decimals[0] >= min(decimals[1:])


def _count_numbers(line: bytes) -> int:
    """Count the numbers at the end of `line`, excluding its first field."""
    fields = line.split()[:0:-1]
    return next((n for n, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))
