"""A document stays counted until every source that loaded it is removed."""

import random
import tempfile
from collections import Counter
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from reference_model import (
    assert_matches_model,
    clear_store,
    dump_store,
    generate_topic_texts,
    write_lines,
)

from embedders import merge, remove_source, stack, train
from graphstore.errors import StoreError
from graphstore.progress import ignore_progress
from graphstore.transaction.job import Job, run_job
from ingest import configure, ingest_corpus
from ingest.backups import backup, restore
from ingest.deduplication import shared_documents
from ingest.jobs.loading import load_corpus
from ingest.jobs.sources import drop_source, put_source

TEXTS = generate_topic_texts("fruit", "tools", documents=35, seed=1)
BIRDS = generate_topic_texts("birds", documents=30)


def load_sources(store, **sources):
    for name, texts in sources.items():
        ingest_corpus(store, texts, name=name, on_duplicate="skip")


def test_skipped_documents_persist_after_owner_removal(cli, store):
    load_sources(store, a=TEXTS[:40], b=TEXTS[20:60], c=TEXTS[30:])
    assert "Source 'b' keeps 20 documents" in cli("remove", "a", "--yes").stderr
    assert_matches_model(store, {"b": TEXTS[20:60], "c": TEXTS[60:]})
    cli("check")
    remove_source(store, "b")
    assert_matches_model(store, {"c": TEXTS[30:]})


def test_extended_file_in_two_sources_persists_after_removal(store, tmp_path):
    path = tmp_path / "log.txt"
    stack(store, write_lines(path, BIRDS), name="january")
    stack(store, write_lines(path, BIRDS + TEXTS), name="february")
    train(store, space="later", sources=["february"], dimensions=8)
    remove_source(store, "january")
    assert_matches_model(store, {"february": BIRDS + TEXTS})
    assert "owl" in store.vectors()
    assert "owl" in store.vectors("later")
    assert not ingest_corpus(store, path, name="february").changed


def test_fully_skipped_load_inherits_documents(store):
    load_sources(store, a=BIRDS, b=TEXTS)
    assert not ingest_corpus(store, BIRDS, name="b").changed
    remove_source(store, "a")
    assert_matches_model(store, {"b": TEXTS + BIRDS})


def test_sample_persists_after_superset_removal(cli, store, tmp_path):
    sample = TEXTS[::2]
    cli("stack", write_lines(tmp_path / "all.txt", TEXTS))
    path = write_lines(tmp_path / "sample.txt", sample)
    loaded = cli("stack", path, "--on-duplicate", "skip", "--json")["loaded"]
    assert (loaded["source"], loaded["documents"], loaded["skipped"]) == ("sample", 0, 35)
    assert not ingest_corpus(store, path).changed
    assert_matches_model(store, {"all": TEXTS, "sample": []})
    assert "sample" in cli("info").stdout
    cli("check")
    assert store.subgraph(["sample"]).words == []
    with pytest.raises(StoreError, match="too little text"):
        train(store, space="small", sources=["sample"])
    train(store, space="both", sources={"all": 2, "sample": 1}, dimensions=8)
    backup(store, tmp_path / "store.backup")
    clear_store(store)
    restore(store, tmp_path / "store.backup")
    remove_source(store, "all")
    assert_matches_model(store, {"sample": sample})
    assert "apple" in store.vectors("both")
    cli("check")


def test_source_replaced_with_sample_inherits_documents(store):
    load_sources(store, a=TEXTS, b=BIRDS)
    options = {"name": "b", "replace": True, "on_duplicate": "skip"}
    assert ingest_corpus(store, TEXTS[:20], **options).dropped == len(BIRDS)
    assert_matches_model(store, {"a": TEXTS, "b": []})
    ingest_corpus(store, TEXTS[10:30], **options)
    remove_source(store, "a")
    assert_matches_model(store, {"b": TEXTS[10:30]})


def test_merge_copies_source_with_only_shared_parts(store, other):
    load_sources(store, sample=BIRDS)
    load_sources(other, all=TEXTS, sample=TEXTS[:20])
    merge(store, other)
    assert_matches_model(store, {"sample": BIRDS, "all": TEXTS, "sample-2": []})
    before = dump_store(store)
    merge(store, other)
    assert dump_store(store) == before
    remove_source(store, "all")
    assert_matches_model(store, {"sample": BIRDS, "sample-2": TEXTS[:20]})


def test_later_identical_text_is_separate_document(store):
    load_sources(store, a=TEXTS[:20], b=TEXTS[10:30], c=[TEXTS[15], *BIRDS])
    remove_source(store, "a")
    assert_matches_model(store, {"b": TEXTS[10:30], "c": [TEXTS[15], *BIRDS]})


def test_replacing_owner_transfers_shared_documents(store):
    load_sources(store, a=TEXTS[:40], b=TEXTS[20:60])
    before = dump_store(store)
    assert not ingest_corpus(store, TEXTS[:40], name="a", replace=True).changed
    assert dump_store(store) == before
    ingest_corpus(store, TEXTS[10:40], name="a", replace=True)
    assert_matches_model(store, {"a": TEXTS[10:40], "b": TEXTS[40:60]})
    assert ingest_corpus(store, TEXTS[15:30], name="a", replace=True).dropped == 5
    assert_matches_model(store, {"a": TEXTS[15:20], "b": TEXTS[20:60]})
    remove_source(store, "b")
    assert_matches_model(store, {"a": TEXTS[15:30]})


