"""The commands `init` and `config`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import ingest
from graphstore.progress import Confirm
from lexistack.cli import params
from lexistack.cli.console import print_record
from lexistack.cli.root import Target


@click.command("init")
@click.option("--window", type=int, help="How many following words each is linked to.  [10]")
@params.language_option
@click.option("--lowercase/--keep-case", default=None, help="[default: lowercase]")
@click.option("--stop-words", type=params.EXISTING_FILE, help="A file of words to leave out.")
@click.option(
    "--protect", "protected", multiple=True, metavar="TERM", help="Keep a term such as C++ whole."
)
@click.option("--protect-file", type=params.EXISTING_FILE, help="A file of such terms.")
@click.option(
    "--protect-pattern",
    "protected_patterns",
    multiple=True,
    metavar="REGEX",
    help="Keep matches whole.",
)
@click.option("--lemmas/--no-lemmas", default=None, help="Count each word as its lemma.")
@click.option(
    "--phrases", type=params.EXISTING_FILE, help="A file of phrases to count as single words."
)
@click.option(
    "--detect-phrases",
    "sample",
    type=params.PATH,
    metavar="SAMPLE",
    help="Also those found in this corpus.",
)
@click.option("--text-column", help="The sample's column or JSON field with the text.")
@params.json_and_target
def initialize_store(
    target: Target, window: int | None, protect_file: Path | None, as_json: bool, **rules: Any
) -> None:
    """Set a new store's window and text rules. They are fixed once a source is in.

    \b
      lexistack init --language en --protect C++ --protect-pattern '[A-Z]{2}-\\d+'
    """
    from graphstore.text import TextRules
    from ingest.formats.term_files import read_terms

    sample, text_column = rules.pop("sample"), rules.pop("text_column")
    extra_terms = read_terms(protect_file) if protect_file else ()
    rules["protected"] = (*rules["protected"], *extra_terms) or None
    rules["protected_patterns"] = rules["protected_patterns"] or None
    rules["stop_words"] = rules["stop_words"] and read_terms(rules["stop_words"])
    rules["phrases"] = rules["phrases"] and read_terms(rules["phrases"], phrases=True)
    rules = params.drop_unset(rules)
    # Validate the rules before a store is created.
    TextRules(**rules)
    with target.open_store(create=True) as (store, progress):
        if sample:
            current_rules = replace(store.catalog.settings.rules, **rules)
            detected = ingest.detect_phrases(
                sample, current_rules, text_column=text_column, progress=progress
            )
            progress(f"Found {len(detected):,} phrases; `lexistack config --json` lists them all.")
            rules["phrases"] = (*current_rules.phrases, *detected)
        result = ingest.init(store, window=window, progress=progress, **rules)
    print_record(result.to_summary(), as_json)


@click.command("config")
@params.min_count_option(help="Occurrences that earn a word its node.")
@params.links_option(help="CO_OCCURS links for each word.")
@click.option("--keep-versions", type=params.POSITIVE_INT, help="Versions that a space keeps.")
@params.on_duplicate_option(
    help="What a load does with a file that overlaps the store's documents."
)
@params.yes_option
@params.json_and_target
def configure_store(target: Target, confirm: Confirm, as_json: bool, **changes: Any) -> None:
    """Show the store's settings, or change those that can change.

    \b
      lexistack config --links all
    """
    has_changes = bool(params.drop_unset(changes))
    with target.open_store(create=has_changes) as (store, progress):
        if has_changes:
            ingest.configure(store, confirm=confirm, progress=progress, **changes)
        summary = store.catalog.settings.to_summary()
    print_record(summary, as_json)
