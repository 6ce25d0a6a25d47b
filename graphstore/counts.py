"""Exact co-occurrence counts, as stored in a source's payloads."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from graphstore.runtime.array_types import Indices, Indices32, Integers, Mask
from graphstore.sparse.csr_codec import Sparse, to_csr
from graphstore.sparse.summation import Summand, pack_sum, sum_matrices

MAX_WINDOW = 20
NEAR_WINDOW = 2
# The integer that represents weight 1. Every 1/distance is an integer multiple of 1/UNIT, so sums
# are exact in any order.
UNIT = math.lcm(*range(1, MAX_WINDOW + 1))

# 12 bytes for a weight and a column index, and 3 for the quarter of links that are also in `near`.
UNPACKED_LINK_BYTES = 15

# A multiplier for each operand of a sum; None means 1 for all.
type Factors = Sequence[float] | None


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Distinct words in code-point order, with their counts and strengths, each of shape (n,).

    A word's strength is the sum of its link weights, in UNITs. With a fixed order, equal content
    has equal bytes, and two graphs can be added without sorting their links.
    """

    words: list[str]
    counts: Integers
    strengths: Integers

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> "Vocabulary":
        return cls(fields["words"], fields["counts"], fields["strengths"])

    def to_fields(self) -> dict[str, Any]:
        return {"words": self.words, "counts": self.counts, "strengths": self.strengths}

    def select_words(self, mask: Mask) -> "Vocabulary":
        words = list(compress(self.words, mask.tolist()))
        return Vocabulary(words, self.counts[mask], self.strengths[mask])


@dataclass(frozen=True, eq=False)
class PairCounts:
    """A co-occurrence graph in integers.

    `weights[i, j]`, for i < j only, is UNIT times the sum of 1/distance over the pair's
    co-occurrences; `near` is the part from distances up to NEAR_WINDOW. Both are (n, n) int64 with
    sorted int32 columns and no stored zeros. In a packed graph they are `PackedMatrix`es, which can
    be summed, stored and pickled without unpacking.
    """

    vocabulary: Vocabulary
    weights: csr_array
    near: csr_array

    def to_unpacked(self) -> "PairCounts":
        return PairCounts(self.vocabulary, to_csr(self.weights), to_csr(self.near))


def find_indices(words: Sequence[str], targets: Sequence[str]) -> Indices32:
    """Return the index of each of `words` in `targets`, or -1."""
    return find_index_maps([words], targets)[0]


def take_words(words: Sequence[str], indices: Indices) -> list[str]:
    return [words[index] for index in indices.tolist()]


def find_index_maps(word_lists: Sequence[Sequence[str]], targets: Sequence[str]) -> list[Indices32]:
    index = dict(zip(targets, range(len(targets)), strict=True))
    return [np.fromiter(map(index.get, words, repeat(-1)), np.int32) for words in word_lists]


def sum_vocabularies(parts: Sequence[Vocabulary], factors: Factors = None) -> Vocabulary:
    """Add `parts`, each times its factor. Integer `factors` keep the sum exact."""
    if len(parts) == 1 and factors is None:
        return parts[0]
    factors = factors or [1] * len(parts)
    words = sorted(dict.fromkeys(chain.from_iterable(part.words for part in parts)))
    index_maps = find_index_maps([part.words for part in parts], words)
    counts, strengths = np.zeros((2, len(words)), dtype=np.result_type(np.int64, *factors))
    for part, indices, factor in zip(parts, index_maps, factors, strict=True):
        counts[indices] += part.counts * factor
        strengths[indices] += part.strengths * factor
    return Vocabulary(words, counts, strengths)


def reindex_matrix(
    matrix: csr_array, rows: Indices32, columns: Indices32, shape: tuple[int, int]
) -> csr_array:
    """Move row i to `rows[i]` and column j to `columns[j]`; both ascend, and -1 drops."""
    row_subset, column_subset = np.flatnonzero(rows >= 0), np.flatnonzero(columns >= 0)
    if len(row_subset) < len(rows):
        matrix = matrix[row_subset]
    if len(column_subset) < len(columns):
        matrix = matrix[:, column_subset]
    indptr = np.zeros(shape[0] + 1, dtype=matrix.indptr.dtype)
    indptr[rows[row_subset] + 1] = np.diff(matrix.indptr)
    np.cumsum(indptr, out=indptr)
    same_columns = len(column_subset) == shape[1]
    indices = matrix.indices if same_columns else columns[column_subset].take(matrix.indices)
    return csr_array((matrix.data, indices, indptr), shape=shape)


def sum_counts(
    parts: Sequence[PairCounts], vocabulary: Vocabulary | None = None, factors: Factors = None
) -> PairCounts:
    """Add `parts`, each times its factor. With `vocabulary`, keep only its words' links."""
    return _sum_graphs(sum_matrices, parts, vocabulary, factors)


def sum_packed(
    parts: Sequence[PairCounts], vocabulary: Vocabulary | None = None, factors: Factors = None
) -> PairCounts:
    """Return `sum_counts` as a packed graph, which takes a sixth of the memory."""
    return _sum_graphs(pack_sum, parts, vocabulary, factors)


def subtract_counts(totals: Sequence[PairCounts], parts: Sequence[PairCounts]) -> PairCounts:
    """Return sum(`totals`) - sum(`parts`), packed. `totals` must include the `parts`."""
    graphs, factors = [*totals, *parts], [1] * len(totals) + [-1] * len(parts)
    remainder = sum_vocabularies([graph.vocabulary for graph in graphs], factors)
    return sum_packed(graphs, remainder.select_words(remainder.counts > 0), factors)


def _sum_graphs(
    add: Callable[[Sequence[Summand], int], Sparse],
    parts: Sequence[PairCounts],
    vocabulary: Vocabulary | None,
    factors: Factors,
) -> PairCounts:
    if vocabulary is None:
        vocabulary = sum_vocabularies([part.vocabulary for part in parts], factors)
    index_maps = find_index_maps([part.vocabulary.words for part in parts], vocabulary.words)
    bands = [[part.weights for part in parts], [part.near for part in parts]]
    sums = (
        add(list(map(Summand, band, index_maps, factors or repeat(1))), len(vocabulary.words))
        for band in bands
    )
    return PairCounts(vocabulary, *sums)
