"""Any amount of seeded text with the statistics of English Wikipedia, and planted topics.

Word number r has a Zipf frequency, which falls faster past the common words and never ends, so
the vocabulary grows as Heaps' law has it. r also gives the word a topic, which half of a
document's words share, and a part of speech, which follows that of the word before and shows in
its ending. Documents repeat their own phrases, as articles do. The constants were set to give
Wikipedia's words and links at 40 M tokens, or somewhat more.
"""

from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray

from graphstore.runtime.threads import stream_threads

TOPICS = 50
_PARTS_OF_SPEECH = 4
# The most frequent words belong to no topic.
_FUNCTION_WORDS = TOPICS * _PARTS_OF_SPEECH
_ON_TOPIC = 0.5
_DOCUMENT_TOKENS = 2000
_PHRASE_TOKENS = 5
_REPEAT_CHANCE = 0.1
# Zipf's exponent is 1 up to about this rank, and greater by the second number above it.
_KNEE, _EXPONENT_INCREASE = 8000, 0.72

_CONSONANTS, _VOWELS = b"bcdfghklmnprstvz", b"aeiou"
_SUFFIXES = b"ngrsldck"
_SYLLABLES = len(_CONSONANTS) * len(_VOWELS)
_MAX_TOKEN_BYTES = 13
_BLOCK_TOKENS = 500 * _DOCUMENT_TOKENS


def write_corpus(path: Path, tokens: int, seed: int = 0) -> None:
    """Write one document per line. A corpus of whole millions is a prefix of any longer one."""
    quantiles = _compute_zipf_quantiles()

    def generate_block(start: int) -> NDArray[np.uint8]:
        rng = np.random.default_rng([seed, start])
        return _spell_words(_draw_ranks(rng, quantiles, min(_BLOCK_TOKENS, tokens - start)))

    with path.open("wb") as file:
        file.writelines(stream_threads(generate_block, range(0, tokens, _BLOCK_TOKENS)))


def decode_topic(word: str) -> int | None:
    """Return the planted topic of `word`, or None for a function word."""
    letters, rank = word.encode(), -1
    if letters[-1] in _VOWELS:
        return None
    for offset in reversed(range(0, len(letters) - 2, 2)):
        syllable = _CONSONANTS.index(letters[offset]) * len(_VOWELS) + _VOWELS.index(
            letters[offset + 1]
        )
        rank = (rank + 1) * _SYLLABLES + syllable
    return rank // _PARTS_OF_SPEECH % TOPICS


def _compute_zipf_quantiles() -> NDArray[np.float64]:
    ranks = np.geomspace(1, 1e9, 100_000)
    # The probability mass per step of log rank.
    masses = (1 + (ranks / _KNEE) ** 2) ** (-_EXPONENT_INCREASE / 2)
    cumulative = np.cumsum(masses) - masses[0]
    return np.interp(np.linspace(0, cumulative[-1], 2**16 + 1), cumulative, ranks - 1)


@njit(cache=True, nogil=True)
def _draw_ranks(
    rng: np.random.Generator, quantiles: NDArray[np.float64], size: int
) -> NDArray[np.int64]:
    ranks = np.zeros(size, dtype=np.int64)
    for start in range(0, size, _DOCUMENT_TOKENS):
        topic, source, repeats = int(rng.random() * TOPICS), 0, 0
        for index in range(start, min(start + _DOCUMENT_TOKENS, size)):
            if not repeats and index > start + _PHRASE_TOKENS and rng.random() < _REPEAT_CHANCE:
                source, repeats = start + int(rng.random() * (index - start)), _PHRASE_TOKENS
            if repeats:
                ranks[index], source, repeats = ranks[source], source + 1, repeats - 1
                continue
            point = rng.random() * (len(quantiles) - 1)
            low, high = quantiles[int(point)], quantiles[int(point) + 1]
            rank = int(low + (point - int(point)) * (high - low))
            if rank >= _FUNCTION_WORDS:
                if rng.random() < _ON_TOPIC:
                    rank += topic * _PARTS_OF_SPEECH - rank % _FUNCTION_WORDS
                rank += (ranks[index - 1] + 1) % _PARTS_OF_SPEECH - rank % _PARTS_OF_SPEECH
            ranks[index] = rank
    return ranks


@njit(cache=True, nogil=True)
def _spell_words(ranks: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Spell each rank's digits as syllables, so that rare words are long."""
    text = np.empty(_MAX_TOKEN_BYTES * len(ranks), dtype=np.uint8)
    end = 0
    for index, rank in enumerate(ranks):
        remainder = rank
        while remainder >= 0:
            text[end] = _CONSONANTS[remainder % _SYLLABLES // len(_VOWELS)]
            text[end + 1] = _VOWELS[remainder % len(_VOWELS)]
            remainder, end = remainder // _SYLLABLES - 1, end + 2
        if rank >= _FUNCTION_WORDS:
            suffix = 2 * (rank % _PARTS_OF_SPEECH)
            text[end], text[end + 1], end = _SUFFIXES[suffix], _SUFFIXES[suffix + 1], end + 2
        text[end], end = ord(" ") if (index + 1) % _DOCUMENT_TOKENS else ord("\n"), end + 1
    return text[:end]
