"""The text rules that count lemmas, and phrases as single words."""

import random

import pytest
from hypothesis import given, strategies as st

from graphstore import TextRules
from graphstore.errors import InputError
from ingest import detect_phrases
from ingest.cooccurrence import count_corpus, token_encoder
from ingest.formats.term_files import read_terms


def test_phrases_match_leftmost_longest_including_stop_words():
    rules = TextRules(
        phrases=["New York", "new york city", "city of light", "E-mail"], stop_words=["of", "the"]
    )
    text = "The New  York City of light; the city of light, of New York. An e-mail, city in light"
    assert rules.tokenize(text) == [
        *("new york city", "light", "city of light", "new york"),
        *("an", "e-mail", "city", "in", "light"),
    ]
    assert rules.normalize("E Mail") == "e-mail"


def test_lemmas_apply_to_text_queries_phrases_and_stop_words():
    rules = TextRules(
        language="en", lemmas=True, stop_words=["is"], phrases=["hard disks"], protected=["AIDS"]
    )
    assert rules.tokenize("Mice were eating a hard disk; aids") == [
        *("mouse", "eat", "a", "hard disks", "aids")
    ]
    assert [rules.normalize(term) for term in ("MICE", "hard disk", "AIDS", "blind mice")] == [
        *("mouse", "hard disks", "aids", "blind mice")
    ]
    assert TextRules(language="uk", lemmas=True).tokenize("містами") == ["місто"]
    with pytest.raises(InputError, match="no lemmas"):
        TextRules(lemmas=True).check_usable()


TEXT = st.lists(st.sampled_from("abcd"), max_size=40).map(" ".join)
PHRASE = st.lists(st.sampled_from("abcde"), min_size=2, max_size=4).map(" ".join)


@given(texts=st.lists(TEXT, max_size=6), phrases=st.lists(PHRASE, min_size=1, max_size=5))
def test_phrase_merging_matches_tokenize_across_batches(texts, phrases):
    rules = TextRules(phrases=phrases, stop_words=["d"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(token_encoder, "BATCH_BYTES", 1)
        patch.setattr(token_encoder, "CACHE_SLOTS", 1 << 10)
        patch.setattr("graphstore.text.CHUNK_LENGTH", 9)
        actual = count_corpus(texts, rules, window=3)
    expected = count_corpus([rules.tokenize(text) for text in texts], TextRules(), window=3)
    assert actual.vocabulary.words == expected.vocabulary.words
    assert actual.vocabulary.counts.tolist() == expected.vocabulary.counts.tolist()
    assert (actual.weights != expected.weights).nnz == 0


def test_planted_phrases_are_detected():
    rng = random.Random(0)
    phrases = ["bank of england", "hard disk", "san francisco bay"]
    terms = [*phrases, "of", "12 30", *(a + b for a in "bcdfg" for b in "aeiou")]
    texts = [" ".join(rng.choices(terms, k=20)) for _ in range(100)]
    assert detect_phrases(texts, TextRules(stop_words=["of"])) == phrases


def test_phrase_file_preserves_spaces(tmp_path):
    (tmp_path / "terms.txt").write_bytes(b'# places\r\n"New York", hard_disk\r\n\r\nC# code\r\n')
    assert read_terms(tmp_path / "terms.txt", phrases=True) == ("New York", "hard disk", "C# code")
