import numpy as np
import pytest
from reference_model import TOPICS, generate_topic_texts, write_lines

from graphstore import TextRules, UnknownWordError
from graphstore.errors import InputError, NotFoundError
from graphstore.evidence.semantic_shift import compare_sources
from graphstore.evidence.significance import measure_shifts
from ingest import ingest_corpus, ingest_dictionary, ingest_graph
from ingest.cooccurrence import count_corpus


def swap_words(documents, *pairs):
    swaps = dict(pairs) | {b: a for a, b in pairs}
    return [[swaps.get(word, word) for word in document] for document in documents]


def make_bursty_corpus(seed, documents=1200):
    """Generate documents on 12 topics, each with its own skewed word distribution."""
    rng = np.random.default_rng(seed)
    zipf = 1 / np.arange(3, 43) / np.sum(1 / np.arange(3, 43))
    texts = []
    for topic in rng.integers(12, size=documents):
        topical = [f"t{topic}w{rank}" for rank in rng.choice(40, 40, p=rng.dirichlet(20 * zipf))]
        common = [f"c{rank}" for rank in rng.choice(40, 30, p=zipf)]
        noise = [f"t{rng.integers(12)}w{rng.choice(40, p=zipf)}"] * rng.geometric(0.3)
        texts.append(rng.permutation(topical + common + noise).tolist())
    return texts


def rank_shifts(first, second):
    shifts = measure_shifts(*(count_corpus(texts, TextRules()) for texts in (first, second)))
    words = [shifts.sides[0].vocabulary.words[row] for row in shifts.rows[0]]
    return words, shifts.confidence


@pytest.mark.parametrize("seed", [0, 2])
def test_only_planted_shifts_are_significant(seed):
    first, second = make_bursty_corpus(seed), make_bursty_corpus(seed + 1, documents=2000)
    assert rank_shifts(first, second)[1].max() < 0.5
    pairs = [("t0w0", "t1w0"), ("t2w5", "t3w9"), ("t4w15", "t5w15")]
    words, confidence = rank_shifts(first, swap_words(second, *pairs))
    assert set(words[:6]) == {word for pair in pairs for word in pair}
    assert confidence[:6].min() > 0.8 > confidence[6:].max()


def test_frequency_change_is_not_significant():
    skewed = [
        text for i, text in enumerate(make_bursty_corpus(1, 3000)) if i % 8 == 0 or "t0w0" in text
    ]
    assert rank_shifts(make_bursty_corpus(0), skewed)[1].max() < 0.5


@pytest.fixture
def sources(store):
    texts = [text.split() for text in generate_topic_texts(*TOPICS, seed=1, extra=["new"])]
    ingest_corpus(store, generate_topic_texts(*TOPICS), name="old")
    ingest_corpus(store, swap_words(texts, ("apple", "hammer")), name="recent")
    return store


def test_shifts_report_counts_and_neighbors_of_both_sources(sources, monkeypatch):
    result = compare_sources(sources, "recent", "old")
    assert (result.first, result.compared) == ("recent", 34)
    apple, hammer = sorted(result.shifts[:2])
    # In so small a vocabulary, the words around those two change as well.
    assert {shift.word for shift in result.shifts} <= {*TOPICS["fruit"], *TOPICS["tools"]}
    assert apple.change > 3 * result.shifts[2].change
    assert (apple.word, hammer.word) == ("apple", "hammer")
    assert apple.second_count == " ".join(generate_topic_texts(*TOPICS)).split().count("apple")
    assert set(apple.first_neighbors) < set(TOPICS["tools"])
    assert set(apple.second_neighbors) < set(TOPICS["fruit"])

    with monkeypatch.context() as patch:
        patch.setattr(
            sources.payloads, "read_bytes", lambda keys: pytest.fail("Blocks were read again.")
        )
        requested = compare_sources(
            sources, "old", "recent", words=["owl", "APPLE", "new", "apple"]
        )
        assert len(compare_sources(sources, "old", "recent", k=5, min_confidence=0).shifts) == 5
    owl, mirrored = requested.shifts
    assert (owl.word, owl.change) == ("owl", 0)
    assert mirrored == (*apple[:3], apple[4], apple[3], apple[6], apple[5])
    assert "'new' is not compared: 'old' has it 0 times" in requested.notes[0]

    ingest_corpus(sources, generate_topic_texts(*TOPICS, seed=2), name="recent", replace=True)
    updated = compare_sources(sources, "old", "recent")
    assert (updated.shifts, updated.shifted) == ([], 0)
    assert "No word differs" in updated.notes[0]


def test_sources_with_few_common_words_give_no_shifts(store, tmp_path):
    ingest_corpus(store, generate_topic_texts("fruit"), name="fruit")
    ingest_corpus(store, generate_topic_texts("tools"), name="tools")
    ingest_corpus(store, ["the x"] * 30, name="one")
    ingest_corpus(store, ["lone"], name="lone")
    ingest_graph(store, write_lines(tmp_path / "g.csv", ["apple,pear,500"]))
    for other in ("tools", "one", "lone", "g"):
        assert compare_sources(store, "fruit", other).shifts == []
    assert "too few words" in compare_sources(store, "fruit", "lone").notes[0]


def test_compare_command_prints_shifts_and_rejects_invalid_input(sources, cli, tmp_path):
    result = cli("compare", "old", "recent", "-k", 1, "--json")
    assert result["shifts"] == [compare_sources(sources, "old", "recent").shifts[0]._asdict()]
    lines = cli("compare", "old", "recent", "apple").stdout.splitlines()
    assert [lines[1].split()[0], lines[2].split()[0]] == ["apple", "recent"]
    assert lines[3].startswith(f"Of 34 words compared, {result['shifted']} shifted")

    ingest_dictionary(sources, write_lines(tmp_path / "list.txt", ["sofa, couch"]))
    assert "is a dictionary" in cli("compare", "old", "list", expect=1).stderr
    assert "given twice" in cli("compare", "old", "old", expect=1).stderr
    with pytest.raises(NotFoundError, match="Nearest: 'recent'"):
        compare_sources(sources, "old", "resent")
    with pytest.raises(UnknownWordError, match="Nearest: 'apple'"):
        compare_sources(sources, "old", "recent", words="aple")
    for options in ({"k": 0}, {"min_count": 1.5}, {"min_confidence": 95}, {"words": [3]}):
        with pytest.raises(InputError):
            compare_sources(sources, "old", "recent", **options)
