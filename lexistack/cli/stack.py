"""The commands that change sources, and update the spaces that follow them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import embedders
import ingest
from graphstore.progress import Confirm, Progress
from lexistack.cli import params
from lexistack.cli.console import print_json, print_line, print_rows, report_progress
from lexistack.cli.root import Target
from lexistack.cli.sources import build_load_arguments, corpus_options, print_load_summary

if TYPE_CHECKING:
    from embedders.jobs.version_writer import SpaceChange
    from graphstore.store import WordStore

_MAX_PRINTED_WORDS = 10


@click.command("stack")
@click.argument("paths", nargs=-1, type=click.Path())
@corpus_options
@params.json_and_target
def stack_corpus(target: Target, paths: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Load PATHS as one corpus, and update the vectors.

    PATHS are files, directories, globs, URLs, or - for standard input. Only documents that the
    store lacks are counted. With no path, spaces catch up with what was loaded earlier.

    \b
      lexistack stack news.jsonl.gz
      lexistack stack tickets/ --name support
      lexistack stack 'crawl/*.jsonl' --scheduler tcp://host:8786
    """
    arguments = build_load_arguments(paths, options) if paths else {}
    with target.open_store(create=bool(paths)) as (store, progress):
        stacked = embedders.stack(store, progress=progress, **arguments)
    if as_json:
        print_json(stacked)
        return
    if stacked.loaded:
        print_load_summary(stacked.loaded)
    elif not stacked.spaces:
        print_line("Every space is up to date.")
    print_space_changes(*stacked.spaces)


@click.command("remove")
@click.argument("source", required=False)
@click.option("--space", help="Drop this space instead.")
@click.option("--model", help="Drop this classifier instead.")
@params.yes_option
@params.json_and_target
def remove_item(target: Target, confirm: Confirm, as_json: bool, **names: str | None) -> None:
    """Take SOURCE out and refit what used it, or drop a space or a classifier.

    \b
      lexistack remove tickets
      lexistack remove --space mine
    """
    if len(selected := params.drop_unset(names)) != 1:
        raise click.UsageError("Name a SOURCE, a space with --space, or a classifier with --model.")
    ((kind, name),) = selected.items()
    removed = None
    with target.open_store() as (store, progress):
        if kind == "space":
            ingest.remove_space(store, name, confirm=confirm, progress=progress)
        elif kind == "model":
            embedders.remove_model(store, name, confirm=confirm, progress=progress)
        elif name in store.catalog.spaces and name not in store.catalog.sources:
            raise click.UsageError(f"{name!r} is a space: use `remove --space {name}`.")
        else:
            removed = embedders.remove_source(store, name, confirm=confirm, progress=progress)
    if as_json:
        print_json(removed or selected)
    else:
        print_line(f"Removed {kind} {name!r}.")
        print_space_changes(*removed.spaces if removed else ())


@click.command("merge")
@click.argument("other", metavar="STORE")
@params.json_and_target
def merge_store(target: Target, other: str, as_json: bool) -> None:
    """Stack another STORE, a directory or a URI, on this one. It is left unchanged.

    For a URI, LEXISTACK_MERGE_USERNAME, LEXISTACK_MERGE_PASSWORD and LEXISTACK_MERGE_DATABASE
    stand in for the NEO4J_ variables where they are set.

    \b
      lexistack merge ../colleague/lexistack-store
    """
    with report_progress() as progress:
        other_store = _open_other_store(other, progress)
    with other_store, target.open_store(create=True) as (store, progress):
        merged = embedders.merge(store, other_store, progress=progress)
    if as_json:
        print_json(merged)
        return
    for source in merged.sources:
        names = list(map(repr, source.holders))
        outcome = f"added to {names[0]}" if source.added else f"already here, in {', '.join(names)}"
        print_line(f"Source {source.name!r}: {outcome}.")
    for space in merged.copied_spaces:
        print_line(f"Space {space!r}: copied.")
    print_space_changes(*merged.spaces)


@click.command("block")
@click.argument("words", nargs=-1, metavar="[WORD WORD]")
@click.option("--relation", help="Block only this: synonym, antonym, related or broader.")
@click.option("--undo", is_flag=True, help="Let the pair count again.")
@params.json_and_target
def block_pair(target: Target, words: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Ignore what dictionaries say of two words, now and later; or list the blocked pairs.

    \b
      lexistack block mouse shiner
    """
    if len(words) not in (0, 2):
        raise click.UsageError("Give two words. Put quotes around a phrase.")
    with target.open_store() as (store, progress):
        if words:
            embedders.block(store, *words, progress=progress, **options)
        blocked = store.catalog.blocked_pairs
    rows = [{"word": a, "other": b, "relation": kind.lower() or "any"} for a, b, kind in blocked]
    print_rows(rows, as_json)


def _open_other_store(location: str, progress: Progress) -> "WordStore":
    from graphstore.server import ManagedServer
    from graphstore.store import WordStore

    if "://" not in location:
        if not ManagedServer(Path(location)).exists:
            raise click.BadParameter(f"{location} is not a store's directory.", param_hint="STORE")
        return WordStore.open(Path(location).expanduser(), progress=progress)
    username, password, database = (
        os.environ.get(f"LEXISTACK_MERGE_{name}") for name in ("USERNAME", "PASSWORD", "DATABASE")
    )
    auth = (username or "neo4j", password) if password else None
    return WordStore.connect(location, auth, database=database, progress=progress)


def print_space_changes(*changes: "SpaceChange") -> None:
    for change in changes:
        print_line(
            f"Space {change.space!r} is at version {change.version}: {change.words:,} words, "
            f"{change.written:,} vectors written."
        )
        if 0 < len(change.new_words) < change.words:
            examples = ", ".join(change.new_words[:_MAX_PRINTED_WORDS])
            print_line(f"  {len(change.new_words):,} new: {examples}")
        if change.moved:
            moves = ", ".join(f"{word} ({cosine:.2f})" for word, cosine in change.moved)
            print_line(f"  Moved most (cosine with the old vector): {moves}")
