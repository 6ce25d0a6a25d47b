"""Prefix search over a store's words."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np

from graphstore.catalog import Catalog
from graphstore.counts import Vocabulary
from graphstore.evidence.cache import BYTES_PER_WORD, get_cache
from graphstore.search.fuzzy_match import suggest_spellings
from graphstore.store import WordStore
from graphstore.text import TextRules
from graphstore.transaction.projection import Projection

# Frequency ranks at which words have good neighbors and are not function words.
_EXAMPLE_RANKS = slice(1000, 4000)


class Match(NamedTuple):
    word: str
    count: int  # type: ignore[assignment]


class WordIndex:
    """A case-insensitive index of the words that have a node."""

    def __init__(self, vocabulary: Vocabulary, rules: TextRules) -> None:
        self._rules = rules
        order = np.argsort(-vocabulary.counts, kind="stable")
        self._words = [vocabulary.words[row] for row in order.tolist()]
        self._counts = vocabulary.counts[order]
        folded = [word.casefold() for word in self._words]
        ranks = sorted(range(len(folded)), key=folded.__getitem__)
        self._keys, self._ranks = [folded[rank] for rank in ranks], np.array(ranks, dtype=np.intp)
        self.nbytes = 2 * BYTES_PER_WORD * len(folded)

    def find_matches(self, text: str, k: int) -> list[Match]:
        """Return exact matches, then prefix matches by frequency; if none, similar spellings."""
        keys = [text.casefold(), self._rules.normalize(text).casefold()]
        ranks = [rank for key in keys for rank in self._find_ranks(key, key, k)]
        for key in filter(None, keys):
            ranks += self._find_ranks(key, key + "\U0010ffff", k)
        ranks = ranks or list(map(self._words.index, self.suggest_spellings(text)))
        return self._build_matches(list(dict.fromkeys(ranks))[:k])

    def suggest_spellings(self, text: str) -> list[str]:
        return suggest_spellings(text, self._words)

    def sample_examples(self, k: int) -> list[Match]:
        ranks = range(len(self._words))
        ranks = ranks[_EXAMPLE_RANKS] if len(ranks) > _EXAMPLE_RANKS.stop else ranks
        alphabetic = [
            rank for rank in ranks if (word := self._words[rank]).isalpha() and len(word) > 4
        ]
        candidates = alphabetic or list(ranks)
        return self._build_matches(candidates[:: max(1, len(candidates) // k)][:k])

    def _find_ranks(self, first: str, last: str, k: int) -> list[int]:
        ranks = self._ranks[bisect_left(self._keys, first) : bisect_right(self._keys, last)]
        return np.sort(ranks)[:k].tolist()

    def _build_matches(self, ranks: list[int]) -> list[Match]:
        return [Match(self._words[rank], int(self._counts[rank])) for rank in ranks]


def load_word_index(store: WordStore) -> WordIndex:
    def read_index(catalog: Catalog) -> WordIndex:
        rules = catalog.settings.rules
        return get_cache(store, catalog).get_or_build(
            ("word index", rules),
            [catalog.projection] if catalog.projection else [],
            lambda: WordIndex(Projection.from_catalog(store.payloads, catalog).vocabulary, rules),
        )

    return store.read_blocks(read_index)
