"""Fuzzy matching of out-of-vocabulary words, by edit distance and by character n-grams."""

import math
from collections.abc import Sequence

import numpy as np

from graphstore.runtime.array_types import Floats, Indices, Indices32

_GRAM_SIZES = range(3, 7)
_MAX_MATCHES = 8


def suggest_spellings(word: str, words: Sequence[str], *, cutoff: float = 0.5) -> list[str]:
    """Return up to five of `words` by edit distance. Ties go to the earlier word."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    matches = process.extract(
        word, words, scorer=OSA.normalized_similarity, processor=str.casefold, score_cutoff=cutoff
    )
    return [match for match, _, _ in matches]


class NgramMatcher:
    """A vocabulary as one array of code points, for vectorized n-gram search."""

    def __init__(self, words: Sequence[str]) -> None:
        self._lengths = np.fromiter(map(len, words), np.intp, len(words)) + 2
        self._ends = np.cumsum(self._lengths + 1)
        # Each word ends with a separator, set to -1 so that it matches no character.
        self._text = _to_code_points("".join([f"<{word}> " for word in words])).copy()
        self._text[self._ends - 1] = -1

    def find_similar(self, word: str) -> tuple[Indices, Floats]:
        """Return the rows and weights of the words that share most n-grams with `word`.

        Rare n-grams weigh more. Both arrays are empty if no n-gram is shared.
        """
        padded, overlap = _to_code_points(f"<{word}>"), np.zeros(len(self._ends))
        for start in range(len(padded) - _GRAM_SIZES[0] + 1):
            offsets = np.flatnonzero(self._text == padded[start])
            for size in range(2, min(_GRAM_SIZES[-1], len(padded) - start) + 1):
                # Only offsets that match the shorter n-gram can match the longer one.
                offsets = offsets[self._text[offsets + size - 1] == padded[start + size - 1]]
                if size in _GRAM_SIZES:
                    rows = np.searchsorted(self._ends, offsets, side="right")
                    rows = rows[np.diff(rows, prepend=-1) > 0]
                    overlap[rows] += math.log((len(overlap) + 1) / max(len(rows), 1))
        rows = np.flatnonzero(overlap)
        scores = overlap[rows] / np.sqrt(self._lengths[rows])
        best = np.argsort(-scores, kind="stable")[:_MAX_MATCHES]
        return rows[best], scores[best] ** 3


def _to_code_points(text: str) -> Indices32:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<i4")
