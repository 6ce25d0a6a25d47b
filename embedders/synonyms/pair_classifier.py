"""Classification of word pairs as synonyms, abbreviations, spelling variants or related forms."""

from collections import defaultdict
from contextlib import suppress
from functools import cache, cached_property

import numpy as np
import simplemma
from rapidfuzz.distance import OSA, Hamming, Prefix

from graphstore.runtime.array_types import Floats
from graphstore.text.lemmas import load_lemmatizer
from graphstore.vectors import Vectors

_MIN_STEM_LENGTH = 3
_MAX_SUFFIX_LENGTH = 6
# A common stem of this length relates two words regardless of their suffixes.
_LONG_STEM_LENGTH = 6
# A suffix change is regular if it maps this fraction of the vocabulary to similar words, and a
# pattern if it maps this many.
_REGULAR_FRACTION = 0.001
_MIN_PATTERN_COUNT = 4
_MIN_COSINE = 0.4
# A misspelling is at least this many times rarer than the correct word.
_MISSPELLING_RATIO = 3
# Word lengths from which one edit, and two, rarely produce another real word.
_ONE_EDIT_LENGTH = 5
_TWO_EDIT_LENGTH = 9
# Maximum length ratio of an abbreviation to its word, and of one that is itself a word.
_MAX_ABBREVIATION_RATIO = 0.6
_MAX_WORD_RATIO = 0.45


class PairClassifier:
    """Classifies pairs of words that have similar vectors.

    `vectors` has unit rows, `counts` is in the same order, and `entries` are dictionary words.
    """

    def __init__(self, vectors: Vectors, counts: Floats, entries: set[str], language: str) -> None:
        self._vectors, self._counts, self._entries = vectors, counts, entries
        self._language = language.partition("-")[0]
        lemma = load_lemmatizer(language)
        self._has_lemmas = lemma is not None
        self.lemmatize = cache(lemma or str)
        self._get_support = cache(self._count_support)

    def classify_pair(self, first: int, second: int) -> str:
        """Return the kind, one of KINDS, of the rows `first` and `second`."""
        rare, common = sorted((first, second), key=self._counts.__getitem__)
        other, word = self._vectors.words[rare], self._vectors.words[common]
        short, long = sorted((word, other), key=len)
        is_rare = self._counts[common] >= _MISSPELLING_RATIO * self._counts[rare]
        stem = Prefix.similarity(short, long)
        has_stem = stem >= _MIN_STEM_LENGTH and len(long) - stem <= _MAX_SUFFIX_LENGTH
        support = self._get_support(short[stem:], long[stem:]) if has_stem else 0
        same_lemma = bool({word, self.lemmatize(word)} & {other, self.lemmatize(other)})
        if support >= max(_MIN_PATTERN_COUNT, _REGULAR_FRACTION * len(self._vectors)):
            return "derivation" if self._has_lemmas and not same_lemma else "inflection"
        # simplemma gives common misspellings their word's lemma, as it does "women" and "wrote".
        is_form = same_lemma and (Hamming.distance(word, other) == 1 or "'" in long[stem:])
        if _is_spelling_variant(other, word) and not is_form:
            is_word = other in self._entries if same_lemma else self._is_word(other)
            return "misspelling" if is_rare and not is_word else "spelling"
        if same_lemma:
            return "inflection"
        # A rare long word that extends a frequent short one is derived from it, not abbreviated.
        is_base = is_rare and short == word and stem == len(short) > _MIN_STEM_LENGTH
        is_similar = self._vectors.matrix[first] @ self._vectors.matrix[second] >= _MIN_COSINE
        is_pattern = support >= _MIN_PATTERN_COUNT
        if is_similar and not (is_pattern or is_base) and self._is_abbreviation(short, long):
            return "abbreviation"
        is_derived = is_pattern or stem >= min(_LONG_STEM_LENGTH, max(len(short) - 1, 4))
        return "derivation" if is_derived and " " not in long else "synonym"

    def _is_abbreviation(self, short: str, long: str) -> bool:
        """Check for an initialism (cpu), a clipping (info) or a contraction (govt)."""
        short = short.replace(".", "").replace("'", "")
        if not short.isalpha() or not 1 < len(short) <= _MAX_ABBREVIATION_RATIO * len(long):
            return False
        if short == "".join(part[0] for part in long.split()):
            return True
        if len(short) > _MAX_WORD_RATIO * len(long) and self._is_word(short):
            return False
        if long.startswith(short):
            # In "mail" and "mailbox", the longer is a compound.
            suffix = long[len(short) :]
            is_compound = len(suffix) > 2 and self._get_count(suffix) > self._get_count(long)
            return " " not in long and not is_compound
        letters = iter(long)
        in_order = all(letter in letters for letter in short)
        return in_order and (short[0], short[-1]) == (long[0], long[-1])

    def _get_count(self, word: str) -> float:
        return 0 if (row := self._vectors.row(word)) is None else self._counts[row]

    def _is_word(self, word: str) -> bool:
        if word not in self._entries and self._has_lemmas:
            # simplemma files a few languages under another code, which it then refuses.
            with suppress(ValueError):
                return simplemma.is_known(word, self._language)
        return word in self._entries

    def _count_support(self, suffix: str, long_suffix: str) -> int:
        """Count the words ending in `long_suffix` that are similar to their form with `suffix`."""
        vectors = self._vectors
        pairs = [
            (row, other)
            for row in self._rows_by_suffix[long_suffix]
            if (other := vectors.row(vectors.words[row][: -len(long_suffix)] + suffix)) is not None
        ]
        matrix = vectors.matrix[np.array(pairs)]
        return int((np.einsum("ij,ij->i", matrix[:, 0], matrix[:, 1]) >= _MIN_COSINE).sum())

    @cached_property
    def _rows_by_suffix(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, word in enumerate(self._vectors.words):
            for size in range(1, min(_MAX_SUFFIX_LENGTH, len(word) - _MIN_STEM_LENGTH) + 1):
                rows[word[-size:]].append(row)
        return rows


def _is_spelling_variant(other: str, word: str) -> bool:
    # Codes such as "rs232" and "rs422" differ on purpose.
    if any(map(str.isdigit, other + word)):
        return False
    edits = OSA.distance(other, word)
    if edits == 1 and sorted(other) == sorted(word):
        return len(word) > 2
    # An edit at either end is more often an affix, as in "atypical" and "socialist".
    same_ends = other[:edits] + other[-edits:] == word[:edits] + word[-edits:]
    return same_ends and edits <= (len(word) >= _ONE_EDIT_LENGTH) + (len(word) >= _TWO_EDIT_LENGTH)
