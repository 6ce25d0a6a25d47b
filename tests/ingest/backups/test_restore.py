"""`backup` and `restore`, on real servers."""

import shlex
from collections import Counter
from pathlib import Path

import pytest
from reference_model import assert_spaces_written, clear_store, dump_store, generate_topic_texts

from embedders import remove_source, stack, train
from graphstore import WordStore
from graphstore.cypher.store_node import Lease
from graphstore.errors import InputError, NotFoundError, StoreError
from graphstore.server import ManagedServer
from ingest import ingest_corpus
from ingest.backups import archive, backup, restore

IGNORED_KEYS = ["catalog", "derived", "writer", "version", "data"]
SPECIAL_NAME = "x` {a:1})-[:y]->() DETACH DELETE n //\\u0060 '$z"
VALUES = """[
    true, -9223372036854775808, 1.0, -0.0, 0.0 / 0, -1.0 / 0, 4.9e-324, '', 'NaN', $odd, $bytes, [],
    date('-12345-01-02'), localtime('23:59:59.999999999'), time('01:02:03.000000004-11:30'),
    localdatetime('+999999-12-31T00:00'), datetime('2020-01-01T00:00:00.000000001-03:30'),
    datetime({datetime: datetime('2020-10-25T00:30Z'), timezone: 'Europe/Berlin'}),
    datetime({datetime: datetime('2020-10-25T01:30Z'), timezone: 'Europe/Berlin'}),
    datetime({year: 1800, timezone: 'Europe/Berlin'}),
    duration({months: 14, days: -40, seconds: -3, nanoseconds: 1}),
    point({x: 1, y: 0.1}), point({x: 1, y: 2, z: 3}), point({latitude: 50.45, longitude: 30.5}),
    point({latitude: 1, longitude: 2, height: 3})
]"""
CREATE_USER_DATA = f"""
    MATCH (boat:Word {{text: 'boat'}})-[link:CO_OCCURS]-(), (boat)-[synonym:SYNONYM]-(),
        (:Word {{text: 'soup'}})-[seen:OCCURS_IN]->(), (space:Space)-[trained:TRAINED_ON]->(),
        (space)-[has:HAS_BLOCK]->(block), (head:Lexistack), ()-[inferred:INFERRED]->()
    WITH * LIMIT 1
    CREATE (boat)<-[theirs:$($odd)]-(note:$($odd)), (boat)-[:ITSELF]->(boat),
        (boat)-[:SAME]->(), (boat)-[:SAME]->(), (space)-[:TWICE]->(note), (space)-[:TWICE]->(note),
        (boat)-[:BROADER {{weight: 2}}]->(:Word {{text: 'craft'}}), (note)-[:FAR]->(:Unrelated)
    SET boat:$($odd), space:Mine, synonym[$odd] = 1, seen.a = 2, trained.a = 3, has.a = 4,
        block.a = 5, head.a = 6, inferred.a = 7
    WITH *, {VALUES} AS values
    UNWIND range(0, size(values) - 1) AS i
    WITH *, values[i] AS value, $odd + i AS key
    SET boat[key] = value, link[key] = value, note[key] = value, theirs[key] = value
    WITH * WHERE NOT value IS :: LIST<ANY>
    SET boat[key + 's'] = [value, value]"""


def read_contents(store):
    """Return all nodes and relationships as the server formats them, without `IGNORED_KEYS`."""

    def build_description(entity, ignored_keys):
        return f"""[key IN keys({entity}) WHERE NOT key IN {ignored_keys} | key + ' '
            + valueType({entity}[key]) + reduce(text = '', item IN [] + {entity}[key]
                | text + ' ' + toString(item))]"""

    nodes = store.cypher(f"""
        MATCH (n) WHERE n.unrelated IS NULL AND NOT (n:Block AND NOT EXISTS {{ (n)--() }})
        RETURN elementId(n) AS id, labels(n) + {build_description("n", IGNORED_KEYS)} AS all""")
    nodes_by_id = {row["id"]: sorted(row["all"]) for row in nodes}
    links = store.cypher(f"""
        MATCH (a)-[r]->(b) WHERE a.unrelated IS NULL
        RETURN elementId(a) AS a, elementId(b) AS b,
            [type(r)] + {build_description("r", [])} AS all""")
    ends = ((nodes_by_id[row["a"]], sorted(row["all"]), nodes_by_id[row["b"]]) for row in links)
    return Counter(map(repr, [*nodes_by_id.values(), *ends]))


