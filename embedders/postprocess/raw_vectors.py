"""From a method's raw vectors to word vectors: subwords, reduction and imputation."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from embedders.postprocess.imputation import diffuse_zero_rows, fill_invalid_rows
from embedders.postprocess.subwords import apply_subwords
from embedders.postprocess.whitening import reduce_dimensions
from graphstore.runtime.array_types import Matrix
from graphstore.wordgraph import WordGraph


class RawVectors(NamedTuple):
    """A method's (n, k) `unit` or zero rows for the words of `graph`; they may be overwritten.

    `uncertainty` is passed to `apply_subwords`, which runs only if `has_corpus`. Zero rows are
    imputed from their neighbors if `diffusion_rng` is set, and are random otherwise.
    """

    graph: WordGraph
    unit: Matrix
    uncertainty: Matrix | None = None
    diffusion_rng: np.random.Generator | None = None
    has_corpus: bool = True


def postprocess_raw(raw: RawVectors, dimensions: int, spelling: float, seed: int) -> Matrix:
    """Return (n, dimensions) unit vectors; `spelling` is the strength of the subwords."""
    graph, unit = raw.graph, raw.unit
    with threadpool_limits(1, user_api="blas"):
        if spelling and raw.has_corpus and graph.pairs.nnz:
            unit = apply_subwords(graph, unit, spelling, raw.uncertainty)
        matrix = reduce_dimensions(unit, graph, dimensions)
    if raw.diffusion_rng:
        diffuse_zero_rows(graph, matrix, raw.diffusion_rng)
    return fill_invalid_rows(matrix, seed)
