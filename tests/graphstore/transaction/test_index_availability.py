"""The documented vector query works during and after every job that keeps the dimensions."""

import random

import pytest
from reference_model import assert_spaces_written

from benchmarks.faults.readers import NEAREST_NEIGHBORS
from embedders import remove_source, stack, train
from graphstore import WordStore
from graphstore.cypher.store_node import Lease
from ingest import ingest_corpus, rollback
from ingest.backups import backup, restore
from ingest.integrity import repair

# Above the size limit for a small rewrite.
WORDS = [f"w{number}" for number in range(600)]


def generate_texts(seed):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=12)) for _ in range(800)]


@pytest.fixture(autouse=True)
def trained_space(store):
    ingest_corpus(store, generate_texts(0), name="first")
    train(store, dimensions=8)


def test_index_is_available_after_every_write(store, tmp_path, monkeypatch):
    backup(store, tmp_path / "backup.zip")
    original_write, row_counts = Lease.write, []

    def write_and_query(*arguments, **parameters):
        original_write(*arguments, **parameters)
        row_counts.append(len(store.database.read(NEAREST_NEIGHBORS, word="w1")))

    monkeypatch.setattr(Lease, "write", write_and_query)
    train(store, seed=1)
    stack(store, generate_texts(1), name="second")
    rollback(store, 1)
    remove_source(store, "second")
    restore(store, tmp_path / "backup.zip")
    store.cypher("MATCH (w:Word) SET w.embedding = [x IN w.embedding | -x]", write=True)
    assert repair(store).ok
    assert set(row_counts) == {10}
    assert_spaces_written(store)


def test_index_is_available_after_writer_crash(store, store_directory):
    def stop_at_vectors(message, done=None, total=None):
        if message == "Writing vectors":
            raise SystemExit

    with pytest.raises(SystemExit):
        train(store, seed=1, progress=stop_at_vectors)
    assert len(store.cypher(NEAREST_NEIGHBORS, word="w1")) == 10
    WordStore.open(store_directory).close()
    assert_spaces_written(store)