def test_removal_is_refused_without_recorded_shared_counts(store, tmp_path):
    path = tmp_path / "log.txt"
    ingest_corpus(store, write_lines(path, BIRDS), name="january")
    ingest_corpus(store, write_lines(path, BIRDS + TEXTS), name="february")
    with run_job(store, "test", ignore_progress) as job:
        january, february = job.catalog.corpora.values()
        part = replace(february.parts[0], dependencies=[january.parts[0].fingerprint])
        put_source(job, replace(february, parts=(part,), shared_parts=()))
    before = dump_store(store)
    with pytest.raises(StoreError, match="name='february'"):
        remove_source(store, "january")
    with pytest.raises(StoreError, match="name='february'"):
        ingest_corpus(store, BIRDS[:10], name="january", replace=True)
    assert dump_store(store) == before
    ingest_corpus(store, path, name="february")
    remove_source(store, "january")
    assert_matches_model(store, {"february": BIRDS + TEXTS})


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_cyclically_dependent_sources_can_be_removed(store, names):
    texts = {name: TEXTS[10 * index : 10 * index + 10] for index, name in enumerate(names + "z")}
    load_sources(store, **texts)
    # A cycle through `names`, and "z" outside it.
    dependencies = dict(zip(names + "z", names[-1] + names[:-1] + "a", strict=True))
    with run_job(store, "test", ignore_progress) as job:
        corpora = job.catalog.corpora
        for name, owner in dependencies.items():
            fingerprints = [corpora[owner].parts[0].fingerprint]
            part = replace(corpora[name].parts[0], dependencies=fingerprints)
            put_source(job, replace(corpora[name], parts=(part,)))
    with pytest.raises(StoreError, match="remove 'z' first"):
        remove_source(store, "a")
    remove_source(store, "z")
    expected = "the counts of the documents that source 'b' also had and 'a' counts"
    with store.open_writer("test", ignore_progress) as writer:
        losses = []
        load_corpus(
            Job(writer, ignore_progress), BIRDS, name="a", replace=True, confirm=losses.extend
        )
    assert expected in losses[0]
    assert expected in remove_source(store, "a").destroyed[1]
    assert_matches_model(store, {name: texts[name] for name in names[1:]})


def test_removal_that_splits_part_is_refused(store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shared_documents, "MAX_SHARED_GROUPS", 1)
        load_sources(store, a=TEXTS[:20], b=TEXTS[20:40], c=TEXTS[10:50])
    with pytest.raises(StoreError, match="name='c', replace=True"):
        remove_source(store, "a")
    ingest_corpus(store, TEXTS[10:50], name="c", replace=True, on_duplicate="skip")
    remove_source(store, "a")
    assert_matches_model(store, {"b": TEXTS[20:40], "c": TEXTS[10:20] + TEXTS[40:50]})


def test_repair_keeps_shared_parts(cli, store):
    load_sources(store, a=TEXTS[:40], b=TEXTS[20:60])
    ingest_corpus(store, TEXTS[50:], name="b", on_duplicate="skip")
    before = store.catalog.corpora["b"]
    store.cypher("MATCH (b:Block {key: $key}) DETACH DELETE b", key=before.vocabulary, write=True)
    cli("check", "--repair")
    assert store.catalog.corpora["b"] == before


def test_merge_refuses_overlap_unless_policy_is_count(store, other):
    load_sources(store, ours=TEXTS[:40])
    load_sources(other, theirs=TEXTS[30:])
    with pytest.raises(StoreError, match=r"share 10 documents.*on_duplicate='count'"):
        merge(store, other)
    configure(store, on_duplicate="count")
    merge(store, other)
    assert_matches_model(store, {"ours": TEXTS[:40], "theirs": TEXTS[30:]})


def test_merge_copies_and_creates_shared_parts(store, other):
    load_sources(store, ours=TEXTS[:20])
    load_sources(other, a=TEXTS[:40], b=TEXTS[30:])
    merge(store, other)
    assert_matches_model(store, {"ours": TEXTS[:20], "a": TEXTS[20:40], "b": TEXTS[40:]})
    before = dump_store(store)
    merge(store, other)
    assert dump_store(store) == before
    remove_source(store, "ours")
    assert_matches_model(store, {"a": TEXTS[:40], "b": TEXTS[40:]})
    remove_source(store, "a")
    assert_matches_model(store, {"b": TEXTS[30:]})


@settings(max_examples=12, suppress_health_check=list(HealthCheck))
@given(seed=st.integers(0, 10**6))
def test_counts_equal_union_of_source_documents(store, seed):
    rng = random.Random(seed)
    pool = [f"w{number} common" for number in range(12)]
    sources = {}
    with (
        tempfile.TemporaryDirectory() as directory,
        store.open_writer("test", ignore_progress) as writer,
    ):
        job = Job(writer, ignore_progress)
        for step in range(12):
            name = rng.choice("abcd")
            action = rng.choice(["add", "add", "replace", "remove"]) if name in sources else "add"
            if action == "remove":
                drop_source(job, name)
                del sources[name]
            else:
                # At most 10 texts of equal length, so any repeat exceeds the overlap threshold.
                texts = [f"step{step} common", *rng.choices(pool, k=rng.randint(0, 9))]
                path = write_lines(Path(directory, f"{step}.txt"), texts)
                corpus, is_replaced = rng.choice([path, texts]), action == "replace"
                load_corpus(job, corpus, name=name, replace=is_replaced, on_duplicate="skip")
                earlier = Counter() if is_replaced else sources.get(name, Counter())
                sources[name] = earlier | Counter(texts)
            union = reduce(or_, sources.values(), Counter())
            vocabulary = job.graphs.read_vocabulary(job.catalog.total_graphs)
            actual = dict(zip(vocabulary.words, vocabulary.counts.tolist(), strict=True))
            assert actual == Counter(" ".join(union.elements()).split())
