"""The callbacks for progress, warnings and confirmation. Only the command line prints."""

from collections.abc import Callable, Sequence
from typing import Protocol

LOGGER_NAME = "lexistack"
LOSS_LOGGER_NAME = "lexistack.loss"

# Receives a description of each item that is about to be deleted, and raises to cancel.
Confirm = Callable[[Sequence[str]], None]


class Progress(Protocol):
    """Called with `message` alone for a notice, and with `done` for a running stage.

    A stage is identified by `message`, and ends when another begins. `total` is None while the
    stage's size is unknown.
    """

    def __call__(
        self, message: str, done: float | None = None, total: float | None = None
    ) -> None: ...


class LossMessage(str):
    """A progress message whose text changes with `loss`, while its `stage` continues."""

    stage: str
    loss: float


def ignore_progress(message: str, done: float | None = None, total: float | None = None) -> None:
    """The default `progress` callback: do nothing."""


def confirm_always(deletions: Sequence[str]) -> None:
    """The default `confirm` callback: accept every deletion."""


def report_warning(progress: Progress, message: str) -> None:
    """Send `message` to `progress`, and to the logger `LOGGER_NAME` at level WARNING."""
    # Imported here because `--help` imports this module.
    import logging

    logging.getLogger(LOGGER_NAME).warning("%s", message, stacklevel=2)
    progress(message)


def report_loss(progress: Progress, stage: str, loss: float, done: float, total: float) -> None:
    """Log `loss` to `LOSS_LOGGER_NAME` at level INFO, and advance `stage` in `progress`."""
    import logging

    message = LossMessage(f"{stage}, loss {loss:.4g}")
    message.stage, message.loss = stage, loss
    logging.getLogger(LOSS_LOGGER_NAME).info("%s", message, extra=vars(message))
    progress(message, done, total)
