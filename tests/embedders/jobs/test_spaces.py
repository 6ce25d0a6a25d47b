"""Spaces through stack, train, rollback, remove and import."""

import numpy as np
import pytest
from reference_model import (
    TOPICS,
    assert_matches_model,
    dump_store,
    generate_topic_texts,
    get_neighbor_set,
    list_version_numbers,
    write_lines,
)

from embedders import remove_source, stack, train
from graphstore import WordStore
from graphstore.errors import InputError, NotFoundError
from graphstore.sparse.array_codec import unpack_fields
from ingest import configure, ingest_corpus, ingest_vectors, keep_version, rollback

BASE_TEXTS = generate_topic_texts("fruit", "tools", "birds", documents=150)
BOAT_TEXTS = generate_topic_texts("boats", "birds", documents=20, seed=1)


def compute_cosines(old, new):
    return [
        float(old[w] @ new[w]) / np.linalg.norm(old[w]) / np.linalg.norm(new[w]) for w in old.words
    ]


def test_stack_embeds_new_words_and_keeps_old_vectors(cli, store, tmp_path):
    stack(store, BASE_TEXTS, name="base")
    train(store, space="fixed", sources=["base"], dimensions=8)
    old, fixed = store.vectors(), store.catalog.space("fixed")
    (change,) = cli("stack", write_lines(tmp_path / "boats.txt", BOAT_TEXTS), "--json")["spaces"]
    assert set(change["new_words"]) == set(TOPICS["boats"])
    assert get_neighbor_set(store, "canoe") <= set(TOPICS["boats"])
    assert np.mean(compute_cosines(old, store.vectors())) > 0.95
    changed_words = [word for word in old.words if (old[word] != store.vector(word)).any()]
    assert change["written"] == len(changed_words) + 8
    assert store.catalog.space("fixed") == fixed
    assert_matches_model(store, {"base": BASE_TEXTS, "boats": BOAT_TEXTS})


def test_small_batch_writes_only_changed_vectors(store):
    ingest_corpus(store, BASE_TEXTS, name="base")
    train(store, dimensions=8)
    old = store.vectors()
    (change,) = stack(
        store, generate_topic_texts("birds", documents=2, extra=["wren"] * 6), name="more"
    ).spaces
    assert (change.new_words, change.written) == (["wren"], 1)
    np.testing.assert_array_equal(store.vectors().matrix[-1], store.vector("wren"))
    assert all((store.vector(word) == old[word]).all() for word in old.words)
    first, second = (v.vectors.layers for v in store.catalog.space("embedding").versions)
    assert second[:-1] == first


def test_semantic_shift_moves_vector_and_is_reported(store):
    stack(
        store,
        [*BASE_TEXTS, *generate_topic_texts("fruit", documents=6, extra=["crane"] * 2, seed=5)],
        name="base",
    )
    assert get_neighbor_set(store, "crane", 3) <= set(TOPICS["fruit"])
    report = stack(
        store, generate_topic_texts("tools", documents=30, extra=["crane"] * 2, seed=6), name="new"
    )
    assert get_neighbor_set(store, "crane", 3) <= set(TOPICS["tools"])
    assert report.spaces[0].moved[0].word == "crane"


def test_retraining_keeps_alignment_and_settings(cli, store):
    stack(store, BASE_TEXTS, name="base")
    old = store.vectors()
    train(store, seed=7)
    assert min(compute_cosines(old, store.vectors())) > 0.95
    stack(store, BOAT_TEXTS, name="boats")
    cli("train", "--sources", "base,boats:2", "--space", "mine", "--dimensions", 12)
    cli("train", "--space", "mine")
    config = store.catalog.space("mine").current.config
    assert (config.sources, config.settings["dimensions"]) == ({"base": 1, "boats": 2}, 12)
    trained_on = "MATCH (:Space {name: 'mine'})-[t:TRAINED_ON]->(s) RETURN s.name, t.weight"
    assert {tuple(row.values()) for row in store.cypher(trained_on)} == {("base", 1), ("boats", 2)}
    cli("train", "--dimensions", 6)
    assert_matches_model(store, {"base": BASE_TEXTS, "boats": BOAT_TEXTS})
    assert "'boats'" in cli("train", "--sources", "boat", expect=1).stderr


def test_pinned_version_is_readable_across_rollback_until_pruned(cli, store, store_directory):
    stack(store, BASE_TEXTS, name="base")
    first = store.vectors()
    with WordStore.open(store_directory) as pinned:
        assert pinned.pin() == 1
        stack(store, BOAT_TEXTS, name="boats")
        pinned.refresh()
        assert "canoe" in store
        assert "canoe" not in pinned
        cli("rollback")
        np.testing.assert_array_equal(store.vectors().matrix, first.matrix)
        assert_matches_model(store, {"base": BASE_TEXTS, "boats": BOAT_TEXTS})
        assert not stack(store, BOAT_TEXTS, name="boats").spaces

        with pytest.raises(InputError, match="no earlier"):
            rollback(store)

        keep_version(store, 2)
        configure(store, keep_versions=2)
        rollback(store, 2)
        train(store)
        assert [row["version"] for row in cli("versions", "--json")] == [2, 4, 5]
        pinned.refresh()
        with pytest.raises(NotFoundError, match=r"no version 1\. It was pruned"):
            pinned.vector("owl")


