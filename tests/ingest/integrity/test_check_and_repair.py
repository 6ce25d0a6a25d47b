"""`check` detects corruption injected with plain Cypher, and `--repair` fixes it."""

from dataclasses import replace

import pytest
from crashes import SimulatedCrash, run_with_write_limit
from reference_model import write_lines

from benchmarks.faults import scenarios
from benchmarks.faults.scenarios import STEMS, Snapshot, generate_inflected_texts, read_state
from embedders import remove_source, stack
from graphstore import WordStore
from graphstore.counts import PairCounts
from graphstore.cypher.indexes import create_index
from graphstore.cypher.store_node import read_head
from graphstore.errors import StoreBusyError, StoreError
from graphstore.transaction.job import Job
from graphstore.transaction.projection import Projection
from ingest import enhance, ingest_corpus, ingest_dictionary
from ingest.integrity import check, repair

LIMIT_ONE = "WITH * LIMIT 1"
# Maps each statement to the problem that `check` must report.
CORRUPTIONS = {
    "MATCH (w:Word {text: 'baks'}) SET w.count = 1": "Word nodes: with wrong properties",
    "MATCH (w:Word {text: 'bam'}) DETACH DELETE w": "Word nodes: missing",
    "MATCH (w:Word {text: 'bar'}) REMOVE w.text": "Word nodes: without a name",
    "CREATE (:Word {text: 'stray', count: 9})": "Word nodes: stray",
    "DROP CONSTRAINT lexistack_word": "Constraints: missing",
    "CREATE (:Word {text: 'bik', count: 9})": "Word nodes: repeated",
    "DROP INDEX lexistack_block": "Indexes: missing",
    "DROP INDEX embedding": "Indexes: missing",
    "CREATE VECTOR INDEX embedding FOR (w:Word) ON w.other": "Indexes: with wrong settings",
    "MATCH (n:LexistackLock) DETACH DELETE n": "Lock: missing",
    "MATCH (w:Word {text: 'bok'}) SET w.embedding = w.embedding[1..]": "'embedding': wrong",
    "MATCH (w:Word {text: 'bom'}) REMOVE w.embedding": "'embedding': missing",
    "MATCH (w:Word {text: 'stray'}) SET w.embedding_inferred = true": "'embedding': stray",
    "MATCH (s:Source {name: 'second'}) SET s.tokens = 0": "Source nodes: with wrong properties",
    "MATCH (s:Source {name: 'first'}) DETACH DELETE s": "OCCURS_IN relationships: missing",
    "CREATE (:Source {name: 'gone', kind: 'corpus', words: 1})": "Source nodes: stray",
    "CREATE (:Source {name: 'second'})": "Source nodes: repeated",
    f"MATCH (:Space)-[r:HAS_BLOCK]->() {LIMIT_ONE} DELETE r": "Space nodes: with wrong HAS_BLOCK",
    "MATCH (:Space)-[r:TRAINED_ON]->() SET r.weight = 2": "Space nodes: with wrong TRAINED_ON",
    "MATCH (:Word {text: 'дok'})-[r:CO_OCCURS]-() SET r.weight = 0": "OCCURS relationships: wrong",
    f"MATCH (a:Word {{text: 'дom'}})-[r:CO_OCCURS]->(b) {LIMIT_ONE} "
    "CREATE (a)-[:CO_OCCURS {weight: r.weight}]->(b)": "CO_OCCURS relationships: repeated",
    "MATCH (a:Word {text: 'дor'}) CREATE (a)-[:INFERRED]->(a)": "INFERRED relationships: stray",
    "MATCH ()-[r:ANTONYM]->() DELETE r": "ANTONYM relationships: missing",
    "MATCH ()-[r {sources: ['terms']}]->() SET r.one_way = true": "NYM relationships: wrong",
}


@pytest.fixture(scope="module")
def snapshot_cache():
    return []


@pytest.fixture
def populated_store(store, tmp_path, snapshot_cache):
    """An enhanced store with a dictionary and user data, built once and then restored."""
    if snapshot_cache:
        snapshot_cache[0].restore_store(store)
        store.cypher(create_index("embedding", 8).statement, write=True)
        store.cypher("CALL db.awaitIndexes()", write=True)
        return store
    scenarios.populate_store(store)
    pairs = ["word\trelation\tother", "дak\tsynonym\tnovel", "дam\tantonym\tдar"]
    ingest_dictionary(store, write_lines(tmp_path / "terms.tsv", pairs), name="terms")
    enhance(store)
    stack(store)
    snapshot_cache.append(Snapshot.from_store(store))
    return store


def format_problems(report):
    return {f"{problem.subject}: {problem.fault}" for problem in report.problems}


