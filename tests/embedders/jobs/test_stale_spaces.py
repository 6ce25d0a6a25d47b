"""Changed settings and dictionaries propagate to spaces, or the job fails and changes nothing."""

from dataclasses import replace

import numpy as np
import pytest
from reference_model import assert_matches_model, dump_store, generate_topic_texts, write_lines

from embedders import stack, train
from embedders.synonyms.decisions import Decision, decide
from graphstore.errors import StoreError
from graphstore.progress import ignore_progress
from graphstore.transaction.fingerprints import compute_count_digest
from graphstore.transaction.job import run_job
from ingest import configure, ingest_dictionary, rollback
from ingest.jobs.versions import set_versions

TEXTS = [*generate_topic_texts("fruit", "birds", documents=40), *["wren owl"] * 6, *["tit owl"] * 3]
PAIRS = ["crow,raven,synonym", "fig,owl,synonym", "apple,pear,synonym"]


def list_synonyms(store):
    rows = store.cypher("MATCH (a)-[:SYNONYM]->(b) RETURN a.text + ' ' + b.text AS pair")
    return sorted(row["pair"] for row in rows)


def test_min_count_change_updates_spaces_that_inherit_it(store, caplog):
    stack(store, TEXTS, name="base")
    train(store, space="fixed", min_count=5, dimensions=8)
    for min_count, expected in ((7, set()), (2, {"wren", "tit"})):
        caplog.clear()
        configure(store, min_count=min_count)
        assert "Run `store.stack()`" in caplog.text
        assert [change.space for change in stack(store).spaces] == ["embedding"]
        assert {"wren", "tit"}.intersection(store.vectors().words) == expected
        assert {"wren", "tit"}.intersection(store.vectors("fixed").words) == {"wren"}
        assert_matches_model(store, {"base": TEXTS}, min_count=min_count)


def test_stack_applies_min_count_skipped_by_earlier_release(store):
    stack(store, TEXTS, name="base")
    configure(store, min_count=7)
    with run_job(store, "test", ignore_progress) as job:
        version = job.catalog.space("embedding").current
        marked_current = replace(
            version, count_digest=compute_count_digest(job.catalog, version.config)
        )
        set_versions(job, "embedding", [marked_current])
    stack(store)
    assert "wren" not in store


def test_min_count_that_empties_space_is_rejected(store):
    stack(store, TEXTS, name="base")
    with pytest.raises(StoreError, match=r"space 'embedding'.*lower `min_count=`"):
        configure(store, min_count=10_000)
    assert store.refresh().settings.min_count == 5


def test_stack_fails_if_space_has_no_training_data(store):
    stack(store, TEXTS, name="base")
    decide(store, [Decision("crow", "owl")])
    train(store, space="mine", sources="accepted-synonyms")
    with run_job(store, "test", ignore_progress) as job:
        # With the words still listed, the version is not dropped as empty.
        (lexicon,) = job.graphs.read_lexicons([job.catalog.dictionaries["accepted-synonyms"]])
        job.put_dictionary("accepted-synonyms", lexicon.drop_pairs(lexicon.mark_pairs()))
    before = dump_store(store)
    with pytest.raises(StoreError, match="Space 'mine' would be empty"):
        stack(store, generate_topic_texts("tools"), name="more")
    assert dump_store(store) == before


def test_stack_without_path_applies_dictionary_after_rollback(store, tmp_path):
    stack(store, TEXTS, name="base")
    ingest_dictionary(store, write_lines(tmp_path / "terms.csv", PAIRS))
    stack(store)
    rollback(store)
    assert not stack(store, TEXTS, name="base").spaces
    assert "raven" not in store
    stack(store)
    assert "raven" in store


def test_reload_removes_deleted_pairs_from_graph_and_vectors(cli, store, tmp_path):
    stack(store, TEXTS, name="base")
    unrefined = store.vectors()
    path = write_lines(tmp_path / "terms.csv", PAIRS)
    ingest_dictionary(store, path)
    stack(store)
    assert store.similarity("fig", "owl") > unrefined.similarity("fig", "owl") + 0.05
    assert "Deleting 2 pairs" in cli("ingest", "dictionary", write_lines(path, PAIRS[2:])).stderr
    assert list_synonyms(store) == ["apple pear"]
    stack(store)
    for word in ("fig", "owl", "crow"):
        np.testing.assert_array_equal(store.vector(word), unrefined[word])


def test_reload_keeps_pairs_of_other_files(cli, store, tmp_path):
    def load_file(file_name, rows):
        return ingest_dictionary(store, write_lines(tmp_path / file_name, rows), name="terms")

    load_file("first.csv", PAIRS)
    second = load_file("second.csv", ["fig,owl,synonym", "tug,barge,synonym"])
    assert (second.retained, second.dropped) == (2, 0)
    first = load_file("first.csv", PAIRS[2:])
    assert (first.retained, first.dropped) == (2, 1)
    assert list_synonyms(store) == ["apple pear", "barge tug", "fig owl"]
    assert not store.cypher("MATCH (w:Word WHERE w.text IN ['crow', 'raven']) RETURN w.text")


def test_renamed_file_reloads_after_confirmation(cli, store, tmp_path):
    ingest_dictionary(store, write_lines(tmp_path / "2026.csv", PAIRS), name="terms")
    command = ["ingest", "dictionary", write_lines(tmp_path / "2027.csv", PAIRS[1:])]
    assert "1 pairs of dictionary 'terms'" in cli(*command, "--name", "terms", expect=1).stderr
    assert len(list_synonyms(store)) == 3
    cli(*command, "--name", "terms", "--yes")
    assert list_synonyms(store) == ["apple pear", "fig owl"]


def test_dictionary_of_earlier_release_reloads_by_file_name(store, tmp_path):
    path = write_lines(tmp_path / "terms.csv", PAIRS)
    ingest_dictionary(store, path)
    with run_job(store, "test", ignore_progress) as job:
        job.update_catalog(sources={"terms": replace(job.catalog.sources["terms"], files={})})
    losses = []
    ingest_dictionary(store, write_lines(path, PAIRS[2:]), confirm=losses.extend)
    assert (len(losses), list_synonyms(store)) == (1, ["apple pear"])
