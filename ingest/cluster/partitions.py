"""File partitions: a whole file, or a byte range of a file that has one document per line.

A range is read by the standard readers from a copy that begins with the file's first lines, so they
detect the same format, columns and encoding as for the whole file.
"""

import codecs
import io
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from graphstore.errors import InputError
from graphstore.progress import Progress, ignore_progress
from ingest.corpus.file_listing import InputFile
from ingest.corpus.file_reader import read_copy, read_file, reserve_temporary_path
from ingest.formats.documents import Content, DocumentLayout

# The prefix length that the readers use to detect a format.
_HEAD_BYTES = 1 << 16
_MAX_HEAD_LINE_BYTES = 1 << 24
_COPY_BYTES = 1 << 22


class FileHead(NamedTuple):
    """The byte count and the document count of a file's first lines."""

    size: int
    document_count: int


class Partition(NamedTuple):
    """With a `head`, the lines that begin from byte `start` up to `end`; otherwise the file."""

    file: InputFile
    head: FileHead | None = None
    start: int = 0
    end: int = 0

    @property
    def size(self) -> int:
        return self.end - self.start if self.head else self.file.size or 0


def find_head(file: InputFile, layout: DocumentLayout) -> FileHead | None:
    """Return the file's head, or None unless it is seekable UTF-8 plain text or JSON Lines."""
    if codecs.lookup(layout.encoding or "utf-8").name != "utf-8":
        return None

    def read_head(stream: IO[bytes]) -> bytes:
        # A server without range requests fails here, or else on the first range.
        stream.seek(1)
        stream.read(1)
        stream.seek(0)
        start = stream.read(_HEAD_BYTES)
        return start + stream.readline(_MAX_HEAD_LINE_BYTES) + stream.readline(_MAX_HEAD_LINE_BYTES)

    try:
        head = _run_on_stream(file, read_head)
        # Compressed files and other encodings fail here.
        if "\0" in head.decode() or not head.endswith(b"\n"):
            return None
        with reserve_temporary_path(file) as copy:
            copy.write_bytes(head)
            documents = list(read_copy(file, copy, layout, ignore_progress))
            for format in ("text", "jsonl"):
                by_line = replace(layout, format=format, documents="line")
                lines = read_copy(file, copy, by_line, ignore_progress)
                if len(documents) > 1 and documents == list(lines):
                    is_splittable = format == "jsonl" or layout.documents == "line"
                    return FileHead(len(head), len(documents)) if is_splittable else None
    except (InputError, UnicodeDecodeError):
        # If the file itself is invalid, reading it whole reports the error.
        pass
    return None


def read_partition(
    partition: Partition, layout: DocumentLayout, progress: Progress
) -> Iterator[Content]:
    file, head = partition.file, partition.head
    if head is None:
        yield from read_file(file, layout, progress)
        return

    def copy_range(stream: IO[bytes]) -> None:
        with copy.open("wb") as target:
            if partition.start:
                target.write(stream.read(head.size))
                stream.seek(partition.start - 1)
                deque(_read_to_line_end(stream), maxlen=0)
            last = b"\n"
            while (remaining := partition.end - stream.tell()) > 0 and (
                block := stream.read(min(remaining, _COPY_BYTES))
            ):
                target.write(block)
                last = block[-1:]
            if last != b"\n":
                target.writelines(_read_to_line_end(stream))

    with reserve_temporary_path(file) as copy:
        _run_on_stream(file, copy_range)
        repeated = head.document_count if partition.start else 0
        yield from islice(read_copy(file, copy, layout, progress), repeated, None)


def read_size(file: InputFile) -> int | None:
    if isinstance(file.location, Path):
        with file.location.open("rb") as stream:
            return stream.seek(0, 2)
    return file.location.run_action(lambda file_system, path: file_system.info(path)["size"])


def _read_to_line_end(stream: IO[bytes]) -> Iterator[bytes]:
    """Read in blocks, since one line may be most of a file."""
    while block := stream.readline(_COPY_BYTES):
        yield block
        if block.endswith(b"\n"):
            return


def _run_on_stream[Result](file: InputFile, action: Callable[[IO[bytes]], Result]) -> Result:
    if isinstance(file.location, Path):
        with file.location.open("rb") as stream:
            return action(stream)

    def open_remote(file_system: Any, path: str) -> Result:
        with file_system.open(path, "rb") as stream:
            # The `readline` of an fsspec file takes no size limit.
            return action(io.BufferedReader(stream))

    return file.location.run_action(open_remote)
