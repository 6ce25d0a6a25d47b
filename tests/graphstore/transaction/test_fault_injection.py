"""A sample of the trials that `python -m benchmarks DATA faults` runs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest
from reference_model import assert_matches_model, generate_topic_texts

from benchmarks.faults import disks, readers, scenarios
from benchmarks.faults.proxy import COMMIT, run_proxy
from benchmarks.faults.trials import BEFORE, CLIENT, CONNECTION, DURING, PREVIEW, TrialRunner
from embedders import stack
from graphstore import WordStore
from graphstore.cypher import graph_writes, write_lock
from graphstore.errors import ServerError, StoreBusyError
from graphstore.server import ManagedServer
from ingest import ingest_corpus
from ingest.integrity import check

TEXTS = generate_topic_texts("fruit", "tools", documents=20)


def test_store_stays_consistent_after_kill_or_disconnect(store, store_directory, other_directory):
    runner = TrialRunner(
        store_directory, other_directory, partial(disks.limit_file_size, store_directory)
    )
    cases = [(CLIENT, PREVIEW), (CONNECTION, DURING)]
    outcomes = [
        runner.run_trial("remove", True, *case, seed=seed) for seed, case in enumerate(cases)
    ]
    assert [outcome.violations for outcome in outcomes] == [[], []]
    assert [outcome.phase for outcome in outcomes] == [PREVIEW, DURING]
    assert outcomes[0].state == BEFORE


def test_commit_with_dropped_response_is_applied_once(store, store_directory, monkeypatch):
    monkeypatch.setattr(graph_writes, "_BATCH_SIZE", 60)
    address, write_connections, dropped = ManagedServer(store_directory).start(), set(), []

    def drop_first_commit_responses(connection, request):
        if b"\x86writer" in request:
            write_connections.add(connection)
        if COMMIT in request and connection in write_connections:
            write_connections.remove(connection)
            connection.drops_response = not (dropped and dropped[-1])
            dropped.append(connection.drops_response)
        connection.forward(request)

    with (
        run_proxy(int(address.uri.rpartition(":")[2]), drop_first_commit_responses) as uri,
        WordStore.connect(uri, (address.username, address.password)) as proxied_store,
    ):
        stack(proxied_store, TEXTS, name="text")
    assert sum(dropped) > 15
    assert_matches_model(store, {"text": TEXTS})
    assert check(store).ok


def test_simultaneous_second_writer_gets_busy_error(store, store_directory, monkeypatch):
    ingest_corpus(store, TEXTS, name="text")
    original_get_holder, barrier, is_refused = (
        write_lock._find_holder,
        threading.Barrier(2),
        threading.Event(),
    )

    def get_holder_at_barrier(database):
        holder = original_get_holder(database)
        # If the code permits the race, both writers see the lock free before either acquires it.
        with suppress(threading.BrokenBarrierError):
            barrier.wait(0.5)
        return holder

    def acquire_lock(_):
        with WordStore.open(store_directory, wait=0) as client:
            try:
                with client.open_writer("race"):
                    return "acquired" if is_refused.wait(20) else "timed out"
            except StoreBusyError:
                is_refused.set()
                return "busy"

    monkeypatch.setattr(write_lock, "_find_holder", get_holder_at_barrier)
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(acquire_lock, range(2))) == ["acquired", "busy"]


def test_concurrent_readers_see_only_committed_versions(store, store_directory):
    report = readers.read_during_writes(store_directory, rounds=1, interval=0.7)
    assert (report.errors, report.inconsistent) == ([], [])
    assert report.versions > 1


def test_full_disk_is_reported_and_store_recovers(other, other_directory):
    ingest_corpus(other, TEXTS, name="text")
    before = scenarios.read_state(other)
    with disks.limit_file_size(other_directory), pytest.raises(ServerError, match="Free space"):
        ingest_corpus(other, generate_topic_texts("birds"), name="birds")
    assert scenarios.read_state(other) == before
    assert ingest_corpus(other, generate_topic_texts("birds"), name="birds").changed
