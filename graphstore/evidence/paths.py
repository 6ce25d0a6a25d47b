"""Shortest paths through dictionaries."""

from collections.abc import Callable, Mapping
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from graphstore.evidence.cache import BYTES_PER_WORD
from graphstore.evidence.context_reader import bisect_word
from graphstore.evidence.records import Step
from graphstore.lexicon import Lexicon, align_lexicons
from graphstore.runtime.array_types import Indices, Indices32, Matrix
from graphstore.text.lemmas import load_lemmatizer

Scorer = Callable[[Indices], Matrix]

# In order of precedence for a pair with several relations; the values are the inverse relations.
_RELATIONS = {
    "ANTONYM": "ANTONYM",
    "SYNONYM": "SYNONYM",
    "BROADER": "NARROWER",
    "RELATED": "RELATED",
}


class DictionaryGraph:
    """The undirected union of `lexicons`, which records the dictionaries of each link."""

    def __init__(self, lexicons: Mapping[str, Lexicon], language: str) -> None:
        self._lexicons = dict(zip(lexicons, align_lexicons(list(lexicons.values())), strict=True))
        self._language = language
        self.words = next(iter(self._lexicons.values())).words
        self._links = csr_array(sum(lexicon.mark_pairs() for lexicon in self._lexicons.values()))

    @property
    def nbytes(self) -> int:
        matrices = [m for lexicon in self._lexicons.values() for m in lexicon.relations.values()]
        arrays = (a for m in (*matrices, self._links) for a in (m.data, m.indices, m.indptr))
        return sum(array.nbytes for array in arrays) + len(self.words) * BYTES_PER_WORD

    def find_entry(self, word: str) -> int:
        """Return the row of `word` or its lemma, or -1. Dictionaries list few inflected forms."""
        row = bisect_word(word, self.words)
        if row < 0 and (lemmatize := load_lemmatizer(self._language)):
            return bisect_word(lemmatize(word), self.words)
        return row

    def find_path(self, first: str, second: str, score: Scorer) -> list[Step]:
        """Return a shortest path, or []. Ties are broken by the highest `score` of the rows."""
        start, end = self.find_entry(first), self.find_entry(second)
        if min(start, end) < 0 or not (rows := find_shortest_path(self._links, start, end, score)):
            return []
        steps = [
            Step(first, "FORM", self.words[start], []),
            *(self._build_step(*pair) for pair in pairwise(rows)),
            Step(self.words[end], "FORM", second, []),
        ]
        return [step for step in steps if step.start != step.end]

    def _build_step(self, start: int, end: int) -> Step:
        for relation, inverse in _RELATIONS.items():
            links = {name: lexicon.relations[relation] for name, lexicon in self._lexicons.items()}
            for label, cell in ((relation, (start, end)), (inverse, (end, start))):
                if names := [name for name, matrix in links.items() if matrix[cell]]:
                    return Step(self.words[start], label, self.words[end], names)
        raise KeyError((start, end))


def find_shortest_path(links: csr_array, start: int, end: int, score: Scorer) -> list[int]:
    """Return the rows from `start` to `end` in symmetric `links`, by bidirectional BFS."""
    depths = np.full((2, links.shape[0]), -1, dtype=np.int32)
    depths[0, start] = depths[1, end] = 0
    frontiers = [np.array([start]), np.array([end])]
    midpoints = np.intersect1d(frontiers[0], frontiers[1])
    while not len(midpoints):
        side = int(len(frontiers[1]) < len(frontiers[0]))
        reached = np.unique(links[frontiers[side]].indices)
        reached = reached[depths[side, reached] < 0]
        if not len(reached):
            return []
        depths[side, reached] = depths[side, frontiers[side][0]] + 1
        frontiers[side], midpoints = reached, reached[depths[1 - side, reached] >= 0]

    def select_best(rows: Indices) -> int:
        return int(rows[np.argmax(score(rows))])

    def trace_back(row: int, depth: Indices32) -> list[int]:
        rows = [row]
        while depth[rows[-1]]:
            linked = links.indices[links.indptr[rows[-1]] : links.indptr[rows[-1] + 1]]
            rows.append(select_best(linked[depth[linked] == depth[rows[-1]] - 1]))
        return rows

    midpoint = select_best(midpoints)
    return trace_back(midpoint, depths[0])[::-1] + trace_back(midpoint, depths[1])[1:]