def test_stack_without_path_updates_space_after_rollback(store):
    stack(store, BASE_TEXTS, name="base")
    stack(store, BOAT_TEXTS, name="boats")
    rollback(store)
    stack(store)
    assert "canoe" in store


def test_remove_lists_deletions_and_erases_content(cli, store):
    stack(store, BASE_TEXTS, name="base")
    old = store.vectors()
    stack(store, [*BOAT_TEXTS, "zyzzyva owl"], name="secret")
    train(store, space="only", sources="secret")
    train(store, space="both", sources={"base": 1, "secret": 2})
    keep_version(store, 2)
    store.pin(2)
    before = dump_store(store)
    listing = cli("remove", "secret", expect=1, input="n\n").stderr
    assert "version 2 (kept) of space 'embedding'; it will be refitted" in listing
    assert "space 'only'; the whole space goes" in listing
    assert dump_store(store) == before

    cli("remove", "secret", input="y\n")
    with pytest.raises(NotFoundError, match="content that was removed"):
        store.vector("owl")
    store.unpin()
    assert_matches_model(store, {"base": BASE_TEXTS})
    assert (list_version_numbers(store), sorted(store.catalog.spaces)) == (
        [1, 3],
        ["both", "embedding"],
    )
    assert min(compute_cosines(old, store.vectors())) > 0.9
    keys = [row["key"] for row in store.cypher("MATCH (b:Block) RETURN DISTINCT b.key AS key")]
    contents = [
        p if p.startswith(b'{"') else unpack_fields(p) for p in store.payloads.read_bytes(keys)
    ]
    dump = repr([contents, dump_store(store)])
    assert "apple" in dump
    assert not [word for word in ("zyzzyva", "canoe", "secret") if word in dump]


def test_removing_all_sources_keeps_version_counter(cli, store):
    stack(store, BASE_TEXTS, name="base")
    train(store, space="spare")
    cli("remove", "--space", "spare", "--yes")
    assert not store.cypher("MATCH (w:Word) WHERE w.spare IS NOT NULL RETURN w")
    remove_source(store, "base")
    assert_matches_model(store, {})
    stack(store, BOAT_TEXTS, name="boats")
    assert list_version_numbers(store) == [2]


def test_imported_vectors_are_adapted_and_original_is_kept(store, tmp_path):
    stack(store, BASE_TEXTS, name="base")
    trained = store.vectors()
    remove_source(store, "base")
    rows = {word: 3 * trained[word] for word in trained.words} | {"OWL": trained["saw"]}
    lines = (" ".join([key, *map(str, row)]) for key, row in rows.items())
    original = ingest_vectors(store, write_lines(tmp_path / "glove.txt", lines))
    imported = store.vectors()
    assert get_neighbor_set(store, "OWL", 1) == {"saw"}
    assert get_neighbor_set(store, "Owl") <= set(TOPICS["birds"])
    with pytest.raises(InputError, match="has a space named"):
        ingest_vectors(store, tmp_path / "glove.txt")

    with pytest.raises(InputError, match="above 0"):
        ingest_vectors(store, tmp_path / "glove.txt", space="other", prior=0)
    configure(store, keep_versions=1)
    batches = {
        "birds": generate_topic_texts("birds", "fruit", "tools", documents=15, seed=2),
        "more": generate_topic_texts("birds", documents=10, extra=["wren"], seed=3),
    }
    for name, texts in batches.items():
        stack(store, texts, name=name)
    assert store.vectors().words[: len(imported)] == imported.words
    assert min(compute_cosines(imported, store.vectors())) > 0.95
    assert get_neighbor_set(store, "wren", 3) <= set(TOPICS["birds"])
    assert_matches_model(store, batches)
    remove_source(store, "more")
    assert "wren" not in store
    assert "OWL" in store.vectors().words
    remove_source(store, "birds")
    assert list_version_numbers(store) == [original.number]
    np.testing.assert_array_equal(store.vectors().matrix, imported.matrix)


def test_space_with_too_little_text_does_not_block_stack(store):
    stack(store, BASE_TEXTS, name="base")
    stack(store, BOAT_TEXTS, name="side")
    train(store, space="mine", sources="side")
    ingest_corpus(store, ["one word"], name="side", replace=True)
    changes = stack(store, generate_topic_texts("fruit", seed=9), name="more").spaces
    assert [change.space for change in changes] == ["embedding"]
