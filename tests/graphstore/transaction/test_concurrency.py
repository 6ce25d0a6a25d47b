"""The write lock, crashed jobs, and concurrent readers."""

import itertools
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from crashes import run_with_write_limit
from reference_model import assert_matches_model, generate_topic_texts

from embedders import remove_source, stack, train
from graphstore import WordStore
from graphstore.cypher import graph_writes
from graphstore.errors import StoreBusyError, StoreError
from graphstore.server import ManagedServer
from ingest import ingest_corpus

OLD_TEXTS = generate_topic_texts("fruit", "tools", documents=20)
NEW_TEXTS = generate_topic_texts("tools", "birds", documents=20, seed=1)


def test_job_is_atomic_when_crashed_at_any_write(store, store_directory, monkeypatch):
    # Small batches, so that some crashes occur inside a stage.
    monkeypatch.setattr(graph_writes, "_BATCH_SIZE", 30)
    stack(store, OLD_TEXTS, name="old")
    outcomes = set()
    for max_writes in itertools.count():
        finished = []
        for job in (
            lambda: stack(store, NEW_TEXTS, name="new"),
            lambda: remove_source(store, "new"),
        ):
            finished.append(run_with_write_limit(max_writes, job))
            with WordStore.open(store_directory) as reopened:
                has_new = "new" in reopened.catalog.sources
                assert_matches_model(
                    reopened, {"old": OLD_TEXTS} | ({"new": NEW_TEXTS} if has_new else {})
                )
                assert ("owl" in reopened) == has_new
            outcomes.add((finished[-1], has_new))
            if not has_new:
                break
        if has_new:
            remove_source(store, "new")
        if finished == [True, True]:
            break
    assert len(outcomes) == 4
    stored_keys = {row["key"] for row in store.cypher("MATCH (b:Block) RETURN b.key AS key")}
    assert len(stored_keys - store.refresh().list_payload_keys()) == 1, (
        "the catalog must be the only unreferenced block"
    )


def test_second_writer_is_blocked_until_lock_holder_exits(store, store_directory):
    program = (
        "import sys; from graphstore import WordStore\n"
        "with WordStore.open(sys.argv[1]).open_writer('slow job') as writer:\n"
        "    writer.put_payload(b'staged'); print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", program, store_directory]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with (
            WordStore.open(store_directory, wait=0) as no_wait_client,
            pytest.raises(StoreBusyError, match=f"slow job.*process {holder.pid}"),
        ):
            ingest_corpus(no_wait_client, OLD_TEXTS, name="old")

        def kill_when_waiting(message, done=None, total=None):
            if message.startswith("Waiting"):
                holder.kill()

        ingest_corpus(store, OLD_TEXTS, name="old", progress=kill_when_waiting)
    assert holder.returncode != 0
    assert_matches_model(store, {"old": OLD_TEXTS})
    assert not store.cypher("MATCH (b:Block {data: $data}) RETURN b", data=b"staged")


def test_writer_that_lost_lock_cannot_commit(store, store_directory):
    def yield_texts_then_steal_lock():
        yield from NEW_TEXTS
        rows = store.cypher(
            "SHOW TRANSACTIONS YIELD transactionId, metaData "
            "WHERE metaData.lexistack_writer IS NOT NULL"
        )
        store.cypher("TERMINATE TRANSACTION $id", id=rows[0]["transactionId"], write=True)
        with WordStore.open(store_directory, wait=10) as second:
            ingest_corpus(second, OLD_TEXTS, name="old")

    with pytest.raises(StoreBusyError, match="took over"):
        ingest_corpus(store, yield_texts_then_steal_lock(), name="new")
    assert_matches_model(store, {"old": OLD_TEXTS})


def test_concurrent_writers_all_commit(store, store_directory):
    sources = {
        f"s{seed}": generate_topic_texts("birds", documents=5, seed=seed) for seed in range(4)
    }

    def load_source(name):
        with WordStore.open(store_directory) as client:
            stack(client, sources[name], name=name)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(load_source, sources))
    assert_matches_model(store, sources)


def test_readers_see_committed_versions_without_reopening(store, store_directory):
    stack(store, OLD_TEXTS, name="old")
    committed_matrices, read_matrices, stop = (
        {store.vectors().matrix.tobytes()},
        set(),
        threading.Event(),
    )

    def read_until_stopped():
        while not stop.is_set():
            with WordStore.open(store_directory) as reader:
                read_matrices.add(reader.vectors().matrix.tobytes())
                reader.subgraph()

    with WordStore.open(store_directory) as long_lived_client, ThreadPoolExecutor(2) as pool:
        assert "owl" not in long_lived_client
        readers = [pool.submit(read_until_stopped) for _ in range(2)]
        try:
            for job in (
                lambda: stack(store, NEW_TEXTS, name="new"),
                lambda: remove_source(store, "new"),
                lambda: train(store, dimensions=8),
                lambda: stack(store, NEW_TEXTS, name="new"),
            ):
                job()
                committed_matrices.add(store.vectors().matrix.tobytes())
            time.sleep(1)
            assert "owl" in long_lived_client
        finally:
            stop.set()
        for reader in readers:
            reader.result()
    assert len(read_matrices) > 1
    assert read_matrices <= committed_matrices


def test_open_client_reconnects_after_server_stop(other, other_directory):
    stack(other, OLD_TEXTS, name="old")
    ManagedServer(other_directory).stop()
    assert other.cypher("MATCH (s:Source) RETURN s.name AS name") == [{"name": "old"}]


def test_close_lets_other_threads_query_finish(store, store_directory):
    shared = WordStore.open(store_directory)
    with shared.database.open_session(write=False) as session:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(shared.close).result()
        assert session.run("RETURN 1").value() == [1]
    with pytest.raises(StoreError, match="closed"):
        shared.cypher("RETURN 1")
