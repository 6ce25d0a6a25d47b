"""Estimates of relative word frequencies, from counts or from the order of a word list."""

from collections.abc import Sequence
from itertools import islice, pairwise

import numpy as np

from graphstore.runtime.array_types import Array, Floats, Mask

_HEAD_SIZE = 100
# Fewer words can be in alphabetical order by chance.
_MIN_WORDS_FOR_SORT_TEST = 10
# Below 1, since a locale's collation differs from code-point order in some pairs.
_MIN_SORTED_FRACTION = 0.9
_MIN_WORDS_FOR_LENGTH_TEST = 1000
_STANDARD_ERRORS = 3


def compute_zipf_frequencies(word_count: int, inferred_count: int = 0) -> Floats:
    """Return 1 / ((rank + 1) · ln(n + 2)) for n ranks from 1, then 0 for each inferred word."""
    ranked_count = word_count - inferred_count
    frequencies = 1 / ((np.arange(ranked_count) + 2) * np.log(ranked_count + 2))
    return np.pad(frequencies, (0, inferred_count))


def is_zipf(frequencies: Array | None, inferred_count: int) -> bool:
    """Whether `compute_zipf_frequencies` gives `frequencies`, which then need not be saved."""
    return frequencies is not None and np.allclose(
        frequencies, compute_zipf_frequencies(len(frequencies), inferred_count), atol=0
    )


def infer_frequencies(words: Sequence[str], inferred_count: int = 0) -> Floats | None:
    """Return Zipf frequencies by index, or None if `words` is not ordered by frequency."""
    if not is_frequency_ordered(words[: len(words) - inferred_count]):
        return None
    return compute_zipf_frequencies(len(words), inferred_count)


def estimate_imported_frequencies(
    words: Sequence[str], is_imported: Mask, counts: Array
) -> Floats | None:
    """Average the estimates from the imported words' order and from the corpus `counts`.

    All three arguments have one item for each word. Return None if neither estimate exists.
    """
    estimates = [counts / counts.sum()] if counts.any() else []
    rows = np.flatnonzero(is_imported)
    rank_estimate = infer_frequencies([words[row] for row in rows.tolist()])
    if rank_estimate is not None:
        estimates.append(np.bincount(rows, rank_estimate, len(words)))
    return np.mean(estimates, axis=0) if estimates else None


def is_frequency_ordered(words: Sequence[str]) -> bool:
    """False if the first words are in alphabetical order, or are no shorter than the average.

    The most frequent words of a language are its shortest (Zipf's law of abbreviation).
    """
    head = [word.casefold() for word in islice(filter(str.isalpha, words), _HEAD_SIZE)]
    if len(head) >= _MIN_WORDS_FOR_SORT_TEST:
        ascending_fraction = np.mean([first <= second for first, second in pairwise(head)])
        if max(ascending_fraction, 1 - ascending_fraction) >= _MIN_SORTED_FRACTION:
            return False
    if len(words) < _MIN_WORDS_FOR_LENGTH_TEST:
        return True
    lengths = np.log1p(np.fromiter(map(len, words), np.int64, len(words)))
    if np.ptp(lengths) == 0:
        return True
    standard_error = lengths.std() / _HEAD_SIZE**0.5
    return bool(lengths.mean() - lengths[:_HEAD_SIZE].mean() > _STANDARD_ERRORS * standard_error)
