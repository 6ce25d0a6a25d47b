"""Text features from the word vectors of one space."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from embedders.classification.ngram_features import hash_ngrams
from graphstore.documents import compute_rarity
from graphstore.runtime.array_types import Hashes, Matrix
from graphstore.runtime.fork_handlers import defer_forks
from graphstore.text import TextRules
from graphstore.text.bag_of_words import count_words, iter_batches
from graphstore.vectors import Vectors, normalize_rows

_MAX_LANDMARKS = 768
# Limit on landmarks × texts. It bounds memory, and n-grams suffice with many examples.
_MAX_CELLS = 20_000_000
_RIDGE = 0.01
_MEAN_FRACTION = 0.2
_RARITY_POWER = 1.5
# Weight of the subword vector beside a word's unit vector. Unknown words have only the former.
_SUBWORD_WEIGHT = 0.5
_MAX_SUBWORD_ROWS = 50_000
# An n-gram's vector is the sum of its words' vectors, divided by their count to this power.
_COUNT_POWER = 1.5


class WordEncoder:
    """Maps any word to a unit vector: its own vector plus that of its character n-grams."""

    def __init__(self, vectors: Vectors) -> None:
        self.vectors = vectors
        self.rules = vectors.rules or TextRules()

    @classmethod
    def fit(cls, texts: Sequence[str], vectors: Vectors) -> Self:
        """Create an encoder. If `vectors` has no frequencies, count its words in `texts`."""
        if vectors.relative_frequencies is None:
            bags = count_words(texts, vectors.rules or TextRules())
            rows, counts = vectors.find_rows(bags.words), bags.counts.sum(axis=0)
            frequencies = np.bincount(rows[rows >= 0], counts[rows >= 0], len(vectors))
            vectors = replace(vectors, frequencies=frequencies)
        return cls(vectors)

    def __call__(self, words: Sequence[str]) -> tuple[Matrix, Matrix]:
        """Return (words, dimensions) vectors, zero for unknown n-grams, and each word's weight."""
        rows = self.vectors.find_rows(words)
        hashes, table = self._ngram_vectors
        subwords = hash_ngrams(words).to_matrix(hashes, len(words)) @ table
        encoded = _SUBWORD_WEIGHT * normalize_rows(subwords)
        encoded[rows >= 0] += normalize_rows(self.vectors.matrix[rows[rows >= 0]])
        weights = np.where(rows >= 0, compute_rarity(self.vectors, rows), 1) ** _RARITY_POWER
        return normalize_rows(encoded), weights.astype(np.float32)

    @cached_property
    def _ngram_vectors(self) -> tuple[Hashes, Matrix]:
        vectors = self.vectors
        size = min(_MAX_SUBWORD_ROWS, len(vectors) - vectors.inferred_words or len(vectors))
        rows = vectors.rows_by_frequency[:size]
        grams = hash_ngrams([vectors.words[row] for row in rows.tolist()])
        hashes, counts = np.unique(grams.hashes, return_counts=True)
        hashes, counts = hashes[counts > 1], counts[counts > 1].astype(np.float32)
        sums = grams.to_matrix(hashes, size).T @ normalize_rows(vectors.matrix[rows])
        return hashes, sums / (counts[:, None] + 1) ** _COUNT_POWER


@dataclass(frozen=True, eq=False)
class EmbeddingFeaturizer:
    """A text's weighted mean vector, and its mean in the feature space of k(u, v) = c·|c|.

    c is the cosine of two words. Under k, two texts are similar when some of their words are, which
    a plain mean loses. The Nyström features of a word are its k with each of the `landmarks`, (m,
    dimensions), times `whitening`, (m, m).
    """

    words: WordEncoder
    landmarks: Matrix
    whitening: Matrix
    center: Matrix

    @classmethod
    def fit(cls, texts: Sequence[str], words: WordEncoder) -> Self:
        """Choose as landmarks the words with the highest total weight in `texts`."""
        bags = count_words(texts, words.rules)
        vectors, weights = words(bags.words)
        total_weights = (bags.counts > 0).sum(axis=0) * weights
        size = min(_MAX_LANDMARKS, _MAX_CELLS // len(texts))
        landmarks = vectors[np.argsort(-total_weights, kind="stable")[:size]]
        eigenvalues, eigenvectors = np.linalg.eigh(_compute_kernel(landmarks, landmarks))
        whitening = (eigenvectors / np.sqrt(np.abs(eigenvalues) + _RIDGE)).astype(np.float32)
        uncentered = cls(words, landmarks, whitening, np.zeros(sum(landmarks.shape), np.float32))
        sums = [uncentered.transform(batch).sum(axis=0) for batch in iter_batches(texts)]
        return replace(uncentered, center=(np.sum(sums, axis=0) / len(texts)).astype(np.float32))

    def transform(self, texts: Sequence[str]) -> Matrix:
        """Return (texts, dimensions + m): unit rows, or zero where no word has a vector."""
        vocabulary, counts = count_words(texts, self.words.rules)
        vectors, weights = self.words(vocabulary)
        damped = (1 + np.log(counts.data)) * weights[counts.indices]
        weighted = csr_array((damped, counts.indices, counts.indptr), counts.shape)
        means = normalize_rows(weighted @ vectors)
        with defer_forks():
            kernel_sums = weighted @ _compute_kernel(vectors, self.landmarks) @ self.whitening
        kernel_part = (1 - _MEAN_FRACTION) ** 0.5 * normalize_rows(kernel_sums)
        features = np.hstack([_MEAN_FRACTION**0.5 * means, kernel_part])
        features -= self.center
        features[~means.any(axis=1)] = 0
        return normalize_rows(features)


def _compute_kernel(words: Matrix, landmarks: Matrix) -> Matrix:
    cosines = words @ landmarks.T
    cosines *= np.abs(cosines)
    return cosines
