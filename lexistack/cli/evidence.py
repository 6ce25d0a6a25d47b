"""The commands `explain` and `compare`."""

from typing import TYPE_CHECKING, Any

import click

from lexistack.cli import params
from lexistack.cli.console import print_json, print_line, print_record, print_result, print_rows
from lexistack.cli.messages import translate_notes
from lexistack.cli.root import Target

if TYPE_CHECKING:
    from graphstore.evidence.records import Explanation, Step


@click.command("explain")
@click.argument("first", metavar="WORD")
@click.argument("second", metavar="WORD")
@params.k_option(default=10, help="Contexts in each list.")
@params.space_option
@params.json_and_target
def explain_pair(target: Target, first: str, second: str, as_json: bool, **options: Any) -> None:
    """Show why two words lie where they do.

    Lists the contexts that they share and those that part them, their direct link, the sources
    of the evidence, the shortest dictionary path and their shared spelling.

    \b
      lexistack explain disk drive
    """
    with target.open_store() as (store, _):
        explanation = translate_notes(store.explain(first, second, **options))
    print_result(explanation, as_json, _print_explanation)


@click.command("compare")
@click.argument("first", metavar="SOURCE")
@click.argument("second", metavar="SOURCE")
@click.argument("words", nargs=-1, metavar="[WORD]...")
@params.k_option(default=20, help="How many.")
@click.option(
    "--min-confidence",
    default=0.8,
    show_default=True,
    type=click.FloatRange(0, 1),
    help="Leave out shifts that are less sure than this.",
)
@params.min_count_option(
    default=20, show_default=True, help="Compare the words that each source has this often."
)
@params.json_and_target
def compare_sources(target: Target, first: str, second: str, as_json: bool, **options: Any) -> None:
    """List the words that two sources use most differently, or report on each WORD.

    \b
      lexistack compare news ohsumed
      lexistack compare news ohsumed virus drive
    """
    with target.open_store() as (store, progress):
        comparison = translate_notes(store.compare(first, second, progress=progress, **options))
    if as_json:
        print_json(comparison)
        return
    rows = []
    for shift in comparison.shifts:
        scores = (f"{shift.change:.2f}", f"{shift.confidence:.3f}")
        rows.append((shift.word, *scores, first, shift.first_count, shift.first_neighbors))
        rows.append(("", "", "", second, shift.second_count, shift.second_neighbors))
    columns = ("word", "change", "confidence", "source", "count", "neighbors")
    print_rows([dict(zip(columns, row, strict=True)) for row in rows])
    print_line(
        f"Of {comparison.compared:,} words compared, {comparison.shifted:,} shifted with "
        f"confidence {options['min_confidence']:g} or more."
    )
    for note in comparison.notes:
        print_line(note)


def _print_explanation(explanation: "Explanation") -> None:
    first, second, link = explanation.first, explanation.second, explanation.link
    first_count, second_count = explanation.first_count, explanation.second_count
    summary = {
        "words": f"{first} (count {first_count:,}), {second} (count {second_count:,})",
        "similarity": explanation.similarity,
        "direct link": link and f"weight {link.weight:,.2f}, {link.lift:,.1f} times chance",
        "dictionary path": _format_path(explanation.path),
        "shared spelling": explanation.spelling,
    }
    if explanation.inferred_link is not None:
        summary["inferred link"] = f"weight {explanation.inferred_link:.4g}"
    print_record(summary)
    for title, contexts in (
        ("shared context", explanation.shared),
        (f"context of {first} alone", explanation.first_only),
        (f"context of {second} alone", explanation.second_only),
    ):
        columns = (title, "share", f"with {first}", f"with {second}")
        _print_section(columns, [(c[0], f"{c[1]:.1%}", *_format_weights(*c[2:])) for c in contexts])
    _print_section(
        ("source", "share", f"count of {first}", f"count of {second}", "link"),
        [
            (s.name, f"{s.share:.1%}", s.first_count, s.second_count, *_format_weights(s.link))
            for s in explanation.sources
        ],
    )
    for note in ["", *explanation.notes] if explanation.notes else []:
        print_line(note)


def _print_section(columns: tuple[str, ...], rows: list[tuple[Any, ...]]) -> None:
    if rows:
        print_line()
        print_rows([dict(zip(columns, row, strict=True)) for row in rows])


def _format_weights(*weights: float) -> list[str]:
    return [f"{weight:,.2f}" if weight else "-" for weight in weights]


def _format_path(path: list["Step"]) -> str | None:
    labels = [", ".join([step.relation.lower(), *step.dictionaries]) for step in path]
    arrows = [f" -[{label}]-> {step.end}" for label, step in zip(labels, path, strict=True)]
    return path[0].start + "".join(arrows) if path else None
