"""Each query of docs/cypher.md, against a result computed in Python."""

import math
import re
from collections import Counter

import pytest
from doc_examples import ROOT
from reference_model import TOPICS, compute_expected_graph, generate_topic_texts, write_lines

from embedders import stack
from graphstore.cypher.gds import require_gds
from ingest import ingest_corpus, ingest_dictionary

PAGE = (ROOT / "docs/cypher.md").read_text(encoding="utf-8")
CORPORA = {
    "news": generate_topic_texts("tools", "birds"),
    "papers": generate_topic_texts("boats", "fruit"),
}
COUNTS = {name: Counter(" ".join(texts).split()) for name, texts in CORPORA.items()}
THESAURUS = [
    "word1,word2,relation",
    *("owl,crow,synonym", "owl,saw,synonym", "owl,hooter,synonym", "owl,lark,antonym"),
    *("owl,raptor,broader", "raptor,bird,broader", "swan,bird,broader"),
]


@pytest.mark.gds
def test_documented_queries_return_expected_rows(store, tmp_path, caplog):
    ingest_corpus(store, CORPORA["news"], name="news")
    ingest_dictionary(store, write_lines(tmp_path / "thesaurus.csv", THESAURUS))
    stack(store, CORPORA["papers"], name="papers")
    pending_queries = dict(
        re.findall(r"^### ([^\n]*)\n.*?^```cypher\n(.*?)^```", PAGE, re.S | re.M)
    )

    def run_query(title, **parameters):
        arguments = {"word": "owl", "other": "swan", "source": "news"} | parameters
        caplog.clear()
        rows = store.cypher(pending_queries.pop(title), **arguments)
        assert caplog.messages == [], title
        assert rows, title
        return [tuple(row.values()) for row in rows]

    check_vectors(run_query, store)
    check_counts(run_query)
    check_dictionaries(run_query, store)
    check_tags(run_query)
    (flag_query,) = re.findall(r"^MATCH \(s:Lexistack\).*", PAGE, re.M)
    assert store.cypher(flag_query) == [{"s.updating": False}]
    require_gds(store.database)
    check_algorithms(run_query)
    assert not pending_queries


def has_same_scores(rows, expected):
    return dict(rows) == pytest.approx(dict(expected), abs=1e-4)


def check_vectors(run_query, store):
    assert has_same_scores(run_query("Nearest neighbors"), store.neighbors("owl", inferred=True))
    assert has_same_scores(run_query("Neighbors that a corpus has"), store.neighbors("owl"))
    in_papers = [
        neighbor for neighbor in store.neighbors("owl", 99) if neighbor.word in COUNTS["papers"]
    ]
    assert has_same_scores(run_query("Neighbors within a source", source="papers"), in_papers[:10])
    assert run_query("The cosine of two words") == [
        pytest.approx([store.similarity("owl", "swan")], abs=1e-4)
    ]
    assert has_same_scores(
        run_query("An analogy", third="tug"), store.analogy("owl", "swan", "tug", 5)
    )


def check_counts(run_query):
    total, model = COUNTS["news"] + COUNTS["papers"], compute_expected_graph(CORPORA)
    strengths = {word: strength for word, _, strength in model["words"]}
    links = {word: {} for word in strengths}
    for first, second, weight in model["links"]:
        links[first][second] = links[second][first] = weight

    completions = sorted((-count, word) for word, count in total.items() if word.startswith("d"))
    assert run_query("Completions", prefix="d") == [(word, -count) for count, word in completions]
    dice = {w: 2 * weight / (strengths["owl"] + strengths[w]) for w, weight in links["owl"].items()}
    collocations = [(word, 14 + math.log2(value)) for word, value in Counter(dice).most_common(10)]
    assert has_same_scores(run_query("Collocations"), collocations)
    shared = {(w, links["owl"][w], links["swan"][w]) for w in links["owl"].keys() & links["swan"]}
    assert set(run_query("Shared contexts")) == shared
    assert set(run_query("Where a word occurs", word="the")) == {
        (name, counts["the"], 1e6 * counts["the"] / counts.total())
        for name, counts in COUNTS.items()
    }
    topic_words = {*TOPICS["tools"], *TOPICS["birds"]}
    assert {word for word, ratio in run_query("A source's keywords") if ratio > 2} == topic_words
    jargon = topic_words - {"owl", "crow", "saw", "lark", "swan"}
    assert dict(run_query("A source's jargon")) == {word: total[word] for word in jargon}


def check_dictionaries(run_query, store):
    assert run_query("What the dictionaries say", word="raptor") == [
        ("BROADER", "bird", ["thesaurus"]),
        ("NARROWER", "owl", ["thesaurus"]),
    ]
    expected = [(word, store.similarity("owl", word)) for word in ("crow", "saw")]
    assert has_same_scores(run_query("Synonyms that fit the corpus"), expected)
    path = (["crow", "owl", "raptor", "bird", "swan"], ["SYNONYM", *["BROADER"] * 3])
    assert run_query("A path through the dictionaries", word="crow") == [path]
    assert run_query("Broader terms") == [("raptor", 1), ("bird", 2)]


def check_tags(run_query):
    tagged = run_query(
        "Tagging words", words=["tug", "raft", "fig", "skiff", "unknown"], tag="boat", write=True
    )
    ((tag, tagged_neighbors),) = run_query("Spreading tags", word="canoe")
    assert (tagged, tag, sorted(tagged_neighbors)) == ([(4,)], "boat", ["raft", "skiff", "tug"])


def check_algorithms(run_query):
    model = compute_expected_graph(CORPORA)
    projected = run_query("Projecting the graph", write=True)
    try:
        assert projected == [(len(model["words"]), len(model["links"]))]
        topics = [set(words) - {"the", "of"} for _, words, _ in run_query("Topics")]
        matched_topics = [name for words in topics for name in TOPICS if words & set(TOPICS[name])]
        assert sorted(matched_topics) == sorted(TOPICS)
        associated = {word for word, _ in run_query("Associations")[:9]}
        assert associated == {*TOPICS["birds"], "the", "of"} - {"owl"}
    finally:
        assert run_query("Dropping the projection", write=True) == [("words",)]
