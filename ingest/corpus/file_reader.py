"""Reading of the documents in input files, local or remote."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from graphstore.errors import InputError
from graphstore.progress import Progress, report_warning
from ingest.corpus.file_listing import InputFile
from ingest.formats.documents import Content, DocumentLayout, read_contents
from ingest.formats.extractors import is_skipped_binary
from ingest.formats.files import open_bytes
from ingest.formats.tables import MissingColumnError

_STAGE = "Reading"
# Fits any file system's limit on the length of a name.
_MAX_NAME_BYTES = 200


class Document(NamedTuple):
    """A text or its tokens, with its file's origin ("" for a pipe or an iterable)."""

    origin: str
    content: Content


def read_files(
    files: Sequence[InputFile], layout: DocumentLayout, progress: Progress
) -> Iterator[Document]:
    sizes = [file.size for file in files if file.size is not None]
    total_bytes = sum(sizes) if len(sizes) == len(files) else None
    bytes_read = 0

    def report_bytes(message: str, done: float | None = None, total: float | None = None) -> None:
        progress(message, *(() if done is None else (bytes_read + done, total_bytes)))

    for file in files:
        for content in read_file(file, layout, report_bytes):
            yield Document(file.origin, content)
        bytes_read += file.size or 0
        if total_bytes is not None:
            report_bytes(_STAGE, 0)


def read_file(file: InputFile, layout: DocumentLayout, progress: Progress) -> Iterator[Content]:
    """Read one file. A remote one is downloaded first, since Parquet and xlsx need seeking."""
    if isinstance(file.location, Path):
        yield from read_copy(file, file.location, layout, progress)
        return
    with reserve_temporary_path(file) as copy:
        file.location.download_file(copy, lambda done: progress("Downloading", done, file.size))
        yield from read_copy(file, copy, layout, progress)


@contextmanager
def reserve_temporary_path(file: InputFile) -> Iterator[Path]:
    """Yield a temporary path with the file's name, whose extension determines the format."""
    name = file.location.name.encode(errors="replace")[-_MAX_NAME_BYTES:].decode(errors="ignore")
    with TemporaryDirectory(prefix="lexistack-") as directory:
        yield Path(directory, name)


def read_copy(
    file: InputFile, copy: Path, layout: DocumentLayout, progress: Progress
) -> Iterator[Content]:
    """Read the local file `copy`, and name `file` instead in messages."""

    def report_status(message: str, done: float | None = None, total: float | None = None) -> None:
        progress(message.replace(str(copy), str(file.location)), done, total)

    errors: list[InputError] = []
    for column in file.columns or (layout.text_column,):
        column_layout, has_yielded = replace(layout, text_column=column), False
        try:
            for content in _read_path(file, copy, column_layout, report_status):
                has_yielded = True
                yield content
            return
        except InputError as error:
            error.args = (str(error).replace(str(copy), str(file.location)),)
            if error.path is not None and str(error.path) == str(copy) != str(file.location):
                error.path = str(file.location)
            if has_yielded or not isinstance(error, MissingColumnError):
                raise
            errors.append(error)
    raise errors[0]


def _read_path(
    file: InputFile, path: Path, layout: DocumentLayout, progress: Progress
) -> Iterator[Content]:
    with open_bytes(path, on_read=lambda position: progress(_STAGE, position)) as stream:
        if file.in_directory and is_skipped_binary(stream, layout.encoding):
            report_warning(progress, f"Skipped {file.location}: not a text file.")
            return
        yield from read_contents(stream, layout, in_directory=file.in_directory, progress=progress)
