"""`lexistack server start|stop|status`."""

from dataclasses import asdict

import click

from graphstore.errors import InputError
from graphstore.runtime.hidden_imports import hide_packages
from graphstore.server.managed import ManagedServer
from lexistack.cli import params
from lexistack.cli.console import print_line, print_record, report_progress
from lexistack.cli.root import Target


@click.group("server")
def server_group() -> None:
    """Start, stop or describe the store's own Neo4j."""


@server_group.command("start")
@params.json_and_target
def start_server(target: Target, as_json: bool) -> None:
    """Start the server and keep it running until `server stop`.

    Creates the store if there is none. Other commands start the server by themselves, and it
    then stops after 15 minutes with no connection.

    Example: lexistack --store news server start
    """
    server = _get_managed_server(target)
    # The readiness check imports the driver; see `Target.open_store`.
    with report_progress() as progress, hide_packages("pandas", "pyarrow"):
        server.start(create=True, keep_running=True, progress=progress)
    print_record(asdict(server.status()), as_json)


@server_group.command("stop")
@params.json_and_target
def stop_server(target: Target, as_json: bool) -> None:
    """Stop the server, if it is running. The store is kept.

    Example: lexistack server stop
    """
    was_running = _get_managed_server(target).stop()
    if as_json:
        print_record({"running": False, "was_running": was_running}, as_json)
    else:
        print_line("Stopped." if was_running else "It was not running.")


@server_group.command("status")
@params.json_and_target
def show_status(target: Target, as_json: bool) -> None:
    """Show whether the server is running, and how another client connects to it.

    Example: lexistack server status --json
    """
    print_record(asdict(_get_managed_server(target).status()), as_json)


def _get_managed_server(target: Target) -> ManagedServer:
    if target.uri is not None:
        raise InputError(
            "`server` manages only a store's own Neo4j, not the one that --uri or LEXISTACK_URI "
            "names. Give --store DIR instead."
        )
    return ManagedServer(target.directory)
