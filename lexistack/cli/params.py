"""Options, parameter types and value parsers that several commands share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from lexistack.cli.console import confirm_deletion

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]

PATH = click.Path(path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_PATH = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
POSITIVE_INT = click.IntRange(min=1)


def combine_options(*options: Decorator) -> Decorator:
    """Return one decorator that adds all `options`, in order."""

    def add_options(callback: Callback) -> Callback:
        for option in reversed(options):
            callback = option(callback)
        return callback

    return add_options


def create_choice_option(flag: str, choices: Sequence[str], help: str | None = None) -> Decorator:
    """Return an option whose default is the first of `choices`."""
    kind = click.Choice(choices)
    return click.option(flag, type=kind, default=choices[0], show_default=True, help=help)


def drop_unset(options: Mapping[str, Any]) -> dict[str, Any]:
    """Omit the options that are None, so that the library's defaults apply."""
    return {name: value for name, value in options.items() if value is not None}


def split_names(values: Iterable[str]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",")]


def require_suffix(path: Path | None, flag: str, *suffixes: str) -> None:
    if path and path.suffix.lower() not in suffixes:
        message = f"{path} does not end in {' or '.join(suffixes)}."
        raise click.BadParameter(message, param_hint=flag)


def _parse_assignments(_ctx: object, _option: object, values: list[str]) -> dict[str, Any]:
    import orjson

    parameters = {}
    for assignment in values:
        name, equals, value = assignment.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"{assignment!r} is not NAME=VALUE.")
        try:
            parameters[name] = orjson.loads(value)
        except orjson.JSONDecodeError:
            parameters[name] = value
    return parameters


def _parse_link_limit(_ctx: object, _option: object, value: str | None) -> int | str | None:
    if value is None or value.lower() == "all":
        return value and "all"
    if not value.isdecimal():
        raise click.BadParameter(f"{value!r} is neither a whole number nor 'all'.")
    return int(value)


json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
# The command receives the `Target` as its first argument, and `as_json`.
json_and_target = combine_options(json_option, click.pass_obj)
# The command receives `confirm`, the callback that the library's jobs take.
yes_option = click.option(
    "--yes",
    "-y",
    "confirm",
    is_flag=True,
    callback=lambda _ctx, _option, yes: partial(confirm_deletion, yes=yes),
    help="Do not ask before destroying data.",
)
space_option = click.option(
    "--space", default="embedding", show_default=True, help="The space's name."
)
version_option = click.option("--version", type=int, help="An earlier version of the space.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True
)
encoding_option = click.option("--encoding", help="The files' encoding.  [default: UTF-8]")
text_column_option = click.option(
    "--text-column", help="The column or JSON field with the text.  [default: text]"
)
label_column_option = click.option(
    "--label-column", help="The one with the label.  [default: label]"
)
language_option = click.option(
    "--language", metavar="TAG", help="The store's language, such as en, uk or tr."
)
format_option = click.option(
    "--format", help="text, jsonl, csv, tsv or parquet.  [default: by extension]"
)
# The parameters of `read_texts`.
text_options = combine_options(
    click.option("--text-column", help="The column or JSON field to read.  [default: text]"),
    click.option(
        "--id-column",
        help="The column or JSON field with each row's id.  [default: id, or one like doc_id]",
    ),
    format_option,
    encoding_option,
)

# Each command completes these with its own help text.
k_option = partial(click.option, "-k", show_default=True, type=POSITIVE_INT)
spaces_option = partial(click.option, "--space", "spaces", multiple=True)
min_count_option = partial(click.option, "--min-count", type=POSITIVE_INT)
output_option = partial(click.option, "--output", "-o", type=FILE)
links_option = partial(click.option, "--links", metavar="N|all", callback=_parse_link_limit)
assignment_option = partial(
    click.option, multiple=True, metavar="NAME=VALUE", callback=_parse_assignments
)
on_duplicate_option = partial(
    click.option, "--on-duplicate", type=click.Choice(["refuse", "skip", "count"])
)
