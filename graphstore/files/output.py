"""Atomic file output: write to temporary files, then rename them."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from graphstore.errors import InputError, format_list
from graphstore.progress import Confirm, Progress, confirm_always, ignore_progress
from graphstore.runtime.atomic_file import replace_atomically, sync_file

_BATCH_ROWS = 8192


class Output:
    """The files of one export: `path`, and any sidecar files in the same directory."""

    def __init__(self, path: Path, confirm: Confirm, progress: Progress) -> None:
        self.path = path
        self.progress = progress
        # Exits in reverse order, so the presence of `path` implies that of its sidecar files.
        self.replacements = ExitStack()
        self._confirm = confirm
        # Files that are appended to, or whose replacement has been confirmed.
        self._approved: set[Path] = set()
        # Each file's temporary replacement, or None if the file is to be deleted.
        self._temp_paths: dict[Path, Path | None] = {}

    @property
    def files(self) -> list[Path]:
        return [path for path, temp_path in self._temp_paths.items() if temp_path]

    def open(
        self, path: Path | None = None, *, append: bool = False, private: bool = False
    ) -> BinaryIO:
        """Open a temporary file for `path`, by default `self.path`. `append` starts from a copy.

        A `private` file is readable by its owner only, regardless of the replaced file's mode.
        Opening a path again truncates its temporary file.
        """
        path = path or self.path
        if path.exists() and not path.is_file():
            kind = "a directory" if path.is_dir() else "a pipe or a device"
            raise InputError(f"is {kind}. Name a file.", path=path)
        if append:
            self._approved.add(path)
        if not (temp_path := self._temp_paths.get(path)):
            # A symbolic link stays, and its target is replaced.
            replacement = replace_atomically(path.resolve(), private=private, durable=False)
            temp_path = self._temp_paths[path] = self.replacements.enter_context(replacement)
        file = temp_path.open("wb")
        if path.exists() and not private:
            shutil.copymode(path, temp_path)
            if append:
                file.write(path.read_bytes())
        return file

    def remove_file(self, path: Path) -> None:
        """Delete a sidecar file of an earlier export on commit."""
        self._temp_paths[path] = None

    def confirm_overwrite(self) -> None:
        """Confirm the replacement of existing files now, and not on commit after slow work."""
        paths = [path for path in (self.path, *self._temp_paths) if path not in self._approved]
        existing_paths = list(dict.fromkeys(filter(_has_content, paths)))
        if existing_paths:
            self._confirm([f"the file {path}" for path in existing_paths])
        self._approved.update(existing_paths)

    def iter_batches(self, stage: str, row_count: int) -> Iterator[slice]:
        """Yield slices that cover `row_count` rows, and report progress."""
        for start in range(0, row_count, _BATCH_ROWS):
            self.progress(stage, start, row_count)
            yield slice(start, start + _BATCH_ROWS)

    def prepare_commit(self) -> None:
        """Take every step that may fail, so that only the renames in `replacements` remain."""
        for temp_path in filter(None, self._temp_paths.values()):
            sync_file(temp_path)
        self.confirm_overwrite()
        for path in self._temp_paths.keys() - self.files:
            path.unlink(missing_ok=True)


@contextmanager
def open_output(
    path: str | PathLike[str],
    *,
    overwrite: bool = False,
    confirm: Confirm | None = None,
    progress: Progress = ignore_progress,
) -> Iterator[Output]:
    """Yield an `Output`, and replace existing files only once all new ones are complete.

    Replacing or removing a non-empty file needs `overwrite`, or a `confirm` that does not raise.
    With neither, raise InputError and change no file.
    """
    confirm = confirm or (confirm_always if overwrite else _reject_overwrite)
    output = Output(Path(path), confirm, progress)
    try:
        with output.replacements:
            yield output
            output.prepare_commit()
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror or error}.", path=path) from error


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _reject_overwrite(targets: Sequence[str]) -> None:
    raise InputError(
        f"This would overwrite {format_list(targets)}. Choose another path, or pass overwrite=True."
    )
