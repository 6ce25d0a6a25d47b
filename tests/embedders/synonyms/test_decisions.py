"""Suggesting, deciding and exporting, on a real store."""

import csv
import json
import shlex
from pathlib import Path

import pytest
from doc_examples import read_examples
from reference_model import TOPICS, generate_topic_texts, write_lines

from embedders import block, stack
from embedders.synonyms import (
    Decision,
    decide,
    export_synonyms,
    list_decisions,
    read_review,
    suggest,
    write_review,
)
from embedders.synonyms.review import Suggestion
from graphstore.errors import InputError, StoreError, UnknownWordError
from ingest import ingest_dictionary

TEMPLATES = [
    ("spin that {} quickly", ["disk", "disc"]),
    ("sit on a {} softly", ["sofa", "couch"]),
    ("very {} weather today", ["hot", "cold"]),
]


@pytest.fixture
def news_store(store):
    texts = [template.format(word) for template, words in TEMPLATES * 40 for word in words]
    stack(store, iter(texts + generate_topic_texts("fruit", "tools")), name="news")
    return store


def collect_pairs(suggestions):
    return {frozenset((item.word, item.candidate)) for item in suggestions}


def test_planted_synonyms_rank_first_with_evidence(news_store, cli, tmp_path):
    best = suggest(news_store, "Sofa", kinds="synonym", k=3)[0]
    assert (best.word, best.candidate, best.known) == ("sofa", "couch", False)
    assert "softly" in best.contexts
    assert best.word_count + best.candidate_count == 80
    assert best.similarity == pytest.approx(news_store.similarity("sofa", "couch"), abs=1e-5)
    assert {frozenset(words) for _, words in TEMPLATES} <= collect_pairs(suggest(news_store, k=5))

    ingest_dictionary(news_store, write_lines(tmp_path / "antonyms.txt", ["hot, cold"]))
    stack(news_store, iter(generate_topic_texts("boats")), name="sea")
    assert {"hot", "cold"} not in collect_pairs(suggest(news_store, k=500, known=True))
    sea_words = set().union(*collect_pairs(suggest(news_store, source="sea")))
    assert {"canoe"} <= sea_words <= {*TOPICS["boats"], "the", "of"}
    with pytest.raises(UnknownWordError, match=r"'sofas' is too rare.*'sofa'"):
        suggest(news_store, "sofas")
    assert "is a dictionary" in cli("synonyms", "suggest", "--source", "antonyms", expect=1).output
    assert "as antonyms" in cli("synonyms", "accept", "cold", "hot").output


def test_decisions_persist_until_undone(news_store, cli):
    def list_candidates():
        return {row["candidate"] for row in cli("synonyms", "suggest", "sofa", "--known", "--json")}

    for command, state in (("accept", "accepted"), ("reject", "rejected")):
        cli("synonyms", command, "Sofa", "couch")
        assert list_decisions(news_store) == [("couch", "sofa", state)]
        assert "couch" not in list_candidates()
        links = news_store.cypher("MATCH ()-[r:SYNONYM]->() RETURN r.sources AS sources")
        assert links == [{"sources": ["accepted-synonyms"]}] * (command == "accept")
        assert "Nothing changed" in cli("synonyms", command, "couch", "sofa").output
    cli("synonyms", "reject", "couch", "sofa", "--undo")
    assert (list_decisions(news_store), news_store.catalog.blocked_pairs) == ([], ())
    assert "couch" in list_candidates()

    before = news_store.similarity("sofa", "apple")
    block(news_store, "sofa", "apple")
    decide(news_store, [Decision("sofa", "apple")])
    assert {relation for *_, relation in news_store.catalog.blocked_pairs} == {
        "ANTONYM",
        "RELATED",
        "BROADER",
    }
    stack(news_store)
    assert news_store.similarity("sofa", "apple") > before + 0.05
    decide(news_store, [Decision("sofa", "apple", "undecided")])
    stack(news_store)
    assert news_store.similarity("sofa", "apple") == pytest.approx(before, abs=1e-5)


