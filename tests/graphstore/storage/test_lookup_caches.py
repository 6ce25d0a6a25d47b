"""Look-up optimizations preserve results: the caches, and lazy imports."""

import json
import pickle
import random
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from reference_model import generate_topic_texts

from embedders import remove_source, stack, train
from graphstore import WordStore
from graphstore.server import ManagedServer
from graphstore.storage import disk_cache, store_reader
from ingest import ingest_corpus


@pytest.fixture
def cache(store, store_directory, monkeypatch):
    """The directory of a disk cache with no minimum entry size."""
    monkeypatch.setattr(disk_cache, "_MIN_ENTRY_BYTES", 0)
    directory = ManagedServer(store_directory).cache_directory
    yield directory
    shutil.rmtree(directory, ignore_errors=True)


@pytest.fixture
def local_store(store, store_directory):
    """A client opened by directory; only such a client has a disk cache."""
    with WordStore.open(store_directory) as client:
        yield client


def run_lookups(directory):
    with WordStore.open(directory) as client:
        return client.neighbors("owl"), client.explain("owl", "swan")


def list_imported_modules(*arguments):
    script = """
import json, sys
from lexistack.cli.root import main
main(standalone_mode=False)
print(json.dumps(list(sys.modules)), file=sys.stderr)"""
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)
    assert not result.returncode, result.stderr
    return set(json.loads(result.stderr.splitlines()[-1]))


def test_disk_cache_is_used_and_recovers_from_corruption(
    store, store_directory, cache, monkeypatch
):
    stack(store, generate_topic_texts("tools", "birds"), name="news")
    expected = run_lookups(store_directory)
    entries = {path: path.read_bytes() for path in cache.iterdir()}
    assert len(entries) == 2
    with monkeypatch.context() as patch:
        patch.delattr("graphstore.storage.space_reader.read_stored_space")
        patch.setattr(
            "graphstore.evidence.context_reader.ContextReader._decode_graphs",
            lambda *_: pytest.fail("The graphs were decoded, not read from the cache."),
        )
        assert run_lookups(store_directory) == expected
    for corrupt in (lambda data: b"", lambda data: data[:-99] + bytes(50) + data[-49:]):
        for path, data in entries.items():
            path.unlink()
            path.write_bytes(corrupt(data))
        assert run_lookups(store_directory) == expected
        assert {path: path.read_bytes() for path in cache.iterdir()} == entries
    shutil.rmtree(cache)
    with monkeypatch.context() as patch:
        patch.setattr(disk_cache, "_MIN_FREE_BYTES", 1 << 60)
        assert run_lookups(store_directory) == expected
        assert not list(cache.iterdir())


@pytest.mark.parametrize("removal_mode", ["directory", "uri", "during a read"])
def test_disk_cache_evicts_removed_source(local_store, store_directory, cache, removal_mode):
    def find_leaks():
        return [path for path in cache.iterdir() if b'"canoe"' in path.read_bytes()]

    ingest_corpus(local_store, generate_topic_texts("birds"), name="news")
    stack(local_store, generate_topic_texts("boats"), name="papers")
    run_lookups(store_directory)
    assert len(find_leaks()) == 2
    if removal_mode == "directory":
        remove_source(local_store, "papers")
    elif removal_mode == "uri":
        address = ManagedServer(store_directory).start()
        with WordStore.connect(address.uri, (address.username, address.password)) as remote:
            remove_source(remote, "papers")
        local_store.refresh()
    else:

        def load_during_removal():
            remove_source(local_store, "papers")
            return {"words": ["canoe"]}

        local_store.disk_cache.get_or_build(
            "late", [local_store.catalog.corpora["papers"].vocabulary], load_during_removal
        )
    assert not find_leaks()


def test_cached_vector_is_current_and_read_only(store, store_directory, monkeypatch):
    stack(store, generate_topic_texts("tools", "birds"), name="news")
    vectors = store.vectors()
    before = vectors.matrix[vectors.words.index("owl")].copy()
    for _ in range(2):
        with pytest.raises(ValueError, match="read-only"):
            store.vector("owl")[:] = 0
    vectors["owl"][:] = 0
    with pytest.raises(ValueError, match="WRITEABLE"):
        vectors.matrix.flags.writeable = True
    with pytest.raises(TypeError, match="read-only"):
        random.Random(0).shuffle(vectors.words)
    assert pickle.loads(pickle.dumps(vectors)).neighbors("owl") == store.neighbors("owl")
    np.testing.assert_array_equal(store.vector("OWL"), before)

    monkeypatch.setattr(store_reader, "_REFRESH_SECONDS", 0.2)
    store.refresh()
    with WordStore.open(store_directory) as writer:
        train(writer, dimensions=3)
    time.sleep(0.2)
    assert [len(store.vector("owl")) for _ in range(2)] == [3, 3]
    store.pin(1)
    np.testing.assert_array_equal(store.vector("owl"), before)
    store.unpin()
    assert len(store.vector("owl")) == 3


def test_lookup_accepts_source_lists_and_skips_heavy_imports(store, store_directory, cli):
    for name, topic in {"a": "birds", "b": "boats", "c, d": "fruit"}.items():
        ingest_corpus(store, generate_topic_texts(topic), name=name)
    stack(store)

    def find_words(*options):
        return {row["word"] for row in cli("neighbors", "owl", "-k", 99, *options, "--json")}

    assert find_words("--within", "a, b") == find_words("--within", "a") | find_words(
        "--within", "b"
    )
    assert find_words("--absent-from", "a,b") == find_words("--within", "c, d") - {"the", "of"}
    assert "No source" in cli("neighbors", "owl", "--within", ",", expect=1).output
    heavy_modules = {"torch", "numba", "scipy", "gensim", "sklearn", "pyarrow", "pandas"}
    assert not heavy_modules & list_imported_modules(
        "--store", store_directory, "neighbors", "owl", "--within", "a"
    )
