"""A store that is forked, or pickled for another process."""

import copy
import gc
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from reference_model import TOPICS, assert_matches_model, generate_topic_texts

from embedders import stack, train
from embedders.classification import load_classifier, train_classifier
from embedders.documents import DocumentVectorizer
from graphstore import UnknownWordError, WordStore
from graphstore.errors import ServerError, StoreError
from graphstore.evidence.cache import get_cache
from graphstore.server import ManagedServer
from graphstore.server.locations import ManagedLocation, RemoteLocation
from graphstore.storage import store_reader
from ingest import ingest_corpus

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

TEXTS = generate_topic_texts("birds", "fruit", documents=20)
WORDS = TOPICS["birds"] + TOPICS["fruit"]
FORK = multiprocessing.get_context("fork")
TIMEOUT_SECONDS = 120


def assert_passes_in_forks(function, process_count=1):
    processes = [FORK.Process(target=function) for _ in range(process_count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(TIMEOUT_SECONDS)
        process.kill()
    assert [process.exitcode for process in processes] == [0] * process_count


def run_script(script, *arguments, **options):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, timeout=TIMEOUT_SECONDS, **options)


def test_forked_workers_and_parent_get_own_responses(store):
    stack(store, TEXTS, name="text")
    expected = store.neighbors(WORDS, antonyms=False)
    is_done = threading.Event()

    def check_answers():
        for word, neighbors in zip(WORDS, expected, strict=True):
            request = f"{os.getpid()} {word}"
            assert store.cypher("RETURN $r AS r", r=request) == [{"r": request}]
            store.refresh()
            assert store.neighbors(word, antonyms=False) == neighbors

    def check_until_done():
        while not is_done.is_set():
            check_answers()

    def check_and_close():
        check_answers()
        store.close()

    with ThreadPoolExecutor(1) as pool:
        parent_reader = pool.submit(check_until_done)
        try:
            assert_passes_in_forks(check_and_close, 4)
        finally:
            is_done.set()
        parent_reader.result()


def test_child_does_not_block_on_parent_thread_locks(store):
    stack(store, TEXTS, name="text")
    cache = get_cache(store, store.catalog)
    is_holding, is_done = threading.Event(), threading.Event()

    def hold_locks():
        with cache._lock, store.database._get_shared_driver()._lock:
            is_holding.set()
            is_done.wait()
        return np.zeros(1)

    def check_answers():
        assert cache.get_or_build("entry", [], lambda: np.ones(1)).tolist() == [1]
        assert store.explain("owl", "swan").first == "owl"

    with ThreadPoolExecutor(1) as pool:
        pool.submit(cache.get_or_build, "entry", [], hold_locks)
        is_holding.wait()
        try:
            assert_passes_in_forks(check_answers)
        finally:
            is_done.set()


def test_child_exit_keeps_parent_connections_open(store, store_directory):
    script = """if True:
        import os, sys, threading
        from concurrent.futures import ThreadPoolExecutor
        from graphstore import WordStore

        local, pool = threading.local(), ThreadPoolExecutor(1)

        def get_connection_id():
            if not hasattr(local, "store"):
                local.store = WordStore.open(sys.argv[1])
            return local.store.cypher(
                "SHOW TRANSACTIONS YIELD connectionId, currentQuery "
                "WHERE currentQuery STARTS WITH 'SHOW' RETURN connectionId"
            )

        before = get_connection_id(), pool.submit(get_connection_id).result()
        if not os.fork():
            sys.exit()
        os.wait()
        print(before == (get_connection_id(), pool.submit(get_connection_id).result()))"""
    result = run_script(script, store_directory)
    assert (result.stdout, result.stderr) == (b"True\n", b"")


def test_child_exit_does_not_abort_parent_job(store, store_directory):
    script = """if True:
        import os, sys
        from graphstore import WordStore
        from graphstore.errors import StoreBusyError

        with WordStore.open(sys.argv[1]) as store, store.open_writer("parent") as writer:
            key = writer.put_payload(b"staged")
            writer._uploads[0].result()
            if not os.fork():
                sys.exit()
            print(os.wait()[1], store.payloads.read_bytes([key]))
            try:
                with WordStore.open(sys.argv[1], wait=0).open_writer("second"):
                    print("unlocked")
            except StoreBusyError:
                print("locked")"""
    result = run_script(script, store_directory)
    assert (result.stdout, result.stderr) == (b"0 [b'staged']\nlocked\n", b"")


def test_orphaned_child_does_not_hold_parent_lock(store, store_directory):
    script = """if True:
        import os, signal, sys
        from graphstore import WordStore

        with WordStore.open(sys.argv[1]).open_writer("parent"):
            if os.fork():
                os.kill(os.getpid(), signal.SIGKILL)
            sys.stdin.read()
            os._exit(0)"""
    command = [sys.executable, "-c", script, store_directory]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as parent:
        assert parent.wait(TIMEOUT_SECONDS) == -signal.SIGKILL
        store.wait = 20
        ingest_corpus(store, TEXTS, name="text")
    assert_matches_model(store, {"text": TEXTS})


def test_stack_reads_from_pool_and_runs_in_child(store):
    def generate_texts():
        with FORK.Pool(2) as pool:
            yield from pool.imap(str.lower, map(str.upper, TEXTS))

    more_texts = generate_topic_texts("tools", documents=20)
    stack(store, generate_texts(), name="text")
    assert_passes_in_forks(lambda: stack(store, more_texts, name="more"))
    store.refresh()
    assert_matches_model(store, {"text": TEXTS, "more": more_texts})


@pytest.mark.parametrize("start_method", ["fork", "forkserver", "spawn"])
def test_process_pool_uses_pinned_version(store, store_directory, start_method):
    stack(store, TEXTS, name="text")
    expected = store.neighbors(WORDS, 3)
    address = ManagedServer(store_directory).start()
    with (
        WordStore.connect(address.uri, (address.username, address.password)) as connected,
        ProcessPoolExecutor(2, multiprocessing.get_context(start_method)) as pool,
    ):
        store.pin()
        connected.pin()
        train(store, dimensions=4)
        for client in (store, connected):
            assert list(pool.map(partial(client.neighbors, k=3), WORDS)) == expected
        with pytest.raises(UnknownWordError) as caught:
            pool.submit(store.vector, "owll").result()
    assert "owl" in caught.value.suggestions


def test_copies_are_independent_but_load_space_once(store, monkeypatch):
    stack(store, TEXTS, name="text")
    expected, reads, read_vectors = store.neighbors("owl"), [], store_reader.read_vectors
    monkeypatch.setattr(store_reader.StoreReader, "_last_restored", None)
    monkeypatch.setattr(
        store_reader, "read_vectors", lambda *a: reads.append(a) or read_vectors(*a)
    )
    for _ in range(3):
        with copy.deepcopy(store) as duplicate:
            assert (duplicate.get_pinned_version(), duplicate.neighbors("owl")) == (None, expected)
            duplicate.pin()
    assert (len(reads), store.get_pinned_version()) == (1, None)
    train(store, dimensions=4)
    assert copy.deepcopy(store).vector("owl").shape == (4,)


def test_pickle_contains_no_password(store, store_directory):
    address = ManagedServer(store_directory).start()
    with (
        WordStore.open(store_directory) as managed,
        WordStore.connect(address.uri, (address.username, address.password)) as connected,
    ):
        pickles = [pickle.dumps(managed), pickle.dumps(connected)]
        for pickled in pickles:
            assert address.password.encode() not in pickled
            assert pickle.loads(pickled).cypher("RETURN 1 AS n") == [{"n": 1}]
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).cypher('RETURN 1 AS n'))"
    environment = os.environ | {"NEO4J_PASSWORD": address.password}
    assert run_script(script, input=pickles[0]).stdout == b"[{'n': 1}]\n"
    assert run_script(script, input=pickles[1], env=environment).stdout == b"[{'n': 1}]\n"
    assert b"NEO4J_PASSWORD" in run_script(script, input=pickles[1]).stderr


