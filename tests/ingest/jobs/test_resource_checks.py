"""Jobs under a small memory budget, and jobs that exceed the memory or disk limit."""

import shutil
from functools import partial
from pathlib import Path

import pytest
from reference_model import clear_store, write_lines

from benchmarks.scale_corpus import write_corpus
from embedders import merge, remove_source, stack, train
from graphstore.catalog import Settings
from graphstore.cypher.disk import find_store_directory
from graphstore.memory import NoRoomError
from graphstore.progress import ignore_progress
from graphstore.storage import graph_reader
from ingest import configure, ingest_corpus
from ingest.cooccurrence import count_packed
from ingest.corpus.file_listing import list_files
from ingest.formats.documents import DocumentLayout
from ingest.jobs import size_estimator


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("generated") / "text.txt"
    write_corpus(path, 1_000_000)
    return path


@pytest.fixture
def texts(corpus):
    return corpus.read_text().splitlines()


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(size_estimator, "SAMPLE_CHARACTERS", 600_000)


def patch_free_space(monkeypatch, directory, free_bytes):
    disk_usage = shutil.disk_usage
    monkeypatch.setattr(
        shutil,
        "disk_usage",
        lambda path: (
            disk_usage(path)._replace(free=free_bytes)
            if Path(path) == directory
            else disk_usage(path)
        ),
    )


def test_streamed_jobs_store_identical_payloads(store, other, texts, monkeypatch):
    def run_jobs():
        states = []
        for job in (
            partial(stack, store, texts[:6], name="first"),
            partial(stack, store, [texts[6][:2000]], name="small"),
            partial(merge, store, other),
            partial(remove_source, store, "first"),
        ):
            job()
            states.append(store.refresh().list_payload_keys())
        return states

    stack(other, texts[7:12], name="theirs")
    expected = run_jobs()
    clear_store(store)
    calls, sum_packed = [], graph_reader.sum_packed
    monkeypatch.setattr(graph_reader, "sum_packed", lambda *a: calls.append(1) or sum_packed(*a))
    monkeypatch.setenv("LEXISTACK_MEMORY", "4MB")
    assert run_jobs() == expected
    assert len(calls) >= len(expected)


def test_size_estimate_is_close_lower_bound(corpus, tmp_path):
    settings = Settings()
    graph = count_packed(corpus.read_text().splitlines(), settings.rules)
    counts = graph.vocabulary.counts
    # An image file must not count toward the estimate.
    shutil.copy(corpus, tmp_path)
    (tmp_path / "picture.png").write_bytes(b"\x89PNG" + bytes(corpus.stat().st_size))
    files = list_files([tmp_path], ignore_progress).files
    estimates = size_estimator.estimate_graph_size(files, DocumentLayout(), settings)
    actual = (len(counts), (counts >= settings.min_count).sum(), graph.weights.nnz)
    assert all(
        0.4 * size < estimate <= size for estimate, size in zip(estimates, actual, strict=True)
    )


def test_oversized_load_is_rejected_before_counting(store, store_directory, corpus, monkeypatch):
    stages = []
    with monkeypatch.context() as patch, pytest.raises(NoRoomError, match=r"allows 15\.0 MB"):
        patch.setenv("LEXISTACK_MEMORY", "15MB")
        stack(store, corpus, progress=lambda stage, *_: stages.append(stage))
    assert "Counting links" not in stages
    assert find_store_directory(store.database).samefile(store_directory)
    patch_free_space(monkeypatch, find_store_directory(store.database), 2e6)
    with pytest.raises(NoRoomError, match=r"of disk in .* 2\.0 MB free"):
        ingest_corpus(store, corpus)
    assert not store.refresh().sources


def test_large_file_with_small_graph_is_accepted(store, tmp_path, monkeypatch):
    path = tmp_path / "log.txt"
    write_lines(path, [f"job {number % 50} ended well" for number in range(150_000)])
    monkeypatch.setenv("LEXISTACK_MEMORY", "2MB")
    assert stack(store, path).loaded.tokens == 600_000


def test_non_streaming_job_over_limit_suggests_fix(store, texts, monkeypatch):
    configure(store, min_count=1, links=0)
    ingest_corpus(store, texts[:8], name="text")
    before = store.refresh()
    monkeypatch.setenv("LEXISTACK_MEMORY", "1MB")
    with pytest.raises(NoRoomError, match=r"node2vec holds the whole graph.*method='spectral'"):
        train(store, method="node2vec")
    with pytest.raises(NoRoomError, match="fewer `dimensions=`"):
        train(store)
    with pytest.raises(NoRoomError, match="Lower `links=`"):
        configure(store, links="all")
    with pytest.raises(NoRoomError, match="fewer sources"):
        store.subgraph()
    assert store.refresh() == before
