"""A joint SVD that embeds two corpora on common axes, so that their vectors are comparable."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from graphstore.counts import UNIT, PairCounts, Vocabulary, find_indices
from graphstore.evidence.boilerplate import compute_trust, compute_variety
from graphstore.runtime.array_types import Floats, Indices, Matrix
from graphstore.runtime.fork_handlers import defer_forks
from graphstore.runtime.threads import map_threads
from graphstore.vectors import compute_row_norms, normalize_rows

_CONTEXT_COUNT = 4000
_CORE_SIZE = 2500
_DIMENSIONS = 100
_OVERSAMPLING = 20
_ITERATIONS = 2
# The default embedder's association, with these constants in place of its own.
_SMOOTHING, _OFFSET, _POWER, _DAMPING = 0.9, 2.0, 0.15, 0.003


class CorpusEmbedding(NamedTuple):
    """One corpus's n words as `unit` vectors, (n, dimensions), which are zero without contexts.

    `noise`, (n,), is proportional to a vector's squared error, assuming independent occurrences.
    """

    vocabulary: Vocabulary
    unit: Matrix
    noise: Floats
    variety: Floats
    trust: Floats


def find_common_words(first: Vocabulary, second: Vocabulary) -> tuple[Indices, Floats]:
    """Return the linked common words' (2, m) rows and smaller strength fraction, descending."""
    indices = find_indices(first.words, second.words)
    rows = np.array([np.flatnonzero(indices >= 0), indices[indices >= 0]])
    totals = [[max(side.strengths.sum(dtype=np.float64), 1)] for side in (first, second)]
    fractions = np.divide([first.strengths[rows[0]], second.strengths[rows[1]]], totals).min(axis=0)
    order = np.argsort(-fractions, kind="stable")[: np.count_nonzero(fractions)]
    return rows[:, order], fractions[order]


def embed_corpora(
    graphs: list[PairCounts], rows: Indices, fractions: Floats
) -> list[CorpusEmbedding]:
    """Embed two `graphs`, with the words of `find_common_words` as contexts."""
    contexts, cores = rows[:, :_CONTEXT_COUNT], rows[:, :_CORE_SIZE]
    emphasis = (fractions**_POWER / np.sqrt(1 + fractions / _DAMPING))[:_CONTEXT_COUNT]
    features = map_threads(
        lambda side: _compute_associations(graphs[side], contexts[side], emphasis), range(2)
    )
    axes = _compute_axes([values[core] for (values, _), core in zip(features, cores, strict=True)])

    def project_corpus(side: int) -> CorpusEmbedding:
        (values, variances), graph = features[side], graphs[side]
        projected = values @ axes
        unit = normalize_rows(projected)
        # An offset common to all words of a corpus, such as its register, is not a shift.
        centered = (unit - unit[cores[side]].mean(axis=0)) * unit.any(axis=1, keepdims=True)
        signal = (compute_row_norms(projected) * compute_row_norms(centered)) ** 2
        noise = (variances @ compute_row_norms(axes) ** 2) / signal.clip(min=1e-9)
        links, size = graph.weights, len(unit)
        degrees = np.diff(links.indptr) + np.bincount(links.indices, minlength=size)
        vocabulary, unit = graph.vocabulary, normalize_rows(centered)
        variety = compute_variety(vocabulary.counts, degrees)
        trust = compute_trust(vocabulary.words, variety)
        return CorpusEmbedding(vocabulary, unit, noise.astype(float), variety, trust)

    return map_threads(project_corpus, range(2))


def _compute_associations(
    graph: PairCounts, contexts: Indices, emphasis: Floats
) -> tuple[csr_array, csr_array]:
    """Return each word's associations with m `contexts` in both bands, (n, 2m), and variances."""
    smoothed = graph.vocabulary.strengths[contexts] ** _SMOOTHING
    scales = (smoothed.sum() / smoothed / _OFFSET).astype(np.float32)
    bands, variance_bands = [], []
    for pairs in (graph.weights, graph.near):
        data = pairs.data.astype(np.float32) / np.float32(UNIT)
        upper = csr_array((data, pairs.indices, pairs.indptr), shape=pairs.shape)
        band = csr_array(upper[:, contexts] + upper[contexts].T)
        weights, sizes = band.data, np.diff(band.indptr)
        lifts = weights / np.repeat(band.sum(axis=1), sizes) * scales[band.indices]
        band.data = np.log1p(lifts) * emphasis.astype(np.float32)[band.indices]
        band.data /= np.repeat(np.sqrt(band.power(2).sum(axis=1)), sizes)
        bands.append(band)
        # The relative variance falls with the link's weight.
        variances = band.data**2 / (1 + weights)
        variance_bands.append(csr_array((variances, band.indices, band.indptr), shape=band.shape))
    return hstack(bands, format="csr"), hstack(variance_bands, format="csr")


@defer_forks()
def _compute_axes(cores: Sequence[csr_array]) -> Matrix:
    """Return the joint principal axes of both `cores`, (2m, dimensions), by subspace iteration."""
    rows = np.vstack([core.toarray() for core in cores])
    for half in np.split(rows, 2):
        half -= half.mean(axis=0)
    shape = (len(rows), _DIMENSIONS + _OVERSAMPLING)
    basis = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(rows @ (rows.T @ basis)).Q
    return np.linalg.svd(rows.T @ basis, full_matrices=False).U[:, :_DIMENSIONS].copy()
