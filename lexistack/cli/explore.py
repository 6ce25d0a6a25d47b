"""The command that serves the explorer."""

import errno
import os
import sys
import time
from contextlib import ExitStack, suppress
from functools import partial

import click

from lexistack.cli import params
from lexistack.cli.console import print_json, print_line, print_notice
from lexistack.cli.messages import translate_message
from lexistack.cli.root import Target

_DEFAULT_PORT = 7575


@click.command("explore")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help=f"The port on 127.0.0.1; 0 is any free one.  [default: {_DEFAULT_PORT}, or else any]",
)
@click.option(
    "--browser/--no-browser",
    default=None,
    help="Whether to open the page in a browser.  [default: if run from a terminal]",
)
@params.json_and_target
def serve_explorer(target: Target, port: int | None, browser: bool | None, as_json: bool) -> None:
    """Serve a read-only web page on the store, and its JSON API, until Ctrl-C.

    The printed address contains the token that gives access. LEXISTACK_EXPLORER_TOKEN sets one
    that lasts from run to run.

    \b
      lexistack explore
      lexistack explore --port 8000 --no-browser
    """
    from graphstore.explorer.browser import open_browser
    from graphstore.explorer.server import serving
    from graphstore.server.password import build_child_environment

    with target.open_store() as (store, _), ExitStack() as exit_stack:
        serve = partial(serving, store, format_message=translate_message)
        try:
            url = exit_stack.enter_context(serve(port=_DEFAULT_PORT if port is None else port))
        except OSError as error:
            if port is not None or error.errno != errno.EADDRINUSE:
                raise click.ClickException(
                    f"{error.strerror}. Choose another with --port, or any free one with --port 0."
                ) from error
            url = exit_stack.enter_context(serve())
        with suppress(KeyboardInterrupt):
            if as_json:
                print_json({"url": url})
            else:
                print_line(url)
                print_notice("The explorer is running. Stop it with Ctrl-C.")
            if sys.stdout.isatty() if browser is None else browser:
                # The browser inherits the environment, and the store is connected by now.
                for name in os.environ.keys() - build_child_environment():
                    del os.environ[name]
                exit_stack.enter_context(open_browser(url))
            while True:
                time.sleep(3600)
