"""Filtered neighbors, against a full ranking filtered by counts computed from the texts."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from reference_model import TOPICS, generate_topic_texts, write_lines

from embedders import stack
from graphstore.errors import InputError, NotFoundError
from ingest import enhance, ingest_corpus, ingest_dictionary, ingest_vectors

CORPORA = {
    "news": generate_topic_texts("tools", "birds", "fruit"),
    # One `owl` is below the minimum count, but the filters must still count it.
    "papers": [*generate_topic_texts("boats", "fruit", seed=1), "the owl"],
}
RELATIONS = ["owl,crow,synonym", "owl,lark,antonym", "owl,hooter,synonym", "yacht,saw,related"]
COUNTS = {name: Counter(" ".join(texts).split()) for name, texts in CORPORA.items()}
DICTIONARY_WORDS = {word for line in RELATIONS for word in line.split(",")[:2]}
WORDS = {"thesaurus": DICTIONARY_WORDS} | {name: set(counts) for name, counts in COUNTS.items()}


@pytest.fixture(autouse=True)
def loaded_sources(store, tmp_path):
    ingest_corpus(store, CORPORA["news"], name="news")
    ingest_dictionary(
        store, write_lines(tmp_path / "thesaurus.csv", ["word1,word2,relation", *RELATIONS])
    )
    stack(store, CORPORA["papers"], name="papers")


def is_match(word, within, absent_from, not_in_dictionary, min_count):
    corpus_names = [name for name in within if name in COUNTS] or COUNTS
    return (
        (not within or any(word in WORDS[name] for name in within))
        and not any(word in WORDS[name] for name in absent_from)
        and not (not_in_dictionary and word in DICTIONARY_WORDS)
        and sum(COUNTS[name][word] for name in corpus_names) >= (min_count or 0)
    )


def get_words(neighbors):
    return [word for word, _ in neighbors]


def test_every_filter_combination_returns_top_matches(store):
    choices = [(), ("news",), ("papers",), ("thesaurus",), ("papers", "thesaurus"), (*CORPORA,)]
    sizes = set()
    for inferred in (False, True):
        ranking = store.vectors().neighbors("crow", 100, inferred=inferred)
        assert ("hooter" in dict(ranking)) == inferred
        for values in product(
            choices, choices, [False, True], [None, 1, COUNTS["news"]["fig"], 100]
        ):
            names = ("within", "absent_from", "not_in_dictionary", "min_count")
            options = dict(zip(names, values, strict=True))
            actual = store.neighbors("Crow", 6, inferred=inferred, **options)
            assert (
                actual == [neighbor for neighbor in ranking if is_match(neighbor.word, *values)][:6]
            ), options
            sizes.add(len(actual))
    assert sizes >= {0, 1, 6}


def test_word_and_vector_queries_exclude_dictionary_links(store):
    birds = set(TOPICS["birds"]) - {"owl"}

    def find_words(query, **options):
        return set(get_words(store.neighbors(query, 40, within="news", **options)))

    assert birds - find_words("OWL") == set()
    assert birds - find_words("OWL", antonyms=False) == {"lark"}
    assert birds - find_words("OWL", linked=False) == {"lark", "crow"}
    assert {"owl", "lark"} <= find_words(store.vector("owl"), antonyms=False)
    owl, lark = store.neighbors(iter(["owl", "lark"]), 40, antonyms=False)
    assert not {"owl", "lark"} & {*get_words(owl), *get_words(lark)}
    matrix = np.array([store.vector("raft"), store.vector("tug")])
    results = store.neighbors(matrix, 1, absent_from="news")
    assert list(map(get_words, results)) == [["raft"], ["tug"]]


def test_filter_normalizes_case_and_tracks_source_changes(store, tmp_path):
    rows = ["Owl 1 0", "Tug 1 1", "Paris 1 2"]
    ingest_vectors(store, write_lines(tmp_path / "cased.vec", rows), space="cased")
    actual = store.neighbors("Owl", space="cased", absent_from="papers")
    assert get_words(actual) == ["Paris"]

    vectors = store.vectors()
    assert "tug" in get_words(store.neighbors("raft", 7, absent_from="news"))
    ingest_corpus(store, ["tug"], name="news")
    assert store.vectors() is vectors
    assert "tug" not in get_words(store.neighbors("raft", 7, absent_from="news"))


def test_filter_options_apply_and_reject_invalid_values(store, cli):
    options = ["--within", "papers", "--absent-from", "news", "--not-in-dictionary"]
    rows = cli("neighbors", "owl", *options, "--min-count", "5", "--no-linked", "--json")
    assert {row["word"] for row in rows} == set(TOPICS["boats"]) - {"yacht"}
    assert "No word passes" in cli("neighbors", "owl", "--min-count", "9999").stderr
    assert cli("neighbors", "owl", "--min-count", "9999", "--json") == []
    with pytest.raises(NotFoundError, match="Nearest: 'papers'"):
        store.neighbors("owl", absent_from="paper")
    for invalid_count in (-1, "many", float("nan")):
        with pytest.raises(InputError, match="min_count"):
            store.neighbors("owl", min_count=invalid_count)


def test_results_ignore_partly_written_relationships(store):
    enhance(store, rule="thesis", threshold=0.3)
    (pair,) = store.cypher("MATCH (a)-[:INFERRED]->(b) RETURN a.text AS a, b.text AS b LIMIT 1")

    def run_queries():
        words = ["owl", "lark", "saw", "canoe"]
        rankings = [store.neighbors(words, 40, **{flag: False}) for flag in ("antonyms", "linked")]
        return rankings, store.explain(*pair.values()).inferred_link

    before = run_queries()
    assert before[0][0] != before[0][1]
    assert before[1] > 0
    store.cypher("MATCH (s:Lexistack) SET s.updating = true", write=True)
    store.cypher("MATCH ()-[r:ANTONYM|SYNONYM|RELATED|INFERRED]->() DELETE r", write=True)
    assert run_queries() == before
