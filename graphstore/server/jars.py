"""The pinned jars of Neo4j and OpenGDS, and their installation in the user's cache."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from platformdirs import user_cache_path

from graphstore.errors import ServerError
from graphstore.progress import Progress, ignore_progress
from graphstore.server.versions import ServerVersions

if TYPE_CHECKING:
    import httpx

_MANIFEST = Path(__file__).with_name("jars.txt")
_MAX_ATTEMPTS = 3
_CONNECTION_COUNT = 4


@dataclass(frozen=True, kw_only=True)
class Jar:
    """A Maven artifact. `directory` is "plugins" if Neo4j scans it for procedures, else "lib"."""

    directory: str
    coordinates: str
    size: int
    sha256: str

    @property
    def repository_path(self) -> str:
        group, artifact, version, *classifier = self.coordinates.split(":")
        name = "-".join([artifact, version, *classifier])
        return f"{group.replace('.', '/')}/{artifact}/{version}/{name}.jar"

    def get_path(self, root: Path) -> Path:
        # The group is part of the name, since artifacts such as "core" exist in several.
        return root / self.directory / f"{self.coordinates.replace(':', '-')}.jar"

    def is_intact(self, root: Path) -> bool:
        try:
            with self.get_path(root).open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest() == self.sha256
        except FileNotFoundError:
            return False


def read_pinned_jars(manifest: Path = _MANIFEST) -> list[Jar]:
    lines = manifest.read_text(encoding="utf-8").splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return [
        Jar(directory=directory, coordinates=coordinates, size=int(size), sha256=sha256)
        for directory, coordinates, size, sha256 in rows
    ]


def read_pinned_versions() -> ServerVersions:
    versions = dict(jar.coordinates.rsplit(":", 1) for jar in read_pinned_jars())
    return ServerVersions(versions["org.neo4j:neo4j"], versions["org.neo4j.gds:proc"])


def install_jars(jars: Sequence[Jar], *, progress: Progress = ignore_progress) -> Path:
    """Download each jar that is missing or corrupt in the cache, and return their directory."""
    cache = Path(os.environ.get("LEXISTACK_CACHE") or user_cache_path("lexistack"))
    # One directory per manifest, so that an upgrade never changes a running server's jars.
    manifest = "".join(jar.directory + jar.sha256 for jar in jars)
    name = f"neo4j-{hashlib.sha256(manifest.encode()).hexdigest()[:12]}"
    root = cache.expanduser().resolve() / name
    try:
        if not all(jar.is_intact(root) for jar in jars):
            root.mkdir(parents=True, exist_ok=True)
            with FileLock(root / "lock"):
                if missing := [jar for jar in jars if not jar.is_intact(root)]:
                    _download_jars(missing, root, progress)
    except OSError as error:
        raise ServerError(
            f"Cannot install Neo4j in {root}: {error.strerror or error}. "
            "Set LEXISTACK_CACHE to a writable directory with 200 MB free."
        ) from error
    return root


def _download_jars(jars: Sequence[Jar], root: Path, progress: Progress) -> None:
    # Unlike an executor's, these threads are not joined, so Ctrl-C ends a stalled download.
    from multiprocessing.pool import ThreadPool

    total = sum(jar.size for jar in jars)
    progress(f"Installing Neo4j and OpenGDS ({total / 1e6:.0f} MB, once) in {root}")
    done = 0
    with _create_client() as client, ThreadPool(_CONNECTION_COUNT) as pool:
        downloads = pool.imap_unordered(lambda jar: (jar, _download_jar(client, jar)), jars)
        for jar, content in downloads:
            # A truncated file fails the next start's checksum, and is downloaded again.
            jar.get_path(root).parent.mkdir(exist_ok=True)
            jar.get_path(root).write_bytes(content)
            done += jar.size
            progress("Downloading Neo4j", done, total)


def _create_client() -> "httpx.Client":
    import httpx

    if not (repository := os.environ.get("LEXISTACK_MAVEN_MIRROR")):
        import jgo

        repository = str(jgo.MAVEN_CENTRAL_URL)
    try:
        url = httpx.URL(repository)
    except httpx.InvalidURL:
        # Its message quotes parts of the URL, which may hold a password.
        raise ServerError(
            "LEXISTACK_MAVEN_MIRROR is not a URL. Percent-encode its password."
        ) from None
    return httpx.Client(
        # httpx logs the URL of each request.
        base_url=url.copy_with(userinfo=b""),
        auth=(url.username, url.password) if url.userinfo else None,
        follow_redirects=True,
        timeout=30,
    )


def _download_jar(client: "httpx.Client", jar: Jar) -> bytes:
    import httpx

    for _ in range(_MAX_ATTEMPTS):
        try:
            response = client.get(jar.repository_path)
        except httpx.HTTPError as error:
            failure = str(error) or type(error).__name__
            continue
        if not response.is_success:
            failure = f"HTTP {response.status_code} {response.reason_phrase}"
        elif hashlib.sha256(response.content).hexdigest() != jar.sha256:
            failure = "its SHA-256 checksum is not the pinned one"
        else:
            return response.content
    raise ServerError(
        f"Cannot download {jar.coordinates}: {failure}. Check the network and run the command "
        "again, which keeps completed jars, or set LEXISTACK_MAVEN_MIRROR to the URL of a "
        "working Maven repository."
    )
