"""A real Dask cluster produces the same blocks as a local run, or fails and changes nothing."""

import gzip
import json
import shutil
import socket
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from unicodedata import normalize

import numpy as np
import pyarrow
import pytest
from http_server import PASSWORD, serve_directory
from polling import wait_until
from pyarrow import parquet
from reference_model import assert_matches_model, dump_store, generate_topic_texts, write_lines

from benchmarks.loopback_cluster import LoopbackCluster
from graphstore.errors import InputError, UnavailableError
from graphstore.progress import ignore_progress
from graphstore.sparse.array_codec import pack_fields
from graphstore.transaction.job import Job
from ingest import ingest_corpus
from ingest.cluster import count_pass, hash_pass, session, tasks
from ingest.cluster.partitions import Partition, find_head, read_partition
from ingest.cluster.versions import collect_versions
from ingest.corpus.file_listing import list_files
from ingest.formats.documents import DocumentLayout
from ingest.jobs.loading import load_corpus
from ingest.jobs.settings import set_rules

A, B, C = (generate_topic_texts("fruit", "tools", documents=8, seed=seed) for seed in (1, 2, 3))
LONG_CORPUS = generate_topic_texts(
    "fruit", "birds", documents=1500, extra=["слово", "new york", "mice"]
)
RECORDS = [
    json.dumps({"id": n, "text": text}, ensure_ascii=False) for n, text in enumerate(LONG_CORPUS)
]
COUNTING_STAGE = "Counting on the workers"


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with LoopbackCluster(tmp_path_factory.mktemp("dask")) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster, monkeypatch):
    """Two workers, with tasks small enough to make the reduction tree several levels deep."""
    monkeypatch.setattr(hash_pass, "MIN_TASK_BYTES", 100)
    monkeypatch.setattr(hash_pass, "MAX_TASK_BYTES", 60_000)
    monkeypatch.setattr(count_pass, "GRAPHS_PER_SUM", 2)
    monkeypatch.setattr(count_pass, "BATCH_LENGTH", 60_000)
    shared_cluster.scale_workers(2)
    return shared_cluster


@pytest.fixture
def submitted_tasks(monkeypatch):
    """The name and the arguments of each task."""
    calls, submit = [], session.Session.submit

    def record_submit(self, task, *arguments, **options):
        calls.append((task.__name__, None if task is tasks.sum_results else arguments))
        return submit(self, task, *arguments, **options)

    monkeypatch.setattr(session.Session, "submit", record_submit)
    return calls


@contextmanager
def compare_loads(store, cluster, **rules):
    """Yield a function that loads locally and on `cluster`, and asserts equal catalogs."""
    with store.open_writer("test", ignore_progress) as writer:
        job = Job(writer, ignore_progress)
        set_rules(job, **rules)

        def load_and_compare(corpus, progress=ignore_progress, **options):
            before, job.progress = job.catalog, ignore_progress
            local = load_corpus(job, corpus, **options), job.catalog
            job.catalog, job.progress = before, progress
            distributed = load_corpus(job, corpus, scheduler=cluster.client, **options), job.catalog
            assert distributed == local
            return local[0]

        yield load_and_compare


def trigger_at_stage(stage, action, fraction=0):
    """Return a progress callback that calls `action` once `fraction` of `stage` is done."""
    pending = [action]

    def on_progress(message, done=None, total=None):
        if message == stage and pending and done >= fraction * (total or 0):
            pending.pop()()

    return on_progress


def assert_no_tasks(cluster):
    def count_tasks(dask_scheduler):
        return len(dask_scheduler.tasks)

    wait_until(lambda: cluster.client.run_on_scheduler(count_tasks) == 0)


