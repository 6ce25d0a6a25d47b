"""Phrase detection, against gensim's Phrases and at its limits."""

import random
from pathlib import Path

import pytest

from graphstore import TextRules
from graphstore.text.phrases import MAX_PHRASE_WORDS
from ingest import detect_phrases

STOP_WORDS = ("of", "the", "and")


def detect_with_gensim(documents, stop_words):
    from gensim.models.phrases import Phrases

    options = {"min_count": 10, "threshold": 0.6, "scoring": "npmi"}
    for delimiter in " \t":
        model = Phrases(documents, delimiter=delimiter, connector_words=stop_words, **options)
        documents = list(model.freeze()[documents])
    phrases = {" ".join(token.split()) for document in documents for token in document}
    return sorted(
        phrase
        for phrase in phrases
        if 0 < phrase.count(" ") < MAX_PHRASE_WORDS and not any(map(str.isdigit, phrase))
    )


@pytest.mark.gensim
@pytest.mark.parametrize("stop_words", [(), STOP_WORDS])
def test_news_phrases_match_gensim(stop_words):
    from gensim.test.utils import datapath

    lines = Path(datapath("lee_background.cor")).read_text("utf-8").splitlines()
    documents = [TextRules().tokenize(line) for line in lines]
    expected = detect_with_gensim(documents, stop_words)
    assert len(expected) > 50
    assert detect_phrases(lines, TextRules(stop_words=stop_words)) == expected


@pytest.mark.gensim
@pytest.mark.parametrize("seed", range(10))
def test_overlapping_phrases_match_gensim(seed):
    rng = random.Random(seed)
    words = [*(a + b for a in "bcdfgh" for b in "aeiou"), *STOP_WORDS * 3]
    terms = [" ".join(rng.choices(words, k=rng.randint(1, 5))) for _ in range(20)]
    documents = [" ".join(rng.choices(terms, k=rng.randint(1, 9))).split() for _ in range(100)]
    expected = detect_with_gensim(documents, STOP_WORDS)
    assert expected
    assert detect_phrases(documents, TextRules(stop_words=STOP_WORDS)) == expected


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["hard disk"] * 10, ["hard disk"]),
        (["hard disk"] * 9, []),
        (["hard", "disk"] * 10, []),
        (["the bank of the west and"] * 10, ["bank of the west"]),
        (["hard disk"] * 10 + ["hard", "disk"] * 10, []),
    ],
)
def test_detection_respects_min_count_score_and_document_boundaries(texts, expected):
    assert detect_phrases(texts, TextRules(stop_words=STOP_WORDS)) == expected
