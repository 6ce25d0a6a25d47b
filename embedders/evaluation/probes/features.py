"""Token features for probes: the frozen vector and the word shape, which lowercasing loses."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np
import regex
from icu4py.breakers import SentenceBreaker, WordBreaker

from embedders.evaluation.lineup import Lineup
from graphstore.runtime.array_types import Indices, Matrix
from graphstore.vectors import normalize_rows

# Capitals, digits, marks inside a word, and then the kinds of punctuation.
_SHAPES = [
    regex.compile(pattern)
    for pattern in (
        *(r"^\p{Lu}", r"^\p{Lu}{2,}$", r"\d", r"^\d{4}$", r"^[@#]\w", r"\w[./@:]+\w", r"['’]\w"),
        *(r"^\W+$", r"^\p{STerm}+$", r"^[,，、]$", r"^[:;]$", r"^\p{Pd}+$", r"^\p{Sc}$"),
        *(r"^[\p{Quotation_Mark}`]+$", r"^\p{Ps}$", r"^\p{Pe}$"),
    )
]
_PCA_WORD_COUNT = 20_000


class Segments(NamedTuple):
    """A text's tokens, punctuation included, with each one's offset and sentence number."""

    tokens: list[str]
    offsets: Indices
    sentences: Indices

    def find_span(self, start: int, length: int) -> tuple[int, int]:
        """Return the first and last token of the `length` characters at offset `start`."""
        ends = np.searchsorted(self.offsets, [start, start + length - 1], side="right") - 1
        return max(0, int(ends[0])), max(0, int(ends[1]))


@lru_cache(maxsize=8192)
def segment_text(text: str) -> Segments:
    # ICU's own offsets count UTF-16 units, and not characters.
    segments = list(WordBreaker(text, ""))
    is_token = [not segment.isspace() for segment in segments]
    offsets = np.fromiter(compress(accumulate(map(len, segments), initial=0), is_token), np.intp)
    ends = list(accumulate(map(len, SentenceBreaker(text, ""))))
    sentences = np.searchsorted(ends, offsets, "right")
    return Segments(list(compress(segments, is_token)), offsets, sentences)


def is_word(token: str) -> bool:
    return any(map(str.isalnum, token))


def make_row_lookup(lineup: Lineup) -> Callable[[str], int]:
    """Map a token to its row or -1. Tokenizations differ, so `#storm` falls back to `storm`."""

    @cache
    def get_row(token: str) -> int:
        token_row, word_row = lineup.get_rows([token, max(re.split(r"\W+", token), key=len)])
        return int(token_row if token_row >= 0 else word_row)

    return get_row


class TokenFeatures:
    """Token features from one system's vectors. Unknown tokens get zeros."""

    # The columns of `encode_tokens` that hold the shape and the unknown-token flag.
    SHAPE_COLUMNS = slice(-len(_SHAPES) - 1, None)

    def __init__(self, unit: Matrix, get_row: Callable[[str], int]) -> None:
        self._unit, self._get_row = unit, get_row
        # Weight words by Zipf's law, as in running text.
        frequent = unit[:_PCA_WORD_COUNT].astype(np.float64)
        weights = 1 / (10 + np.arange(len(frequent)))
        weights /= weights.sum()
        self._mean = (weights @ frequent).astype(np.float32)
        frequent -= self._mean
        variances, axes = np.linalg.eigh((frequent.T * weights) @ frequent)
        epsilon = 1e-3 * variances.mean() + 1e-9
        self._axes = (axes / np.sqrt(variances + epsilon))[:, ::-1].astype(np.float32)

    def compute_directions(self, tokens: Sequence[str]) -> Matrix:
        """Return mean-centered unit vectors, for cosines: (n, dimensions)."""
        return normalize_rows(self._center_vectors(tokens))

    def encode_tokens(self, tokens: Sequence[str], components: int) -> Matrix:
        """Return the first `components` whitened principal components, then the shape features.

        Whitening makes the probe's penalty independent of each system's scale.
        """
        shapes = np.array([_compute_shape(token) for token in tokens], dtype=np.float32)
        whitened = self._center_vectors(tokens) @ self._axes[:, :components]
        return np.column_stack([whitened, shapes, self._get_rows(tokens) < 0])

    def compute_rarity(self, tokens: Sequence[str]) -> Matrix:
        """Return 0 for punctuation and the most frequent word, up to 1 for unknown words."""
        ranks = self._get_rows(tokens) % (len(self._unit) + 1)
        word_mask = np.array([is_word(token) for token in tokens])
        return (word_mask * np.log1p(ranks) / np.log1p(len(self._unit))).astype(np.float32)

    def _get_rows(self, tokens: Sequence[str]) -> Indices:
        return np.fromiter(map(self._get_row, tokens), np.intp, len(tokens))

    def _center_vectors(self, tokens: Sequence[str]) -> Matrix:
        rows = self._get_rows(tokens)
        return (self._unit[rows] - self._mean) * (rows >= 0)[:, None]


def shift_rows(rows: Matrix, step: int) -> Matrix:
    """Return an array whose row i is `rows[i + step]`, or zeros out of bounds."""
    result = np.zeros_like(rows)
    if step >= 0:
        result[: max(0, len(rows) - step)] = rows[step:]
    else:
        result[-step:] = rows[:step]
    return result


@lru_cache(maxsize=1 << 16)
def _compute_shape(token: str) -> tuple[bool, ...]:
    return tuple(bool(pattern.search(token)) for pattern in _SHAPES)
