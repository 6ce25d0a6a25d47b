"""The `ingest` commands, which load a source or vectors without training."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ingest
from graphstore.progress import ignore_progress
from lexistack.cli import params
from lexistack.cli.console import print_json, print_line, print_result, report_progress
from lexistack.cli.root import Target

if TYPE_CHECKING:
    from ingest.jobs.dictionary_loading import DictionaryResult
    from ingest.jobs.loading import LoadResult

_STACK_HINT = "Run `lexistack stack` to update the vectors."

_name_option = click.option("--name", help="The source's name.  [default: the first path's]")
_replace_option = click.option(
    "--replace", is_flag=True, help="Make the source match the input, dropping what it lacks."
)
corpus_options = params.combine_options(
    _name_option,
    params.language_option,
    params.text_column_option,
    click.option("--tokenized", is_flag=True, help="Split on white space, and change nothing."),
    params.create_choice_option(
        "--documents", ["line", "paragraph", "file"], "What a document is in plain text."
    ),
    params.format_option,
    params.encoding_option,
    click.option("--scheduler", metavar="ADDRESS", help="Read and count on this Dask cluster."),
    params.on_duplicate_option(
        help="For a file that overlaps the store's documents.  [default: as `config` has it]"
    ),
    _replace_option,
    params.yes_option,
)


@click.group("ingest")
def ingest_group() -> None:
    """Load a source or vectors, without training."""


@ingest_group.command("corpus")
@click.argument("paths", nargs=-1, required=True, type=click.Path())
@corpus_options
@params.json_and_target
def add_corpus(target: Target, paths: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Count PATHS (files, directories, globs, URLs, or - for standard input) as one corpus.

    \b
      lexistack ingest corpus tickets.csv --text-column body
    """
    arguments = build_load_arguments(paths, options)
    with target.open_store(create=True) as (store, progress):
        loaded = ingest.ingest_corpus(store, progress=progress, **arguments)
    print_result(loaded, as_json, print_load_summary)


@ingest_group.command("dictionary")
@click.argument("path", type=params.EXISTING_PATH)
@_name_option
@params.language_option
@click.option("--format", help="The file's format.  [default: told from its content]")
@click.option("--relation", help="That of the rows which name none.  [default: synonym]")
@params.encoding_option
@_replace_option
@params.yes_option
@params.json_and_target
def add_dictionary(target: Target, path: Path, as_json: bool, **options: Any) -> None:
    """Load a thesaurus, a wordnet or a list of synonyms. `stack` then puts it to use.

    \b
      lexistack ingest dictionary th_en_US_v2.dat --name thesaurus --language en
    """
    with target.open_store(create=True) as (store, progress):
        loaded = ingest.ingest_dictionary(store, path, progress=progress, **options)
    print_result(loaded, as_json, _print_dictionary_summary)


@ingest_group.command("graph")
@click.argument("path", type=params.EXISTING_FILE)
@_name_option
@click.option("--source-column", help="The column with one word of each pair.")
@click.option("--target-column", help="The column with the other word.")
@click.option("--weight-column", help="The column with the weight.")
@params.encoding_option
@_replace_option
@params.yes_option
@params.json_and_target
def add_graph(target: Target, path: Path, as_json: bool, **options: Any) -> None:
    """Import a weighted edge list (CSV, TSV, Parquet or GraphML) as a source.

    \b
      lexistack ingest graph edges.csv
    """
    with target.open_store(create=True) as (store, progress):
        loaded = ingest.ingest_graph(store, path, progress=progress, **options)
        source = store.catalog.corpora[loaded.source]
    links = sum(part.graph.link_count for part in source.parts)
    result = {"source": source.name, "changed": loaded.changed, "words": source.words}
    if as_json:
        print_json(result | {"links": links})
    elif loaded.changed:
        size = f"{source.words:,} words and {links:,} links"
        print_line(f"Source {source.name!r}: {size}. {_STACK_HINT}")


@ingest_group.command("vectors")
@click.argument("path", type=params.EXISTING_FILE)
@params.space_option
@click.option("--prior", type=float, help="Occurrences that each vector is worth.  [default: 1000]")
@click.option("--allow-pickle", is_flag=True, help="Let gensim unpickle it, which can run code.")
@params.encoding_option
@params.json_and_target
def add_vectors(target: Target, path: Path, space: str, as_json: bool, **options: Any) -> None:
    """Import pretrained vectors (word2vec, GloVe, fastText, gensim) as a space.

    \b
      lexistack ingest vectors glove.6B.100d.txt --space glove
    """
    with target.open_store(create=True) as (store, progress):
        overrides = params.drop_unset(options)
        ingest.ingest_vectors(store, path, space=space, progress=progress, **overrides)
        summary = store.catalog.space(space).to_summary()
    if as_json:
        print_json(summary)
    else:
        print_line(
            f"Space {space!r}: imported {summary['words']:,} words of {summary['dimensions']} "
            "dimensions. `lexistack stack` adapts it to your corpora."
        )


def build_load_arguments(paths: Sequence[str], options: dict[str, Any]) -> dict[str, Any]:
    """Convert `paths` and the corpus options to arguments of `ingest_corpus` and `stack`.

    An invalid path or scheduler fails here, before a store is created.
    """
    from ingest.corpus.file_listing import list_files, parse_location
    from ingest.formats.documents import DocumentLayout

    DocumentLayout(format=options["format"], encoding=options["encoding"])
    input_paths = list(map(parse_location, paths))
    list_files(input_paths, ignore_progress)
    if options["scheduler"] is not None:
        from ingest.cluster import open_session

        with report_progress() as progress, open_session(options["scheduler"], progress):
            pass
    return options | {"corpus": input_paths}


def print_load_summary(loaded: "LoadResult") -> None:
    if not loaded.changed:
        print_line(
            f"No counts changed: all {loaded.skipped:,} documents were in the store already."
        )
        return
    skipped = f"; {loaded.skipped:,} were in the store already" if loaded.skipped else ""
    dropped = f"; dropped {loaded.dropped:,}" if loaded.dropped else ""
    print_line(
        f"Source {loaded.source!r}: counted {loaded.documents:,} documents "
        f"({loaded.tokens:,} tokens){skipped}{dropped}."
    )


def _print_dictionary_summary(loaded: "DictionaryResult") -> None:
    pairs = ", ".join(f"{n:,} {kind.lower()}" for kind, n in loaded.relations.items() if n)
    print_line(
        f"Dictionary {loaded.source!r}: read {loaded.entries:,} entries as {loaded.format}, with "
        f"{loaded.words:,} words. Pairs: {pairs}."
    )
    for reason, count in loaded.skipped.items():
        print_line(f"  Skipped {reason}: {count:,}")
    if loaded.retained:
        print_line(f"  {loaded.retained:,} pairs from its other files stay; --replace drops them.")
    if coverage := loaded.coverage:
        lemmas = "lemmas included" if coverage.with_lemmas else "with no lemmas (see --language)"
        print_line(
            f"  It covers {coverage.tokens:.2%} of the corpora's tokens and "
            f"{coverage.words:.2%} of their common words, {lemmas}."
        )
    if loaded.changed:
        print_line(_STACK_HINT)