def test_pickle_resolves_credentials_after_garbage_collection():
    pickled = pickle.dumps(RemoteLocation("bolt://localhost", ("user", "secret"), None))
    gc.collect()
    assert pickle.loads(pickled).resolve_address() == ("bolt://localhost", ("user", "secret"))


def test_missing_store_fails_on_use_not_on_unpickling(tmp_path):
    missing = pickle.loads(pickle.dumps(WordStore(ManagedLocation(tmp_path / "missing"), None)))
    with pytest.raises(StoreError, match="There is no store"):
        missing.vector("owl")
    invalid = pickle.loads(pickle.dumps(WordStore(RemoteLocation("no address", None, None), None)))
    with pytest.raises(ServerError, match="not a Neo4j address"):
        invalid.vector("owl")


def test_vectorizer_and_classifier_work_in_subprocesses(store):
    stack(store, TEXTS, name="text")
    train_classifier(store, TEXTS, ["birds"] * 20 + ["fruit"] * 20, model="topic")
    classifier, vectorizer = load_classifier(store, "topic"), DocumentVectorizer(store)
    expected_labels, expected_matrix = classifier.predict(WORDS), store.embed(WORDS).matrix

    def check_answers():
        assert classifier.predict(WORDS) == expected_labels
        assert np.array_equal(vectorizer.fit_transform(WORDS), expected_matrix)

    assert_passes_in_forks(check_answers, 2)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(classifier.predict, WORDS).result() == expected_labels
        matrix = pool.submit(vectorizer.fit_transform, WORDS).result()
    assert np.array_equal(matrix, expected_matrix)
