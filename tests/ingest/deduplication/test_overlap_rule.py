"""Overlapping inputs are refused, skipped or counted, and never silently counted twice."""

import gzip
import logging
import random
import tempfile
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from reference_model import assert_matches_model, dump_store, generate_topic_texts, write_lines

from graphstore.errors import InputError
from graphstore.progress import ignore_progress
from graphstore.transaction.job import Job, run_job
from ingest import configure, ingest_corpus
from ingest.deduplication import document_index
from ingest.deduplication.digests import digest_content
from ingest.jobs.loading import load_corpus
from ingest.jobs.staging import put_documents

TEXTS = generate_topic_texts("fruit", "tools", documents=35, seed=1)
WEEKS = [TEXTS[:30], TEXTS[20:50], TEXTS[40:]]
ACCENTED = [f"café {text}" for text in TEXTS]


def decompose_texts(texts):
    return [normalize("NFD", text) for text in texts]


def assert_refused(store, corpus, match="on_duplicate='skip'", **options):
    before = store.refresh()
    with pytest.raises(InputError, match=match):
        ingest_corpus(store, corpus, **options)
    assert store.refresh() == before


def test_overlapping_sources_are_refused_then_skipped(cli, store, tmp_path):
    paths = [write_lines(tmp_path / f"week{n}.txt", texts) for n, texts in enumerate(WEEKS)]
    cli("stack", paths[0])
    error = " ".join(cli("stack", paths[1], expect=1).stderr.split())
    assert "overlaps source 'week0': 10 of its 30 documents, with 33% of its tokens" in error
    for path in paths[1:]:
        loaded = cli("stack", path, "--on-duplicate", "skip", "--json")["loaded"]
        assert (loaded["documents"], loaded["skipped"], loaded["repeated"]) == (20, 10, 0)
    assert_matches_model(store, {"week0": TEXTS[:30], "week1": TEXTS[30:50], "week2": TEXTS[50:]})


def test_overlapping_files_in_one_load_are_counted_once(store, tmp_path):
    for number, texts in enumerate(WEEKS):
        write_lines(tmp_path / f"week{number}.txt", texts)
    assert_refused(store, tmp_path, r"week1\.txt overlaps .*week0\.txt.* overlap: .*week2\.txt")
    assert ingest_corpus(store, tmp_path, name="all", on_duplicate="skip").skipped == 20
    assert_matches_model(store, {"all": TEXTS})
    before = dump_store(store)
    assert not ingest_corpus(store, tmp_path, name="all").changed
    assert dump_store(store) == before


def test_overlap_rule_applies_to_stdin_and_iterables(cli, store):
    cli("ingest", "corpus", "-", input="\n".join(WEEKS[0]))
    result = cli("ingest", "corpus", "-", input="\n".join(WEEKS[1]), expect=1)
    assert "overlaps source 'stdin'" in result.stderr
    cli("ingest", "corpus", "-", "--on-duplicate", "skip", input="\n".join(WEEKS[1]))
    assert_refused(store, iter(WEEKS[2]), name="stdin")
    ingest_corpus(store, iter(WEEKS[2]), name="stdin", on_duplicate="skip")
    assert not ingest_corpus(store, WEEKS[2], name="stdin").changed
    assert ingest_corpus(store, [*TEXTS, "fig saw"], name="stdin").documents == 1
    assert_matches_model(store, {"stdin": [*TEXTS, "fig saw"]})


def write_cumulative_export(directory):
    write_lines(directory / "cumulative.txt", TEXTS)
    return directory, TEXTS


def write_compressed_copy(directory):
    (directory / "x.txt.gz").write_bytes(gzip.compress((directory / "x.txt").read_bytes()))
    return directory, WEEKS[0]


def write_renamed_and_trimmed(directory):
    (directory / "x.txt").unlink()
    write_lines(directory / "y.txt", WEEKS[0][10:])
    return directory, WEEKS[0]


def write_sample(directory):
    return write_lines(directory.with_name("sample.txt"), WEEKS[0][::5]), WEEKS[0]


