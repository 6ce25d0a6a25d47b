"""The command `enhance`."""

from typing import Any

import click

import ingest
from lexistack.cli import params
from lexistack.cli.console import print_json, print_line
from lexistack.cli.root import Target


@click.command("enhance")
@click.option("--rule", help="inflections or thesis.  [default: inflections]")
@click.option("--engine", help="cypher or gds; both give the same links.  [default: cypher]")
@click.option("--threshold", type=float, help="[default: 0.02 for inflections, 0.3 for thesis]")
@click.option("--max-links", type=int, help="Refuse to add more.  [default: 2000000]")
@click.option("--undo", is_flag=True, help="Delete the inferred links.")
@params.json_and_target
def infer_links(target: Target, undo: bool, as_json: bool, **options: Any) -> None:
    """Infer links inside the database, in place of any earlier ones.

    \b
      lexistack enhance && lexistack stack
      lexistack enhance --rule thesis --threshold 0.4 --engine gds
    """
    overrides = params.drop_unset(options)
    if undo and overrides:
        raise click.UsageError("--undo takes no other option.")
    with target.open_store() as (store, progress):
        if undo:
            ingest.undo_enhancement(store, progress=progress)
        result = None if undo else ingest.enhance(store, progress=progress, **overrides)
    hint = "Run `lexistack stack` to update the spaces."
    if as_json:
        print_json(result.to_summary() if result else {"links": 0})
    elif result is None:
        print_line(f"Enhancement is off. {hint}")
    elif result.link_count:
        print_line(f"{result.link_count:,} links inferred by {result.rule!r}. {hint}")
    else:
        print_line(f"The rule {result.rule!r} found no link at the threshold {result.threshold:g}.")
