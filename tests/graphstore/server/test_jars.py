import base64
import hashlib
import logging
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from graphstore.errors import ServerError
from graphstore.server.jars import Jar, install_jars, read_pinned_jars, read_pinned_versions

PATHS = {
    "org.one:core:1.0": "/org/one/core/1.0/core-1.0.jar",
    "org.two:core:1.0": "/org/two/core/1.0/core-1.0.jar",
    "org.two:native:2.1:linux": "/org/two/native/2.1/native-2.1-linux.jar",
}
CONTENT = {path: random.Random(path).randbytes(50_000) for path in PATHS.values()}
COMPOSE_FILE = Path(__file__).parents[3] / "compose.yaml"
JARS = [
    Jar(
        directory="lib",
        coordinates=name,
        size=50_000,
        sha256=hashlib.sha256(CONTENT[p]).hexdigest(),
    )
    for name, p in PATHS.items()
]
LAST_JAR_PATH = PATHS["org.two:native:2.1:linux"]


class RepositoryHandler(BaseHTTPRequestHandler):
    """Serves CONTENT, after injecting the queued faults into responses for the last jar."""

    def do_GET(self):
        self.server.requests[self.path] += 1
        self.server.authorization = self.headers["Authorization"]
        fault = (
            self.server.faults.pop() if self.path == LAST_JAR_PATH and self.server.faults else None
        )
        body = CONTENT[self.path]
        self.send_response(404 if fault == "absent" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"cut": body[:1000], "corrupt": body[::-1]}.get(fault, body))

    def log_message(self, *args):
        pass


@pytest.fixture
def repository(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), RepositoryHandler) as server:
        server.requests, server.faults = Counter(), []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://someone:hunter2@127.0.0.1:{server.server_port}/"
        monkeypatch.setenv("LEXISTACK_MAVEN_MIRROR", url)
        monkeypatch.setenv("LEXISTACK_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def read_installed_jars(jar_directory):
    return {path.read_bytes() for path in jar_directory.rglob("*.jar")}


def test_concurrent_installs_share_one_download(repository):
    notices = []
    with ThreadPoolExecutor(3) as pool:
        futures = [
            pool.submit(install_jars, JARS, progress=lambda *n: notices.append(n)) for _ in range(3)
        ]
    [jar_directory] = {future.result() for future in futures}
    assert read_installed_jars(jar_directory) == set(CONTENT.values())
    assert repository.requests == dict.fromkeys(CONTENT, 1)
    assert sum("Installing" in notice[0] for notice in notices) == 1
    assert notices[-1][1:] == (150_000, 150_000)


def test_mirror_password_is_sent_and_never_logged(repository, caplog):
    caplog.set_level(logging.DEBUG)
    install_jars(JARS)
    assert repository.authorization == f"Basic {base64.b64encode(b'someone:hunter2').decode()}"
    assert LAST_JAR_PATH in caplog.text and "hunter2" not in caplog.text


def test_transient_faults_are_retried(repository):
    repository.faults += ["cut", "corrupt"]
    assert read_installed_jars(install_jars(JARS)) == set(CONTENT.values())


@pytest.mark.parametrize(
    ("fault", "cause"), [("cut", "complete"), ("corrupt", "SHA-256"), ("absent", "404")]
)
def test_persistent_fault_is_reported_and_next_install_resumes(repository, tmp_path, fault, cause):
    repository.faults += [fault] * 3
    with pytest.raises(ServerError, match=f"native:2.1:linux.*({cause}).*MAVEN_MIRROR") as caught:
        install_jars(JARS)
    assert "hunter2" not in str(caught.value)
    assert read_installed_jars(tmp_path) == set(CONTENT.values()) - {CONTENT[LAST_JAR_PATH]}
    repository.requests.clear()
    assert read_installed_jars(install_jars(JARS)) == set(CONTENT.values())
    assert repository.requests == {LAST_JAR_PATH: 1}


def test_corrupt_cached_jar_is_downloaded_again(repository):
    jar_directory = install_jars(JARS)
    JARS[-1].get_path(jar_directory).write_bytes(bytes(50_000))
    assert read_installed_jars(install_jars(JARS)) == set(CONTENT.values())
    assert repository.requests.total() == len(JARS) + 1


@pytest.mark.parametrize("url", ["my mirror", "http://someone:hunter2/x@127.0.0.1/"])
def test_invalid_mirror_url_is_reported(repository, monkeypatch, url):
    monkeypatch.setenv("LEXISTACK_MAVEN_MIRROR", url)
    with pytest.raises(ServerError, match="LEXISTACK_MAVEN_MIRROR") as caught:
        install_jars(JARS)
    assert "hunter2" not in str(caught.value)


def test_unwritable_cache_is_reported(repository, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(ServerError, match="LEXISTACK_CACHE"):
        install_jars(JARS)


def test_manifest_has_one_version_per_artifact():
    names = [jar.coordinates.split(":") for jar in read_pinned_jars()]
    assert len(
        {(group, artifact, *classifier) for group, artifact, _, *classifier in names}
    ) == len(names)
    assert f"image: neo4j:{read_pinned_versions().neo4j}-community" in COMPOSE_FILE.read_text(
        "utf-8"
    )
