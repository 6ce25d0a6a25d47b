"""Accumulation of a reader's terms and links into a `ParsedDictionary`."""

import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.sparse import csr_array

from graphstore.runtime.array_types import Array, Integers
from graphstore.text import MAX_WORD_LENGTH, TextRules
from ingest.dictionaries.relations import Relation

# The maximum number of links that one sense adds to a term.
MAX_LINKS = 32
NO_WORD = -1


@dataclass(frozen=True, eq=False, repr=False)
class ParsedDictionary:
    """Distinct words in code-point order, and the relations among them.

    `relations` has SYNONYM, ANTONYM, RELATED and BROADER, each (n, n) float32 with sorted int32
    columns and no diagonal. [i, j] > 0 is the weight of the link from word i to word j; a symmetric
    relation has [j, i] too, and BROADER points to the broader word. `entries` counts the file's
    entries, and `skipped` the omitted items by reason.
    """

    words: list[str]
    relations: dict[str, csr_array]
    format: str
    entries: int
    skipped: dict[str, int]

    def __repr__(self) -> str:
        return f"<{self.format} dictionary: {len(self.words):,} words, {self.entries:,} entries>"


class Builder:
    """Readers convert terms to ids with `add_word` and `add_words`, and then link the ids."""

    def __init__(self, rules: TextRules) -> None:
        self.rules = rules
        self.entries = 0
        self.skipped: Counter[str] = Counter()
        self._ids: dict[str, int] = {"": NO_WORD}
        self._term_ids: dict[str, int] = {}
        self._words: list[str] = []
        self._endpoints = [array("q") for _ in range(Relation.NARROWER)]
        self._weights = [array("f") for _ in range(Relation.NARROWER)]

    def add_word(self, term: str) -> int:
        """Return the id of the normalized `term`, or NO_WORD if it is empty or too long."""
        word_id = self._term_ids.get(term)
        if word_id is None:
            word = self.rules.normalize(term)
            if len(word) > MAX_WORD_LENGTH:
                self.skipped[f"terms of over {MAX_WORD_LENGTH} characters"] += 1
                return self._term_ids.setdefault(term, NO_WORD)
            word_id = self._term_ids[term] = self._ids.setdefault(word, len(self._words))
            if word_id == len(self._words):
                self._words.append(word)
            elif word_id == NO_WORD and term.strip():
                self.skipped["terms that the text rules leave empty"] += 1
        return word_id

    def add_words(self, terms: Iterable[str]) -> list[int]:
        """Return the distinct ids of `terms`, without NO_WORD."""
        word_ids = dict.fromkeys(map(self.add_word, terms))
        return [word_id for word_id in word_ids if word_id != NO_WORD]

    def add_links(
        self,
        relation: Relation,
        sources: Sequence[int],
        targets: Sequence[int],
        *,
        weight: float = 1.0,
        directed: bool = False,
    ) -> None:
        """Link each source to each target, or to MAX_LINKS of them if both lists are longer."""
        pairs: Iterable[tuple[int, int]] = product(sources, targets)
        if min(len(sources), len(targets)) > MAX_LINKS:
            sources, targets = self._sort_by_hash(sources), self._sort_by_hash(targets)
            pairs = [
                (sources[index % len(sources)], targets[(index + step) % len(targets)])
                for index in range(max(len(sources), len(targets)))
                for step in range(MAX_LINKS)
            ]
            omitted_count = len(sources) * len(targets) - len(set(pairs))
            self.skipped["links within huge senses"] += omitted_count
        if relation is Relation.NARROWER:
            relation, pairs = Relation.BROADER, [pair[::-1] for pair in pairs]
        endpoints = [endpoint for pair in pairs for endpoint in pair]
        if not directed and relation is not Relation.BROADER:
            endpoints += endpoints[::-1]
        self._endpoints[relation].extend(endpoints)
        self._weights[relation].extend([weight] * (len(endpoints) // 2))

    def add_pairs(self, relation: Relation, sources: Integers, targets: Integers) -> None:
        """Link `sources[k]` to `targets[k]` for every k: a vectorized `add_links`."""
        pairs = np.column_stack([sources, targets]).astype(np.int64)
        if relation is Relation.NARROWER:
            relation, pairs = Relation.BROADER, pairs[:, ::-1]
        elif relation is not Relation.BROADER:
            pairs = np.concatenate([pairs, pairs[:, ::-1]])
        self._endpoints[relation].frombytes(pairs.tobytes())
        self._weights[relation].frombytes(np.ones(len(pairs), np.float32).tobytes())

    def add_group(
        self, members: Sequence[int], relation: Relation = Relation.SYNONYM, *, weight: float = 1.0
    ) -> None:
        """Link the `members` of one sense to each other.

        A word's antonyms are not antonyms of each other, so for a `relation` other than SYNONYM and
        RELATED only the first member is linked to the others. A large sense becomes a ring lattice
        of degree MAX_LINKS, which is connected and has no hub.
        """
        size = len(members)
        if relation not in (Relation.SYNONYM, Relation.RELATED):
            self.add_links(relation, members[:1], members[1:], weight=weight)
        elif size <= MAX_LINKS + 1:
            if size > 1:
                self.add_links(relation, members[:1], members[1:], weight=weight)
                self.add_links(relation, members[1:], members[1:], weight=weight, directed=True)
        else:
            ring = self._sort_by_hash(members) * 2
            for index in range(size):
                following = ring[index + 1 : index + 1 + MAX_LINKS // 2]
                self.add_links(relation, [ring[index]], following, weight=weight)
            self.skipped["links within huge senses"] += size * (size - 1 - MAX_LINKS) // 2

    def build_dictionary(self, format: str) -> ParsedDictionary:
        links = []
        linked = np.zeros(len(self._words), dtype=bool)
        for endpoints, weights in zip(self._endpoints, self._weights, strict=True):
            pairs = np.frombuffer(endpoints, np.int64).reshape(-1, 2)
            mask = (pairs[:, 0] != pairs[:, 1]) & (pairs[:, 0] >= 0) & (pairs[:, 1] >= 0)
            links.append((pairs[mask], np.frombuffer(weights, np.float32)[mask]))
            linked[links[-1][0]] = True
        order = sorted(np.flatnonzero(linked).tolist(), key=self._words.__getitem__)
        self.skipped["words with no relation"] += len(self._words) - len(order)
        indices = np.zeros(len(self._words), dtype=np.int64)
        indices[order] = np.arange(len(order))
        matrices = (_build_matrix(indices[pairs], values, len(order)) for pairs, values in links)
        relations = {Relation(index).name: matrix for index, matrix in enumerate(matrices)}
        antonyms = (relations["ANTONYM"] + relations["ANTONYM"].T).astype(bool)
        for name in ("SYNONYM", "RELATED"):
            conflicts = relations[name].multiply(antonyms)
            self.skipped["links between antonyms"] += (conflicts + conflicts.T).nnz // 2
            relations[name] = (relations[name] - conflicts).sorted_indices()
        skipped = {reason: count for reason, count in sorted(self.skipped.items()) if count}
        words = [self._words[word_id] for word_id in order]
        return ParsedDictionary(words, relations, format, self.entries, skipped)

    def _sort_by_hash(self, members: Sequence[int]) -> list[int]:
        """Return `members` in a pseudorandom order that depends only on their words."""
        words = {word_id: self._words[word_id].encode() for word_id in members}
        return sorted(members, key=lambda word_id: (zlib.crc32(words[word_id]), words[word_id]))


def _build_matrix(pairs: Integers, weights: Array, size: int) -> csr_array:
    """Build a (size, size) matrix, in which a repeated pair keeps its largest weight."""
    keys = pairs[:, 0] * size + pairs[:, 1]
    if (weights == 1).all():
        keys.sort()
    else:
        order = np.lexsort((-weights, keys))
        keys, weights = keys[order], weights[order]
    is_first = np.diff(keys, prepend=-1) > 0
    rows, columns = np.divmod(keys[is_first], max(size, 1))
    indptr = np.concatenate([[0], np.bincount(rows, minlength=size).cumsum()]).astype(np.int32)
    return csr_array((weights[is_first], columns.astype(np.int32), indptr), shape=(size, size))
