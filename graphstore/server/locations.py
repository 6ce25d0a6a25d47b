"""The address and credentials of a store's Neo4j. A location can be pickled."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import uuid4

from graphstore.progress import Progress, ignore_progress


class ManagedLocation:
    """A managed server. The pickle holds only the directory, which has the password."""

    database_name = "neo4j"

    def __init__(self, directory: Path, progress: Progress = ignore_progress) -> None:
        from graphstore.server import ManagedServer

        self.server = ManagedServer(directory)
        self.cache_directory = self.server.cache_directory
        self._progress = progress

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return ManagedLocation, (self.server.directory,)

    def resolve_address(self) -> tuple[str, Any]:
        """Return the URI and the driver's `auth`. Start the server if it has stopped."""
        address = self.server.resolve_address(self._progress)
        return address.uri, (address.username, address.password)


class RemoteLocation:
    """An external server. `auth` and `database_name` default to the environment's."""

    cache_directory = None

    def __init__(self, uri: str, auth: Any, database_name: str | None) -> None:
        self.uri = uri
        self.database_name = database_name or os.environ.get("NEO4J_DATABASE") or None
        self._credentials = _Credentials(_read_environment_auth() if auth is None else auth)

    def resolve_address(self) -> tuple[str, Any]:
        """Return the URI and the driver's `auth`."""
        return self.uri, self._credentials.auth


Location = ManagedLocation | RemoteLocation


class _Credentials:
    """Keeps `auth` out of pickles, which may be saved, except those that `multiprocessing` sends.

    Any other pickle holds a random key, which is valid in this process and its forks.
    """

    def __init__(self, auth: Any) -> None:
        from multiprocessing.reduction import ForkingPickler

        self.auth = auth
        self._key = uuid4().hex
        ForkingPickler.register(_Credentials, lambda instance: (_Credentials, (instance.auth,)))

    def __reduce__(self) -> tuple[Callable[[str], "_Credentials"], tuple[str]]:
        _credentials_by_key[self._key] = self
        return _find_credentials, (self._key,)


_credentials_by_key: dict[str, _Credentials] = {}


def _find_credentials(key: str) -> _Credentials:
    return _credentials_by_key.get(key) or _Credentials(_read_environment_auth())


def _read_environment_auth() -> tuple[str, str] | None:
    password = os.environ.get("NEO4J_PASSWORD")
    return (os.environ.get("NEO4J_USERNAME") or "neo4j", password) if password else None