def test_scheduler_option_gives_exact_counts(cli, store, cluster, tmp_path, monkeypatch):
    write_lines(tmp_path / "mail/a.txt", A)
    write_lines(tmp_path / "mail/b.txt", B)
    (tmp_path / "mail/c.png").write_bytes(b"\x89PNG\0")
    monkeypatch.chdir(tmp_path)
    stderr = cli("stack", "mail", "--scheduler", cluster.address).stderr
    assert "c.png" in stderr
    assert COUNTING_STAGE in stderr
    options = ("--scheduler", cluster.address.removeprefix("tcp://"))
    cli("ingest", "corpus", "-", *options, input="\n".join(C))
    assert_matches_model(store, {"mail": A + B, "stdin": C})
    assert_no_tasks(cluster)


def test_large_file_is_distributed_in_every_format(store, cluster, submitted_tasks, tmp_path):
    write_lines(tmp_path / "a.txt", LONG_CORPUS)
    write_lines(tmp_path / "a.jsonl", RECORDS)
    write_lines(tmp_path / "a.csv", ["id,text", *(f'1,"{text}\nand more"' for text in LONG_CORPUS)])
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress((tmp_path / "a.jsonl").read_bytes()))
    parquet.write_table(pyarrow.table({"text": LONG_CORPUS}), tmp_path / "a.parquet")
    for path in sorted(tmp_path.iterdir()):
        submitted_tasks.clear()
        with compare_loads(store, cluster) as load:
            assert load(path).documents == len(LONG_CORPUS)
        names = [name for name, _ in submitted_tasks]
        assert (names.count("scan_partitions") > 1) == (path.name in ("a.txt", "a.jsonl"))
        assert names.count("count_files") > 1
        assert "count_texts" not in names


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\n\n"], ids=["lf", "crlf", "blank"])
def test_byte_ranges_yield_each_line_once(tmp_path, separator):
    # Lines that would be detected as another format at the start of a file.
    texts = [*LONG_CORPUS[:1200], "id,text", '{"text": "fig"}', "BZh9 é", "last"]
    path = tmp_path / "a.txt"
    path.write_bytes(b"\xef\xbb\xbf" + separator.join(texts).encode())
    (file,), options = list_files([path], ignore_progress).files, DocumentLayout()
    head = find_head(file, options)
    bounds = [0, head.size, *range(file.size - 45, file.size + 1)]
    partitions = map(Partition, [file] * 99, [head] * 99, bounds, bounds[1:])
    assert [
        text
        for partition in partitions
        for text in read_partition(partition, options, ignore_progress)
    ] == texts
    assert find_head(file, DocumentLayout(documents="paragraph")) is None


def test_large_field_packs_identically_on_any_thread():
    fields = {"counts": np.random.default_rng(0).integers(0, 1 << 40, 200_000)}
    with ThreadPoolExecutor(1) as pool:
        assert {pack_fields(fields) for _ in range(10)} == {
            pool.submit(pack_fields, fields).result()
        }


def test_cluster_detects_same_new_documents(store, cluster, tmp_path):
    directory = tmp_path / "old/logs"
    with compare_loads(store, cluster) as load:
        write_lines(directory / "app.txt", LONG_CORPUS)
        write_lines(directory / "note.txt", A + A[:1])
        assert load(directory).changed
        assert not load(directory).changed
        assert not load(directory, name="again").changed
        write_lines(
            directory / "app.txt",
            B[:3] + LONG_CORPUS[:2000] + LONG_CORPUS[:2] + LONG_CORPUS[2000:] + B[3:],
        )
        assert load(directory).documents == len(B) + 2
        directory = shutil.move(tmp_path / "old", tmp_path / "new") / "logs"
        (directory / "app.txt").rename(directory / "app.1.txt")
        write_lines(directory / "app.txt", C)
        assert load(directory).documents == len(C)
        assert (
            load(
                write_lines(directory / "app.txt", C + A[:5]), name="later", on_duplicate="count"
            ).documents
            == 5
        )
        write_lines(directory / "app.1.txt", LONG_CORPUS[:100])
        assert load(directory, replace=True, on_duplicate="skip").dropped > 2000
        assert load(B + LONG_CORPUS, name="logs").changed


