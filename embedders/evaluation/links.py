"""Link prediction: hold out dictionary links, fit on the remainder, and rank the held-out links."""

from dataclasses import replace
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from scipy.sparse import csr_array, triu
from scipy.sparse.csgraph import minimum_spanning_tree

from embedders.registry import Embedder
from graphstore.counts import find_indices
from graphstore.errors import InputError
from graphstore.lexicon import Lexicon
from graphstore.progress import Progress, ignore_progress
from graphstore.runtime.array_types import Floats, Indices, Matrix
from graphstore.runtime.jit import compile_kernel
from graphstore.runtime.threads import stream_threads
from graphstore.vectors import Vectors, normalize_rows
from graphstore.wordgraph import WordGraph

_QUERY_BATCH_SIZE = 64


class Split(NamedTuple):
    """The full graph (`whole`), the training graph (`rest`) and the held-out links (`hidden`).

    `hidden` has (m, 2) head and tail rows for each relation; a two-way link is listed once.
    """

    whole: WordGraph
    rest: WordGraph
    hidden: dict[str, Indices]


class LinkScores(NamedTuple):
    """Means, from 0 to 1, over `links` held-out links, each queried from both ends.

    `auc` is the probability that the true word ranks above a wrong one; 0.5 is chance.
    """

    mrr: float
    hits_at_10: float
    auc: float
    links: int


class LinkReport(NamedTuple):
    overall: LinkScores
    relations: dict[str, LinkScores]


class LinkModel(Protocol):
    """Scores a link from word i to word j by the distance from heads[i] to tails[j]."""

    @property
    def norm(self) -> int:
        """1 for Manhattan distance, 2 for Euclidean."""

    def project_endpoints(self, relation: str) -> tuple[Matrix, Matrix]:
        """Return `heads` and `tails`, each (n, k), in the graph's word order."""


@runtime_checkable
class LinkMethod(Protocol):
    def fit_links(self, graph: WordGraph, progress: Progress) -> LinkModel: ...


def predict_links(
    graph: WordGraph,
    method: Embedder,
    *,
    share: float = 0.1,
    most: int = 2000,
    seed: int = 0,
    progress: Progress = ignore_progress,
) -> LinkReport:
    """Return the filtered MRR, hits@10 and AUC of `method` on the links of `hold_out`.

    A method that models relations (`transe`, `transh`, `transr`) ranks by its own distance, and any
    other by cosine. Raise InputError if no dictionary link can be held out.
    """
    split = hold_out(graph, share=share, most=most, seed=seed)
    fit = method.fit_links if isinstance(method, LinkMethod) else method.fit
    return rank_links(fit(split.rest, progress), split, progress=progress)


def hold_out(graph: WordGraph, *, share: float = 0.1, most: int = 2000, seed: int = 0) -> Split:
    """Hold out the fraction `share` of the dictionary pairs, up to `most` pairs.

    A pair loses all its relations in both directions, to prevent leakage. A spanning forest is
    retained, so no word is disconnected. Co-occurrence links are retained too.
    """
    if not 0 < share < 1 or most < 1:
        raise InputError(f"share is {share!r} and most {most!r}; expected 0 < share < 1 <= most.")
    if not any(matrix.nnz for matrix in graph.relations.values()):
        raise InputError("Link prediction needs a dictionary's links. The graph has none.")
    rng = np.random.default_rng(seed)
    pairs = csr_array(triu(Lexicon(graph.words, graph.relations).mark_pairs(), 1), dtype=np.float64)
    pairs.data = 1 + rng.random(pairs.nnz)
    removable = np.column_stack((pairs - minimum_spanning_tree(pairs)).nonzero())
    if not len(removable):
        raise InputError(
            f"None of the dictionaries' {pairs.nnz:,} links can be held out without disconnecting "
            "a word. Use a dictionary with more links per word."
        )
    selected = rng.permutation(removable)[: min(most, max(1, round(share * pairs.nnz)))]
    mask = csr_array((np.ones(len(selected), dtype=bool), tuple(selected.T)), shape=pairs.shape)
    hidden: dict[str, Indices] = {}
    remaining = {}
    for name, matrix in graph.relations.items():
        removed = csr_array(matrix.multiply(mask + mask.T))
        remaining[name] = csr_array(matrix - removed)
        present = removed > 0
        links = np.column_stack((present > triu(present, 1).T).nonzero()).astype(np.intp)
        if len(links):
            hidden[name] = links
    return Split(graph, replace(graph, relations=remaining), hidden)


