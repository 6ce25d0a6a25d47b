"""The implementation of `TextRules`: Unicode normalization and ICU word boundaries."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from unicodedata import normalize

import regex
from icu4py.breakers import WordBreaker

from graphstore.errors import InputError

# Scripts whose spelling uses the zero-width joiner and non-joiner.
_JOINING = r"[\p{Arabic}\p{Syriac}\u064b-\u065f\u0900-\u0dff]"
_INVISIBLE = regex.compile(
    r"[\p{Default_Ignorable_Code_Point}\u0640]"
    rf"(?<!{_JOINING}[\u200c\u200d](?={_JOINING}))"
    r"(?<![\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?\u200d(?=\p{Extended_Pictographic}))"
)
# Includes the zero-width space, a word separator in Thai and Khmer, and lone surrogates.
_SPACES = re.compile(
    "[\t\v\f\r\x1c-\x1f\x85\xa0\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ud800-\udfff]"
)
# Latin ligatures, and full- and half-width forms. Applying NFKC to all text would turn x² into x2.
_TYPOGRAPHIC = re.compile("[\ufb00-\ufb06\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f]+")
# NFC sorts combining marks in quadratic time. A word with this many marks exceeds the length limit
# anyway.
_EXCESS_MARKS = regex.compile(r"(\p{M}{512})\p{M}+")
_APOSTROPHES = "’ʼ‘＇"
_ACCENT_AS_APOSTROPHE = re.compile(r"[`´](?<=[^\W\d_].)(?=[^\W\d_])")
# The combining dot that lowercasing İ produces, and that Lithuanian writes under an accent.
_REDUNDANT_DOT = re.compile("(?<=[ijį])\u0307+")
_DOTLESS_I_LANGUAGES = {"tr", "az", "crh", "gag"}
# UAX 29 leaves splitting an elided article from its noun to per-language tailoring.
_ELISIONS = {
    "fr": "[cdjlmnst]|qu|jusqu|lorsqu|puisqu|quoiqu",
    "it": "[cdlmstv]|un|(?:a|da|de|ne|su|co|que)ll|quest",
    "ca": "[dlmnst]",
}
_WORDLIKE = regex.compile(
    r"(?V1)[\p{L}\p{Nd}\p{Nl}\p{Regional_Indicator}[\p{Extended_Pictographic}--[\x00-\u25ff]]]"
)
# A character that continues a word, in the scripts that put spaces around a foreign term.
_WORD_CHAR = r"[[\p{L}\p{N}\p{M}]--[\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{lb=SA}]]"
# Marks a protected segment. No other segment has it, since it is white space.
_PROTECTED = "\t"
# ICU picks a dictionary for characters that scripts share, such as ー, from the preceding text.
# This prefix makes a run's segmentation independent of its context.
_CONTEXT_PREFIX = "日本\n"


class Tokenizer:
    """Tokenizes in two steps, `split_segments` and `to_word`, so that counting can cache each."""

    def __init__(
        self,
        *,
        language: str,
        lowercase: bool,
        stop_words: frozenset[str],
        protected: Sequence[str],
        protected_patterns: Sequence[str],
        lemmatize: Callable[[str], str],
        max_length: int,
    ) -> None:
        self._lowercase = lowercase
        self._dotless_i = language in _DOTLESS_I_LANGUAGES
        self._max_length = max_length
        self._stop_words = stop_words
        self.lemmatize = lemmatize
        elided = _ELISIONS.get(language)
        self.is_tailored = bool(elided) or self._dotless_i
        self._elision = re.compile(rf"(?i)\b({elided})'(?=\w)") if elided else None
        self._patterns = [_compile_pattern(pattern) for pattern in protected_patterns]
        if terms := sorted(filter(None, map(_normalize_unicode, protected)), key=len, reverse=True):
            alternatives = "|".join(map(regex.escape, terms))
            pattern = f"(?i-f:{alternatives})" if lowercase else alternatives
            self._patterns.append(_compile_bounded(pattern))

    def normalize(self, term: str) -> str:
        return " ".join(self._fold_case(_normalize_unicode(term)).split())

    def split_segments(self, runs: str) -> Iterable[str]:
        """Split `runs`, which has one run of text without ASCII white space per line.

        Each line feed is a segment, and a run's segments depend on that run only.
        """
        text = _normalize_unicode(runs)
        return self._split_around_protected(text) if self._patterns else self._split_plain(text)

    def to_word(self, segment: str) -> str:
        """Return the word for `segment`, or "" if it is not a word."""
        if segment.isalpha():
            word = self.lemmatize(segment)
        elif segment.startswith(_PROTECTED):
            word = segment[1:]
        elif _WORDLIKE.search(segment):
            word = self.lemmatize(segment.strip("_ "))
        else:
            return ""
        return "" if len(word) > self._max_length or word in self._stop_words else word

    def _fold_case(self, text: str) -> str:
        if not self._lowercase:
            return text
        if self._dotless_i:
            text = text.replace("I", "ı")
        text = text.lower()
        if "\u0307" in text:
            text = _REDUNDANT_DOT.sub("", text)
        return normalize("NFC", text)

    def _split_plain(self, text: str) -> Iterable[str]:
        text = self._fold_case(text)
        if self._elision:
            text = self._elision.sub(r"\1 ", text)
        if text.isascii():
            return WordBreaker(text, "")
        return islice(WordBreaker(_CONTEXT_PREFIX + text, ""), 2, None)

    def _split_around_protected(self, text: str) -> Iterator[str]:
        position = 0
        for start, end in sorted(self._find_protected(text), key=lambda span: (span[0], -span[1])):
            if position <= start < end:
                yield from self._split_plain(text[position:start])
                yield _PROTECTED + self._fold_case(text[start:end])
                position = end
        yield from self._split_plain(text[position:])

    def _find_protected(self, text: str) -> Iterator[tuple[int, int]]:
        # Match each run separately, or a pattern could span two unrelated runs of a batch.
        offset = 0
        for run in text.replace(" ", "\n").split("\n"):
            for pattern in self._patterns:
                for match in pattern.finditer(run):
                    yield offset + match.start(), offset + match.end()
            offset += len(run) + 1


def _normalize_unicode(text: str) -> str:
    """Map visually equivalent text to one form. Line feeds are preserved."""
    text = _SPACES.sub(" ", text)
    if not text.isascii():
        text = _INVISIBLE.sub("", text)
        text = _TYPOGRAPHIC.sub(lambda match: normalize("NFKC", match[0]), text)
        text = normalize("NFC", _EXCESS_MARKS.sub(r"\1", text))
        for apostrophe in _APOSTROPHES:
            text = text.replace(apostrophe, "'")
    if "`" in text or "´" in text:
        text = _ACCENT_AS_APOSTROPHE.sub("'", text)
    return text


def _compile_bounded(pattern: str) -> "regex.Pattern[str]":
    bounded = rf"(?<!{_WORD_CHAR})(?:{pattern})(?!(?<={_WORD_CHAR}){_WORD_CHAR})"
    return regex.compile(bounded, regex.V1)


def _compile_pattern(pattern: str) -> "regex.Pattern[str]":
    try:
        regex.compile(pattern, regex.V1)
        return _compile_bounded(pattern)
    except regex.error as error:
        raise InputError(
            f"The protected pattern {pattern!r} is not a regular expression: {error}."
        ) from error
