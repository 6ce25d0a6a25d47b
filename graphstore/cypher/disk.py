"""Locating a server's data directory."""

from pathlib import Path
from urllib.parse import urlsplit

from graphstore.cypher.database import Database
from graphstore.errors import ServerError
from graphstore.server.layout import StoreLayout


def find_store_directory(database: Database) -> Path | None:
    """Return the directory of a managed store on this machine, or None for any other server."""
    if urlsplit(database.uri).hostname not in ("127.0.0.1", "localhost"):
        return None
    try:
        rows = database.read("SHOW SETTINGS 'server.directories.data' YIELD value")
    except ServerError:
        # Only an administrator may read settings, and a managed store's user is one.
        return None
    directories = (Path(value).parent for (value,) in rows)
    return next((path for path in directories if StoreLayout(path).marker.is_file()), None)
