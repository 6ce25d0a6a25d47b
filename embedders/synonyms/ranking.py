"""Generation and scoring of candidate pairs. docs/synonyms.md gives the equation."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import stopwordsiso
from rapidfuzz.distance import OSA
from scipy.sparse import csr_array
from scipy.special import expit

from embedders.kernels.association import ASSOCIATION, invert_indices
from embedders.kernels.linalg import compute_cosines
from embedders.lexical.lemma_mapping import compute_memberships
from embedders.synonyms.constants import KINDS
from embedders.synonyms.pair_classifier import PairClassifier
from graphstore.counts import UNIT, take_words
from graphstore.lexicon import Lexicon, align_lexicons
from graphstore.runtime.array_types import Floats, Indices, Mask
from graphstore.vectors import Vectors, normalize_rows
from graphstore.wordgraph import WordGraph

# Rounded from logistic regressions on held-out senses in English and Ukrainian.
_WEIGHTS = {
    "cosine": 6.0,
    "crowding": -4.5,
    "count": 0.4,
    "variety": 0.9,
    "spelling": 3.0,
    "one is inflected": -2.0,
    "collocation": -2.0,
    "shared synonyms": 2.5,
    "shared relatives": 2.5,
    "opposed synonyms": -2.0,
}
_BIAS = -8.0

_CANDIDATES_PER_WORD = 150
# Without a query word: the number of most frequent words, and the candidates for each.
_QUERY_COUNT, _CANDIDATES_PER_QUERY = 10_000, 12
# Function words are among the most frequent words that make up this fraction of the tokens.
_FUNCTION_WORD_FRACTION = 0.6
# Crowding is a word's mean cosine with its nearest neighbors in a sample of the vocabulary.
_CROWDING_SAMPLE_SIZE = 5000
_CROWDING_NEIGHBORS = 3
_BATCH_SIZE = 2048


class Candidate(NamedTuple):
    """A scored pair; `first` and `second` are rows of `Ranker.vectors`."""

    first: int
    second: int
    kind: str
    score: float
    similarity: float
    known: bool


class Ranker:
    """Ranks pairs of the words that are in both `vectors` and `graph`.

    `lexicon` has the dictionary relations and `decided` the pairs to exclude. Both also apply to
    inflected forms.
    """

    def __init__(
        self,
        vectors: Vectors,
        graph: WordGraph,
        lexicon: Lexicon | None = None,
        decided: Collection[tuple[str, str]] = (),
        *,
        language: str = "und",
    ) -> None:
        rows = vectors.find_rows(graph.words)
        self._graph, self._graph_rows = graph, np.flatnonzero(rows >= 0)
        words = take_words(graph.words, self._graph_rows)
        self.vectors = Vectors(words, normalize_rows(vectors.matrix[rows[self._graph_rows]]))
        self.counts = graph.counts[self._graph_rows]
        degrees = np.diff(graph.pairs.indptr) + np.bincount(graph.pairs.indices, None, len(graph))
        self._variety = np.maximum(degrees[self._graph_rows], 1) / self.counts
        self._order = np.argsort(-self.counts, kind="stable")
        stop_words = stopwordsiso.stopwords(language.partition("-")[0])
        self._is_stop_word = np.array([word in stop_words for word in words], dtype=bool)
        # The stop list alone is too broad: it includes "problem".
        cumulative = np.cumsum(self.counts[self._order])[np.argsort(self._order)]
        is_frequent = cumulative <= _FUNCTION_WORD_FRACTION * self.counts.sum()
        self._is_function_word = self._is_stop_word & is_frequent

        lexicon = lexicon or Lexicon.from_triples([])
        self._classifier = PairClassifier(self.vectors, self.counts, set(lexicon.words), language)
        excluded = Lexicon.from_triples([(one, "SYNONYM", other, 1) for one, other in decided])
        lexicon, excluded = align_lexicons([lexicon, excluded])
        self._entries = lexicon.words
        memberships = compute_memberships(words, self.vectors.matrix, lexicon.words, language)
        self._forms = _to_binary(memberships)
        symmetric = {name: _to_binary(links + links.T) for name, links in lexicon.relations.items()}
        self._synonyms, self._antonyms = symmetric["SYNONYM"], symmetric["ANTONYM"]
        self._related = _to_binary(self._synonyms + symmetric["RELATED"] + symmetric["BROADER"])
        self._excluded = self._antonyms + _to_binary(excluded.mark_pairs())
        # A high-degree entry is weak evidence for any two of its neighbors.
        self._rarity = 1 / np.sqrt(np.maximum(np.diff(self._related.indptr), 1))

    def rank_candidates(
        self, row: int, k: int, *, kinds: Collection[str] = KINDS, known: bool = False
    ) -> list[Candidate]:
        """Return up to `k` of each kind for `row`. `known` includes the dictionaries' pairs."""
        pairs = self._find_neighbors(np.array([row]), max(_CANDIDATES_PER_WORD, 5 * k))
        return self._select_best(pairs, self._is_function_word[pairs[1]], k, kinds, known)

    def rank_pairs(
        self, k: int, *, kinds: Collection[str] = KINDS, known: bool = False
    ) -> list[Candidate]:
        """Return the best `k` pairs of each kind in the vocabulary.

        The more frequent word is first, except that a misspelling is first, to suit `one-way`.
        """
        order, words = self._order, self.vectors.words
        ranks = np.argsort(order)[self._find_neighbors(order[:_QUERY_COUNT], _CANDIDATES_PER_QUERY)]
        pairs = order[np.unique(np.sort(ranks, axis=0), axis=1)]
        # Numbers, codes and addresses are mutual neighbors but not synonyms.
        is_alphabetic = np.array([w.replace(" ", "").replace("'", "").isalpha() for w in words])
        pairs = pairs[:, is_alphabetic[pairs].all(axis=0)]
        stop_mask = self._is_stop_word[pairs].all(0) | self._is_function_word[pairs].any(0)
        return [
            c._replace(first=c.second, second=c.first) if c.kind == "misspelling" else c
            for c in self._select_best(pairs, stop_mask, k, kinds, known)
        ]

    def find_contexts(self, pairs: Sequence[Candidate], limit: int) -> list[list[str]]:
        """Return for each pair up to `limit` near-band contexts most associated with both words."""
        graph = self._graph
        endpoints = self._graph_rows[[(pair.first, pair.second) for pair in pairs]]
        rows = invert_indices(np.unique(endpoints), len(graph))
        columns = np.arange(len(graph), dtype=np.int32)
        associations = ASSOCIATION.compute_rows(graph.near_pairs, graph.strengths, rows, columns)
        shared = associations[rows[endpoints[:, 0]]].multiply(associations[rows[endpoints[:, 1]]])
        return [
            take_words(graph.words, row.indices[np.argsort(-row.data, kind="stable")[:limit]])
            for row in (shared[[index]] for index in range(len(pairs)))
        ]

    def find_shared_entries(self, first: int, second: int, limit: int) -> list[str]:
        """Return up to `limit` entries that are related to both words, lowest degree first."""
        one, other = ((self._forms[[row]] @ self._related).indices for row in (first, second))
        shared = np.intersect1d(one, other)
        best = shared[np.argsort(-self._rarity[shared], kind="stable")[:limit]]
        return take_words(self._entries, best)

    def _find_neighbors(self, rows: Indices, k: int) -> Indices:
        """Return the (2, m) pairs of each of `rows` with its `k` nearest neighbors."""
        results = self.vectors.neighbors(take_words(self.vectors.words, rows), k)
        others = [self.vectors.row(neighbor.word) for result in results for neighbor in result]
        return np.array([np.repeat(rows, list(map(len, results))), others], dtype=np.intp)

    def _select_best(
        self, pairs: Indices, stop_mask: Mask, k: int, kinds: Collection[str], known: bool
    ) -> list[Candidate]:
        cosines = compute_cosines(self.vectors.matrix, *pairs).clip(-1, 1)
        is_known = self._has_link(pairs, self._related)
        keep = (cosines > 0) & ~self._has_link(pairs, self._excluded) & (known | ~is_known)
        pairs, stop_mask = pairs[:, keep], stop_mask[keep]
        cosines, is_known = cosines[keep], is_known[keep]
        if not keep.any():
            return []
        features = {"cosine": cosines, **self._compute_features(pairs)}
        scores = expit(_BIAS + sum(_WEIGHTS[name] * values for name, values in features.items()))
        best: list[Candidate] = []
        kind_counts: Counter[str] = Counter()
        seen_lemmas: set[frozenset[str]] = set()
        for index in np.argsort(-scores, kind="stable").tolist():
            pair = pairs[:, index].tolist()
            kind = self._classifier.classify_pair(*pair)
            if stop_mask[index] and kind != "misspelling":
                continue
            # Offer one form per lemma: skip "vehicles" after "vehicle".
            lemmas = frozenset(self._classifier.lemmatize(self.vectors.words[i]) for i in pair)
            is_new = kind == "inflection" or lemmas not in seen_lemmas
            if is_new and kind in kinds and kind_counts[kind] < k:
                fields = (array[index].item() for array in (scores, cosines, is_known))
                best.append(Candidate(pair[0], pair[1], kind, *fields))
                kind_counts[kind] += 1
                seen_lemmas.add(lemmas)
                if len(best) == k * len(kinds):
                    break
        return sorted(best, key=lambda candidate: KINDS.index(candidate.kind))

    def _compute_features(self, pairs: Indices) -> dict[str, Floats]:
        words, lemmatize = self.vectors.words, self._classifier.lemmatize
        rows, inverse = np.unique(pairs, return_inverse=True)
        inflected = np.array([lemmatize(word) != word for word in take_words(words, rows)])[inverse]
        synonyms, antonyms, related = (
            [_to_binary(self._forms[side] @ links) for side in pairs]
            for links in (self._synonyms, self._antonyms, self._related)
        )
        opposed = synonyms[0].multiply(antonyms[1]) + antonyms[0].multiply(synonyms[1])
        min_counts = self.counts[pairs].min(axis=0)
        lower, upper = np.sort(self._graph_rows[pairs], axis=0)
        near_weights = self._graph.near_pairs[lower, upper] / UNIT
        return {
            "crowding": self._compute_crowding(rows)[inverse].max(axis=0),
            "count": np.log(min_counts),
            "variety": np.log(self._variety[pairs]).mean(axis=0),
            "spelling": np.array([_compare_spelling(words[i], words[j]) for i, j in pairs.T]),
            "one is inflected": inflected[0] != inflected[1],
            # Near 1 for collocations such as "los angeles", whose words share all contexts.
            "collocation": np.sqrt(near_weights / min_counts).clip(max=1),
            "shared synonyms": _damp_weight(synonyms[0].multiply(synonyms[1]) @ self._rarity),
            "shared relatives": _damp_weight(related[0].multiply(related[1]) @ self._rarity),
            "opposed synonyms": opposed.sum(axis=1) > 0,
        }

    def _compute_crowding(self, rows: Indices) -> Floats:
        """Return high values for names, weekdays and other dense clusters of non-synonyms."""
        matrix = self.vectors.matrix
        step = -(-len(matrix) // _CROWDING_SAMPLE_SIZE)
        sample = np.ascontiguousarray(matrix[::step])
        nearest = min(_CROWDING_NEIGHBORS, len(sample))
        means = []
        for batch in np.array_split(rows, -(-len(rows) // _BATCH_SIZE)):
            cosines = matrix[batch] @ sample.T
            (sampled,) = np.nonzero(batch % step == 0)
            cosines[sampled, batch[sampled] // step] = 0
            means.append(np.partition(cosines, -nearest)[:, -nearest:].mean(axis=1))
        return np.concatenate(means)

    def _has_link(self, pairs: Indices, links: csr_array) -> Mask:
        return (self._forms[pairs[0]] @ links).multiply(self._forms[pairs[1]]).sum(axis=1) > 0


def _compare_spelling(one: str, other: str) -> float:
    """Ignore pairs with different prefixes (often antonyms) and short words (similar by chance)."""
    is_comparable = one[:2] == other[:2] and min(len(one), len(other)) > 3
    return OSA.normalized_similarity(one, other) ** 2 if is_comparable else 0


def _damp_weight(weight: Floats) -> Floats:
    return np.sqrt(weight / (1 + weight))


def _to_binary(matrix: csr_array) -> csr_array:
    return csr_array(matrix > 0, dtype=np.float32)
