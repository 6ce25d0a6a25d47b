"""An HTTP file server on loopback that requires a password or a token."""

import base64
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PASSWORD = "hunter2secret"
_AUTHORIZATION = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()


class _Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers["Authorization"] != _AUTHORIZATION and f"token={PASSWORD}" not in self.path:
            return self.send_error(401)
        if not (self.server.supports_ranges and self.headers["Range"]):
            return super().send_head()
        data = Path(self.translate_path(self.path)).read_bytes()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        self.send_response(206)
        self.send_header("Content-Length", str(len(data[first : last + 1])))
        self.end_headers()
        self.wfile.write(data[first : last + 1])
        return None

    def log_message(self, *_):
        pass


@contextmanager
def serve_directory(directory, *, supports_ranges=True):
    """Yield the URL of `directory`, including the password."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=directory)) as server:
        server.supports_ranges = supports_ranges
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://me:{PASSWORD}@127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
