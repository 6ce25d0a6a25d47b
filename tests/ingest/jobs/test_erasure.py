"""After a removal or replacement, no output of the store contains the removed word."""

import zipfile
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from reference_model import (
    TOPICS,
    assert_matches_model,
    dump_store,
    generate_topic_texts,
    list_version_numbers,
    write_lines,
)

from embedders import block, merge, remove_source, stack, train
from embedders.classification import load_classifier, train_classifier
from graphstore import WordStore
from graphstore.errors import InputError, NotFoundError, UnknownWordError
from graphstore.progress import ignore_progress
from graphstore.server import ManagedServer
from graphstore.sparse.array_codec import unpack_fields
from graphstore.storage import disk_cache
from graphstore.transaction.fingerprints import find_reduced_sources
from graphstore.transaction.job import Job
from graphstore.transaction.redaction import redact_versions
from ingest import (
    backup,
    check,
    ingest_corpus,
    ingest_dictionary,
    ingest_graph,
    ingest_vectors,
    keep_version,
    remove_space,
    rollback,
)
from ingest.jobs.settings import configure
from ingest.jobs.sources import add_parts, drop_source

SECRET_WORD = "zyzzyva"
BASE_TEXTS = generate_topic_texts("fruit", "tools", "birds", documents=40)
BOAT_TEXTS = generate_topic_texts("boats", "birds", documents=10, seed=1)
SECRET_TEXTS = [f"{SECRET_WORD} canoe owl {SECRET_WORD} raft {number}" for number in range(6)]
PAIRS = ["canoe,yacht,synonym", "crow,raven,synonym", "fig,date,synonym"]
SECRET_PAIR = f"owl,{SECRET_WORD},synonym"
EDGES = ["source,target,weight", "canoe,raft,90", "raft,owl,80"]
SECRET_EDGE = f"owl,{SECRET_WORD},200"


def write_dictionary(path, rows):
    return write_lines(path, ["word,other,relation", *rows])


def train_model(store, name="topics", **options):
    texts = generate_topic_texts("fruit", "tools", documents=6, seed=3)
    train_classifier(store, texts, ["fruit"] * 6 + ["tools"] * 6, model=name, **options)


