"""Hints and error messages for incorrect `cypher` queries."""

import logging

import pytest
from reference_model import generate_topic_texts

from embedders import stack, train
from graphstore.cypher import hints
from graphstore.errors import ServerError

VECTOR_QUERY = "CALL db.index.vector.queryNodes('embedding', 5, $vector)"


def test_misspelled_name_logs_one_hint(store, cli, caplog):
    stack(store, generate_topic_texts("birds", documents=10), name="text")
    caplog.set_level(logging.WARNING)
    query = "MATCH (w:word)-[:CO_OCURS]-() RETURN w.cuont, w.`zz zz`"
    expected = [
        "The label `word` does not exist in the database. Did you mean `Word`?",
        "The property `cuont` does not exist in the database. Did you mean `count`?",
        "The property `zz zz` does not exist in the database. Check its spelling.",
        "The relationship type `CO_OCURS` does not exist in the database. "
        "Did you mean `CO_OCCURS`?",
    ]
    assert store.cypher(query) == store.cypher(query) == []
    assert sorted(caplog.messages) == expected
    assert sorted(cli("cypher", query).stderr.splitlines()) == ["No rows.", *expected]
    assert "`Wrod`" in cli("cypher", "MATCH (w:Wrod) RETURN w", "--write").stderr
    assert (
        "`embeding_inferred`" in cli("cypher", "MATCH (w:Word) RETURN w.embeding_inferred").stderr
    )


def test_correct_query_logs_no_hint(store, caplog):
    stack(store, generate_topic_texts("birds", documents=10), name="text")
    train(store, space="unhinted", dimensions=4)
    caplog.set_level(logging.WARNING)
    caplog.clear()
    for query in (
        "MATCH (w:Word) WHERE w.unhinted_inferred IS NULL RETURN id(w)",
        "MATCH (a:Word), (b:Source) RETURN count(*)",
        "MATCH (:Word)-[r:SYNONYM|INFERRED|BROADER*]-() RETURN r[0].one_way",
        "MATCH (w:Word) SET w:FirstUse, w.first_use = 1 RETURN w.first_use",
    ):
        store.cypher(query, write="SET" in query)
    assert caplog.messages == []


def test_schema_names_are_exempt_from_hints():
    expected = {
        "label": "Word Source Space Block Lexistack LexistackLock",
        "relationship type": "CO_OCCURS OCCURS_IN SYNONYM ANTONYM RELATED BROADER INFERRED "
        "TRAINED_ON HAS_BLOCK",
        "property": "text count strength weight sources one_way lexistack_retained name kind words "
        "documents tokens relations method version dimensions key index data format updating",
    }
    for kind, names in expected.items():
        assert set(names.split()) <= set(hints._SCHEMA_NAMES[kind])


def test_invalid_query_vector_error_omits_java_details(store):
    stack(store, generate_topic_texts("birds", documents=10), name="text")
    dimensions = len(store.vector("owl"))
    for query, vector, cause in [
        (VECTOR_QUERY, [0.0] * dimensions, "all zeros"),
        (VECTOR_QUERY, [float("nan")] * dimensions, "finite"),
        (VECTOR_QUERY, [1.0] * (dimensions + 1), "dimension"),
        (VECTOR_QUERY, None, "null"),
        ("RETURN vector.similarity.cosine($vector, $vector)", [0.0] * dimensions, "all zeros"),
    ]:
        with pytest.raises(ServerError, match=cause) as caught:
            store.cypher(query, vector=vector)
        assert "java." not in str(caught.value)
        assert len(str(caught.value)) < 300
