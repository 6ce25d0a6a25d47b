"""Language-independent splitting of words into stems and suffixes."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from graphstore.runtime.array_types import Indices32

_MIN_STEM_LENGTH = 3
_MAX_SUFFIX_LENGTH = 4

# A suffix substitution: the suffixes of two words with the same stem.
SuffixSwap = tuple[str, str]


def split_suffixes(word: str, max_suffix: int = _MAX_SUFFIX_LENGTH) -> list[tuple[str, str]]:
    """List the candidate (stem, suffix) splits of `word`, from the shortest stem to the longest."""
    # Numbers and codes do not inflect.
    if any(map(str.isdigit, word)):
        return []
    offsets = range(max(_MIN_STEM_LENGTH, len(word) - max_suffix), len(word) + 1)
    return [(word[:offset], word[offset:]) for offset in offsets]


def group_by_stem(
    words: Iterable[tuple[int, str]], max_suffix: int = _MAX_SUFFIX_LENGTH
) -> dict[str, list[tuple[int, str]]]:
    """Map each candidate stem of the (row, word) pairs `words` to its (row, suffix) pairs."""
    stems = defaultdict(list)
    for row, word in words:
        for stem, suffix in split_suffixes(word, max_suffix):
            stems[stem].append((row, suffix))
    return stems


def encode_swaps(pairs: Iterable[tuple[int, int, SuffixSwap]]) -> Indices32:
    """Return a (3, m) array: each pair's two rows, and its swap's id in order of appearance."""
    swap_ids: dict[SuffixSwap, int] = {}
    rows = [(row1, row2, swap_ids.setdefault(swap, len(swap_ids))) for row1, row2, swap in pairs]
    return np.array(rows, dtype=np.int32).reshape(-1, 3).T
