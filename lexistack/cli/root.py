"""The root command: store selection, lazy loading of subcommands and error display."""

import atexit
import gc
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from graphstore.errors import LexistackError
from graphstore.progress import LOGGER_NAME, Progress
from graphstore.runtime.hidden_imports import hide_packages
from lexistack.cli.console import report_progress
from lexistack.cli.menu import COMMAND_MODULES, SECTIONS
from lexistack.cli.messages import translate_message

if TYPE_CHECKING:
    from graphstore.store import WordStore


@dataclass(frozen=True)
class Target:
    """The store that a command works on: the one at `uri` if given, else the one in `directory`."""

    directory: Path
    uri: str | None = None
    wait: float | None = None
    quiet: bool = False

    @contextmanager
    def open_store(self, *, create: bool = False) -> Iterator[tuple["WordStore", Progress]]:
        # The Neo4j driver would import them for type conversions that no command needs.
        with hide_packages("pandas", "pyarrow"):
            from graphstore.store import WordStore

        with report_progress(stages=not self.quiet) as progress:
            if self.uri is None:
                store = WordStore.open(
                    self.directory, create=create, wait=self.wait, progress=progress
                )
            else:
                store = WordStore.connect(self.uri, wait=self.wait, progress=progress)
            with store:
                yield store, progress


class _RootGroup(click.Group):
    """Imports a command's module only when the command is run, and translates its errors."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMAND_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_MODULES:
            return None
        members = vars(import_module(f"lexistack.cli.{COMMAND_MODULES[cmd_name]}")).values()
        return {item.name: item for item in members if isinstance(item, click.Command)}[cmd_name]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        # One width aligns the summaries of all sections.
        width = max(map(len, COMMAND_MODULES))
        for title, commands in SECTIONS.items():
            rows = [(name.ljust(width), summary) for name, (_, summary) in commands.items()]
            with formatter.section(title):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except LexistackError as error:
            raise click.ClickException(translate_message(str(error))) from error
        except OSError as error:
            prefix = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{prefix}{error.strerror or error}") from error
        except click.NoSuchOption as error:
            if any(error.option_name in option.opts for option in self.params):
                message = f"{error.option_name} goes before the command, right after `lexistack`."
                raise click.UsageError(message, ctx) from None
            raise
        except click.NoSuchCommand as error:
            if error.ctx is not ctx:
                raise
            names = self.list_commands(ctx)
            raise click.NoSuchCommand(error.command_name, possibilities=names, ctx=ctx) from None


@click.group(cls=_RootGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--store",
    type=click.Path(path_type=Path),
    envvar="LEXISTACK_STORE",
    default="lexistack-store",
    show_default=True,
    show_envvar=True,
    help="The store's directory. Its Neo4j server is run for you.",
)
@click.option(
    "--uri",
    envvar="LEXISTACK_URI",
    show_envvar=True,
    help="Use this Neo4j instead, with NEO4J_USERNAME, NEO4J_PASSWORD and NEO4J_DATABASE.",
)
@click.option(
    "--wait",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="How long to wait for another writer.  [default: until it is done]",
)
@click.option("--quiet", "-q", is_flag=True, help="Show no progress, only notices and errors.")
@click.version_option(package_name="lexistack")
@click.pass_context
def main(ctx: click.Context, store: Path, uri: str | None, wait: float | None, quiet: bool) -> None:
    """Word embeddings that grow with your corpus, stored in Neo4j.

    \b
      lexistack stack corpus.jsonl
      lexistack neighbors disk
      lexistack COMMAND --help
    """
    import logging

    # Warnings are printed by the progress callback; `logging.lastResort` would repeat them.
    logging.getLogger(LOGGER_NAME).addHandler(logging.NullHandler())
    # Imports allocate many objects and no garbage; collection slows them by 20%.
    gc.set_threshold(200_000)
    # Skip the collection at exit too.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Escape the characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    if ctx.get_parameter_source("store") is ParameterSource.COMMANDLINE:
        if ctx.get_parameter_source("uri") is ParameterSource.COMMANDLINE:
            raise click.UsageError("Give --store or --uri, not both.")
        uri = None
    ctx.obj = Target(store.expanduser(), uri, wait, quiet)
