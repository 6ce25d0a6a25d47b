"""Terminal output: results on standard output, progress on standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click

from graphstore.progress import LossMessage, Progress
from lexistack.cli.messages import translate_message

_MAX_PRINTED_ITEMS = 8
_MAX_TEXT_LENGTH = 60
_CONTROL_ESCAPES = {code: repr(chr(code))[1:-1] for code in [*range(32), *range(127, 160)]}


def print_json(value: object) -> None:
    import orjson

    flags = orjson.OPT_INDENT_2 | orjson.OPT_NON_STR_KEYS
    click.echo(orjson.dumps(value, default=_encode_json_value, option=flags))


def print_result[T](result: T, as_json: bool, print_text: Callable[[T], None]) -> None:
    (print_json if as_json else print_text)(result)


def print_record(record: Mapping[str, Any], as_json: bool = False) -> None:
    if as_json:
        print_json(record)
    else:
        _print_table([(name, _truncate_tuple(value)) for name, value in record.items()])


def print_rows(rows: Sequence[Mapping[str, Any]], as_json: bool = False) -> None:
    if as_json:
        print_json(rows)
    elif rows:
        _print_table([rows[0].keys(), *(row.values() for row in rows)])


def print_line(line: str = "", *, err: bool = False) -> None:
    _bars.end_stage()
    click.echo(_escape_controls(line), err=err)


def print_notice(message: str) -> None:
    """Print `message` on standard error, with Python's names translated to flags and commands."""
    print_line(translate_message(message), err=True)


def confirm_deletion(losses: Sequence[str], *, yes: bool) -> None:
    """Print `losses` and raise ClickException unless `yes` is set or the user confirms."""
    print_notice("This destroys:")
    for loss in losses:
        print_notice(f"  - {loss}")
    try:
        if not (yes or click.confirm("Go ahead?", err=True)):
            raise click.ClickException("Nothing was changed.")
    except click.Abort:
        message = "Nothing was changed. To skip the question, pass --yes."
        raise click.ClickException(message) from None


@contextmanager
def report_progress(*, stages: bool = True) -> Iterator[Progress]:
    """Yield a callback that draws bars on a terminal, and otherwise prints a line per stage."""
    try:
        yield _bars if stages and sys.stderr.isatty() else _ProgressLines(stages)
    finally:
        _bars.end_stage()


class _ProgressLines:
    def __init__(self, stages: bool) -> None:
        self._show_stages = stages
        self._printed_steps: set[tuple[str, int]] = set()

    def __call__(self, message: str, done: float | None = None, total: float | None = None) -> None:
        stage = message.stage if isinstance(message, LossMessage) else message
        # The loss is logged again after each tenth of the work.
        step = (stage, int(10 * done / total) if stage != message and done and total else -1)
        if done is None or (self._show_stages and step not in self._printed_steps):
            print_notice(message)
        self._printed_steps.add(step)


class _ProgressBars:
    stage: str | None = None
    bar: Any = None

    def __call__(self, message: str, done: float | None = None, total: float | None = None) -> None:
        stage = message.stage if isinstance(message, LossMessage) else message
        if stage != self.stage:
            self.end_stage()
        if done is None:
            print_notice(message)
            return
        if self.bar is None:
            self._begin_stage(stage)
        (task,) = self.bar.task_ids
        self.bar.update(task, description=_escape_controls(message), completed=done, total=total)

    def _begin_stage(self, message: str) -> None:
        from rich import progress
        from rich.console import Console

        self.stage = message
        self.bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self.bar.add_task(_escape_controls(message), total=None)
        self.bar.start()

    def end_stage(self) -> None:
        if self.bar is not None:
            self.bar.stop()
        self.stage = self.bar = None


# A singleton, because all output must first clear the active progress bar.
_bars = _ProgressBars()


def _print_table(values: Iterable[Iterable[object]]) -> None:
    from rich.cells import cell_len, set_cell_size

    _bars.end_stage()
    rows = [list(map(_format_cell, row)) for row in values]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows)
    click.echo("\n".join(lines))


def truncate_text(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _MAX_TEXT_LENGTH else f"{line[: _MAX_TEXT_LENGTH - 3]}..."


def _truncate_tuple(value: object) -> object:
    if isinstance(value, tuple) and len(value) > _MAX_PRINTED_ITEMS:
        return (*value[:_MAX_PRINTED_ITEMS], f"... ({len(value):,} in all)")
    return value


def _format_cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) >= 0.001 else f"{value:g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(_format_cell, value)) or "-"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_format_cell(item)}" for key, item in value.items()) + "}"
    return _escape_controls(_format_scalar(value))


def _encode_json_value(value: Any) -> object:
    return value._asdict() if hasattr(value, "_asdict") else _format_scalar(value)


def _format_scalar(value: object) -> str:
    return f"<{len(value)} bytes>" if isinstance(value, bytes | bytearray) else str(value)


def _escape_controls(text: str) -> str:
    """Escape control characters, so that words from input files cannot drive the terminal."""
    return text.translate(_CONTROL_ESCAPES)
