"""Lemmatization with simplemma."""

from collections.abc import Callable

# BCP 47 codes for which simplemma uses another code.
_SIMPLEMMA_CODES = {"bs": "hbs", "hr": "hbs", "sh": "hbs", "sr": "hbs", "no": "nb", "fil": "tl"}


def load_lemmatizer(language: str) -> Callable[[str], str] | None:
    """Return a function from a word to its lemma, or None if the BCP 47 `language` has none.

    An unknown word is its own lemma, and a lowercase word has a lowercase lemma.
    """
    code = language.partition("-")[0].lower()
    if code == "und":
        return None
    from simplemma.strategies import DefaultStrategy
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    code = _SIMPLEMMA_CODES.get(code, code)
    if code not in SUPPORTED_LANGUAGES:
        return None
    strategy = DefaultStrategy()

    def get_lemma(word: str) -> str:
        lemma = (word and strategy.get_lemma(word, code)) or word
        return lemma.lower() if word.islower() else lemma

    return get_lemma
