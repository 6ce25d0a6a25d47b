"""The paths in a store's directory."""

import stat
import sys
from contextlib import suppress
from pathlib import Path

from graphstore.errors import StoreError
from graphstore.runtime.atomic_file import replace_atomically

# Entries that a file manager or a new file system adds to an otherwise empty directory.
_IGNORED_NAMES = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}
_MARKER_TEXT = "This directory is a Lexistack store.\n"


class StoreLayout:
    """The path of each file in a store, and the creation of its directories."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.marker = directory / "LEXISTACK"
        self.password = directory / "password"
        self.custom_settings = directory / "custom.conf"
        self.data = directory / "data"
        self.databases = self.data / "databases"
        self.transactions = self.data / "transactions"
        # Exists from the first launch until Bolt first opens, while the database is disposable.
        self.creation_marker = self.data / "unfinished"
        self.versions = self.data / "versions.json"
        self.cache = directory / "cache"
        self.imports = directory / "import"
        self.logs = directory / "logs"
        self.log = self.logs / "server.log"
        self.debug_log = self.logs / "debug.log"
        self.run = directory / "run"
        self.settings = self.run / "neo4j.conf"
        self.state = self.run / "state.json"
        self.lock = self.run / "lock"
        self.last_use = self.run / "last-use"

    def read_identity(self) -> str:
        """Return `device:inode`, which a rename preserves and a copy does not."""
        status = self.directory.stat()
        return f"{status.st_dev}:{status.st_ino}"

    def require_store_or_empty(self) -> None:
        """Raise StoreError if the path is a file, or a non-empty directory that is not a store."""
        if not self.directory.exists():
            return
        remedy = "Set `directory=` to a new or empty directory."
        if not self.directory.is_dir():
            raise StoreError(f"{self.directory} is a file, so it cannot be a store. {remedy}")
        names = {entry.name for entry in self.directory.iterdir()} - _IGNORED_NAMES
        # The marker is checked last, since another process may be creating the store.
        if names and not self.marker.is_file():
            raise StoreError(f"{self.directory} is not a store and is not empty. {remedy}")

    def create_directories(self) -> None:
        """Create the directory, its marker and its subdirectories where they are missing."""
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.marker.is_file():
            # The .gitignore keeps the password out of an enclosing repository.
            texts = {self.marker: _MARKER_TEXT, self.directory / ".gitignore": "*\n"}
            for path, text in texts.items():
                path.touch(mode=0o600)
                path.write_text(text, encoding="utf-8")
        for directory in (self.data, self.imports, self.logs, self.run):
            directory.mkdir(mode=0o700, exist_ok=True)
        self.restrict_permissions()

    def restrict_permissions(self) -> None:
        """Remove other accounts' access from a store that allows it."""
        if sys.platform == "win32":
            return
        # Each of these may be a symbolic link to another disk, which the root does not protect.
        for root in (self.directory, self.data, self.cache, self.logs):
            if _restrict_mode(root.resolve()):
                for parent, directory_names, file_names in root.resolve().walk():
                    for name in (*directory_names, *file_names):
                        _restrict_mode(parent / name)


def _restrict_mode(path: Path) -> bool:
    """Clear the group's and others' permission bits. Return whether any was cleared."""
    # A running server deletes files, and only a file's owner may change its mode.
    with suppress(FileNotFoundError, PermissionError):
        mode = path.lstat().st_mode
        if mode & 0o077 and not stat.S_ISLNK(mode):
            path.chmod(stat.S_IMODE(mode) & ~0o077)
            return True
    return False


def write_private_file(path: Path, text: str) -> None:
    """Atomically replace `path` with a file of mode 0o600."""
    with replace_atomically(path, private=True) as temp_path:
        temp_path.write_bytes(text.encode())