def find_leaks(store, tmp_path):
    """Return the kinds of output that contain `SECRET_WORD`."""
    catalog = store.refresh()
    keys = [row["key"] for row in store.cypher("MATCH (b:Block) RETURN DISTINCT b.key AS key")]
    (tmp_path / "backup.zip").unlink(missing_ok=True)
    backup(store, tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        members = list(map(archive.read, archive.namelist()))

    def decode_payloads(payloads):
        return [
            payload if payload.startswith(b"{") else unpack_fields(payload) for payload in payloads
        ]

    classifiers = [load_classifier(store, name) for name in catalog.models]
    outputs = {
        "versions": [
            store.vectors(name, version=version.number).words
            for name, space in catalog.spaces.items()
            for version in space.versions
        ],
        "classifiers": [
            features.words.vectors.words
            for classifier in classifiers
            for features in classifier.extractor.embeddings.values()
        ],
        "nodes": dump_store(store),
        "blocks": decode_payloads(store.payloads.read_bytes(keys)),
        "backup": decode_payloads(members),
    }
    return {kind for kind, output in outputs.items() if SECRET_WORD in repr(output)}


def assert_erased(store, tmp_path):
    assert find_leaks(store, tmp_path) == set()
    assert not check(store).problems
    rollback(store, list_version_numbers(store)[0])
    assert not store.cypher("MATCH (w:Word {text: $text}) RETURN w.text", text=SECRET_WORD)


@pytest.fixture(params=["corpus", "graph", "dictionary"])
def reload_command(request, store, tmp_path):
    """Load `SECRET_WORD` into source 'secret'; return a command to reload without it."""
    stack(store, BASE_TEXTS, name="base")
    kind, path = request.param, tmp_path / "secret.csv"
    if kind == "corpus":
        path = tmp_path / "secret.txt"
        ingest_corpus(store, write_lines(path, BOAT_TEXTS + SECRET_TEXTS))
        write_lines(path, BOAT_TEXTS)
    elif kind == "graph":
        ingest_graph(store, write_lines(path, [*EDGES, SECRET_EDGE]))
        write_lines(path, EDGES)
    else:
        ingest_dictionary(store, write_dictionary(path, [*PAIRS, SECRET_PAIR]))
        write_dictionary(path, PAIRS)
    stack(store)
    keep_version(store, 2)
    train_model(store)
    train(store, seed=1)
    train(store, space="both", sources=["base", "secret"], dimensions=8)
    assert find_leaks(store, tmp_path) == {"versions", "classifiers", "nodes", "blocks", "backup"}
    return ["ingest", kind, path]


def test_removal_erases_name(reload_command, store, tmp_path):
    remove_source(store, "secret")
    assert list_version_numbers(store) == [1, 4]
    assert_erased(store, tmp_path)


def test_replacement_lists_deletions_and_erases_name(reload_command, cli, store, tmp_path):
    before = dump_store(store)
    listing = cli(*reload_command, "--replace", expect=1).stderr
    assert "versions 2 (kept), 3 of space 'embedding'; it will be refitted" in listing
    assert "version 1 of space 'both'" in listing
    assert "classifier 'topics'" in listing
    assert dump_store(store) == before

    assert "Run `lexistack stack` to refit" in cli(*reload_command, "--replace", "--yes").stderr
    assert find_leaks(store, tmp_path) == set()
    assert (list_version_numbers(store), store.catalog.models) == ([1, 3], {})
    assert "owl" in store.vectors("both")

    assert [change.space for change in stack(store).spaces] == ["embedding", "both"]
    assert (list_version_numbers(store), list_version_numbers(store, "both")) == ([1, 4], [2])
    assert_erased(store, tmp_path)


def test_stack_with_replace_equals_fit_without_documents(store, tmp_path):
    path = write_lines(tmp_path / "notes.txt", BASE_TEXTS)
    stack(store, path)
    train_model(store, "early")
    stack(store, write_lines(path, BASE_TEXTS + SECRET_TEXTS))
    train_model(store, "late")
    store.pin(2)
    stack(store, write_lines(path, BASE_TEXTS + BOAT_TEXTS), replace=True)
    with pytest.raises(NotFoundError, match="no version 2"):
        store.vector(SECRET_WORD)
    store.unpin()
    # Version 1 and its classifier were trained only on retained documents.
    assert (list_version_numbers(store), list(store.catalog.models)) == ([1, 3], ["early"])
    train(store, space="fresh")
    replaced, refitted = (store.vectors(space).matrix for space in ("embedding", "fresh"))
    np.testing.assert_allclose(replaced @ replaced.T, refitted @ refitted.T, atol=1e-4)
    assert_matches_model(store, {"notes": BASE_TEXTS + BOAT_TEXTS})
    assert_erased(store, tmp_path)


def test_replacement_without_deletions_needs_no_confirmation(cli, store, tmp_path):
    path = write_lines(tmp_path / "notes.txt", BASE_TEXTS + SECRET_TEXTS)
    stack(store, path)
    cli("stack", write_lines(path, BASE_TEXTS + SECRET_TEXTS + BOAT_TEXTS), "--replace")
    assert list_version_numbers(store) == [1, 2]
    cli("stack", write_lines(path, BASE_TEXTS + BOAT_TEXTS), "--replace", "--yes")
    assert list_version_numbers(store) == [3]
    assert_erased(store, tmp_path)


def test_replacement_keeps_versions_trained_on_inherited_documents(store, tmp_path):
    stack(store, BASE_TEXTS + SECRET_TEXTS, name="first")
    keep_version(store, 1)
    train_model(store, "early")
    stack(store, SECRET_TEXTS + BOAT_TEXTS, name="second", on_duplicate="skip")
    train_model(store, "late")
    train(store, space="alone", sources=["first"], dimensions=8)
    losses = []
    stack(store, BASE_TEXTS, name="first", replace=True, confirm=losses.extend)
    assert losses == ["version 1 of space 'alone'; it will be refitted"]
    assert list_version_numbers(store) == [1, 2, 3]
    assert list(store.catalog.models) == ["early", "late"]
    assert SECRET_WORD in store.vectors(version=1)
    for model in store.catalog.models.values():
        assert not find_reduced_sources(store.catalog, model.spaces["embedding"])

    # The versions now depend on the documents that 'second' inherited.
    stack(store, BOAT_TEXTS, name="second", replace=True)
    assert (list_version_numbers(store), store.catalog.models) == ([4], {})
    assert_erased(store, tmp_path)


def test_restoring_documents_before_refit_restores_words(store, tmp_path):
    stack(store, BASE_TEXTS + SECRET_TEXTS, name="notes")
    ingest_corpus(store, BASE_TEXTS, name="notes", replace=True)
    with pytest.raises(InputError, match="cannot be kept"):
        keep_version(store, 1)
    ingest_corpus(store, BASE_TEXTS + SECRET_TEXTS, name="notes", replace=True)
    stack(store)
    assert SECRET_WORD in store


def test_dictionary_reload_erases_name_and_keeps_versions(store, tmp_path, caplog):
    stack(store, BASE_TEXTS, name="base")
    path = write_dictionary(tmp_path / "terms.csv", [*PAIRS, SECRET_PAIR])
    ingest_dictionary(store, path)
    stack(store)
    train_model(store)
    assert ingest_dictionary(store, write_dictionary(path, PAIRS)).dropped == 1
    assert "Classifier 'topics' has lost removed words" in caplog.text
    assert list_version_numbers(store) == [1, 2]
    assert store.vectors().inferred_words == len(["canoe", "yacht", "raven"])
    assert load_classifier(store, "topics").predict([" ".join(TOPICS["tools"])]) == ["tools"]
    assert_erased(store, tmp_path)


@pytest.mark.parametrize("has_corpus", [True, False])
def test_classifier_on_imported_space_predicts_after_redaction(has_corpus, store, tmp_path):
    words = sorted(set(" ".join(BASE_TEXTS).split()))
    rows = np.random.default_rng(0).standard_normal((len(words), 8))
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(words, rows, strict=True))
    ingest_vectors(store, write_lines(tmp_path / "glove.txt", lines))
    if has_corpus:
        ingest_corpus(store, BASE_TEXTS, name="base")
    path = write_dictionary(tmp_path / "terms.csv", [*PAIRS, SECRET_PAIR])
    ingest_dictionary(store, path)
    stack(store)
    train_model(store)

    def read_weights():
        return load_classifier(store, "topics").extractor.embeddings["embedding"].words(words)[1]

    expected = read_weights()
    assert "classifiers" in find_leaks(store, tmp_path)
    ingest_dictionary(store, write_dictionary(path, PAIRS))
    assert load_classifier(store, "topics").predict([" ".join(TOPICS["tools"])]) == ["tools"]
    np.testing.assert_allclose(read_weights(), expected)
    assert_erased(store, tmp_path)


