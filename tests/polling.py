"""Poll for a condition, with a timeout."""

import time


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition is still false after 60 seconds"
        time.sleep(0.05)
