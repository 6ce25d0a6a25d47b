"""The readiness check, against Neo4j and against other programs on the port."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from graphstore.server import ManagedServer, probe

BOLT_5 = b"\0\0\0\5"


@pytest.mark.parametrize(
    "reply",
    [
        None,
        b"",
        b"HTTP/1.1 400 Bad Request\r\n\r\n",
        b"SSH-2.0\r\n",
        BOLT_5,
        BOLT_5 + b"\0\2zz\0\0",
        BOLT_5 + b"\0\3\xb1\x55\xa0\0\0",  # An unknown message type.
        BOLT_5 + b"\0\3\xb1\x70\x01\0\0",  # SUCCESS with an integer instead of a map.
    ],
)
def test_other_program_is_reported_as_not_ready(reply, monkeypatch):
    monkeypatch.setattr(probe, "_TIMEOUT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(60)
        uri = f"bolt://127.0.0.1:{listener.getsockname()[1]}"
        future = pool.submit(probe.probe_server, uri, ("neo4j", "secret"))
        with listener.accept()[0] as connection:
            if reply is not None:
                connection.sendall(reply)
                connection.shutdown(socket.SHUT_WR)
            failure = future.result(timeout=60)
    assert failure and not failure.startswith("Neo.") and "secret" not in failure


def test_running_server_is_ready_only_with_its_password(store_directory):
    address = ManagedServer(store_directory).start()
    assert ".Security." in probe.probe_server(address.uri, (address.username, "incorrect"))
    assert probe.probe_server(address.uri, (address.username, address.password)) is None