def test_removing_imported_space_deletes_dependent_classifiers(store, tmp_path):
    stack(store, BASE_TEXTS, name="base")
    trained = store.vectors()
    rows = {word: trained[word] for word in trained.words} | {SECRET_WORD: trained["owl"]}
    lines = (" ".join([word, *map(str, row)]) for word, row in rows.items())
    ingest_vectors(store, write_lines(tmp_path / "glove.txt", lines), space="glove")
    stack(store)
    train_model(store, "imported", spaces=["glove"])
    train_model(store, "trained")
    assert "classifiers" in find_leaks(store, tmp_path)
    losses = []
    remove_space(store, "glove", confirm=losses.extend)
    assert [loss.partition(",")[0] for loss in losses] == [
        "versions 1 (kept)",
        "classifier 'imported'",
    ]
    assert list(store.refresh().models) == ["trained"]
    assert_erased(store, tmp_path)


def replace_without_erasure(store, name, texts):
    """Emulate `--replace` of earlier releases, which kept the old versions."""
    ingest_corpus(store, texts, name="staged", on_duplicate="count")
    with store.open_writer("test") as writer:
        job = Job(writer, ignore_progress)
        parts = job.catalog.corpora["staged"].parts
        drop_source(job, "staged")
        drop_source(job, name)
        add_parts(job, name, "corpus", [replace(part, dependencies=[]) for part in parts])
        job.update_catalog(is_redacted=False)
        job.commit()


