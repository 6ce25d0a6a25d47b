"""The explorer's HTTP server, on a loopback port."""

import os
import re
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from graphstore.errors import InputError
from graphstore.explorer.app import create_app
from graphstore.explorer.cache_warmup import CacheWarmer
from graphstore.store import WordStore

# The limit on a request's line and headers together.
MAX_HEAD_BYTES = 1 << 16

_LOOPBACK = "127.0.0.1"
_TOKEN_VARIABLE = "LEXISTACK_EXPLORER_TOKEN"


@contextmanager
def serving(
    store: WordStore, *, port: int = 0, format_message: Callable[[str], str] = str
) -> Iterator[str]:
    """Serve the page and its API from a thread, and yield the URL. `port=0` picks a free port.

    `format_message` is applied to each error message and note from the library.

    The URL's path is the access token. A cookie is unsafe: a browser sends it to every port of the
    host, including other accounts' servers.
    """
    token = _choose_token()
    with socket.create_server((_LOOPBACK, port)) as listener, CacheWarmer(store) as warmer:
        # asyncio sets this only on its own sockets. Without it, each response waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            create_app(store, warmer, token, format_message),
            # Unlike httptools, which uvicorn prefers where it is installed, h11 bounds the headers.
            http="h11",
            h11_max_incomplete_event_size=MAX_HEAD_BYTES,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        finally:
            server.should_exit = True
            thread.join()


def _choose_token() -> str:
    token = os.environ.get(_TOKEN_VARIABLE) or secrets.token_hex(16)
    if not re.fullmatch(r"[A-Za-z0-9_-]{16,}", token):
        raise InputError(
            f"{_TOKEN_VARIABLE} must be at least 16 ASCII letters, digits, hyphens or underscores. "
            "`openssl rand -hex 16` prints such a token."
        )
    return token
