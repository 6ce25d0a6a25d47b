"""The graph that embedders train on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from graphstore.counts import UNIT, PairCounts, find_indices, reindex_matrix
from graphstore.interop import converters
from graphstore.interop.edges import GraphArrays
from graphstore.lexicon import Lexicon
from graphstore.runtime.array_types import Array, Floats, Mask
from graphstore.sparse.csr_codec import PackedMatrix, Sparse, to_csr
from graphstore.sparse.row_chunks import map_chunks
from graphstore.sparse.summation import Summand, pack_sum

_RELATION_WEIGHTS = {"SYNONYM": 1.0, "RELATED": 0.5, "BROADER": 0.5}


@dataclass(frozen=True, eq=False, repr=False)
class WordGraph(GraphArrays):
    """Words in code-point order, and the links among them.

    `counts` and `strengths` have shape (n,); a strength includes the links to words that are too
    rare to be in this graph. `pairs` and `near_pairs` are the upper triangles of `adjacency` and
    `near`, times UNIT; the symmetric matrices are built on first use. `relations` is as in
    `Lexicon`, and empty without a dictionary; a dictionary-only word has the count 0. `inferred` is
    the upper triangle of the INFERRED links' weights, or None.

    Inside a job, a graph that exceeds the memory budget has packed triangles. Only the default
    method is given such a graph.
    """

    @classmethod
    def from_counts(cls, counts: PairCounts) -> "WordGraph":
        vocabulary = counts.vocabulary
        word_counts, strengths = vocabulary.counts.astype(np.float64), vocabulary.strengths / UNIT
        return cls(vocabulary.words, word_counts, strengths, counts.weights, counts.near)

    def unpack_matrices(self) -> "WordGraph":
        if not isinstance(self.pairs, PackedMatrix):
            return self
        return replace(self, pairs=to_csr(self.pairs), near_pairs=to_csr(self.near_pairs))

    def select_words(self, mask: Mask) -> "WordGraph":
        """Return the subgraph induced by `mask`, of shape (n,)."""
        rows = np.flatnonzero(mask)
        pairs, near = (_select_submatrix(matrix, mask) for matrix in (self.pairs, self.near_pairs))
        relations = {name: matrix[rows][:, rows] for name, matrix in self.relations.items()}
        words = [self.words[row] for row in rows.tolist()]
        inferred = None if self.inferred is None else self.inferred[rows][:, rows]
        counts, strengths = self.counts[rows], self.strengths[rows]
        return WordGraph(words, counts, strengths, pairs, near, relations, inferred)

    def compute_weight_fraction(self, mask: Mask) -> Floats:
        """Return the fraction of each word's link weight that goes to `mask`; 1 if it has none."""
        # Use the matrix's dtype, or SciPy would convert the whole matrix.
        columns = np.column_stack([mask, np.ones_like(mask)]).astype(self.pairs.dtype)

        def sum_endpoints(start: int, rows: csr_array) -> Array:
            chunk = slice(start, start + rows.shape[0])
            sums = rows.T @ columns[chunk]
            sums[chunk] += rows @ columns
            return sums

        masked, totals = sum(map_chunks(sum_endpoints, self.pairs), np.zeros_like(columns)).T
        return np.divide(masked, totals, out=np.ones(len(self)), where=totals > 0)

    def mark_linked(self) -> Mask:
        """Return a mask of the words that co-occur with another word of this graph."""
        return self.compute_weight_fraction(np.zeros(len(self), dtype=bool)) == 0

    def with_lexicon(self, lexicon: Lexicon) -> "WordGraph":
        words = sorted(dict.fromkeys(self.words + lexicon.words))
        indices, shape = find_indices(self.words, words), (len(words), len(words))

        def expand_matrix(matrix: csr_array) -> csr_array:
            return reindex_matrix(matrix, indices, indices, shape)

        counts, strengths = np.zeros((2, len(words)))
        counts[indices], strengths[indices] = self.counts, self.strengths
        pairs, near = expand_matrix(self.pairs), expand_matrix(self.near_pairs)
        inferred = None if self.inferred is None else expand_matrix(self.inferred)
        relations = lexicon.reindex_words(words).relations
        return WordGraph(words, counts, strengths, pairs, near, relations, inferred)

    def enhanced(self) -> "WordGraph":
        """Return the graph with its inferred links added to the observed ones (Mistry, 2023)."""
        if self.inferred is None:
            return self
        added = (self.inferred * UNIT).rint().astype(self.pairs.dtype)
        if isinstance(self.pairs, PackedMatrix):
            identity = np.arange(len(self), dtype=np.int32)
            pairs = pack_sum([Summand(m, identity, 1) for m in (self.pairs, added)], len(self))
        else:
            pairs = self.pairs + added
        strengths = self.strengths + self.inferred.sum(axis=0) + self.inferred.sum(axis=1)
        return replace(self, strengths=strengths, pairs=pairs, inferred=None)

    @cached_property
    def adjacency(self) -> csr_array:
        """The symmetric (n, n) sums of 1/distance."""
        return _to_symmetric(self.pairs)

    @cached_property
    def near(self) -> csr_array:
        """The part of `adjacency` that comes from distances 1 and 2."""
        return _to_symmetric(self.near_pairs)

    @cached_property
    def alike(self) -> csr_array:
        """The dictionaries as one symmetric float32 (n, n) matrix, for methods without edge types.

        A synonym link keeps its weight, a related or broader one has half, and antonyms have none.
        """
        links = csr_array((len(self), len(self)), dtype=np.float32)
        for name, weight in _RELATION_WEIGHTS.items():
            if name in self.relations:
                cells = self.relations[name] * np.float32(weight)
                links = links.maximum(cells.maximum(cells.T))
        return csr_array(links)

    @classmethod
    def from_networkx(cls, source: Any, *, weight: str = "weight") -> "WordGraph":
        """Convert any NetworkX graph. See docs/exports.md."""
        return cls(**vars(converters.from_networkx(source, weight=weight)))

    to_networkx = converters.to_networkx
    to_pyg = converters.to_pyg
    to_py2neo = converters.to_py2neo

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"WordGraph({len(self):,} words, {self.pairs.nnz:,} links)"


def _select_submatrix(pairs: Sparse, mask: Mask) -> Sparse:
    rows = np.flatnonzero(mask)
    if not isinstance(pairs, PackedMatrix):
        return pairs[rows][:, rows]
    indices = np.where(mask, np.cumsum(mask) - 1, -1).astype(np.int32)
    return pack_sum([Summand(pairs, indices, 1)], len(rows))


def _to_symmetric(pairs: csr_array) -> csr_array:
    upper = csr_array((pairs.data / UNIT, pairs.indices, pairs.indptr), shape=pairs.shape)
    return csr_array(upper + upper.T)
