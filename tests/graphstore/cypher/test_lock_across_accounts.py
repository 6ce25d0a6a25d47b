"""Writers that log in to Neo4j with different accounts."""

import secrets
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from reference_model import assert_matches_model, generate_topic_texts

from graphstore import WordStore
from graphstore.cypher import store_node, write_lock
from graphstore.errors import StoreBusyError
from ingest import ingest_corpus

TEXTS = generate_topic_texts("birds", documents=10)


@pytest.fixture
def second_client(store):
    """A client of the same database, with another account."""
    password = secrets.token_hex(16)
    store.cypher(
        "CREATE OR REPLACE USER second SET PASSWORD $password CHANGE NOT REQUIRED",
        password=password,
        write=True,
    )
    with WordStore.connect(store.database.uri, ("second", password), wait=0) as client:
        yield client
    store.cypher("DROP USER second", write=True)


def hold_lock_anonymously(store):
    """Hold the lock without metadata, as Enterprise Edition shows another account's job."""
    store_node.create_store(store.database)
    return write_lock._hold_locks(store.database, write_lock._TAKE_LOCK)


def test_busy_error_names_other_accounts_job(store, second_client):
    with store.open_writer("first"), pytest.raises(StoreBusyError, match="`first` by"):
        ingest_corpus(second_client, TEXTS, name="text")


def test_wait_timeout_applies_to_hidden_lock_holder(store, second_client):
    is_waiting = threading.Event()

    def record_waiting(message, done=None, total=None):
        if message.startswith("Waiting for another writer"):
            is_waiting.set()

    with ThreadPoolExecutor(1) as pool:
        with hold_lock_anonymously(store):
            with pytest.raises(StoreBusyError, match="cannot identify"):
                pool.submit(ingest_corpus, second_client, TEXTS, name="text").result(60)
            second_client.wait = None
            job = pool.submit(
                ingest_corpus, second_client, TEXTS, name="text", progress=record_waiting
            )
            assert is_waiting.wait(60)
        job.result(120)
    assert_matches_model(second_client, {"text": TEXTS})


def test_connect_does_not_block_on_hidden_lock_holder(store, second_client):
    ingest_corpus(store, TEXTS, name="text")
    uri, auth = second_client.database.location.resolve_address()
    with ThreadPoolExecutor(1) as pool, hold_lock_anonymously(store):
        store.cypher("MATCH (s:Lexistack) SET s.updating = true", write=True)
        with pool.submit(WordStore.connect, uri, auth).result(60) as reader:
            assert list(reader.catalog.sources) == ["text"]
