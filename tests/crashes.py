"""Simulate a client that crashes in the middle of a job."""

import itertools

import pytest

from graphstore.cypher.store_node import Lease


class SimulatedCrash(BaseException):
    pass


def run_with_write_limit(max_writes, job):
    """Fail all of `job`'s writes after `max_writes`, cleanup too. Return whether it finished."""
    original_write, write_counter = Lease.write, itertools.count()

    def write_or_crash(*arguments, **parameters):
        if next(write_counter) >= max_writes:
            raise SimulatedCrash
        original_write(*arguments, **parameters)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Lease, "write", write_or_crash)
        try:
            job()
        except SimulatedCrash:
            return False
    return True
