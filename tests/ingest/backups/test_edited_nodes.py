"""A restore finds the user's nodes that were edited after the backup."""

import pytest
from reference_model import generate_topic_texts

from ingest import ingest_corpus
from ingest.backups import backup, restore

EDITED = "SET n.body = 'edited'"


@pytest.fixture
def backup_path(store, tmp_path):
    ingest_corpus(store, generate_topic_texts("birds", documents=10), name="birds")
    store.cypher(
        """
        MATCH (w:Word {text: 'owl'}) UNWIND ['first', 'second'] AS title
        CREATE (:Note {title: title, body: 'original ' + title, author: 'Ann'})-[:ABOUT]->(w)""",
        write=True,
    )
    return backup(store, tmp_path / "backup.zip").file


def edit_first_note(store, clauses):
    store.cypher(f"MATCH (n:Note {{title: 'first'}}) {clauses}", write=True)


def read_notes(store):
    rows = store.cypher(
        "MATCH (n) WHERE n.body IS NOT NULL RETURN n.body, [(n)-[:ABOUT]->(w) | w.text] AS words"
    )
    return sorted(tuple(row.values()) for row in rows)


@pytest.mark.parametrize(
    "clauses",
    [
        EDITED,
        f"{EDITED}, n.title = 'renamed', n:Memo REMOVE n:Note",
        f"{EDITED} WITH n MATCH (n)-[r:ABOUT]->() DELETE r",
    ],
)
def test_edited_node_keeps_edit_and_relationships(store, backup_path, clauses):
    edit_first_note(store, clauses)
    restore(store, backup_path)
    assert read_notes(store) == [("edited", ["owl"]), ("original second", ["owl"])]


def test_node_edited_in_another_database_is_matched(other, backup_path):
    restore(other, backup_path)
    edit_first_note(other, EDITED)
    restore(other, backup_path)
    assert read_notes(other) == [("edited", ["owl"]), ("original second", ["owl"])]


def test_deleted_node_is_restored_without_replacing_new_node(store, backup_path):
    edit_first_note(
        store,
        """MATCH (n)-->(w) CREATE (:Note {title: 'first', body: 'new'})-[:ABOUT]->(w)
        DETACH DELETE n""",
    )
    restore(store, backup_path)
    expected = [("new", []), ("original first", ["owl"]), ("original second", ["owl"])]
    assert read_notes(store) == expected


def test_equal_properties_take_precedence_over_element_ids(store, tmp_path):
    ingest_corpus(store, generate_topic_texts("birds", documents=10), name="birds")
    store.cypher(
        """
        UNWIND ['owl', 'crow'] AS text MATCH (w:Word {text: text})
        CREATE (:Note {body: text, author: 'Ann', status: 'open'})-[:ABOUT]->(w)""",
        write=True,
    )
    backup(store, tmp_path / "backup.zip")
    # As if the notes were loaded again, and each got the other's element id.
    store.cypher(
        """
        MATCH (n:Note)-[r]->() DELETE r
        SET n.body = CASE n.body WHEN 'owl' THEN 'crow' ELSE 'owl' END""",
        write=True,
    )
    restore(store, tmp_path / "backup.zip")
    assert read_notes(store) == [("crow", ["crow"]), ("owl", ["owl"])]
