"""Merging two real stores."""

import numpy as np
import pytest
from reference_model import (
    TOPICS,
    assert_matches_model,
    dump_store,
    generate_topic_texts,
    get_neighbor_set,
    write_lines,
)

from embedders import merge, remove_source, stack, train
from graphstore.errors import StoreError
from graphstore.server import ManagedServer
from ingest import ingest_corpus, ingest_vectors, init

LOCAL_TEXTS = generate_topic_texts("fruit", "tools", "birds", documents=100)
OTHER_TEXTS = generate_topic_texts("boats", "birds", "tools", documents=20, seed=1)
SHARED_TEXTS = generate_topic_texts("fruit", documents=10, seed=2)


def test_merge_adds_sources_and_spaces_and_stays_aligned(cli, store, other, other_directory):
    stack(store, LOCAL_TEXTS, name="notes")
    stack(store, SHARED_TEXTS, name="shared")
    stack(other, OTHER_TEXTS, name="notes")
    stack(other, SHARED_TEXTS, name="common")
    train(other, space="theirs", sources=["notes"], dimensions=8)
    old, other_before = store.vectors(), dump_store(other)
    cli("merge", other_directory)
    assert_matches_model(
        store, {"notes": LOCAL_TEXTS, "shared": SHARED_TEXTS, "notes-2": OTHER_TEXTS}
    )
    assert dump_store(other) == other_before
    assert np.mean([old[word] @ store.vector(word) for word in old.words]) > 0.95
    assert get_neighbor_set(store, "canoe") <= set(TOPICS["boats"])
    assert store.catalog.space("theirs").current.config.sources == {"notes-2": 1}

    merged = dump_store(store)
    assert "already here" in cli("merge", other_directory).stdout
    assert dump_store(store) == merged
    remove_source(store, "notes-2")
    assert list(store.catalog.spaces) == ["embedding"]
    assert "canoe" not in store


def test_merge_by_uri_copies_into_empty_store(cli, store, other, other_directory, monkeypatch):
    init(other, window=3)
    stack(other, OTHER_TEXTS, name="notes")
    address = ManagedServer(other_directory).start()
    monkeypatch.setenv("LEXISTACK_MERGE_PASSWORD", address.password)
    cli("merge", address.uri)
    assert_matches_model(store, {"notes": OTHER_TEXTS}, window=3)
    np.testing.assert_array_equal(store.vectors().matrix, other.vectors().matrix)


def test_diverged_source_is_counted_once(store, other, tmp_path):
    path = write_lines(tmp_path / "log.txt", SHARED_TEXTS)
    ingest_corpus(store, path)
    ingest_corpus(store, LOCAL_TEXTS, name="log")
    ingest_corpus(other, write_lines(path, SHARED_TEXTS + OTHER_TEXTS))
    merge(store, other)
    assert_matches_model(store, {"log": SHARED_TEXTS + LOCAL_TEXTS + OTHER_TEXTS})
    assert not ingest_corpus(store, path).changed


def test_inseparable_overlap_is_refused(store, other):
    ingest_corpus(store, OTHER_TEXTS + SHARED_TEXTS, name="log")
    ingest_corpus(other, OTHER_TEXTS + LOCAL_TEXTS, name="log")
    before = dump_store(store)
    with pytest.raises(StoreError, match=f"share {len(OTHER_TEXTS)} documents"):
        merge(store, other)
    assert dump_store(store) == before


@pytest.mark.parametrize(
    ("rules", "reason"),
    [({"window": 5}, "window 10 against 5"), ({"stop_words": ["of"]}, "stop words.*'of'")],
)
def test_different_text_rules_are_refused_with_reason(store, other, rules, reason):
    ingest_corpus(store, SHARED_TEXTS, name="ours")
    init(other, **rules)
    ingest_corpus(other, OTHER_TEXTS, name="theirs")
    with pytest.raises(StoreError, match=reason):
        merge(store, other)
    assert_matches_model(store, {"ours": SHARED_TEXTS})


def test_shared_file_is_counted_once_or_refused(store, other, tmp_path):
    local_path, shared_path, other_path = (
        write_lines(tmp_path / f"{name}.txt", texts)
        for name, texts in {
            "ours": LOCAL_TEXTS,
            "shared": SHARED_TEXTS,
            "theirs": OTHER_TEXTS,
        }.items()
    )
    ingest_corpus(store, [local_path, shared_path], name="log")
    ingest_corpus(other, [shared_path, other_path], name="log", language="en")
    with pytest.raises(StoreError, match=f"share {len(SHARED_TEXTS)} documents"):
        merge(store, other)
    remove_source(other, "log")
    for path in (shared_path, other_path):
        ingest_corpus(other, path, name="log")
    merge(store, other)
    assert_matches_model(store, {"log": LOCAL_TEXTS + SHARED_TEXTS + OTHER_TEXTS})
    assert store.catalog.settings.rules.language == "en"


def test_merge_omits_words_dropped_by_replace(store, other):
    stack(other, OTHER_TEXTS + SHARED_TEXTS, name="notes")
    ingest_corpus(other, OTHER_TEXTS, name="notes", replace=True)
    merge(store, other)
    assert "apple" not in other
    assert "apple" not in store


def test_refit_keeps_merged_imported_words(store, other, tmp_path):
    stack(store, LOCAL_TEXTS, name="notes")
    vectors = store.vectors()
    keys = {word: word for word in vectors.words} | {"wren": "owl"}
    lines = (" ".join([key, *map(str, -vectors[word])]) for key, word in keys.items())
    ingest_vectors(other, write_lines(tmp_path / "vectors.txt", lines))
    merge(store, other)
    stack(store, OTHER_TEXTS, name="more")
    remove_source(store, "more")
    assert get_neighbor_set(store, "wren") <= set(TOPICS["birds"])
