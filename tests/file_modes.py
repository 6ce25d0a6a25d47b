"""Inspect POSIX file modes."""


def list_shared_paths(directory):
    """Return the paths in `directory`, itself included, with any group or other permission."""
    return [path for path in (directory, *directory.rglob("*")) if path.stat().st_mode & 0o077]