def test_check_reports_all_corruption_and_interrupted_repair_resumes(populated_store, cli):
    expected_state, original = read_state(populated_store), Snapshot.from_store(populated_store)
    verified = cli("check", "--json")["verified"]
    assert verified["vectors"] == len(populated_store.vectors())
    (links,) = populated_store.cypher("RETURN COUNT { ()-[:CO_OCCURS]->() } AS n")
    assert verified["CO_OCCURS relationships"] == links["n"]
    assert Snapshot.from_store(populated_store) == original

    for statement in CORRUPTIONS:
        populated_store.cypher(statement, write=True)
    damaged, problems = (
        Snapshot.from_store(populated_store),
        format_problems(check(populated_store)),
    )
    assert [
        expected
        for expected in CORRUPTIONS.values()
        if not any(expected in problem for problem in problems)
    ] == []
    output = cli("check", expect=1).output
    assert "Word nodes: 1 stray ('stray')" in output and "check --repair" in output
    assert Snapshot.from_store(populated_store) == damaged

    assert not run_with_write_limit(12, lambda: repair(populated_store))
    assert "Repaired" in cli("check", "--repair").output
    assert read_state(populated_store) == expected_state
    assert scenarios.has_user_data(populated_store)


def test_repair_rebuilds_derived_blocks_but_not_primary_blocks(populated_store, cli):
    catalog, expected_state, original = (
        populated_store.catalog,
        read_state(populated_store),
        Snapshot.from_store(populated_store),
    )
    part = catalog.get_source("first").parts[0]
    corrupt_query = "MATCH (b:Block) WHERE b.key IN $keys SET b.data = $data"
    derived_keys = [catalog.projection, catalog.total_graphs[0].pairs, catalog.enhancement.links]
    populated_store.cypher(corrupt_query, keys=derived_keys, data=b"noise", write=True)
    for index in (0, 1):
        create = "CREATE (:Block {key: $key, index: $index, data: $data})"
        populated_store.cypher(create, key=part.graph.pairs, index=index, data=b"noise", write=True)
    assert format_problems(check(populated_store)) == {
        "Derived blocks: altered or incomplete",
        "Blocks: with surplus nodes",
    }
    assert repair(populated_store).ok
    assert read_state(populated_store) == expected_state

    original.restore_store(populated_store)
    populated_store.cypher(
        "MATCH (b:Block {key: $key}) DETACH DELETE b", key=part.documents, write=True
    )
    damaged = Snapshot.from_store(populated_store)
    output = cli("check", "--repair", expect=1).output
    assert f"{part.documents} of source 'first'" in output and "lexistack restore" in output
    assert Snapshot.from_store(populated_store) == damaged
    populated_store.cypher("MATCH (s:Lexistack) REMOVE s.catalog", write=True)
    assert repair(populated_store).needs_restore and populated_store.cypher(
        "MATCH (b:Block) RETURN b LIMIT 1"
    )


@pytest.mark.parametrize("subject", ["Sums", "Projection"])
def test_check_detects_valid_blocks_with_wrong_contents(store, subject):
    for name, stems in (("first", STEMS[:2]), ("second", STEMS[2:4])):
        ingest_corpus(store, generate_inflected_texts(stems), name=name)
    expected_state = read_state(store)
    with store.open_writer("a faulty job") as writer:
        job = Job(writer, lambda *_: None)
        if subject == "Sums":
            total = job.graphs.read_total(job.catalog.total_graphs)
            near = total.near.copy()
            near.data[:2] += (1, -1)
            job.update_catalog(
                total_graphs=(job.put_counts(PairCounts(total.vocabulary, total.weights, near)),)
            )
        else:
            projection = Projection.from_catalog(writer, job.catalog)
            doubled = replace(projection, links=projection.links * 2)
            job.update_catalog(projection=writer.put_payload(doubled.to_payload()))
        writer.commit(job.catalog)
    assert check(store).problems[0].subject == subject
    assert repair(store).ok
    assert read_state(store) == expected_state


def test_repair_fixes_unresumable_job(populated_store, store_directory):
    original, old_catalog = Snapshot.from_store(populated_store), populated_store.catalog
    remove_source(populated_store, "terms")
    expected = read_state(populated_store)
    original.restore_store(populated_store)

    def crash_at_words(message, *_):
        if message == "Writing words":
            raise SimulatedCrash

    with pytest.raises(SimulatedCrash):
        remove_source(populated_store, "terms", progress=crash_at_words)
    populated_store.cypher(
        "MATCH (b:Block {key: $key}) DETACH DELETE b", key=old_catalog.projection, write=True
    )
    with WordStore.open(store_directory) as reopened:
        assert check(reopened).problems[0].subject == "Jobs"
        assert repair(reopened).ok
    assert read_state(populated_store) == expected


def test_check_needs_lock_and_accepts_orphaned_blocks(store, store_directory):
    with pytest.raises(StoreError, match="no store"):
        check(store)
    ingest_corpus(store, generate_inflected_texts(STEMS[:2]), name="text")
    with (
        store.open_writer("slow job"),
        WordStore.open(store_directory, wait=0) as no_wait_client,
        pytest.raises(StoreBusyError, match="slow job"),
    ):
        check(no_wait_client)
    store.cypher(
        "CREATE (:Block {key: 'a', index: 0}), (:Block {key: 'b', index: 0, mine: 1}), "
        "(:Source {name: 'mine', mine: 2})<-[:OCCURS_IN]-({mine: 3})",
        write=True,
    )
    report = check(store)
    assert report.ok and report.notes[0].startswith("2 payloads")
    repair(store)
    assert not check(store).notes and not read_head(store.database).updating
    assert len(store.cypher("MATCH (n) WHERE n.mine IS NOT NULL RETURN n")) == 3
