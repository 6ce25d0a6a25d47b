"""Input files, compressed or not, as byte streams or lines of text.

A reader raises InputError with only a message and a line; `open_bytes` adds the file's name.
"""

import bz2
import codecs
import io
import lzma
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from graphstore.errors import InputError
from ingest.formats.limits import MAX_ENTRY_LENGTH, MAX_EXPANSION, MAX_HELD_BYTES, check_expansion

PathName = str | os.PathLike[str]

STDIN = "-"
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")

_BLOCK_BYTES = 1 << 22
_PREFETCH_BLOCKS = 4
# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


def format_path(path: PathName) -> str:
    """Return the name of `path` in messages."""
    return "standard input" if os.fspath(path) == STDIN else os.fspath(path)


def get_content_suffix(path: PathName) -> str:
    """Return the lowercase extension without a compression suffix: `.csv` for `Notes.CSV.gz`."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSION_SUFFIXES else name.suffix


@contextmanager
def open_bytes(
    path: PathName, *, on_read: Callable[[int], None] | None = None
) -> Iterator[io.BufferedReader]:
    """Open a file, or standard input as `-`, and decompress it if its signature says so.

    `on_read` receives the number of raw bytes read so far. The first `peek` returns the first 64
    KiB, even of a pipe. `stream.name` is `path`. An InputError without a path that is raised
    in the block gets this one.
    """
    with ExitStack() as stack:
        try:
            is_stdin = os.fspath(path) == STDIN
            file = sys.stdin.buffer if is_stdin else stack.enter_context(Path(path).open("rb"))
            source = _RawInput(file)
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}.", path=path) from error
        stream = xopen(source, "rb", threads=0)  # type: ignore[call-overload]
        stack.callback(stream.close)
        source.is_compressed = stream is not source
        if isinstance(stream, lzma.LZMAFile | bz2.BZ2File):
            source.min_read_size = _BLOCK_BYTES // 4
            blocks = stack.enter_context(_prefetch_blocks(stream))
        else:
            blocks = iter(lambda: stream.read(_BLOCK_BYTES // 4), b"")
        blocks = _limit_expansion(blocks, source)

        def read_block() -> bytes:
            try:
                block = next(blocks, b"")
            except InputError:
                raise
            # The decompressors' exceptions have no common base class.
            except Exception as error:
                raise InputError(f"is corrupt or truncated ({error}). Copy it again.") from error
            if on_read:
                on_read(source.position)
            return block

        try:
            yield stack.enter_context(io.BufferedReader(_BlockStream(read_block, path), 1 << 16))
        except InputError as error:
            if error.path is None:
                InputError.__init__(error, str(error), path=format_path(path), line=error.line)
            raise


def read_all_bytes(stream: io.BufferedReader) -> bytes:
    """Read the remainder of `stream` into memory, for a format that needs random access."""
    content = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        content.write(block)
        if content.tell() > MAX_HELD_BYTES:
            problem = f"must be buffered in memory, and has over {MAX_HELD_BYTES:,} bytes"
            raise InputError(f"{problem}. Save it as an uncompressed Parquet file, or as CSV.")
    return content.getvalue()


def read_lines(
    path: PathName, *, encoding: str | None = None, max_length: int = MAX_ENTRY_LENGTH
) -> Iterator[str]:
    """Yield every line of the text file `path`, as `decode_lines` does."""
    with open_bytes(path) as stream:
        yield from decode_lines(stream, encoding=encoding, max_length=max_length)


def decode_lines(
    stream: io.BufferedReader, *, encoding: str | None = None, max_length: int = MAX_ENTRY_LENGTH
) -> Iterator[str]:
    """Yield every line of `stream`, with line endings normalized to a line feed.

    A byte-order mark overrides `encoding`, whose default is UTF-8. A line of over `max_length`
    characters raises InputError.
    """
    return check_line_lengths(decode_parts(stream, encoding, max_length), max_length)


def check_line_lengths(parts: Iterator[str], max_length: int) -> Iterator[str]:
    """Yield the `parts` of `decode_parts`; raise InputError at a line longer than `max_length`."""
    for line_number, part in enumerate(parts, 1):
        if len(part) > max_length and is_overlong(part, max_length):
            message = f"is longer than {max_length:,} characters. Write one record per line."
            raise InputError(message, line=line_number)
        yield part


def is_overlong(part: str, max_length: int) -> bool:
    """Whether `part`, from `decode_parts`, belongs to a line longer than `max_length`."""
    return len(part) - part.endswith("\n") > max_length


def peek_lines(lines: Iterator[str], count: int) -> tuple[list[str], Iterator[str]]:
    """Return the first `count` nonblank lines, and an iterator over all of `lines`."""
    nonblank: list[str] = []
    consumed: list[Iterator[str]] = []
    blank_count = 0
    while len(nonblank) < count and (line := next(lines, None)) is not None:
        if line and not line.isspace():
            nonblank.append(line)
            consumed += [repeat("\n", blank_count), iter([line])]
            blank_count = 0
        else:
            blank_count += 1
    return nonblank, chain(*consumed, repeat("\n", blank_count), lines)


def decode_parts(stream: io.BufferedReader, encoding: str | None, max_length: int) -> Iterator[str]:
    """As `decode_lines`, but yield a longer line in parts; all but the last are `is_overlong`."""
    encoding = detect_bom_encoding(stream.peek()) or encoding or "utf-8"
    check_encoding(encoding)
    text = io.TextIOWrapper(stream, encoding)
    # One character over the limit, after a byte-order mark.
    size, line_number = max_length + 2, 1
    try:
        while part := text.readline(size):
            if "\0" in part:
                hint = "Convert it to plain text, or for UTF-16 pass `encoding='utf-16-le'`."
                raise InputError(f"has a null byte, so it is binary. {hint}", line=line_number)
            # Concatenated files have a byte-order mark at the start of each.
            yield part.removeprefix("\ufeff")
            line_number += part[-1] == "\n"
    except UnicodeDecodeError as error:
        # The decoder is one block ahead of the lines that it has returned.
        prefix = error.object[: error.start].decode(encoding, "replace")
        problem = f"is binary, or not {encoding} text (byte 0x{error.object[error.start]:02x})"
        hint = "Save it as UTF-8 text, or pass its encoding, as in `encoding='cp1252'`."
        line_number += len(io.StringIO(prefix + ".", newline=None).readlines()) - 1
        raise InputError(f"{problem}. {hint}", line=line_number) from error
    except UnicodeError as error:
        raise InputError(f"is not {encoding} text: {error}.", line=line_number) from error


def check_encoding(encoding: str | None) -> None:
    try:
        "a".encode(encoding or "utf-8", "replace")
    except (LookupError, ValueError) as error:
        message = f"{encoding!r} is not a text encoding. Use a name such as utf-8 or cp1252."
        raise InputError(message) from error


def detect_bom_encoding(prefix: bytes) -> str | None:
    """Return the encoding that a byte-order mark at the start of `prefix` declares, if any."""
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if prefix.startswith(mark)), None)


def decode_prefix(prefix: bytes, encoding: str | None = None) -> str:
    """Decode the first bytes of a file leniently, for format detection."""
    encoding = detect_bom_encoding(prefix) or encoding or "utf-8"
    return prefix.decode(encoding, "replace").removeprefix("\ufeff")


class _RawInput(io.RawIOBase):
    """A decompressor's input: counts the bytes read, and can `peek` even in a slow pipe."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._prefix = file.read(8)
        self.position = 0
        self.is_compressed = False
        # The xz and bz2 readers request 8 KiB at a time but accept any size. Each call acquires the
        # GIL, so small reads would starve their thread.
        self.min_read_size = 0

    def readable(self) -> bool:
        return True

    def peek(self, size: int = 0) -> bytes:
        return self._prefix

    def read(self, size: int = -1) -> bytes:
        size = max(size, self.min_read_size) if size >= 0 else sys.maxsize
        if self.is_compressed:
            # The read size grows gradually, so `position` stays close to the decompressed offset.
            size = min(size, 512 + self.position // 4)
        prefix, self._prefix = self._prefix[:size], self._prefix[size:]
        data = prefix + self._file.read(min(size - len(prefix), _BLOCK_BYTES))
        self.position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _BlockStream(io.RawIOBase):
    """A raw stream over the blocks that `read_block` returns."""

    def __init__(self, read_block: Callable[[], bytes], name: PathName) -> None:
        self.name = name
        self._read_block = read_block
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._block.readinto(buffer):
            return size
        self._block = io.BytesIO(self._read_block())
        return self._block.readinto(buffer)


def _limit_expansion(blocks: Iterator[bytes], source: _RawInput) -> Iterator[bytes]:
    """Yield `blocks`, but buffer them unparsed while the ratio exceeds MAX_EXPANSION."""
    pending: deque[bytes] = deque()
    decompressed_size = 0
    for block in blocks:
        pending.append(block)
        decompressed_size += len(block)
        check_expansion(source.position, decompressed_size)
        while pending and decompressed_size <= MAX_EXPANSION * source.position:
            yield pending.popleft()
    yield from pending


@contextmanager
def _prefetch_blocks(stream: io.BufferedIOBase) -> Iterator[Iterator[bytes]]:
    """Provide the blocks of `stream`, decompressed ahead of the caller by a worker thread."""
    pool = ThreadPoolExecutor(1)

    def iter_blocks() -> Iterator[bytes]:
        futures = deque(pool.submit(stream.read, _BLOCK_BYTES) for _ in range(_PREFETCH_BLOCKS))
        while block := futures.popleft().result():
            futures.append(pool.submit(stream.read, _BLOCK_BYTES))
            yield block

    try:
        yield iter_blocks()
    finally:
        pool.shutdown(cancel_futures=True)