def test_cluster_rejects_or_skips_overlaps(store, cluster, tmp_path):
    texts = [f"слово й {text}" for text in A + B + C]
    first = write_lines(tmp_path / "first.txt", texts[:30])
    second = write_lines(tmp_path / "second.txt", [normalize("NFD", text) for text in texts[20:]])
    with pytest.raises(InputError, match="10 of its 28 documents"):
        ingest_corpus(store, [first, second], scheduler=cluster.client)
    with compare_loads(store, cluster) as load:
        load(first)
        assert load(second, on_duplicate="skip").skipped == 10
        assert load([*texts[:5], "fig saw"], name="third", on_duplicate="skip").documents == 1


def test_cluster_applies_phrases_lemmas_and_tokens(store, cluster, tmp_path):
    rules = {"language": "en", "lemmas": True, "phrases": ["new york"], "stop_words": ["of"]}
    with compare_loads(store, cluster, window=3, **rules) as load:
        with_rules = load(write_lines(tmp_path / "a.txt", LONG_CORPUS[:40]))
        pretokenized = load(write_lines(tmp_path / "b.txt", LONG_CORPUS[:40]), tokenized=True)
        assert with_rules.tokens < pretokenized.tokens == len(" ".join(LONG_CORPUS[:40]).split())
        assert load([text.split() for text in A] + B, name="mixed").changed


@pytest.mark.parametrize("supports_ranges", [True, False])
def test_workers_read_urls(store, cluster, submitted_tasks, tmp_path, supports_ranges):
    write_lines(tmp_path / "a.jsonl", RECORDS)
    write_lines(tmp_path / "bad.jsonl", [*RECORDS[:3], "{"])
    with (
        serve_directory(tmp_path, supports_ranges=supports_ranges) as url,
        compare_loads(store, cluster) as load,
    ):
        assert load(f"{url}/a.jsonl").documents == len(LONG_CORPUS)
        assert (
            [name for name, _ in submitted_tasks].count("scan_partitions") > 1
        ) == supports_ranges
    with (
        serve_directory(tmp_path) as url,
        pytest.raises(InputError, match="jsonl, line 4") as caught,
    ):
        ingest_corpus(store, f"{url}/bad.jsonl", scheduler=cluster.client)
    assert PASSWORD not in str(caught.getrepr(style="native")) + cluster.log.read_text()


def test_parse_error_in_partition_reports_file_line(store, cluster, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [*RECORDS[:2500], '{"text": ', *RECORDS[2500:]])
    with pytest.raises(InputError, match=r"a\.jsonl, line 2501") as caught:
        ingest_corpus(store, path, scheduler=cluster.client)
    assert (str(caught.value.path), caught.value.line) == (str(path), 2501)


@pytest.mark.parametrize(
    ("modify_file", "message"),
    [
        (lambda path: write_lines(path, A + B), "changed while"),
        (lambda path: write_lines(path, A[::-1]), "changed while"),
        (lambda path: path.unlink(), "cannot be read by the worker tcp://127.0.0.1"),
    ],
    ids=["extended", "same size", "deleted"],
)
def test_file_modified_between_passes_is_rejected(store, cluster, tmp_path, modify_file, message):
    ingest_corpus(store, C, name="earlier")
    path, before = write_lines(tmp_path / "a.txt", A), dump_store(store)
    progress = trigger_at_stage("Finding the new documents", lambda: modify_file(path))
    with pytest.raises(InputError, match=message):
        ingest_corpus(store, path, scheduler=cluster.client, progress=progress)
    assert dump_store(store) == before


def test_file_unreadable_by_workers_is_rejected(store, cluster):
    import fsspec

    fsspec.filesystem("memory").pipe("/only-here.txt", b"fig plum")
    with pytest.raises(InputError, match="txt: cannot be read by the worker"):
        ingest_corpus(store, "memory://only-here.txt", scheduler=cluster.client)


