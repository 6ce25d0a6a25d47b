"""Files at fsspec URLs. Credentials are sent to the server, and appear in no name or message."""

import glob
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from graphstore.errors import InputError, LexistackError, UnavailableError
from graphstore.runtime.extras import require_extra

# A single letter before the colon is a Windows drive.
_URL = re.compile(r"(?:\w+::)*[A-Za-z][\w+.-]+://")
# A password may contain a slash; a port's digits distinguish it from the start of a path.
_USER = re.compile(r"(?<=://)(?:[^/:@?]*:(?!\d+[/?]|:)[^@]*@)?(?:[^/?]*@)?")
_WEB_QUERY = re.compile(r"(?is)(https?://[^?#]*)[?#].*")
# Outside HTTP, a question mark alone is a wildcard.
_QUERY = re.compile(r"(?s)\?[^/?]*=.*")
_CHAIN = "::"
_CONNECT_TIMEOUT, _READ_TIMEOUT = 30, 300


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def strip_credentials(url: str) -> str:
    """Remove the user, the password and the query, which may hold signatures and tokens."""
    url = _WEB_QUERY.sub(r"\1", _USER.sub("", url))
    return _CHAIN.join(_QUERY.sub("", link) for link in url.split(_CHAIN))


class Url:
    """Marks a string as the URL of a file, a directory or a glob, where it could be a text."""

    def __init__(self, url: str) -> None:
        if not is_url(url):
            raise InputError("A Url starts with its protocol, as in https:// or file://.")
        *outer, last = url.split(_CHAIN)
        # The archive of `zip://a.txt::texts.zip` must not depend on the working directory.
        self._links = [*outer, last if "://" in last else str(Path(last).absolute())]

    def __str__(self) -> str:
        return strip_credentials(_CHAIN.join(self._links))

    def __repr__(self) -> str:
        return f"Url({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Url) and self._links == other._links

    def __hash__(self) -> int:
        return hash(tuple(self._links))

    @property
    def name(self) -> str:
        """The last path component; for the root of an archive, the archive's name."""
        paths = (link.rpartition("://")[2] for link in str(self).split(_CHAIN))
        return next(filter(None, (PurePosixPath(path).name for path in paths)), "file")

    def to_local_path(self) -> Path | None:
        """Return the path of a `file://` URL, or else None."""
        if len(self._links) == 1 and self._links[0].startswith(("file://", "local://")):
            path = self.run_action(lambda _, path: path)
            return Path(path if os.path.lexists(path) else unquote(path))
        return None

    def expand_glob(self, exclude: Callable[[str], bool]) -> list["Url"]:
        """Return the URLs that a glob matches, sorted by name. Any other URL matches itself."""

        def find_matches(file_system: Any, path: str) -> list[Url]:
            if not glob.has_magic(str(self).split(_CHAIN)[0]) or file_system.exists(path):
                return [self]
            parts = path.split("/")
            start = next((index for index, part in enumerate(parts) if glob.has_magic(part)), 0)
            directory, pattern = "/".join(parts[:start]), "/".join(parts[start:])
            prefix, _, suffix = self._links[0].rpartition(pattern)
            names = _sort_entries(file_system.glob(path), directory, exclude)
            return [self._replace_first_link(prefix + name + suffix) for name, _ in names]

        return self.run_action(find_matches)

    def list_sizes(self, exclude: Callable[[str], bool]) -> dict["Url", int | None]:
        """Return the size of this file, or of each file in or below this directory."""

        def find_files(file_system: Any, path: str) -> dict[Url, int | None]:
            first = self._links[0]
            # fsspec reports every HTTP resource as a file, including a directory's index page.
            if not first.endswith("/") and (info := file_system.info(path))["type"] != "directory":
                return {self: info["size"]}
            directory = first if first.endswith("/") else f"{first}/"
            entries = file_system.find(path, detail=True)
            return {
                self._replace_first_link(directory + name): entries[entry]["size"]
                for name, entry in _sort_entries(entries, path, exclude)
            }

        return self.run_action(find_files)

    def download_file(self, target: Path, on_read: Callable[[int], None]) -> None:
        def get_file(file_system: Any, path: str) -> None:
            from fsspec import Callback

            hooks = {"progress": lambda size, position: on_read(position)}
            file_system.get_file(path, str(target), callback=Callback(hooks=hooks))

        self.run_action(get_file)

    def _build_http_options(self) -> dict[str, Any]:
        """Replace aiohttp's five-minute total timeout with connect and read timeouts."""
        options = {}
        for protocol in {"http", "https"} & {link.partition("://")[0] for link in self._links}:
            from aiohttp import ClientTimeout
            from fsspec.config import conf

            timeout = ClientTimeout(sock_connect=_CONNECT_TIMEOUT, sock_read=_READ_TIMEOUT)
            user_options = conf.get(protocol, {}).get("client_kwargs", {})
            options[protocol] = {"client_kwargs": {"timeout": timeout, **user_options}}
        return options

    def run_action[Result](self, action: Callable[[Any, str], Result]) -> Result:
        """Call `action` with the fsspec file system and the path in it."""
        with require_extra("distributed"):
            import fsspec

        failure: LexistackError
        try:
            options = self._build_http_options()
            file_system, path = fsspec.url_to_fs(_CHAIN.join(self._links), **options)
            file_system.invalidate_cache()
            return action(file_system, path)
        except LexistackError:
            raise
        except ImportError as error:
            failure = UnavailableError(f"{self}: its protocol needs another package. {error}")
        # Each protocol raises its own exception types, with no common base class.
        except Exception as error:
            unknown = {*re.findall(r"([\w+.-]+)://", str(self))} - {*fsspec.available_protocols()}
            reason = f"fsspec has no protocol {min(unknown)!r}" if unknown else _get_reason(error)
            failure = InputError(f"cannot be read: {reason}.", path=str(self))
        # Raised outside the handler, so no `__cause__` or `__context__` can leak the credentials.
        raise failure

    def _replace_first_link(self, link: str) -> "Url":
        return Url(_CHAIN.join([link, *self._links[1:]]))


def _sort_entries(
    paths: Iterable[str], directory: str, exclude: Callable[[str], bool]
) -> list[tuple[str, str]]:
    """Pair each name relative to `directory` with its path, in the order of a local listing.

    A path is omitted if `exclude` is true of any component of its name.
    """
    prefix = directory.rstrip("/")
    entries = sorted((path.removeprefix(prefix).lstrip("/").split("/"), path) for path in paths)
    # An index page also links to itself with sort parameters.
    entries = [(parts, path) for parts, path in entries if parts[0] and "/?" not in path]
    return [("/".join(parts), path) for parts, path in entries if not any(map(exclude, parts))]


def _get_reason(error: BaseException) -> str:
    """Describe `error` without its message, which may contain the URL in any escaping."""
    while error.__cause__:
        error = error.__cause__
    if isinstance(status := getattr(error, "status", None), int):
        return f"the server answered with status {status}"
    if isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 0:
        return f"{os.strerror(error.errno)} ({type(error).__name__})"
    return "there is no such file" if isinstance(error, FileNotFoundError) else type(error).__name__