def rank_links(
    model: LinkModel | Vectors, split: Split, *, progress: Progress = ignore_progress
) -> LinkReport:
    """Rank each held-out link's tail among all words given its head, and the reverse.

    Ranks are filtered: the query word and its other partners in that relation are excluded. Ties
    get their mean rank. `Vectors` rank by cosine and may have any word order.
    """
    if isinstance(model, Vectors):
        model = _make_cosine_model(model, split.whole.words)
    ranks: dict[str, Floats] = {}
    for name, links in split.hidden.items():
        progress("Ranking links", len(ranks), len(split.hidden))
        heads, tails = model.project_endpoints(name)
        true_links = split.whole.relations[name]
        forward = _count_errors(heads, tails, model.norm, links, true_links)
        backward = _count_errors(tails, heads, model.norm, links[:, ::-1], csr_array(true_links.T))
        ranks[name] = np.vstack([forward, backward])
    overall = _summarize_ranks(np.vstack(list(ranks.values())))
    return LinkReport(overall, {name: _summarize_ranks(counts) for name, counts in ranks.items()})


class FixedModel(NamedTuple):
    """A `LinkModel` that is the same for every relation."""

    heads: Matrix
    tails: Matrix
    norm: int = 2

    def project_endpoints(self, relation: str) -> tuple[Matrix, Matrix]:
        return self.heads, self.tails


def _make_cosine_model(vectors: Vectors, words: list[str]) -> FixedModel:
    rows = find_indices(words, vectors.words)
    if (rows < 0).any():
        missing = words[int(rows.argmin())]
        raise InputError(f"{missing!r} has no vector. Fit the vectors on the split's `rest`.")
    unit = normalize_rows(vectors.matrix[rows].astype(np.float32))
    return FixedModel(unit, unit)


def _count_errors(
    queries: Matrix, targets: Matrix, norm: int, links: Indices, true_links: csr_array
) -> Floats:
    """For each link, count the wrong words that outrank its target, and all wrong words: (m, 2)."""
    targets = np.ascontiguousarray(targets)

    def count_batch(start: int) -> Floats:
        words, answers = links[start : start + _QUERY_BATCH_SIZE].T
        columns = np.arange(len(words))
        distances = _compute_distances(np.ascontiguousarray(queries[words].T), targets, norm)
        correct = distances[answers, columns]
        # NaN compares false, which excludes a word from both counts.
        distances[true_links[words].T.nonzero()] = distances[words, columns] = np.nan
        closer = (distances < correct).sum(axis=0) + (distances == correct).sum(axis=0) / 2
        return np.column_stack([closer, len(targets) - 1 - (true_links[words] > 0).sum(axis=1)])

    return np.vstack(list(stream_threads(count_batch, range(0, len(links), _QUERY_BATCH_SIZE))))


def _summarize_ranks(counts: Floats) -> LinkScores:
    closer, negatives = counts.T
    return LinkScores(
        mrr=float(np.mean(1 / (1 + closer))),
        hits_at_10=float(np.mean(1 + closer <= 10)),
        auc=float(1 - np.mean(closer / negatives.clip(min=1))),
        links=len(counts) // 2,
    )


@compile_kernel()
def _compute_distances(columns: Matrix, rows: Matrix, norm: int) -> Matrix:
    """Return Σ |difference|^norm of (n, k) `rows` and (k, m) `columns`; faster than `cdist`."""
    distances = np.zeros((len(rows), columns.shape[1]), dtype=np.float32)
    for row in range(len(rows)):
        for k in range(len(columns)):
            value = rows[row, k]
            for column in range(columns.shape[1]):
                delta = abs(columns[k, column] - value)
                distances[row, column] += delta if norm == 1 else delta * delta
    return distances
