"""Phrase merging in batches of word ids, equivalent to that of `TextRules.tokenize`."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from graphstore.runtime.array_types import Indices32
from graphstore.text import TextRules
from graphstore.text.phrases import MAX_PHRASE_WORDS, find_phrases


class PhraseMerger:
    def __init__(self, rules: TextRules, encode_word: Callable[[str], int]) -> None:
        self._phrases = {
            tuple(map(encode_word, words)): encode_word(key)
            for words, key in rules.phrase_keys.items()
        }
        prefixes = np.array([words[:2] for words in self._phrases], dtype=np.int64)
        self._prefixes = np.unique(prefixes[:, 0] << 32 | prefixes[:, 1])
        self._stop_words = [encode_word(word) for word in rules.stop_words_of_phrases]

    def merge_batches(self, batches: Iterable[Indices32]) -> Iterator[Indices32]:
        """Merge phrases. One may span two batches, so each batch's tail is carried to the next."""
        pending = np.empty(0, dtype=np.int32)
        for batch in batches:
            word_ids = np.concatenate([pending, batch])
            limit = max(0, len(word_ids) - MAX_PHRASE_WORDS)
            merged, pending = self._merge_phrases(word_ids, limit)
            yield merged
        yield self._merge_phrases(pending, len(pending))[0]

    def _merge_phrases(self, ids: Indices32, limit: int) -> tuple[Indices32, Indices32]:
        """Merge the phrases that start before `limit`. Return the final ids and the remainder."""
        pairs = (ids[:-1].astype(np.int64) << 32 | ids[1:])[:limit]
        slots = np.searchsorted(self._prefixes, pairs).clip(max=len(self._prefixes) - 1)
        starts = np.flatnonzero(self._prefixes[slots] == pairs).tolist()
        keep = ~np.isin(ids, self._stop_words)
        for start, end, key in find_phrases(ids.tolist(), starts, self._phrases):
            ids[start], keep[start], keep[start + 1 : end] = key, True, False
            limit = max(limit, end)
        return ids[:limit][keep[:limit]], ids[limit:]