def test_restore_on_another_server_keeps_all_user_data(
    store, other, other_directory, saved, tmp_path
):
    restore(store, saved)
    store.cypher(CREATE_USER_DATA, odd=SPECIAL_NAME, bytes=b"\0\xff", write=True)
    with_unrelated, catalog = read_contents(store), store.catalog
    result = backup(store, tmp_path / "a.zip")
    assert (result.spaces, result.classifiers) == (["embedding"], ["place"])

    restore(store, result.file)
    assert read_contents(store) == with_unrelated
    store.cypher("MATCH (n:Unrelated) DETACH DELETE n", write=True)
    address = ManagedServer(other_directory).start()
    with WordStore.connect(address.uri, (address.username, address.password)) as remote:
        for _ in range(2):
            restore(remote, result.file)
            assert (read_contents(remote), remote.catalog) == (read_contents(store), catalog)
        assert_spaces_written(remote)
        assert remote.cypher(
            "MATCH (w {text: 'boat'}) RETURN w[$k] AS v", k=f"{SPECIAL_NAME}10"
        ) == [{"v": b"\0\xff"}]
    with archive.open_archive(result.file) as opened:
        payloads = map(opened.read_payload, [opened.key, *catalog.list_payload_keys()])
        written = b"".join([*payloads, opened.additions.to_json()])
    assert ManagedServer(other_directory).start().password.encode() not in written
    assert b"Unrelated" not in written


def test_restore_over_data_confirms_and_preserves_pins_and_user_nodes(store, cli, saved):
    stack(store, generate_topic_texts("birds", "tools", documents=10), name="old")
    train(store, space="extra", dimensions=3)
    store.cypher("CREATE CONSTRAINT topics FOR (t:Topic) REQUIRE t.name IS UNIQUE", write=True)
    try:
        store.cypher(
            """
            MATCH (w:Word {text: 'owl'}), (the:Word {text: 'the'}) SET the.seen = 1
            CREATE (w)-[:SYNONYM]->(the), (w)-[:IN]->(:Topic {name: 'кухня', edited: true})""",
            write=True,
        )
        before, pinned = dump_store(store), store.pin()
        stderr = cli("restore", saved, input="n\n", expect=1).stderr
        for loss in ("source 'old'", "version 1 of space 'extra'", "relationships: 2"):
            assert loss in stderr
        assert dump_store(store) == before

        assert "is now version 3" in cli("restore", saved, "--yes").stderr
    finally:
        store.cypher("DROP CONSTRAINT topics", write=True)
    with pytest.raises(NotFoundError, match=f"no version {pinned}"):
        store.vectors()
    store.unpin()
    assert store.catalog.models["place"].spaces["embedding"].number == 3
    assert_spaces_written(store)
    store.cypher("MATCH (t:Topic {edited: true}) REMOVE t.edited", write=True)
    over_data = read_contents(store)
    clear_store(store)
    cli("restore", saved)
    assert over_data == read_contents(store)


def test_restore_rejects_user_property_named_like_a_space(store, tmp_path):
    stack(store, generate_topic_texts("birds", documents=10), name="old")
    store.cypher("MATCH (w:Word) SET w.walks = 1", write=True)
    backup(store, tmp_path / "marked")
    store.cypher("MATCH (w:Word) REMOVE w.walks", write=True)
    train(store, space="walks", dimensions=3)
    before = dump_store(store)
    with pytest.raises(StoreError, match="property 'walks' of yours"):
        restore(store, tmp_path / "marked")
    assert dump_store(store) == before


def test_invalid_archive_leaves_store_unchanged(store, cli, saved, tmp_path, monkeypatch):
    truncated = tmp_path / "cut.zip"
    truncated.write_bytes(saved.read_bytes()[:-1])
    assert "cut short" in cli("restore", truncated, "--yes", expect=1).stderr
    assert dump_store(store)[0] == []
    assert "nothing to back up" in cli("backup", tmp_path / "none.zip", expect=1).stderr

    ingest_corpus(store, generate_topic_texts("birds", documents=5), name="old")
    assert f"the file {truncated}" in cli("backup", truncated, expect=1).stderr
    for constant in ("BACKUP_FORMAT", "FORMAT_VERSION"):
        with monkeypatch.context() as patch:
            patch.setattr(archive, constant, 2)
            cli("backup", truncated, "--yes")
        before = dump_store(store)
        with pytest.raises(InputError, match="format 2, and this Lexistack reads format 1"):
            restore(store, truncated)
        assert dump_store(store) == before

    store.cypher("MATCH (w:Word {text: 'owl'}) SET w.embedding = 'mine'", write=True)
    with pytest.raises(StoreError, match="has that name"):
        restore(store, saved)
    store.cypher("MATCH (s:Lexistack) SET s.format = 2", write=True)
    before = dump_store(store)
    with pytest.raises(StoreError, match="format 2"):
        restore(store, saved)
    assert dump_store(store) == before
    clear_store(store)


