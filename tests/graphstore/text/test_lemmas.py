import subprocess
import sys

import pytest

from graphstore.text.lemmas import load_lemmatizer


@pytest.mark.parametrize(
    ("language", "word", "lemma"),
    [
        ("en", "mice", "mouse"),
        ("en-GB", "walked", "walk"),
        ("uk", "книгами", "книга"),
        ("de", "häuser", "haus"),
        ("de", "Häuser", "Haus"),
        ("no", "bilene", "bil"),
        ("en", "qzxv", "qzxv"),
        ("en", "", ""),
    ],
)
def test_lemmatizer_preserves_case(language, word, lemma):
    assert load_lemmatizer(language)(word) == lemma


@pytest.mark.parametrize("language", ["und", "zh-Hant", "tlh"])
def test_unsupported_language_has_no_lemmatizer(language):
    assert load_lemmatizer(language) is None


def test_simplemma_is_imported_lazily():
    script = (
        "import sys; from graphstore.text.lemmas import load_lemmatizer; "
        "load_lemmatizer('und'); "
        "sys.exit('simplemma' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
