"""Opening the explorer in a browser without disclosing its token."""

import html
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def open_browser(url: str) -> Iterator[None]:
    """Open a private file that redirects to `url`, and delete it on exit.

    Every account can read a browser's command line, so `url` itself must not be on it.
    """
    with TemporaryDirectory(prefix="lexistack-") as directory:
        redirect_file = Path(directory, "explorer.html")
        redirect_file.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(url)}">',
            encoding="utf-8",
        )
        webbrowser.open(redirect_file.as_uri())
        yield
