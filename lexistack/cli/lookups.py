"""The read-only commands `neighbors`, `info` and `cypher`."""

from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

import click

from graphstore.progress import Confirm
from lexistack.cli import params
from lexistack.cli.console import print_line, print_notice, print_record, print_result, print_rows
from lexistack.cli.root import Target


def _parse_source_names(values: Iterable[str], known_names: Container[str]) -> list[str]:
    """Split option values such as `A,B`. A value in `known_names` is kept whole."""
    names = []
    for value in values:
        items = [value] if value in known_names else map(str.strip, value.split(","))
        # A value with no name must fail as an unknown source, not disable the filter.
        names += list(filter(None, items)) or [value]
    return names


@click.command("neighbors")
@click.argument("word")
@params.k_option(default=10, help="How many.")
@params.space_option
@params.version_option
@click.option("--guess", is_flag=True, help="Guess an unknown word's vector from its spelling.")
@click.option("--inferred", is_flag=True, help="Include words known from dictionaries alone.")
@click.option("--antonyms/--no-antonyms", default=True, help="Whether known antonyms may appear.")
@click.option(
    "--linked/--no-linked",
    default=True,
    help="Whether words that a dictionary already links to WORD may appear.",
)
@click.option("--within", multiple=True, metavar="A,B", help="Only words of any of these sources.")
@click.option("--absent-from", multiple=True, metavar="A,B", help="No words of these sources.")
@click.option("--not-in-dictionary", is_flag=True, help="Only words that no dictionary has.")
@click.option(
    "--min-count",
    type=click.IntRange(min=0),
    help="Only words that occur this often in the corpora of --within, or else in all.",
)
@params.json_and_target
def list_neighbors(target: Target, word: str, as_json: bool, **options: Any) -> None:
    """List the words nearest to WORD, by cosine.

    \b
      lexistack neighbors disk -k 5
      lexistack neighbors disk --within news --absent-from papers --min-count 20
    """
    with target.open_store() as (store, progress):
        for option in ("within", "absent_from"):
            options[option] = _parse_source_names(options[option], store.catalog.sources)
        results = store.neighbors(word, **options)
        vectors = store.vectors(options["space"], version=options["version"])
        row = vectors.row(word)
        if row is not None and vectors.words[row].lower() != word.lower():
            progress(f"{word!r} is stored as {vectors.words[row]!r}.")
        if 0 < vectors.inferred_words < len(vectors) and not (options["inferred"] or as_json):
            if row is not None and vectors.inferred[row]:
                progress(f"{word!r} is known from dictionaries alone.")
            progress("Words known from dictionaries alone are left out; --inferred shows them.")
    if not (results or as_json):
        print_notice("No word passes the filters.")
    print_rows([neighbor._asdict() for neighbor in results], as_json)


@click.command("info")
@click.argument("source", required=False)
@click.option(
    "--plot",
    type=params.FILE,
    help="Draw SOURCE's degree distribution into this .svg, .png or .pdf file.",
)
@params.yes_option
@params.json_and_target
def describe_store(
    target: Target, source: str | None, plot: Path | None, confirm: Confirm, as_json: bool
) -> None:
    """Describe the store, or the graph of one SOURCE.

    \b
      lexistack info
      lexistack info thesaurus --plot degrees.png
    """
    if plot and source is None:
        raise click.UsageError("--plot needs a SOURCE.")
    with target.open_store() as (store, _):
        from graphstore.overview import source_overview, store_overview

        if source is None:
            print_result(store_overview(store), as_json, _print_store_overview)
            return
        overview = source_overview(store, source)
    from graphstore.evidence.graph_statistics import build_degree_histogram, plot_degrees

    if plot:
        plot_degrees(overview["degrees"], source, plot, confirm=confirm)
    degrees = None if as_json else overview.pop("degrees")
    print_record(overview, as_json)
    if degrees:
        print_line()
        print_rows(build_degree_histogram(degrees))


def _print_store_overview(overview: dict[str, Any]) -> None:
    tables = {title: overview.pop(title) for title in ("sources", "spaces", "models")}
    settings = overview.pop("settings")
    print_record(overview | settings)
    for title, rows in tables.items():
        print_line()
        print_line(f"{title.capitalize()}:{'' if rows else ' none'}")
        print_rows(rows)


@click.command("cypher")
@click.argument("query")
@params.assignment_option(
    "--param",
    "parameters",
    help="A value for $NAME: JSON if it is valid JSON, else text. Quote a word like '\"1993\"'.",
)
@click.option("--write", is_flag=True, help="Let the query change the database.")
@params.json_and_target
def run_query(
    target: Target, query: str, parameters: dict[str, Any], write: bool, as_json: bool
) -> None:
    """Run a Cypher QUERY, read-only unless --write is given.

    \b
      lexistack cypher 'MATCH (w:Word {text: $t}) RETURN w.count' --param t=disk
    """
    with target.open_store() as (store, _):
        rows = store.cypher(query, parameters, write=write)
    if not (rows or as_json):
        print_notice("Done. The query returns no rows." if write else "No rows.")
    from graphstore.cypher.results import encode_value, format_cell

    render = encode_value if as_json else format_cell
    print_rows([{name: render(value) for name, value in row.items()} for row in rows], as_json)
