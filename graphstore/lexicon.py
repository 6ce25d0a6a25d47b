"""`Lexicon`: the typed word graph of dictionaries."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from operator import add
from typing import Any

import numpy as np
from scipy.sparse import csr_array, dok_array

from graphstore.catalog import RELATIONS
from graphstore.counts import find_indices, reindex_matrix
from graphstore.runtime.array_types import Mask
from graphstore.sparse.csr_codec import extract_matrix, pack_matrices


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Words in code-point order, and an (n, n) float32 matrix for each of `RELATIONS`.

    A positive cell [i, j] is the weight of an edge from word i to word j. A symmetric relation has
    both cells. BROADER points from the narrower word to the broader.
    """

    words: list[str]
    relations: dict[str, csr_array]

    def mark_pairs(self) -> csr_array:
        """Return the symmetric boolean matrix of the pairs that have any relation."""
        cells = reduce(add, self.relations.values())
        return (cells + cells.T).astype(bool)

    def find_related(self, words: list[str], relation: str | None = None) -> list[set[str]]:
        """Return each word's neighbors in either direction, by `relation` or by any."""
        cells = self.relations[relation] if relation else self.mark_pairs()
        cells = cells + cells.T
        return [
            {self.words[column] for column in cells[[row]].indices} if row >= 0 else set()
            for row in find_indices(words, self.words)
        ]

    def mark_related(self, relations: Sequence[str] = RELATIONS) -> Mask:
        """Return a mask of the words that have an edge of one of `relations`."""
        is_related = np.zeros(len(self.words), dtype=bool)
        for name in relations:
            is_related[np.concatenate(self.relations[name].nonzero())] = True
        return is_related

    def count_pairs(self) -> dict[str, int]:
        return {name: (cells + cells.T).nnz // 2 for name, cells in self.relations.items()}

    def reindex_words(self, words: list[str]) -> "Lexicon":
        """Return the same relations indexed by `words`, which must be in code-point order."""
        indices, shape = find_indices(self.words, words), (len(words), len(words))
        cells = {n: reindex_matrix(m, indices, indices, shape) for n, m in self.relations.items()}
        return Lexicon(words, cells)

    def drop_blocked(self, blocked: Sequence[Sequence[str]]) -> "Lexicon":
        """Drop each (word, word, relation) in both directions; the relation "" matches all."""
        if not blocked:
            return self
        endpoints = find_indices([word for block in blocked for word in block[:2]], self.words)
        endpoints = endpoints.reshape(-1, 2)
        relations = {}
        for name, matrix in self.relations.items():
            applies = np.array([block[2] in ("", name) for block in blocked])
            pairs = endpoints[applies & (endpoints >= 0).all(axis=1)]
            mask = csr_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=matrix.shape)
            relations[name] = _remove_pairs(matrix, mask)
        return Lexicon(self.words, relations)

    def drop_pairs(self, pairs: csr_array) -> "Lexicon":
        """Drop every relation of the pairs that the (n, n) matrix `pairs` marks."""
        return Lexicon(self.words, {n: _remove_pairs(m, pairs) for n, m in self.relations.items()})

    def pack(self) -> bytes:
        return pack_matrices(self.relations, {"words": self.words})

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Lexicon":
        words = fields["words"]
        return cls(words, {name: extract_matrix(fields, name, len(words)) for name in RELATIONS})

    @classmethod
    def from_triples(cls, triples: Sequence[tuple[str, str, str, float]]) -> "Lexicon":
        """Build from (word, relation, word, weight) tuples. Duplicates keep the largest weight."""
        words = sorted({word for head, _, tail, _ in triples for word in (head, tail)})
        rows = {word: row for row, word in enumerate(words)}
        cells = {name: dok_array((len(words),) * 2, dtype=np.float32) for name in RELATIONS}
        for head, name, tail, weight in sorted(triples):
            cells[name][rows[head], rows[tail]] = weight
        return cls(words, {name: matrix.tocsr().sorted_indices() for name, matrix in cells.items()})

    def merge_newer(self, newer: "Lexicon") -> "Lexicon":
        """Return the union of both lexicons. For a pair in both, `newer` takes precedence."""
        old, new = align_lexicons([self, newer])
        retained = old.drop_pairs(new.mark_pairs()).relations
        return Lexicon(old.words, {n: retained[n] + new.relations[n] for n in RELATIONS})


def align_lexicons(lexicons: Sequence[Lexicon]) -> list[Lexicon]:
    """Reindex `lexicons` by the union of their words."""
    if len(lexicons) == 1:
        return list(lexicons)
    words = sorted(dict.fromkeys(chain.from_iterable(lexicon.words for lexicon in lexicons)))
    return [lexicon.reindex_words(words) for lexicon in lexicons]


def combine_lexicons(lexicons: Sequence[Lexicon], weights: Sequence[float]) -> Lexicon:
    """Take each cell's maximum weight, and drop SYNONYM and RELATED edges between antonyms."""
    lexicons = align_lexicons(lexicons)
    relations = {}
    for name in RELATIONS:
        weighted = zip(lexicons, weights, strict=True)
        scaled = (lexicon.relations[name] * np.float32(weight) for lexicon, weight in weighted)
        relations[name] = reduce(csr_array.maximum, scaled)
    for name in ("SYNONYM", "RELATED"):
        relations[name] = _remove_pairs(relations[name], relations["ANTONYM"])
    return Lexicon(lexicons[0].words, relations)


def _remove_pairs(matrix: csr_array, pairs: csr_array) -> csr_array:
    """Return `matrix` without the cells that `pairs` has in either direction."""
    return csr_array(matrix - matrix.multiply((pairs + pairs.T).astype(bool)))