@pytest.mark.parametrize("changes_during_load", [False, True])
def test_worker_with_other_tokenizer_version_is_rejected(
    store, cluster, tmp_path, changes_during_load
):
    def set_tokenizer_version(version):
        cluster.client.run(lambda: collect_versions().update(tokenizer=version))

    progress = trigger_at_stage("Finding the new documents", lambda: set_tokenizer_version("0"))
    try:
        set_tokenizer_version(collect_versions()["tokenizer"] if changes_during_load else "0")
        with pytest.raises(UnavailableError, match=r"worker tcp://\S+ has tokenizer 0, where"):
            path = write_lines(tmp_path / "a.txt", A)
            ingest_corpus(store, path, scheduler=cluster.client, progress=progress)
    finally:
        set_tokenizer_version(collect_versions()["tokenizer"])
    assert not store.refresh().sources


def test_unreachable_scheduler_error_names_address(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "CONNECT_SECONDS", 0.2)
    path = write_lines(tmp_path / "a.txt", A)
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        host_port = f"127.0.0.1:{unused_socket.getsockname()[1]}"
        for address in (host_port, f"tcp://me:{PASSWORD}@{host_port}"):
            stderr = cli("stack", path, "--scheduler", address, expect=1).stderr
            assert f"No Dask scheduler answers at tcp://{host_port}" in stderr


def test_interrupt_cancels_pending_and_running_tasks(store, cluster, tmp_path):
    def raise_interrupt():
        raise KeyboardInterrupt

    path = write_lines(tmp_path / "a.txt", LONG_CORPUS)
    # The traceback in `caught` keeps every future alive.
    with pytest.raises(KeyboardInterrupt) as caught:
        ingest_corpus(
            store,
            path,
            scheduler=cluster.client,
            progress=trigger_at_stage(COUNTING_STAGE, raise_interrupt),
        )
    assert_no_tasks(cluster)
    assert caught and not store.refresh().sources

    def run_until_cancelled(status_path):
        check_cancelled = tasks._TaskMonitor()
        status_path.write_text("started")
        try:
            for _ in range(400):
                check_cancelled("Reading", 0)
                time.sleep(0.05)
        except CancelledError:
            status_path.write_text("stopped")

    def wait_for_status(text):
        wait_until(lambda: status_path.exists() and status_path.read_text() == text)

    status_path = tmp_path / "mark"
    with session.open_session(cluster.client, ignore_progress) as cluster_session:
        cluster_session.submit(run_until_cancelled, status_path)
        wait_for_status("started")
    wait_for_status("stopped")


def test_load_recovers_from_worker_loss_unless_none_remain(store, cluster, tmp_path, monkeypatch):
    def kill_worker_with_results():
        result_counts = cluster.client.run_on_scheduler(
            lambda dask_scheduler: {
                worker.name: sum("scan-partitions" not in task.key for task in worker.has_what)
                for worker in dask_scheduler.workers.values()
            }
        )
        assert max(result_counts.values()), "the killed worker must hold finished results"
        cluster.kill_worker(max(result_counts, key=result_counts.get))

    path = write_lines(tmp_path / "a.txt", 2 * LONG_CORPUS)
    with compare_loads(store, cluster) as load:
        assert load(
            path, progress=trigger_at_stage(COUNTING_STAGE, kill_worker_with_results, fraction=0.3)
        ).changed
    (last_worker,) = cluster.workers
    monkeypatch.setattr(session, "WORKER_SECONDS", 0.1)
    for progress in (
        trigger_at_stage(COUNTING_STAGE, lambda: cluster.kill_worker(last_worker), fraction=0.3),
        ignore_progress,
    ):
        with pytest.raises(UnavailableError, match="has no workers"):
            ingest_corpus(store, path, scheduler=cluster.client, progress=progress)
    assert not store.refresh().sources