def test_reviewed_sheet_exports_to_solr_rules(news_store, cli, tmp_path):
    sheet, rules = tmp_path / "review.csv", tmp_path / "synonyms.txt"
    cli("synonyms", "suggest", "sofa", "disk", "hot", "--output", sheet)
    assert "--all" in cli("synonyms", "accept", "--file", sheet, expect=1).output
    assert "no synonyms" in cli("synonyms", "export", rules, expect=1).output
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    marks = {("sofa", "couch"): "Yes", ("disk", "disc"): "one-way", ("hot", "cold"): "n"}
    marked = [[marks.get((row[1], row[2]), ""), *row[1:]] for row in rows[1:]]
    write_lines(sheet, map(";".join, [rows[0], *marked]))
    assert len(cli("synonyms", "accept", "--file", sheet, "--json")) == 3
    cli("synonyms", "export", rules)
    assert rules.read_text() == "couch, sofa\ndisk => disk, disc\n"

    reviewed = sheet.read_text()
    cli("synonyms", "suggest", "--output", sheet, expect=1, input="n\n")
    assert sheet.read_text() == reviewed
    ingest_dictionary(
        news_store, write_lines(tmp_path / "old.txt", ["hot, cold, tepid", "++, plus"])
    )
    cli("synonyms", "export", rules, "--sources", "old", "--yes")
    assert rules.read_text() == "cold, tepid\nhot, tepid\n"


def test_extension_selects_export_format(store, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    decisions = [Decision("=sum", "add up"), Decision("teh", "the", "one-way")]
    decide(store, [*decisions, Decision("hot", "cold", "rejected")])
    rules = ["=sum, add up", "teh => teh, the"]
    for arguments in (["synonyms"], ["synonyms.en"], ["old.csv", "--format", "solr"]):
        cli("synonyms", "export", *arguments, "--analyzer", "whitespace")
        assert Path(arguments[0]).read_text().splitlines() == rules
    export_synonyms(store, "set.JSON", analyzer="whitespace")
    body = json.loads(Path("set.JSON").read_text())
    assert body == {"synonyms_set": [{"synonyms": rule} for rule in rules]}
    export_synonyms(store, "pairs.csv")
    assert read_review("pairs.csv") == decisions
    assert "--format" in cli("synonyms", "export", "pairs.xlsx", expect=1).output
    assert not Path("pairs.xlsx").exists()


def test_thesaurus_option_affects_ranking_without_loading(news_store, tmp_path):
    lines = ["word,other,relation", "saw,rasp,synonym", "saw,adze,synonym", "hot,cold,antonym"]
    thesaurus, before = write_lines(tmp_path / "thesaurus.csv", lines), news_store.refresh()
    baseline, refined = (
        next(
            item for item in suggest(news_store, "saw", thesaurus=file) if item.candidate == "rasp"
        )
        for file in (None, thesaurus)
    )
    assert (baseline.known, refined.known) == (False, True)
    assert refined.similarity > baseline.similarity
    candidates = collect_pairs(suggest(news_store, k=500, thesaurus=thesaurus))
    assert {"sofa", "couch"} in candidates
    assert {"hot", "cold"} not in candidates
    foreign = write_lines(tmp_path / "foreign.txt", ["пес, собака"])
    assert suggest(news_store, "saw", thesaurus=foreign) == suggest(news_store, "saw")
    assert news_store.refresh() == before


def test_invalid_decision_leaves_store_unchanged(store):
    valid = Decision("a", "b")
    for invalid in (Decision("Car", "car"), Decision("car", " "), Decision("b", "a", "rejected")):
        with pytest.raises(InputError):
            decide(store, [valid, invalid])
    assert list_decisions(store) == []
    decide(store, [Decision("a", "b", "one-way"), Decision("b", "a", "one-way")])
    assert list_decisions(store) == [valid]
    stack(store)
    with pytest.raises(StoreError, match="come from text"):
        suggest(store)


def test_review_sheet_round_trips_words(tmp_path):
    words, path = ["=1+1", "'=a", "null", "007", 'a "b", c', "їжак"], tmp_path / "sheet.csv"
    write_review(
        [Suggestion(w, "@x", "synonym", 0.5, 0.5, 1, 1, [w], [], False) for w in words], path
    )
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith(("=", "@")) for row in csv.reader(file) for cell in row)
    assert read_review(path) == []
    assert read_review(path, unmarked="accepted") == [Decision(word, "@x") for word in words]
    write_lines(path, ["Word,Candidate,Decision", "a,b,yes", "a,c,maybe"])
    with pytest.raises(InputError, match="line 3: 'maybe'"):
        read_review(path)


def test_documented_examples_run(news_store, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(read_examples("docs/synonyms.md", "sh")).splitlines():
        if "--file" in line:
            write_lines(tmp_path / "review.csv", ["word,candidate,decision", "sofa,couch,yes"])
        cli(*shlex.split(line, comments=True)[1:])
    assert "couch, sofa" in Path("synonyms.txt").read_text()
    (example,) = read_examples("docs/synonyms.md", "python")
    exec(example, {"store": news_store})
