"""Convert a graph to the (head, relation, tail) triples that translational models train on."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graphstore.runtime.array_types import Floats, Indices, Indices32, Matrix
from graphstore.transaction.link_selection import select_graph_links
from graphstore.wordgraph import WordGraph

CO_OCCURS = "CO_OCCURS"
# The mean total weight of a word's corpus links, where a dictionary link has weight 1.
_CORPUS_WEIGHT = 10
_DICE_POWER = 0.5


class Triples(NamedTuple):
    """(m, 3) `rows` of head, index in `relations` and tail; a symmetric link has two rows.

    A row's weight is the expected number of times that it is sampled per epoch.
    """

    relations: list[str]
    rows: Indices32
    weights: Matrix

    @classmethod
    def from_graph(cls, graph: WordGraph, *, links: int) -> "Triples":
        """Collect the dictionary relations, and each word's `links` strongest corpus links."""
        values = np.concatenate([[], *(cells.data for cells in graph.relations.values())])
        scale = 1 / values[values > 0].mean() if values.any() else 1
        matrices = {name: cells * scale for name, cells in graph.relations.items()}
        upper = compute_dice_links(graph, links)
        scale = _CORPUS_WEIGHT * np.count_nonzero(graph.strengths) / max(2 * upper.nnz, 1)
        matrices[CO_OCCURS] = (upper + upper.T) * scale
        rows, weights = [], []
        for index, matrix in enumerate(matrices.values()):
            cells = matrix.tocoo()
            cells.eliminate_zeros()
            rows.append(np.column_stack([cells.row, np.full(cells.nnz, index), cells.col]))
            weights.append(cells.data)
        names = list(matrices)
        return cls(names, np.vstack(rows, dtype=np.int32), np.hstack(weights, dtype=np.float32))

    def sample_epoch(self, rng: np.random.Generator) -> Indices:
        """Return shuffled row indices, each repeated by its stochastically rounded weight."""
        repeats = (self.weights + rng.random(len(self.weights))).astype(np.intp)
        return rng.permutation(np.repeat(np.arange(len(repeats)), repeats))

    def compute_head_rates(self) -> Floats:
        """Return, per relation, the probability of corrupting the head instead of the tail.

        The side with fewer partners per word yields fewer false negatives (Wang et al., 2014).
        """
        rates = np.full(len(self.relations), 0.5)
        for relation in np.unique(self.rows[:, 1]):
            endpoints = self.rows[self.rows[:, 1] == relation, ::2].T
            heads, tails = (np.count_nonzero(np.bincount(side)) for side in endpoints)
            rates[relation] = tails / (heads + tails)
        return rates


def compute_dice_links(graph: WordGraph, links: int) -> csr_array:
    """Return the upper triangle of each word's strongest `links`, weighted √Dice with mean 1."""
    cells, strengths = select_graph_links(graph, links).tocoo(), graph.strengths
    dice = (cells.data / (strengths[cells.row] + strengths[cells.col])) ** _DICE_POWER
    return csr_array((dice * len(dice) / (dice.sum() or 1), cells.coords), shape=cells.shape)
