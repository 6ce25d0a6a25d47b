"""The commands that suggest, decide on and export synonyms."""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from embedders.synonyms.constants import ACCEPTED, ANALYZERS, EXPORT_FORMATS, KINDS, MAX_SET_RULES
from graphstore.progress import Confirm
from lexistack.cli import params
from lexistack.cli.console import print_json, print_line, print_notice, print_record, print_rows
from lexistack.cli.root import Target

if TYPE_CHECKING:
    from embedders.synonyms.decisions import Decision, Verdict


@click.group("synonyms")
def synonyms_group() -> None:
    """Find synonyms for a search engine, review them, and export them."""


@synonyms_group.command("suggest")
@click.argument("words", nargs=-1)
@params.k_option(default=10, help="How many of each kind.")
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    default=KINDS,
    type=click.Choice(KINDS, case_sensitive=False),
    help="Only this kind; may be repeated.",
)
@click.option("--source", help="Only words that are common in this corpus.")
@params.space_option
@click.option("--known", is_flag=True, help="Include pairs that a dictionary already relates.")
@click.option(
    "--thesaurus",
    type=params.EXISTING_PATH,
    help="Consult this dictionary's file without loading it. Implies --known.",
)
@params.output_option(help="Write a .csv file to review, for `accept`.")
@params.yes_option
@params.json_and_target
def suggest_synonyms(
    target: Target, output: Path | None, confirm: Confirm, as_json: bool, **options: Any
) -> None:
    """Rank candidates for WORDS or, with none, the best pairs in the store.

    \b
      lexistack synonyms suggest disk car
      lexistack synonyms suggest --thesaurus th_en_US_v2.dat -k 50 --output review.csv
    """
    from embedders.synonyms import review, suggestions

    if output:
        review.check_review_path(output)
    with target.open_store() as (store, progress):
        candidates = suggestions.suggest(store, options.pop("words"), progress=progress, **options)
        if not (as_json or options["known"] or options["thesaurus"]):
            if set(store.catalog.dictionaries) - {ACCEPTED}:
                progress(
                    "Pairs that a dictionary already relates are left out; --known shows them."
                )
            else:
                progress("These come from the text alone. --thesaurus FILE finds better ones.")
    if output:
        review.write_review(candidates, output, confirm=confirm)
        print_record({"file": str(output), "suggestions": len(candidates)}, as_json)
        if candidates and not as_json:
            command = f"lexistack synonyms accept --file {shlex.quote(str(output))}"
            print_notice(f"Put yes, no or one-way in its first column, then run `{command}`.")
    elif as_json:
        print_json(candidates)
    elif candidates:
        rows = [candidate._asdict() for candidate in candidates]
        # Omit the columns that are empty or false in every row.
        columns = [name for name in rows[0] if any(row[name] for row in rows)]
        rows = [row | {"score": f"{row['score']:.4f}"} for row in rows]
        print_rows([{name: row[name] for name in columns} for row in rows])
    else:
        print_notice("No suggestions.")


_decision_options = params.combine_options(
    click.argument("words", nargs=-1, metavar="[WORD OTHER...]"),
    click.option("--file", type=params.FILE, help="A table of word, candidate and decision."),
    click.option("--all", "all_rows", is_flag=True, help="Take the file's unmarked rows too."),
    click.option("--encoding", help="The file's encoding.  [default: utf-8]"),
    click.option("--undo", is_flag=True, help="Withdraw the decision on these pairs."),
    params.json_and_target,
)


@synonyms_group.command("accept")
@click.option("--one-way", is_flag=True, help="WORD finds each OTHER, but not the reverse.")
@_decision_options
def accept_pairs(target: Target, one_way: bool, **options: Any) -> None:
    """Make WORD a synonym of each OTHER, or apply a reviewed file's yes and no.

    \b
      lexistack synonyms accept disk disc "floppy disk"
      lexistack synonyms accept --one-way recieve receive
      lexistack synonyms accept --file review.csv
    """
    _apply_decisions(target, "one-way" if one_way else "accepted", **options)


@synonyms_group.command("reject")
@_decision_options
def reject_pairs(target: Target, **options: Any) -> None:
    """Never offer or export WORD with each OTHER, or the pairs that a file marks no.

    \b
      lexistack synonyms reject disk tape drive
      lexistack synonyms reject disk tape --undo
    """
    _apply_decisions(target, "rejected", **options)


