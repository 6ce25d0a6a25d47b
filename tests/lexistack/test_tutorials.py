"""Each tutorial's commands, on small synthetic data with the tutorial's file names."""

import csv
import random
from pathlib import Path

import pytest
from doc_examples import read_examples, run_commands
from reference_model import TOPICS, generate_topic_texts, write_lines
from sklearn.utils import Bunch

from embedders.synonyms import list_decisions

pytestmark = pytest.mark.usefixtures("working_directory")

TEMPLATES = {
    "my transfer was {} again today": ["declining", "rejected"],
    "there is some {} on this statement": ["error", "mistake"],
    "when will my visa {} please": ["go", "expire"],
    "the payment app crashed {}": ["yesterday", "twice"],
}
PETITIONS = {
    "Транспорт": "автобус трамвай метро маршрут зупинка тролейбус проїзд квиток",
    "Довкілля": "парк дерево сквер озеро сміття повітря клумба ліс",
    "Освіта": "школа вчитель урок садок підручник учень гурток бібліотека",
}


def write_table(name, rows):
    with Path(name).open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(rows)


def read_table(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_thesaurus(name, synonyms):
    entries = ([f"{word}|1", f"-|{other}"] for word, other in synonyms)
    write_lines(Path(name), ["UTF-8", *(line for entry in entries for line in entry)])


def read_review_pairs(name):
    return [frozenset((row["word"], row["candidate"])) for row in read_table(name)]


def test_tickets_tutorial_exports_reviewed_synonyms(store):
    weeks = {
        1: TEMPLATES | {"a fee from that {} abroad": ["seller", "merchant"]},
        2: TEMPLATES,
        3: TEMPLATES | {"add another {} for rent": ["beneficiary", "recipient"]},
    }
    for week, templates in weeks.items():
        texts = [
            template.format(word) for template in [*templates] * 10 for word in templates[template]
        ]
        texts += generate_topic_texts("fruit", documents=10, seed=week) if week < 3 else []
        rows = [(n, f"{text} #{n}") for n, text in enumerate(texts, start=1000 * week)]
        write_table(f"week-{week}.csv", [("Ticket ID", "Description"), *rows])
    labels = {
        frozenset(("declining", "rejected")): "yes",
        frozenset(("error", "mistake")): "yes",
        frozenset(("seller", "merchant")): "yes",
        frozenset(("go", "expire")): "no",
    }
    week_3_pair = frozenset(("beneficiary", "recipient"))
    write_thesaurus("th_en_US_v2.dat", map(sorted, [*labels, week_3_pair]))
    stack_block, suggest_block, decide_block, next_week_block, remove_block = read_examples(
        "docs/tutorials/tickets.md", "sh"
    )

    run_commands(stack_block + suggest_block)
    suggested = read_review_pairs("review-2.csv")
    assert set(suggested[: len(labels)]) == set(labels)
    labelled_rows = [(labels.get(pair, ""), *sorted(pair)) for pair in suggested]
    write_table("review-2.csv", [("decision", "word", "candidate"), *labelled_rows])
    run_commands(decide_block)
    assert Path("synonyms.txt").read_text().splitlines() == [
        "add money, top up",
        "declining, rejected",
        "error, mistake",
        "merchant, seller",
        "atm => atm, cash machine",
    ]

    run_commands(next_week_block)
    suggested = read_review_pairs("review-3.csv")
    assert week_3_pair in suggested
    assert not {*labels, frozenset(("payment", "app"))} & set(suggested)

    decisions = list_decisions(store)
    _, listing = run_commands(remove_block)
    assert list(store.refresh().corpora) == ["week-2", "week-3"]
    assert list_decisions(store) == decisions
    rows = [line.split() for line in listing.splitlines()]
    assert ["merchant", "seller", "accepted", "0", "0"] in rows
    assert ["error", "mistake", "accepted", "20", "20"] in rows
    assert ["add", "money", "top", "up", "accepted", "-", "-"] in rows


def test_petitions_tutorial_classifies_topics(store, capsys):
    rng, page = random.Random(0), "docs/tutorials/petitions.md"
    for name, size in (("petitions.csv", 20), ("new.csv", 12)):
        rows = [
            (number, " ".join(["Просимо", *rng.sample(PETITIONS[topic].split(), 5)]), topic)
            for number, topic in enumerate([*PETITIONS] * size)
        ]
        write_table(name, [("id", "title", "topic"), *rows])
    synonyms = [("автомобіль", "машина"), ("автобус", "машина"), ("парк", "сквер")]
    write_thesaurus("th_uk_UA_v2.dat", synonyms)
    build_block, explain_block, classify_block, evaluate_block = read_examples(page, "sh")

    assert "lemmas included" in run_commands(build_block)[1]
    assert "автомобіль -[synonym, thesaurus]-> машина" in run_commands(explain_block)[0]
    assert store.neighbors("автомобіль", 1)[0].word in PETITIONS["Транспорт"].split()
    run_commands(classify_block)
    labels = [(row["text"], row["label"]) for row in read_table("labelled.csv")]
    assert labels == [(row["title"], row["topic"]) for row in read_table("new.csv")]
    exec(*read_examples(page, "python"), {})
    assert capsys.readouterr().out == "36 of 36\n"

    (summary,) = run_commands(evaluate_block)
    assert "shuffled dictionary" in summary
    assert "The spaces change the default model's weighted F1 by" in summary
    assert "Транспорт" in Path("new-report.html").read_text(encoding="utf-8")


def test_two_corpora_tutorial_detects_semantic_shift(store, monkeypatch):
    page, shared = "docs/tutorials/two-corpora.md", ("fruit", "birds", "boats", "tools")
    groups = {
        "comp.graphics": generate_topic_texts(*shared, documents=150)
        + generate_topic_texts("tools", documents=150, seed=1, extra=["drive", "memory"]),
        "rec.autos": generate_topic_texts(*shared, documents=150, seed=2)
        + generate_topic_texts("boats", documents=150, seed=3, extra=["drive", "tire"]),
        "sci.med": generate_topic_texts("fruit", extra=["aspirin"]),
    }
    posts = Bunch(
        data=[text for texts in groups.values() for text in texts],
        target=[number for number, texts in enumerate(groups.values()) for _ in texts],
        target_names=list(groups),
    )
    monkeypatch.setattr("sklearn.datasets.fetch_20newsgroups", lambda **_: posts)
    exec(*read_examples(page, "python"), {})

    *_, shifts, word_report, keywords = run_commands("".join(read_examples(page, "sh")))
    assert "aspirin" not in store.subgraph().words
    _, first, second, *_ = (line.replace(",", "").split() for line in shifts.splitlines())
    assert first[0] == "drive"
    assert first[5] in [*TOPICS["tools"], "memory"]
    assert second[2] in [*TOPICS["boats"], "tire"]
    assert "'tire' is not compared: 'computers' has it 0 times" in word_report
    count = " ".join(groups["rec.autos"]).split().count("tire")
    assert keywords.split() == ["word", "count", "tire", str(count)]
