"""Neo4j servers with other versions or settings, on loopback, for `pytest --server KIND`.

Each runs in a store directory, so a test that opens the directory reaches the same server.
"""

import subprocess
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from graphstore.server import ManagedServer, launch
from graphstore.server.jars import install_jars, read_pinned_jars

KINDS = {
    "plain": "the default server, reached through --uri",
    "no-gds": "without Graph Data Science",
    "shared": "with unrelated data, which each test must leave unchanged",
    "routed": "through neo4j+ssc://, with routing and TLS",
    "oldest": "the Neo4j and GDS of tests/oldest_jars.txt",
    "newest": "the Neo4j of tests/newest_jars.txt, with Cypher 25 and no GDS",
}
WITHOUT_GDS = {"no-gds", "newest"}
_OLDEST_MAIN_CLASS = {"org.neo4j.server.Neo4jCommunity": "org.neo4j.server.CommunityEntryPoint"}
# A server rejects the settings that its release does not have.
_UNKNOWN_SETTINGS = {
    "oldest": {"dbms.fleet_manager.enabled"},
    "newest": {"internal.dbms.bolt.netty_server_shutdown_quiet_period"},
}


class OtherServer:
    """`temp_directory` must be empty; `settings` are additional Neo4j settings."""

    def __init__(self, kinds, temp_directory, settings=()):
        self.kinds = set(kinds)
        self.has_gds = not self.kinds & WITHOUT_GDS
        self.certificate = temp_directory / "public.crt"
        self.directory = None
        self._temp_directory = temp_directory
        self._settings = dict(settings)

    @property
    def uri(self):
        scheme = "neo4j+ssc" if "routed" in self.kinds else "bolt"
        return ManagedServer(self.directory).start().uri.replace("bolt", scheme)

    @property
    def auth(self):
        address = ManagedServer(self.directory).start()
        return address.username, address.password

    @contextmanager
    def patch_next_store(self):
        """Make the next store that starts run this kind of server, also after a restart."""
        original_prepare, original_command = launch.prepare_runtime, launch._build_command
        changes, settings = self._install_jars(), self._build_settings()

        def prepare_runtime(layout, progress):
            runtime = original_prepare(layout, progress)
            self.directory = self.directory or layout.directory
            if layout.directory != self.directory:
                return runtime
            unknown = set().union(*(_UNKNOWN_SETTINGS.get(kind, ()) for kind in self.kinds))
            merged = {
                name: value for name, value in runtime.settings.neo4j.items() if name not in unknown
            } | settings
            return replace(runtime, settings=replace(runtime.settings, neo4j=merged), **changes)

        def build_command(layout, *arguments):
            is_oldest = "oldest" in self.kinds and layout.directory == self.directory
            renamed = _OLDEST_MAIN_CLASS if is_oldest else {}
            return [
                renamed.get(argument, argument) for argument in original_command(layout, *arguments)
            ]

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(launch, "prepare_runtime", prepare_runtime)
            patch.setattr(launch, "_build_command", build_command)
            yield self

    def _install_jars(self):
        for kind in self.kinds & {"oldest", "newest"}:
            jars = read_pinned_jars(Path(__file__).with_name(f"{kind}_jars.txt"))
            return {"jar_home": install_jars(jars)}
        if self.has_gds:
            return {}
        cache = install_jars(read_pinned_jars())
        for subdirectory in ("lib", "plugins"):
            (self._temp_directory / subdirectory).mkdir()
        for jar in read_pinned_jars():
            if not jar.coordinates.startswith("org.neo4j.gds:"):
                jar.get_path(self._temp_directory).symlink_to(jar.get_path(cache))
        return {"jar_home": self._temp_directory}

    def _build_settings(self):
        settings = dict(self._settings)
        if "newest" in self.kinds:
            settings |= {
                "db.query.default_language": "CYPHER_25",
                "internal.dbms.bolt.netty_server_shutdown_quiet_period_duration": "0s",
                # By default, a server announces itself to its network.
                "server.fleet_discovery.enabled": "false",
            }
        if "routed" in self.kinds:
            self._create_certificate()
            settings |= {
                # Not REQUIRED, because the startup probe does not use TLS.
                "server.bolt.tls_level": "OPTIONAL",
                "dbms.ssl.policy.bolt.enabled": "true",
                "dbms.ssl.policy.bolt.client_auth": "NONE",
                "dbms.ssl.policy.bolt.base_directory": self._temp_directory.as_posix(),
            }
        return settings

    def _create_certificate(self):
        subprocess.run(
            [
                *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"),
                *("-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"),
                *("-keyout", self._temp_directory / "private.key", "-out", self.certificate),
            ],
            check=True,
            capture_output=True,
        )