@pytest.mark.parametrize(
    "write_input",
    [write_cumulative_export, write_compressed_copy, write_renamed_and_trimmed, write_sample],
)
def test_overlap_is_refused_unless_skipped(store, tmp_path, write_input):
    directory = write_lines(tmp_path / "exports/x.txt", WEEKS[0]).parent
    ingest_corpus(store, directory)
    corpus, expected = write_input(directory)
    assert_refused(store, corpus)
    ingest_corpus(store, corpus, on_duplicate="skip")
    sample = {"sample": []} if write_input is write_sample else {}
    assert_matches_model(store, {"exports": expected} | sample)


def test_file_extended_with_other_files_documents_is_refused(store, tmp_path):
    write_lines(tmp_path / "archive.txt", TEXTS[:30])
    write_lines(tmp_path / "latest.txt", TEXTS[30:50])
    ingest_corpus(store, tmp_path, name="all")
    write_lines(tmp_path / "latest.txt", TEXTS)
    assert_refused(store, tmp_path, name="all")


@pytest.mark.parametrize("cumulative_count", [40, 60])
def test_files_are_recognized_after_cumulative_export(store, tmp_path, cumulative_count):
    weeks = [write_lines(tmp_path / f"w{n}.txt", TEXTS[20 * n : 20 * n + 20]) for n in range(3)]
    cumulative = write_lines(tmp_path / "cumulative.txt", TEXTS[:cumulative_count] + TEXTS[68:])
    for corpus in (weeks[:2], cumulative):
        ingest_corpus(store, corpus, name="t")
    assert not ingest_corpus(store, weeks[0], name="t").changed
    assert ingest_corpus(store, weeks, name="t").documents == 60 - cumulative_count
    assert not ingest_corpus(store, [*weeks, cumulative], name="t").changed
    assert_matches_model(store, {"t": TEXTS[:60] + TEXTS[68:]})


def test_renamed_file_is_recognized_after_directory_move(store, tmp_path):
    for number, text in enumerate(TEXTS[:10]):
        write_lines(tmp_path / f"old/{number}.txt", [text])
    ingest_corpus(store, tmp_path / "old", name="notes")
    directory = (tmp_path / "old").rename(tmp_path / "new")
    assert not ingest_corpus(store, directory, name="notes").changed
    (directory / "0.txt").rename(directory / "renamed.txt")
    assert not ingest_corpus(store, directory, name="notes").changed
    assert_matches_model(store, {"notes": TEXTS[:10]})


def test_on_duplicate_argument_overrides_store_default(cli, store):
    ingest_corpus(store, WEEKS[0], name="first")
    assert cli("config", "--on-duplicate", "skip", "--json")["on_duplicate"] == "skip"
    assert_refused(store, WEEKS[1], name="second", on_duplicate="refuse")
    ingest_corpus(store, WEEKS[1], name="second")
    configure(store, on_duplicate="count")
    assert ingest_corpus(store, WEEKS[2], name="third").repeated == 10
    assert_matches_model(store, {"first": WEEKS[0], "second": TEXTS[30:50], "third": WEEKS[2]})
    assert_refused(store, WEEKS[2], "on_duplicate is 'drop'", name="x", on_duplicate="drop")
    with pytest.raises(InputError, match="on_duplicate is 'drop'"):
        configure(store, on_duplicate="drop")


def test_overlap_threshold_is_five_percent_of_tokens(store, caplog):
    short_texts = [f"thanks {name}" for name in ("ann", "bob", "cy", "di", "ed", "flo")]
    ingest_corpus(store, short_texts + TEXTS[:20], name="first")
    # 12 of 240 tokens, then 12 of 241; a quarter of the documents in both cases.
    assert_refused(store, short_texts + TEXTS[20:39], name="second")
    second = [*short_texts, *TEXTS[20:39], "fig"]
    with caplog.at_level(logging.WARNING, "lexistack"):
        assert ingest_corpus(store, second, name="second").repeated == 6
    assert "6 documents repeat ones from other files" in caplog.text
    assert_matches_model(store, {"first": short_texts + TEXTS[:20], "second": second})


def test_repeats_inside_one_file_are_counted(store, tmp_path):
    path = write_lines(tmp_path / "a.txt", 2 * WEEKS[0])
    assert ingest_corpus(store, path).repeated == 0
    assert ingest_corpus(store, write_lines(path, 3 * WEEKS[0])).documents == 30
    ingest_corpus(store, 4 * WEEKS[0][:5], name="b", on_duplicate="skip")
    assert_matches_model(store, {"a": 3 * WEEKS[0], "b": WEEKS[0][:5]})


