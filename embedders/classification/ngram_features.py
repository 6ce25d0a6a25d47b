"""TF-IDF features of character n-grams and token pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import regex
from scipy.sparse import csr_array, hstack

from graphstore.runtime.array_types import Hashes, Indices, Matrix
from graphstore.text import TextRules
from graphstore.text.bag_of_words import encode_tokens, iter_batches

_NGRAM_SIZES = range(2, 6)
# Saved models identify n-grams by these hashes, so the factor must never change.
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_MAX_FEATURES = 200_000
_PAIR_FRACTION = 0.15
# Independent of the store's rules: stop words, suffixes and punctuation may separate classes.
_TOKEN = regex.compile(r"[^\p{P}\p{S}\s]+|\S")
_normalize_text = TextRules().normalize


class Occurrences(NamedTuple):
    """Row `rows[i]` has the feature `hashes[i]`. `rows` is ascending."""

    rows: Indices
    hashes: Hashes

    def to_matrix(self, vocabulary: Hashes, row_count: int) -> csr_array:
        """Count each of the sorted hashes `vocabulary` in each row: (row_count, hashes)."""
        # Sorted search keys have better cache locality.
        order = np.argsort(self.hashes)
        columns = np.empty(len(order), dtype=np.int32)
        columns[order] = np.searchsorted(vocabulary, self.hashes[order])
        is_known = np.append(vocabulary, np.uint64(0))[columns] == self.hashes
        ends = np.searchsorted(self.rows[is_known], np.arange(row_count + 1)).astype(np.int32)
        ones = np.ones(ends[-1], dtype=np.float32)
        return csr_array((ones, columns[is_known], ends), shape=(row_count, len(vocabulary)))


def hash_ngrams(words: Sequence[str]) -> Occurrences:
    """Hash the 2- to 5-grams of each word, padded with one space on each side."""
    text = "".join([f" {word} " for word in words]).encode("utf-32-le", "surrogatepass")
    code_points = np.frombuffer(text, dtype="<u4").astype(np.uint64)
    lengths = np.fromiter(map(len, words), np.intp, len(words)) + 2
    remaining = np.repeat(np.cumsum(lengths), lengths) - np.arange(len(code_points))
    hashes = np.empty((len(code_points), len(_NGRAM_SIZES)), dtype=np.uint64)
    rolling = code_points
    for column, size in enumerate(_NGRAM_SIZES):
        hashes[:, column] = rolling = rolling * _HASH_FACTOR + np.roll(code_points, 1 - size)
    is_valid = remaining[:, None] >= np.array(_NGRAM_SIZES)
    rows = np.repeat(np.repeat(np.arange(len(words)), lengths), is_valid.sum(axis=1))
    return Occurrences(rows, hashes[is_valid])


@dataclass(frozen=True, eq=False)
class NgramFeaturizer:
    """Sorted n-gram and pair hashes with their IDF weights. The field names are saved."""

    grams: Hashes
    gram_weights: Matrix
    pairs: Hashes
    pair_weights: Matrix

    @classmethod
    def fit(cls, texts: Sequence[str]) -> Self:
        # One entry per feature and text that contains it.
        gram_hashes, pair_hashes = [], []
        for batch in iter_batches(texts):
            tokens, grams, pairs = _extract_occurrences(batch)
            gram_keys, pair_keys = np.unique(grams.hashes), np.unique(pairs.hashes)
            gram_counts, pair_counts = _count_features(tokens, grams, pairs, gram_keys, pair_keys)
            gram_hashes.append(gram_keys[gram_counts.indices])
            pair_hashes.append(pair_keys[pair_counts.indices])
        return cls(*_compute_idf(gram_hashes, len(texts)), *_compute_idf(pair_hashes, len(texts)))

    def transform(self, texts: Sequence[str]) -> csr_array:
        """Return (texts, features), with rows of norm at most 1."""
        grams, pairs = _count_features(*_extract_occurrences(texts), self.grams, self.pairs)
        _apply_tf_idf(grams, self.gram_weights, 1 - _PAIR_FRACTION)
        _apply_tf_idf(pairs, self.pair_weights, _PAIR_FRACTION)
        return hstack([grams, pairs], format="csr")


def _extract_occurrences(texts: Sequence[str]) -> tuple[csr_array, Occurrences, Occurrences]:
    """Return each text's tokens, each token's n-grams, and each text's adjacent token pairs."""
    words, tokens = encode_tokens(_TOKEN.findall(_normalize_text(text)) for text in texts)
    grams = hash_ngrams(words)
    # Hashes are squared so that anagrams do not collide.
    token_hashes = np.zeros(len(words), dtype=np.uint64)
    np.add.at(token_hashes, grams.rows, grams.hashes * grams.hashes)
    hashes = token_hashes[tokens.indices]
    rows = np.repeat(np.arange(len(texts)), np.diff(tokens.indptr))
    same_text = rows[:-1] == rows[1:]
    pairs = Occurrences(rows[1:][same_text], (hashes[:-1] * _HASH_FACTOR + hashes[1:])[same_text])
    return tokens, grams, pairs


def _count_features(
    tokens: csr_array, grams: Occurrences, pairs: Occurrences, gram_keys: Hashes, pair_keys: Hashes
) -> tuple[csr_array, csr_array]:
    pair_counts = pairs.to_matrix(pair_keys, tokens.shape[0])
    pair_counts.sum_duplicates()
    return tokens @ grams.to_matrix(gram_keys, tokens.shape[1]), pair_counts


def _compute_idf(batches: list[Hashes], document_count: int) -> tuple[Hashes, Matrix]:
    hashes, counts = np.unique(np.concatenate(batches), return_counts=True)
    top = np.sort(np.argsort(-counts, kind="stable")[:_MAX_FEATURES])
    return hashes[top], (1 + np.log((1 + document_count) / (1 + counts[top]))).astype(np.float32)


def _apply_tf_idf(counts: csr_array, weights: Matrix, squared_norm: float) -> None:
    counts.data = (1 + np.log(counts.data)) * weights[counts.indices]
    squares = csr_array((counts.data**2, counts.indices, counts.indptr), counts.shape).sum(axis=1)
    counts.data /= np.repeat(np.sqrt(squares / squared_norm), np.diff(counts.indptr))