def test_restore_replaces_damaged_blocks(store, cli, saved, tmp_path):
    restore(store, saved)
    expected, boat = read_contents(store), store.vector("boat")
    ingest_corpus(store, generate_topic_texts("birds", documents=5), name="later")
    store.cypher("MATCH (b:Block) SET b.data = 'x'", write=True)
    store.cypher("MATCH (b:Block) WHERE b.key < '8' DETACH DELETE b", write=True)
    with pytest.raises(StoreError, match="damaged"):
        backup(store, tmp_path / "new.zip")
    assert not list(tmp_path.iterdir())

    assert "source 'later'" in cli("restore", saved, "--yes").stderr
    assert read_contents(store) == expected
    assert store.catalog.space("embedding").versions[0].number > 2
    assert (store.vector("boat") == boat).all()
    assert cli("check").exit_code == 0


class SimulatedCrash(BaseException):
    pass


def build_failing_write(write_count):
    """Return a `Lease.write` that raises after `write_count` writes, counted from the commit."""
    write, heads = Lease.write, []

    def write_or_crash(lease, statement, /, head, **parameters):
        if heads or "catalog" in head:
            heads.append(head)
        if len(heads) > write_count:
            raise SimulatedCrash
        write(lease, statement, head=head, **parameters)

    return write_or_crash


def test_interrupted_restore_is_atomic(store, store_directory, saved, tmp_path, monkeypatch):
    ingest_corpus(store, generate_topic_texts("birds", documents=5), name="birds")
    store.cypher("MATCH (:Word {text: 'owl'})-[l]-() SET l.mine = 1", write=True)
    store.cypher("CREATE (:Topic {name: 'кухня'})", write=True)
    files, states = [backup(store, tmp_path / "birds.zip").file, saved], [read_contents(store)]
    restore(store, saved)
    states.append(read_contents(store))
    current, outcomes = 1, set()
    for write_count in (0, 1, 1, 4, 7):
        with monkeypatch.context() as patch, pytest.raises(SimulatedCrash):
            patch.setattr(Lease, "write", build_failing_write(write_count))
            restore(store, files[1 - current])
        with WordStore.open(store_directory) as reopened:
            actual = int("tales" in reopened.catalog.sources)
            assert read_contents(reopened) == states[actual]
        outcomes.add((current, actual))
        current = actual
    assert outcomes == {(1, 1), (1, 0), (0, 1)}


def test_backup_during_write_is_consistent(store, other, saved, tmp_path):
    restore(store, saved)
    with store.open_writer("train") as writer:
        writer.put_payload(b"staged, and no part of the store")
        assert backup(store, tmp_path / "a.zip").sources == ["tales", "thesaurus", "manual"]
        assert b"staged" not in (tmp_path / "a.zip").read_bytes()

    def remove_thesaurus(message, done=None, total=None):
        if done == 1 and "thesaurus" in store.refresh().sources:
            remove_source(store, "thesaurus")

    assert backup(store, tmp_path / "b.zip", progress=remove_thesaurus).sources == [
        "tales",
        "manual",
    ]
    restore(other, tmp_path / "b.zip")
    assert read_contents(other) == read_contents(store)


def test_backup_docs_examples_run(store, cli, saved, store_directory, tmp_path, monkeypatch):
    restore(store, saved)
    (tmp_path / "lexistack-store").symlink_to(store_directory)
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[3] / "docs" / "backups.md").read_text(encoding="utf-8")
    for line in page.split("```sh\n")[1].split("```")[0].splitlines():
        cli(*shlex.split(line, comments=True)[1:], input="y\n")
    exec(page.split("```python\n")[1].split("```")[0], {})
    assert [version.number for version in store.refresh().space("embedding").versions] == [1, 2]
