"""The commands that choose a method: `train` and `methods`."""

from collections.abc import Container, Mapping
from dataclasses import fields
from typing import Any

import click

import embedders
from lexistack.cli import params
from lexistack.cli.console import print_result, print_rows
from lexistack.cli.root import Target
from lexistack.cli.stack import print_space_changes


@click.command("train")
@click.option("--method", help="See `lexistack methods`.  [default: spectral]")
@params.space_option
@click.option("--sources", metavar="A,B:2", help="The sources to follow, with optional weights.")
@click.option("--all-sources", is_flag=True, help="Follow all sources, as a new space does.")
@click.option("--dimensions", type=int, help="[default: 100]")
@click.option("--min-count", type=int, help="[default: the store's]")
@click.option("--seed", type=int, help="[default: 0]")
@params.assignment_option(
    "--set", "settings", help="A setting of the method; `lexistack methods METHOD` lists them."
)
@click.option("--preset", help="A paper's method and settings: synonym-graph.")
@click.option("--device", help="cpu, cuda, cuda:1 or mps.  [default: a GPU if there is one]")
@click.option(
    "--inferred-links/--no-inferred-links",
    default=None,
    help="Use the links of `enhance`.  [default: if the space follows all sources]",
)
@params.json_and_target
def train_space(
    target: Target, sources: str | None, all_sources: bool, as_json: bool, **options: Any
) -> None:
    """Fit a space in full, from the stored counts.

    An existing space keeps the settings that you leave out, and its axes.

    \b
      lexistack train --sources news,papers:2 --space mine
      lexistack train --method node2vec --space walks --set p=0.5 --set q=2
    """
    if all_sources and sources is not None:
        raise click.UsageError("Give --sources or --all-sources, not both.")
    for name, value in options.pop("settings").items():
        name = name.replace("-", "_")
        if name in ("sources", "space", "store", "progress") or options.get(name) is not None:
            raise click.BadParameter(f"{name} has an option of its own.", param_hint="--set")
        options[name] = value
    with target.open_store() as (store, progress):
        weights = None if sources is None else _parse_weights(sources, store.catalog.sources)
        options["sources"] = all_sources or weights
        change = embedders.train(store, progress=progress, **options)
    print_result(change, as_json, print_space_changes)


def _parse_weights(text: str, source_names: Container[str]) -> dict[str, float]:
    weights = {}
    items = [text] if text in source_names else map(str.strip, text.split(","))
    for item in filter(None, items):
        name, colon, weight = item.rpartition(":")
        if item in source_names or not colon:
            name, weight = item, "1"
        if name in weights:
            raise click.BadParameter(f"{name!r} is listed twice.", param_hint="--sources")
        try:
            weights[name] = float(weight)
        except ValueError:
            message = f"in {item!r}, {weight!r} is not a number."
            raise click.BadParameter(message, param_hint="--sources") from None
    return weights


@click.command("methods")
@click.argument("method", required=False)
@params.json_option
def describe_methods(method: str | None, as_json: bool) -> None:
    """List the embedding methods, or the settings of one METHOD.

    \b
      lexistack methods node2vec
    """
    from embedders.registry import get_method_class, list_methods

    rows: list[dict[str, Any]]
    if method is None:
        docstrings = {name: get_method_class(name).__doc__ or "" for name in list_methods()}
        rows = [{"method": name, "does": doc.split("\n")[0]} for name, doc in docstrings.items()]
    else:
        rows = [
            {
                "setting": field.name,
                "default": field.default,
                "allowed": _format_allowed_values(field.metadata),
                "meaning": field.metadata.get("meaning"),
            }
            for field in fields(get_method_class(method))
        ]
    print_rows(rows, as_json)


def _format_allowed_values(metadata: Mapping[str, Any]) -> object:
    bounds = " to ".join(f"{bound:,}" for bound in metadata.get("range", ()))
    return metadata.get("choices") or bounds or None