def _apply_decisions(
    target: Target,
    verdict: "Verdict",
    words: tuple[str, ...],
    file: Path | None,
    all_rows: bool,
    encoding: str | None,
    undo: bool,
    as_json: bool,
) -> None:
    from embedders.synonyms.decisions import Decision, decide

    if len(words) == 1 or bool(words) == bool(file):
        raise click.UsageError("Give two or more words, or --file. Put quotes around a phrase.")
    if file:
        decisions = _read_decisions(file, verdict, all_rows, encoding)
    else:
        decisions = [Decision(words[0], other, verdict) for other in words[1:]]
    if undo:
        decisions = [decision._replace(decision="undecided") for decision in decisions]
    with target.open_store() as (store, progress):
        changes = decide(store, decisions, progress=progress)
    if as_json:
        print_json(changes)
    elif changes:
        counts = Counter(change.decision for change in changes)
        summary = ", ".join(f"{count:,} {name}" for name, count in counts.items())
        print_line(f"Pairs: {summary}. The vectors follow at the next `lexistack stack`.")
    else:
        print_line("Nothing changed. `lexistack synonyms list` shows the decisions.")


def _read_decisions(
    file: Path, verdict: "Verdict", all_rows: bool, encoding: str | None
) -> list["Decision"]:
    from embedders.synonyms.review import read_review
    from ingest.formats.tables import MissingColumnError

    remedy = "Write yes or no in a column `decision`, or pass --all to take every row."
    try:
        decisions = read_review(file, unmarked=verdict if all_rows else None, encoding=encoding)
    except MissingColumnError as error:
        requirement = f"It needs the columns word and candidate. {'' if all_rows else remedy}"
        raise click.ClickException(f"{error} {requirement}".strip()) from error
    if verdict == "rejected":
        decisions = [decision for decision in decisions if decision.decision == verdict]
    elif verdict == "one-way":
        decisions = [
            row._replace(decision=verdict) if row.decision == "accepted" else row
            for row in decisions
        ]
    if not decisions:
        raise click.ClickException(f"{file}: no row is marked as {verdict}. {remedy}")
    return decisions


@synonyms_group.command("list")
@params.json_and_target
def list_pairs(target: Target, as_json: bool) -> None:
    """List the accepted and the rejected pairs, with their words' counts.

    A count of 0 marks a word that no corpus has, or has any longer.

    \b
      lexistack synonyms list
    """
    from embedders.synonyms.decisions import get_corpus_counts, list_decisions

    with target.open_store() as (store, _):
        decisions = list_decisions(store)
        counts = get_corpus_counts(store, {term for decision in decisions for term in decision[:2]})
    if not (decisions or as_json):
        print_notice("No decisions yet.")
    rows = [
        row._asdict() | {"word_count": counts[row.word], "candidate_count": counts[row.candidate]}
        for row in decisions
    ]
    print_rows(rows, as_json)


@synonyms_group.command("export")
@click.argument("file", type=params.FILE)
@click.option("--sources", metavar="A,B", help="These dictionaries.  [default: accepted-synonyms]")
@click.option(
    "--format",
    type=click.Choice(EXPORT_FORMATS, case_sensitive=False),
    help="[default: json or csv by extension, else solr]",
)
@params.create_choice_option(
    "--analyzer",
    ANALYZERS,
    "The engine's analyzer. Terms that it would change, such as c++, are left out.",
)
@click.option(
    "--max-rules",
    type=params.POSITIVE_INT,
    default=MAX_SET_RULES,
    show_default=True,
    help="The cluster's limit on the rules of a .json set.",
)
@params.yes_option
@params.json_and_target
def export_pairs(
    target: Target, file: Path, sources: str | None, as_json: bool, **options: Any
) -> None:
    """Write the accepted synonyms as a file for Solr or Elasticsearch.

    A .json file is a set for Elasticsearch's synonyms API, and a .csv file a table of the pairs.

    \b
      lexistack synonyms export synonyms.txt
    """
    from embedders.synonyms.export import export_synonyms, resolve_export_format

    options["format"] = resolve_export_format(file, options["format"])
    names = params.split_names([sources or ACCEPTED])
    with target.open_store() as (store, progress):
        exported = export_synonyms(store, file, sources=names, progress=progress, **options)
    omitted = exported.omitted if as_json else len(exported.omitted)
    print_record(exported._asdict() | {"omitted": omitted}, as_json)
