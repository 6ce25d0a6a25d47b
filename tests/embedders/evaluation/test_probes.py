"""Probes on synthetic tasks whose test words are unseen, so only the vectors can solve them."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.linear_model import LogisticRegression

from embedders.evaluation.comparing import compare
from embedders.evaluation.lineup import Lineup
from embedders.evaluation.probes.conditional_logit import ConditionalLogit
from embedders.evaluation.probes.coreference import Coreference, Mention, Pronoun
from embedders.evaluation.probes.features import segment_text
from embedders.evaluation.probes.question_answering import (
    Question,
    QuestionAnswering,
    compute_overlap_f1,
)
from embedders.evaluation.probes.tagging import (
    Entities,
    PartsOfSpeech,
    Sentence,
    parse_entity_spans,
)
from graphstore import TextRules, Vectors
from graphstore.errors import InputError

CLASSES, SIZE = "abc", 200
WORDS = [f"{name}{n}" for n in range(SIZE) for name in CLASSES]


@pytest.fixture(scope="module")
def lineup():
    """Each vector is its word's class axis plus noise."""
    noise = np.random.default_rng(0).normal(0, 0.1, (len(WORDS), 8))
    matrix = np.eye(8)[np.arange(len(WORDS)) % 3] + noise
    return Lineup.of({"planted": Vectors(WORDS, matrix)}, TextRules())


def make_examples(make, half, count=150):
    """Generate `count` examples from one half of each class's words."""
    rng = np.random.default_rng(half)

    def draw_word(name):
        return f"{name}{half * SIZE // 2 + rng.integers(SIZE // 2)}"

    return [make(f"{half}:{n // 3}", rng, draw_word) for n in range(count)]


def make_tagged_sentence(document, rng, draw_word):
    tags = tuple(rng.choice(list(CLASSES), 6).tolist())
    return Sentence(document, (*map(draw_word, tags), "."), (*tags, "PUNCT"))


def make_entity_sentence(document, rng, draw_word):
    kind, length = rng.choice(["a", "b"]), rng.integers(1, 3)
    parts = [("c", "O")] * rng.integers(3) + [(kind, f"B-{kind}"), (kind, f"I-{kind}")][:length]
    classes, tags = zip(*parts, *[("c", "O")] * 2, strict=True)
    return Sentence(document, tuple(map(draw_word, classes)), tags)


def make_question(document, rng, draw_word):
    words = rng.permutation([draw_word(name) for name in "abcccc"]).tolist()
    kind = rng.choice(["a", "b"])
    passage = " ".join(words) + " ."
    answer = next(token for token in words if token[0] == kind)
    return Question(
        document, passage, {"a": "Who?", "b": "Where?"}[kind], (answer,), passage.index(answer)
    )


def make_pronoun(document, rng, draw_word):
    """The pronoun refers to a name that is followed by a word of class `a`."""
    after = ["ab", "ba", "bb"][rng.integers(3)]
    passage = f"Ann {draw_word(after[0])} and Eve {draw_word(after[1])} . She left"
    ann, eve, she = (Mention(text, passage.index(text)) for text in ("Ann", "Eve", "She"))
    return Pronoun(document, passage, she, (ann, eve), (after[0] == "a", after[1] == "a"))


@pytest.mark.parametrize(
    ("probe", "make"),
    [
        (PartsOfSpeech, make_tagged_sentence),
        (Entities, make_entity_sentence),
        (QuestionAnswering, make_question),
        (Coreference, make_pronoun),
    ],
)
def test_probe_scores_planted_vectors_above_random(lineup, probe, make):
    scores = compare(lineup, [probe("", make_examples(make, 0), make_examples(make, 1, 400))])
    for planted, random in zip(scores[::2], scores[1::2], strict=True):
        assert planted.value > 90
        assert random.value < 60
        assert (random.system, random.verdict) == ("random vectors", "worse")


