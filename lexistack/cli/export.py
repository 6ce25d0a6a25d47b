"""The commands that write files."""

from pathlib import Path
from typing import Any

import click

from graphstore import exports
from graphstore.progress import Confirm
from lexistack.cli import params
from lexistack.cli.console import print_record
from lexistack.cli.root import Target


def _format_epilog(formats: dict[str, exports.ExportFormat]) -> str:
    lines = [f"  {suffix:10}{spec.description}" for suffix, spec in formats.items()]
    return "\b\nFormats:\n" + "\n".join(lines)


@click.group("export")
def export_group() -> None:
    """Write a space or a graph to a file."""


@export_group.command("vectors", epilog=_format_epilog(exports.VECTOR_FORMATS))
@click.argument("file", type=params.FILE)
@params.space_option
@params.version_option
@params.yes_option
@params.json_and_target
def export_vectors(
    target: Target, file: Path, space: str, version: int | None, confirm: Confirm, as_json: bool
) -> None:
    """Write a space, commonest word first. The extension picks the format.

    \b
      lexistack export vectors words.vec
    """
    # Validate the extension before a server is started.
    exports.get_writer(file, exports.VECTOR_FORMATS)
    with target.open_store() as (store, progress):
        vectors = store.vectors(space, version=version)
        _, *companions = exports.export_vectors(vectors, file, confirm=confirm, progress=progress)
    words, dimensions = vectors.matrix.shape
    record = {"file": str(file), "words": words, "dimensions": dimensions}
    print_record(record | {"companions": list(map(str, companions))}, as_json)


@export_group.command("graph", epilog=_format_epilog(exports.GRAPH_FORMATS))
@click.argument("file", type=params.FILE)
@click.option("--sources", multiple=True, metavar="A,B", help="Only these.  [default: all]")
@params.links_option(
    help="How many of each word's strongest co-occurrences.  [default: as many as Cypher sees]"
)
@params.min_count_option(
    help="Leave out rarer words, unless a dictionary has them.  [default: the store's]"
)
@params.yes_option
@params.json_and_target
def export_graph(
    target: Target, file: Path, confirm: Confirm, as_json: bool, **options: Any
) -> None:
    """Write the words' links with their types. The extension picks the format.

    \b
      lexistack export graph words.graphml
      lexistack export graph news.csv --sources news --links all --min-count 1
    """
    from graphstore.exports.edges import count_edges
    from graphstore.exports.thinning import strongest

    exports.get_writer(file, exports.GRAPH_FORMATS)
    links, names = options["links"], params.split_names(options["sources"])
    with target.open_store() as (store, progress):
        progress("Reading the graph", 0)
        graph = full_graph = store.subgraph(names or None, min_count=options["min_count"])
        if not len(graph):
            raise click.ClickException(
                "No word reaches the minimum count. Load a source, or pass --min-count 1."
            )
        max_links = store.catalog.settings.links if links is None else links
        if isinstance(max_links, int):
            graph = strongest(full_graph, max_links)
        exports.export_graph(graph, file, confirm=confirm, progress=progress)
        if links is None and graph.pairs.nnz < full_graph.pairs.nnz:
            progress(
                f"These are each word's {max_links} strongest co-occurrences. "
                f"--links all writes all {full_graph.pairs.nnz:,}."
            )
    print_record({"file": str(file), "words": len(graph), "edges": count_edges(graph)}, as_json)


@export_group.command("bundle")
@click.argument("file", type=params.FILE)
@params.space_option
@params.version_option
@click.option("--model", "models", multiple=True, help="Only this classifier.  [default: all]")
@click.option("--no-models", is_flag=True, help="Leave out the classifiers.")
@params.yes_option
@params.json_and_target
def export_bundle(
    target: Target, file: Path, no_models: bool, as_json: bool, **options: Any
) -> None:
    """Write a space and the classifiers as one file, which Python serves with no Java.

    \b
      lexistack export bundle words.lexi
    """
    from lexistack.store import export_bundle

    if options["models"] and no_models:
        raise click.UsageError("Pass --model or --no-models, not both.")
    options["models"] = () if no_models else options["models"] or None
    with target.open_store() as (store, _):
        bundle = export_bundle(store, file, **options)
    words, dimensions = bundle.matrix.shape
    record = {"file": str(file), "words": words, "dimensions": dimensions}
    print_record(record | {"models": list(bundle.classifiers)}, as_json)
