"""Retries and error messages for failed connections."""

import socket

import numpy as np
import pytest
from neo4j.exceptions import ConnectionAcquisitionTimeoutError, ResultConsumedError
from scipy.sparse import coo_array

from benchmarks.faults.proxy import COMMIT, run_proxy
from graphstore import WordStore
from graphstore.cypher import gds
from graphstore.cypher.driver_errors import translate_errors
from graphstore.errors import ServerError
from graphstore.server import ManagedServer
from graphstore.server.locations import RemoteLocation


def get_port(address):
    return int(address.uri.rpartition(":")[2])


@pytest.mark.gds
@pytest.mark.parametrize("request_marker", [b"gds.graph.project", b"fastRP.mutate", COMMIT])
def test_gds_returns_same_vectors_after_dropped_response(store, store_directory, request_marker):
    links = coo_array(np.triu(np.arange(25.0).reshape(5, 5), 1))
    settings = {"embeddingDimension": 8, "randomSeed": 0, "concurrency": 1}
    expected = gds.embed_graph(store.database, "fastrp", links, **settings).matrix
    list_graphs = "CALL gds.graph.list() YIELD graphName"
    graphs_before = store.cypher(list_graphs)
    address, has_projected, dropped = ManagedServer(store_directory).start(), [], []

    def drop_one_response(connection, request):
        if b"gds.graph.project" in request:
            has_projected.append(True)
        if has_projected and request_marker in request and not dropped:
            connection.drops_response = True
            dropped.append(request)
        connection.forward(request)

    with (
        run_proxy(get_port(address), drop_one_response) as uri,
        WordStore.connect(uri, (address.username, address.password)) as client,
    ):
        matrix = gds.embed_graph(client.database, "fastrp", links, **settings).matrix
    assert dropped
    assert np.array_equal(matrix, expected)
    assert store.cypher(list_graphs) == graphs_before


def test_lost_connection_error_omits_address_hint(store, store_directory):
    address = ManagedServer(store_directory).start()

    def drop_marked_response(connection, request):
        connection.drops_response = b"marked" in request
        connection.forward(request)

    with (
        run_proxy(get_port(address), drop_marked_response) as uri,
        WordStore.connect(uri, (address.username, address.password)) as client,
        pytest.raises(ServerError, match=r"connection to Neo4j at \S+ was lost") as caught,
    ):
        client.cypher("RETURN 'marked'")
    assert "TLS" not in str(caught.value)


def test_stopped_managed_server_error_names_logs(other_directory):
    # Not the main server: all later tests would pay for its cold JVM and query caches.
    server = ManagedServer(other_directory)
    with WordStore.open(other_directory) as store:
        with (
            pytest.raises(ServerError, match=r"stopped.*Try again.*logs") as caught,
            store.database.open_session(write=False) as session,
        ):
            server.stop()
            session.run("RETURN 1").consume()
        assert "TLS" not in str(caught.value)
        assert store.cypher("RETURN 1 AS n") == [{"n": 1}]


def test_refused_connection_error_omits_tls_hint():
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        with pytest.raises(ServerError, match="cannot be reached") as caught:
            WordStore.connect(f"bolt://127.0.0.1:{unused_socket.getsockname()[1]}")
    assert "TLS" not in str(caught.value)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (ConnectionAcquisitionTimeoutError("pool is full"), "fewer queries"),
        (ResultConsumedError(None, "out of scope"), "ResultConsumedError"),
    ],
)
def test_other_driver_errors_report_cause(error, expected):
    location = RemoteLocation("bolt://127.0.0.1:1", None, None)
    with pytest.raises(ServerError, match=expected), translate_errors(location, location.uri):
        raise error
