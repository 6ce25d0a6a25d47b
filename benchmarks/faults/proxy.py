"""A TCP proxy on loopback that lets a test intercept each request."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

HOST = "127.0.0.1"
# Bolt's COMMIT message, encoded as one chunk.
COMMIT = b"\x00\x02\xb0\x12\x00\x00"


class Connection:
    """A proxied connection. If `drops_response` is set, the next response disconnects it."""

    def __init__(self, client: socket.socket, server: socket.socket) -> None:
        self.client, self.server = client, server
        self.drops_response = False
        for endpoint in (client, server):
            endpoint.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def forward(self, request: bytes) -> None:
        self.server.sendall(request)

    def disconnect(self) -> None:
        for endpoint in (self.client, self.server):
            with suppress(OSError):
                endpoint.shutdown(socket.SHUT_RDWR)


RequestHandler = Callable[[Connection, bytes], None]


@contextmanager
def run_proxy(port: int, handle_request: RequestHandler) -> Iterator[str]:
    """Yield a URI for the server on `port`. `handle_request` must forward each request."""
    listener = socket.create_server((HOST, 0))
    connections: list[Connection] = []

    def relay_responses(connection: Connection) -> None:
        with suppress(OSError):
            while (response := connection.server.recv(1 << 16)) and not connection.drops_response:
                connection.client.sendall(response)
        connection.disconnect()

    def serve_client(client: socket.socket) -> None:
        with client, suppress(OSError), socket.create_connection((HOST, port)) as server:
            connections.append(connection := Connection(client, server))
            relay_thread = threading.Thread(target=relay_responses, args=[connection], daemon=True)
            relay_thread.start()
            with suppress(OSError):
                while request := client.recv(1 << 20):
                    handle_request(connection, request)
            connection.disconnect()
            relay_thread.join()

    def accept_clients() -> None:
        with suppress(OSError):
            while True:
                threading.Thread(
                    target=serve_client, args=listener.accept()[:1], daemon=True
                ).start()

    threading.Thread(target=accept_clients, daemon=True).start()
    try:
        yield f"bolt://{HOST}:{listener.getsockname()[1]}"
    finally:
        with listener, suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)
        for connection in connections:
            connection.disconnect()
