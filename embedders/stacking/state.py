"""The state of a space: its vectors, and the counts that they were fitted on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphstore.counts import find_indices, take_words
from graphstore.runtime.array_types import Array, Floats, Indices, Indices32, Mask, Matrix
from graphstore.vectors import Vectors
from graphstore.wordgraph import WordGraph

Fit = Callable[[WordGraph], Vectors]

_MIN_IMPORTED_COVERAGE = 0.25


@dataclass(frozen=True, eq=False)
class SpaceState:
    """The input of an incremental update. Its words may be in any order.

    `seen`, (n,), is each word's corpus count when its vector was last updated, so that small
    changes accumulate. `prior`, (n,), is the pseudo-count of an imported vector. `fitted_on` is the
    graph's total count at the last full fit.
    """

    vectors: Vectors
    seen: Floats
    prior: Floats
    fitted_on: float

    @classmethod
    def from_fit(cls, vectors: Vectors, graph: WordGraph) -> "SpaceState":
        """Create the state of `vectors` that were just fitted on `graph`."""
        seen = gather_rows(graph.counts, find_indices(vectors.words, graph.words))
        return cls(vectors, seen, np.zeros_like(seen), float(graph.counts.sum()))

    def select_rows(self, rows: Indices) -> "SpaceState":
        vectors = Vectors(take_words(self.vectors.words, rows), self.vectors.matrix[rows])
        return SpaceState(vectors, self.seen[rows], self.prior[rows], self.fitted_on)

    def extend_words(self, words: list[str]) -> "SpaceState":
        """Return a copy for `words`, which start with this state's words; new rows are zero."""
        padding = (0, len(words) - len(self.seen))
        vectors = Vectors(words, np.pad(self.vectors.matrix, (padding, (0, 0))))
        seen, prior = np.pad(self.seen, padding), np.pad(self.prior, padding)
        return SpaceState(vectors, seen, prior, self.fitted_on)


@dataclass(frozen=True, eq=False)
class AlignedState:
    """A space's arrays in a graph's word order, with zeros for missing words.

    `rows` gives each word's row in the space, or -1.
    """

    graph: WordGraph
    rows: Indices32
    matrix: Matrix
    seen: Floats
    prior: Floats

    @classmethod
    def from_state(cls, state: SpaceState, graph: WordGraph) -> "AlignedState":
        rows = find_indices(graph.words, state.vectors.words)
        arrays = state.vectors.matrix, state.seen, state.prior
        return cls(graph, rows, *(gather_rows(array, rows) for array in arrays))

    @cached_property
    def has_vector(self) -> Mask:
        return self.rows >= 0

    @cached_property
    def count_delta(self) -> Floats:
        """The absolute change in each word's count since its vector was last updated."""
        return np.abs(self.graph.counts - self.seen)

    @cached_property
    def novelty(self) -> Floats:
        """The fraction of each word's count that its vector does not reflect; 1 for a new word."""
        evidence = np.maximum(self.graph.counts, self.seen) + self.prior
        mask = self.has_vector & (evidence > 0)
        return np.divide(self.count_delta, evidence, out=np.ones_like(evidence), where=mask)

    @cached_property
    def is_imported(self) -> bool:
        """Whether imported vectors cover enough of the text to embed the other words."""
        counts = self.graph.counts
        return bool(counts[self.prior > 0].sum() > _MIN_IMPORTED_COVERAGE * counts.sum())

    def write_vectors(self, old: SpaceState, moved: Indices, vectors: Matrix) -> SpaceState:
        """Return `old` with `vectors` for the graph's words `moved`; new words are appended."""
        rows = self.rows[moved]
        words = old.vectors.words + take_words(self.graph.words, moved[rows < 0])
        rows[rows < 0] = np.arange(len(old.seen), len(words))
        new = old.extend_words(words)
        new.vectors.matrix[rows], new.seen[rows] = vectors, self.graph.counts[moved]
        return new


def gather_rows(values: Array, rows: Indices) -> Array:
    """Return `values[rows]`, with zeros where a row index is -1."""
    if not len(values):
        return np.zeros((len(rows), *values.shape[1:]), dtype=values.dtype)
    result = values[rows]
    result[rows < 0] = 0
    return result