def remove_aliases(store, name):
    """Rewrite the source's parts as a release that recorded no normal forms wrote them."""
    with run_job(store, "test", ignore_progress) as job:
        source = job.catalog.corpora[name]
        (part,) = source.parts
        fields, table = job.writer.read_fields([part.documents, part.files])
        del fields["aliases"]
        part = replace(part, **put_documents(job, fields, table["reading"]))
        job.update_catalog(sources={name: replace(source, parts=(part,))})


@pytest.mark.parametrize("has_aliases", [True, False])
@pytest.mark.parametrize(("stored_form", "other_form"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_unicode_forms_match_as_one_document(store, tmp_path, stored_form, other_form, has_aliases):
    def write_texts(name, form, texts):
        return write_lines(tmp_path / name, [normalize(form, text) for text in texts])

    path = write_texts("a.txt", stored_form, ACCENTED[:30])
    ingest_corpus(store, path)
    if not has_aliases:
        remove_aliases(store, "a")
    assert not ingest_corpus(store, path).changed
    assert not ingest_corpus(store, write_texts("copy.txt", other_form, ACCENTED[:30])).changed
    assert_refused(store, write_texts("window.txt", other_form, ACCENTED[20:50]))
    assert ingest_corpus(store, write_texts("a.txt", other_form, ACCENTED[:40])).documents == 10
    assert not ingest_corpus(store, write_texts("a.txt", stored_form, ACCENTED[:40])).changed
    assert_matches_model(store, {"a": ACCENTED[:40]})


def test_long_combining_sequence_is_not_normalized():
    exact, composed, decomposed, _ = digest_content("a" + "\u0301\u0316" * 500_000)
    assert exact == composed == decomposed


@contextmanager
def open_draft(store):
    """Yield a job that is never committed, so that repeated loads are fast."""
    with store.open_writer("test", ignore_progress) as writer:
        yield Job(writer, ignore_progress)


def apply_overlap_rule(counted, files, policy):
    """Reference implementation: return the store's texts after the load, or None if refused."""
    counted = Counter(counted)
    for texts in files:
        repeats = Counter(texts) & counted
        repeated_tokens = len(" ".join(repeats.elements()).split())
        is_overlap = repeated_tokens / len(" ".join(texts).split()) >= 0.05
        if is_overlap and policy == "refuse":
            return None
        counted += Counter(texts) - repeats if is_overlap and policy == "skip" else Counter(texts)
    return counted


@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(seed=st.integers(0, 10**6), filter_bits=st.sampled_from([8, 1 << 16]))
def test_random_loads_match_reference_rule(store, monkeypatch, seed, filter_bits):
    # With 8 bits, nearly every document is a false positive.
    monkeypatch.setattr(document_index, "_FILTER_BITS", filter_bits)
    rng = random.Random(seed)
    pool = [" ".join([f"é{number}"] * rng.choice([1, 1, 2, 20])) for number in range(25)]
    counted = Counter()
    with tempfile.TemporaryDirectory() as directory, open_draft(store) as job:
        for load_index in range(5):
            files = [
                [" ".join([f"w{load_index}x{n}"] * rng.randint(1, 60)), *rng.choices(pool, k=size)]
                for n, size in enumerate(rng.choices(range(7), k=rng.randint(1, 3)))
            ]
            paths = [
                write_lines(
                    Path(directory, f"{load_index}-{n}.txt"), rng.choice([list, decompose_texts])(t)
                )
                for n, t in enumerate(files)
            ]
            policy = rng.choice(["refuse", "skip", "count"])
            if (expected := apply_overlap_rule(counted, files, policy)) is None:
                with pytest.raises(InputError, match="overlaps"):
                    load_corpus(job, paths, on_duplicate=policy)
                continue
            loaded = load_corpus(job, paths, on_duplicate=policy)
            assert loaded.documents == expected.total() - counted.total()
            counted = expected
            assert not load_corpus(job, paths).changed
            vocabulary = job.graphs.read_vocabulary(job.catalog.total_graphs)
            actual = dict(zip(vocabulary.words, vocabulary.counts.tolist(), strict=True))
            assert actual == Counter(" ".join(counted.elements()).split())