def test_first_job_redacts_store_of_earlier_release(store, tmp_path):
    stack(store, BASE_TEXTS + SECRET_TEXTS, name="notes")
    keep_version(store, 1)
    train_model(store)
    replace_without_erasure(store, "notes", BASE_TEXTS)
    assert {"versions", "classifiers", "nodes"} <= find_leaks(store, tmp_path)
    stack(store)
    assert (list_version_numbers(store), list(store.catalog.models)) == ([1, 2], ["topics"])
    assert_erased(store, tmp_path)


def test_no_op_first_job_redacts_and_keeps_rollback(cli, store, tmp_path):
    stack(store, BASE_TEXTS + SECRET_TEXTS, name="notes")
    train(store, seed=1)
    rollback(store)
    replace_without_erasure(store, "notes", BASE_TEXTS)
    assert "versions" in find_leaks(store, tmp_path)
    cli("config", "--on-duplicate", "refuse")
    assert find_leaks(store, tmp_path) == set()
    assert store.refresh().space("embedding").current.change == "rollback to 1"


def test_redaction_runs_only_for_jobs_that_remove_words(store, tmp_path, monkeypatch):
    stack(store, BASE_TEXTS, name="base")
    path = write_dictionary(tmp_path / "terms.csv", [*PAIRS, SECRET_PAIR])
    ingest_dictionary(store, path)
    stack(store)
    train_model(store)
    spy = Mock(wraps=redact_versions)
    monkeypatch.setattr("graphstore.transaction.job.redact_versions", spy)
    block(store, "fig", "date")
    configure(store, keep_versions=9)
    stack(store, BOAT_TEXTS, name="base")
    rollback(store)
    assert spy.call_count == 0
    ingest_dictionary(store, write_dictionary(path, PAIRS))
    configure(store, keep_versions=8)
    assert spy.call_count == 1
    assert find_leaks(store, tmp_path) == set()


def test_merge_copies_no_removed_name(store, other, tmp_path):
    stack(other, BASE_TEXTS + SECRET_TEXTS, name="notes")
    train_model(other)
    replace_without_erasure(other, "notes", BASE_TEXTS)
    merge(store, other)
    assert list(store.refresh().models) == ["topics"]
    assert_erased(store, tmp_path)


def test_cache_evicts_name_removed_by_remote_client(store, store_directory, monkeypatch):
    monkeypatch.setattr(disk_cache, "_MIN_ENTRY_BYTES", 0)
    monkeypatch.setattr(disk_cache, "_MIN_FREE_BYTES", 0)
    server = ManagedServer(store_directory)

    def is_cached():
        return any(
            SECRET_WORD.encode() in path.read_bytes() for path in server.cache_directory.iterdir()
        )

    stack(store, BASE_TEXTS, name="base")
    stack(store, SECRET_TEXTS, name="secret")
    with WordStore.open(store_directory) as local:
        local.explain(SECRET_WORD, "owl")
    assert is_cached()
    address = server.resolve_address(ignore_progress)
    with WordStore.connect(address.uri, (address.username, address.password)) as remote:
        remove_source(remote, "secret")
    with WordStore.open(store_directory) as local, pytest.raises(UnknownWordError):
        local.explain(SECRET_WORD, "owl")
    assert not is_cached()
