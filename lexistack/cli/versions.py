"""The commands `versions` and `rollback`."""

import click

import ingest
from lexistack.cli import params
from lexistack.cli.console import print_json, print_line, print_rows
from lexistack.cli.root import Target


@click.command("versions")
@params.space_option
@click.option("--keep", type=int, metavar="VERSION", help="Spare a version from pruning.")
@click.option("--release", type=int, metavar="VERSION", help="Undo --keep.")
@params.json_and_target
def list_versions(
    target: Target, space: str, keep: int | None, release: int | None, as_json: bool
) -> None:
    """List a space's versions, oldest first.

    \b
      lexistack versions --keep 3
    """
    with target.open_store() as (store, progress):
        for number, kept in ((keep, True), (release, False)):
            if number is not None:
                ingest.keep_version(store, number, space=space, kept=kept, progress=progress)
        rows = [version.to_summary() for version in store.catalog.space(space).versions]
    print_rows(rows, as_json)


@click.command("rollback")
@click.argument("version", type=int, required=False)
@params.space_option
@params.json_and_target
def roll_back_space(target: Target, version: int | None, space: str, as_json: bool) -> None:
    """Go back to the vectors of VERSION (by default the one before). Counts stay as they are.

    \b
      lexistack rollback 3
    """
    with target.open_store() as (store, progress):
        new_version = ingest.rollback(store, version, space=space, progress=progress)
    if as_json:
        print_json(new_version.to_summary())
    else:
        print_line(f"Space {space!r} is at version {new_version.number}, a {new_version.change}.")
