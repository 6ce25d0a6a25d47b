"""Expansion of paths, globs and URLs into the files that they name."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from graphstore.errors import InputError
from graphstore.progress import Progress, report_warning
from graphstore.server.layout import StoreLayout
from ingest.formats.files import COMPRESSION_SUFFIXES, STDIN, PathName
from ingest.urls import Url, is_url

Location = Path | Url

# An editor's backup file beside the original would count the text twice.
_EDITOR_BACKUP = re.compile(r".+~|#.+#|~\$.+|.+\.(?:bak|orig)")
# A URL after `Path` has collapsed its double slash.
_FLATTENED_URL = re.compile(r"[A-Za-z][\w+.-]+:/")


class InputFile(NamedTuple):
    """A local or remote file, which any machine can read independently.

    `origin` identifies it in the store, and is "" for a pipe. `columns` are the text columns to
    try, in order.
    """

    location: Location
    origin: str
    size: int | None
    in_directory: bool = False
    columns: tuple[str | None, ...] = ()


class FileList(NamedTuple):
    files: list[InputFile]
    default_name: str | None


def list_files(patterns: Iterable[object], progress: Progress) -> FileList:
    """List the files that the paths, globs and URLs in `patterns` name, each once."""
    locations = [location for pattern in patterns for location in _expand_pattern(pattern)]
    files: dict[object, InputFile] = {}
    for location in locations:
        for file in _list_location(location, progress):
            if file.in_directory and _EDITOR_BACKUP.fullmatch(file.location.name):
                report_warning(progress, f"Skipped {file.location}: an editor's backup or lock.")
            else:
                # URLs that differ only in their query have one origin, and different contents.
                is_local = isinstance(location, Path)
                files.setdefault(file.origin if is_local and file.origin else file.location, file)
    return FileList(list(files.values()), derive_source_name(locations[0]))


def parse_location(text: str) -> Location:
    return Url(text) if is_url(text) else Path(text)


def derive_source_name(location: PathName | Url) -> str | None:
    """Return the name of `location` without extensions; `stdin` for standard input."""
    if isinstance(location, Url):
        location = Path(os.sep, location.name)
    if os.fspath(location) == STDIN:
        return "stdin"
    path = Path(os.path.normpath(Path(location).absolute()))
    if path.is_dir():
        return path.name or None
    if path.suffix.lower() in COMPRESSION_SUFFIXES:
        path = Path(path.stem)
    # The suffix of `news.2024` is not an extension: without it, two years would share a name.
    return path.stem if re.fullmatch(r"\.[A-Za-z]+", path.suffix) else path.name


def _expand_pattern(pattern: object) -> Sequence[Location]:
    if not isinstance(pattern, str | os.PathLike | Url):
        raise InputError(f"{pattern!r:.60} is not a path. Pass either paths or texts.")
    location = parse_location(pattern) if isinstance(pattern, str) else pattern
    if isinstance(location, Url):
        location = location.to_local_path() or location
    matches: Sequence[Location]
    if isinstance(location, Url):
        matches = location.expand_glob(exclude=_is_hidden)
    else:
        matches = _expand_local_glob(os.fspath(location))
    if not matches:
        raise InputError("matches no file.", path=str(location))
    return matches


def _expand_local_glob(path: str) -> list[Path]:
    if os.path.lexists(path):
        return [Path(path)]
    if _FLATTENED_URL.search(path):
        hint = "in Python, as a string or an ingest.urls.Url, since a Path cannot represent one"
        raise InputError(f"A path that does not exist contains a URL. Pass the URL alone; {hint}.")
    if not glob.has_magic(path):
        return [Path(path)]
    # An existing parent directory is taken literally, even if its name has glob characters.
    root = next((parent for parent in Path(path).parents if parent.is_dir()), Path())
    pattern = str(Path(path).relative_to(root))
    # Unlike Path.glob, glob.glob skips hidden files, as a shell does.
    matches = (root / name for name in glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
    return sorted(match for match in matches if not any(map(_is_store, (match, *match.parents))))


def _list_location(location: Location, progress: Progress) -> list[InputFile]:
    try:
        if isinstance(location, Url):
            sizes = location.list_sizes(exclude=_is_hidden)
            files = [InputFile(url, str(url), size, url != location) for url, size in sizes.items()]
        elif str(location) == STDIN:
            return [InputFile(location, "", None)]
        elif _is_store(location) or (_is_store(location.parent) and location.name == "password"):
            # A shell's `*` matches the default store directory.
            report_warning(progress, f"Skipped {location}: a store, not a corpus.")
            return []
        elif location.is_dir():
            files = list(_walk_directory(location, set(), progress))
        else:
            return [_stat_file(location, in_directory=False)]
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", error)
        name = getattr(error, "filename", None) or location
        raise InputError(f"cannot be read: {reason}.", path=f"{name!s:.300}") from error
    if all(file.in_directory and _EDITOR_BACKUP.fullmatch(file.location.name) for file in files):
        raise InputError("is a directory with no files to read.", path=str(location))
    return files


def _walk_directory(root: Path, visited: set[Path], progress: Progress) -> Iterator[InputFile]:
    # Symbolic links can form cycles.
    if root.resolve() in visited:
        return
    visited.add(root.resolve())
    for path in sorted(root.iterdir()):
        if _is_hidden(path.name):
            continue
        if path.is_file():
            yield _stat_file(path, in_directory=True)
        elif not path.is_dir():
            report_warning(progress, f"Skipped {path}: not a regular file.")
        elif not _is_store(path):
            yield from _walk_directory(path, visited, progress)


def _stat_file(path: Path, *, in_directory: bool) -> InputFile:
    size = path.stat().st_size
    if not path.is_file():
        return InputFile(path, "", None)
    return InputFile(path, str(path.resolve()), size, in_directory)


def _is_store(path: Path) -> bool:
    return StoreLayout(path).marker.is_file()


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "desktop.ini")