def test_random_labels_score_at_chance(lineup):
    def make_noisy_sentence(document, rng, draw_word):
        sentence = make_tagged_sentence(document, rng, draw_word)
        return sentence._replace(tags=tuple(rng.choice(["X", "Y"], 7).tolist()))

    probe = PartsOfSpeech("", make_examples(make_noisy_sentence, 0))
    score = compare(lineup, [probe])[0]
    assert score.low < 50 < score.high
    assert score.covered == score.total


@given(st.integers(0, 1000), st.sampled_from([1, 5, 40]))
def test_folds_share_no_document_or_text(seed, documents):
    cases = make_examples(make_pronoun, 0, 60)
    cases = [case._replace(document=str(n % documents)) for n, case in enumerate(cases + cases[:9])]
    sampled, folds = Coreference("", cases).split_examples(seed=seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(cases)))
    for fold in folds:
        train, test = ([sampled[i] for i in side] for side in fold)
        assert {case.passage for case in train}.isdisjoint(case.passage for case in test)
        assert documents == 1 or {c.document for c in train}.isdisjoint(c.document for c in test)


def test_split_rejects_leakage_and_samples_large_files(monkeypatch):
    cases = make_examples(make_tagged_sentence, 0)
    with pytest.raises(InputError, match="leaves 0 example"):
        PartsOfSpeech("same", cases, cases).split_examples()
    monkeypatch.setattr(PartsOfSpeech, "max_tokens", 7 * 40)
    notices = []
    sampled, _ = PartsOfSpeech("large", cases).split_examples(progress=notices.append)
    assert (len(sampled), notices) == (40, ["large: a random 40 of 150 are used."])


@pytest.mark.parametrize(
    "tags",
    [
        "B-P I-P B-P O B-L B-O I-O",
        "I-P I-P B-P O I-L I-O I-O",
        "B-P E-P S-P O S-L B-O E-O",
        "B-P L-P U-P O U-L B-O L-O",
    ],
)
def test_tagging_schemes_give_equal_spans(tags):
    assert parse_entity_spans(tags.split()) == {(0, 2, "P"), (2, 3, "P"), (4, 5, "L"), (5, 7, "O")}


def test_entity_f1_requires_exact_span(lineup):
    exact = Sentence("1", ("c1", "a1", "c2", "c3"), ("O", "B-a", "O", "O"))
    longer = Sentence("2", ("c4", "a2", "c5", "c6"), ("O", "B-a", "I-a", "O"))
    missed = Sentence("3", ("c7", "c8", "c9"), ("O", "B-b", "O"))
    probe = Entities("", [exact, longer, missed], make_examples(make_entity_sentence, 1, 400))
    assert compare(lineup, [probe])[0].value == pytest.approx(100 * 2 * 1 / (2 + 3))


def test_answers_are_scored_by_overlap_and_located_by_offset():
    assert compute_overlap_f1(["an", "old", "old", "owl"], ["old", "owl"]) == pytest.approx(2 / 3)
    text = "😀 Їжак  runs. It's 3.5 km"
    segments = segment_text(text)
    first, last = segments.find_span(text.index("runs"), len("runs. It's"))
    assert segments.tokens[first : last + 1] == ["runs", ".", "It's"]
    assert segments.sentences.tolist() == [0, 0, 0, 0, 1, 1, 1]


def test_binary_conditional_logit_matches_logistic_regression():
    rng = np.random.default_rng(0)
    options = rng.standard_normal((500, 2, 3)).astype(np.float32)
    differences = options[:, 1] - options[:, 0]
    answers = (differences @ [1, -2, 0] + rng.logistic(size=500) > 0).astype(int)
    model = ConditionalLogit.fit(list(options), np.zeros((500, 0), bool), answers, penalty=1e-6)
    reference = LogisticRegression(alpha=1e-6, fit_intercept=False).fit(differences, answers)
    np.testing.assert_allclose(model.weights, reference.coef_, atol=0.02)
