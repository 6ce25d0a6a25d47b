"""The commands `check`, `backup` and `restore`."""

from pathlib import Path

import click

import ingest
from graphstore.progress import Confirm
from lexistack.cli import params
from lexistack.cli.console import print_json, print_line, print_record
from lexistack.cli.messages import translate_message
from lexistack.cli.root import Target


@click.command("check")
@click.option("--repair", is_flag=True, help="Rebuild whatever can be derived again.")
@params.json_and_target
def check_store(target: Target, repair: bool, as_json: bool) -> None:
    """Verify the blocks, and everything derived from them.

    The exit status is 1 if the store is damaged. Without --repair, nothing is changed.

    \b
      lexistack check
      lexistack check --repair
    """
    with target.open_store() as (store, progress):
        report = (ingest.repair if repair else ingest.check)(store, progress=progress)
    report.notes[:] = map(translate_message, report.notes)
    if as_json:
        print_json(report.to_dict())
    else:
        if report.ok:
            print_record({name: f"{count:,}" for name, count in report.verified.items() if count})
        for problem in report.repaired:
            print_line(f"Repaired {problem}")
        if any(problem.fault == "stray" for problem in report.repaired):
            print_line("A stray node that carries anything of yours is kept, without our figures.")
        for line in (*report.problems, *report.notes):
            print_line(str(line))
        if report.ok:
            print_line("The store is sound.")
    if report.needs_restore:
        raise click.ClickException(
            "Blocks are damaged that nothing else in the store can give back, so a repair cannot "
            "help, and nothing was changed. Run `lexistack restore FILE` with a backup, or load "
            "the sources into a new store."
        )
    if not report.ok:
        raise click.ClickException(
            "The repair left these faults. Run it again, or `lexistack restore FILE`."
            if repair
            else "The store is damaged, but nothing is lost. Run `lexistack check --repair`."
        )


@click.command("backup")
@click.argument("file", type=params.FILE)
@params.yes_option
@params.json_and_target
def back_up_store(target: Target, file: Path, confirm: Confirm, as_json: bool) -> None:
    """Save the whole store as one file, while it stays in use.

    \b
      lexistack backup store.zip
    """
    with target.open_store() as (store, progress):
        summary = ingest.backup(store, file, confirm=confirm, progress=progress)
    print_record(summary._asdict(), as_json)


@click.command("restore")
@click.argument("file", type=params.FILE)
@params.yes_option
@params.json_and_target
def restore_store(target: Target, file: Path, confirm: Confirm, as_json: bool) -> None:
    """Make the store what a backup holds. It asks before it replaces data.

    \b
      lexistack --store copy restore store.zip
      lexistack --uri bolt://localhost:7687 restore store.zip
    """
    from ingest.backups.archive import open_archive

    # Validate the archive before a store is created.
    with open_archive(file), target.open_store(create=True) as (store, progress):
        summary = ingest.restore(store, file, confirm=confirm, progress=progress)
        progress(f"Restored the store from {file}.")
    print_record(summary._asdict(), as_json)
