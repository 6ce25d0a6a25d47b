"""The `lexistack` program: runs the command line and guarantees that SIGINT ends it."""

import os
import signal
import sys
import threading
from typing import Any, NoReturn

# Time for cleanup after SIGINT. The process then exits; a store recovers as from a crash.
_GRACE_SECONDS = 5


def run() -> None:
    # A shell starts background jobs with SIGINT ignored.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _handle_interrupt)
    try:
        from lexistack.cli.root import main

        main()
    except KeyboardInterrupt:
        _exit_immediately()


def _handle_interrupt(*_: object) -> NoReturn:
    signal.signal(signal.SIGINT, _exit_immediately)
    sys.unraisablehook = _exit_on_unraisable_interrupt
    # Shutdown joins threads, which may be blocked in a kernel or on a socket.
    timer = threading.Timer(_GRACE_SECONDS, _exit_immediately)
    timer.daemon = True
    timer.start()
    raise KeyboardInterrupt


def _exit_on_unraisable_interrupt(unraisable: Any) -> None:
    """Exit on a KeyboardInterrupt that cannot propagate from a C callback, such as Numba's."""
    if unraisable.exc_type is KeyboardInterrupt:
        _exit_immediately()


def _exit_immediately(*_: object) -> NoReturn:
    # A progress bar hides the cursor.
    show_cursor = b"\x1b[?25h" if os.isatty(2) else b""
    try:
        os.write(2, show_cursor + b"\nAborted!\n")
    finally:
        os._exit(1)


if __name__ == "__main__":
    run()
