"""Controls and a baseline for measuring the effect of a dictionary on corpus vectors."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu

from graphstore.counts import find_indices
from graphstore.lexicon import Lexicon
from graphstore.runtime.array_types import Array
from graphstore.vectors import Vectors, normalize_rows

Pair = tuple[str, str]

_QUERY_BATCH_SIZE = 256


class Ranks(NamedTuple):
    """Statistics of the ranks of `pairs` partners among each other's neighbors; 1 is nearest."""

    median: float
    mean_reciprocal: float
    share_in_top_10: float
    pairs: int


def remove_pairs(lexicon: Lexicon, pairs: Iterable[Sequence[str]]) -> Lexicon:
    """Delete every relation, in either direction, between the two words of each pair."""
    return lexicon.drop_blocked([(pair[0], pair[1], "") for pair in pairs if len(pair) > 1])


def shuffle_lexicon(lexicon: Lexicon, *, seed: int = 0) -> Lexicon:
    """Permute the words over the nodes, which keeps the structure and destroys the meaning."""
    order = np.random.default_rng(seed).permutation(len(lexicon.words))
    relations = {
        name: matrix[order][:, order].sorted_indices() for name, matrix in lexicon.relations.items()
    }
    return Lexicon(lexicon.words, relations)


def sample_synonyms(
    lexicon: Lexicon, vocabulary: Sequence[str], *, fraction: float = 0.2, seed: int = 0
) -> list[Pair]:
    """Sample `fraction` of the synonym pairs whose words are both in `vocabulary`."""
    synonyms = lexicon.relations["SYNONYM"]
    first, second = triu(synonyms + synonyms.T, k=1, format="csr").nonzero()
    in_vocabulary = find_indices(lexicon.words, vocabulary) >= 0
    candidates = np.flatnonzero(in_vocabulary[first] & in_vocabulary[second])
    selected = np.random.default_rng(seed).permutation(candidates)[
        : round(fraction * len(candidates))
    ]
    return [(lexicon.words[first[k]], lexicon.words[second[k]]) for k in np.sort(selected)]


def rank_synonyms(vectors: Vectors, pairs: Iterable[Pair], *, vocabulary: Sequence[str]) -> Ranks:
    """Rank each word of a pair by its cosine with the other, among the words of `vocabulary`.

    Pairs with a word outside `vocabulary` are left out, and a tie counts against the partner.
    """
    unit = normalize_rows(np.array([vectors[word] for word in vocabulary]))
    rows_by_pair = _index_pairs(pairs, vocabulary)
    if not len(rows_by_pair):
        return Ranks(np.nan, np.nan, np.nan, 0)
    directed = np.vstack([rows_by_pair, rows_by_pair[:, ::-1]])
    batches = []
    for start in range(0, len(directed), _QUERY_BATCH_SIZE):
        queries, partners = directed[start : start + _QUERY_BATCH_SIZE].T
        cosines, rows = unit[queries] @ unit.T, np.arange(len(queries))
        cosines[rows, queries] = -np.inf
        batches.append((cosines >= cosines[rows, partners, None]).sum(axis=1))
    ranks = np.concatenate(batches)
    return Ranks(
        float(np.median(ranks)),
        float(np.mean(1 / ranks)),
        float(np.mean(ranks <= 10)),
        len(rows_by_pair),
    )


def retrofit_vectors(
    vectors: Vectors,
    lexicon: Lexicon,
    *,
    relations: Sequence[str] = ("SYNONYM",),
    rounds: int = 10,
) -> Vectors:
    """Apply retrofitting (Faruqui et al., 2015), with α = 1 and β = 1 / degree.

    Starting from unit vectors, each word in turn becomes the mean of its initial vector and its
    neighbors' mean. Words without a vector are ignored.
    """
    links = csr_array(sum(lexicon.relations[name] for name in relations))
    rows = find_indices(lexicon.words, vectors.words)
    has_vector = rows >= 0
    links = csr_array(links + links.T)[has_vector][:, has_vector]
    neighbors = np.split(rows[has_vector][links.indices], links.indptr[1:-1])
    linked = list(compress(zip(rows[has_vector], neighbors, strict=False), np.diff(links.indptr)))
    initial = normalize_rows(vectors.matrix.astype(np.float32))
    matrix = initial.copy()
    for _ in range(rounds):
        for row, others in linked:
            matrix[row] = (initial[row] + matrix[others].mean(axis=0)) / 2
    return Vectors(vectors.words, matrix, vectors.rules)


def _index_pairs(pairs: Iterable[Sequence[str]], words: Sequence[str]) -> Array:
    """Return the (m, 2) indices in `words` of the `pairs` that have both words in it."""
    indices = find_indices([word for pair in pairs for word in pair[:2]], words).reshape(-1, 2)
    return indices[(indices >= 0).all(axis=1)]
