"""The arrays of a graph, and their listing as typed edges."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graphstore.catalog import RELATIONS
from graphstore.counts import UNIT
from graphstore.runtime.array_types import Floats, Indices32, Mask

CO_OCCURS, INFERRED = "CO_OCCURS", "INFERRED"
EDGE_TYPES = (CO_OCCURS, *RELATIONS, INFERRED)


@dataclass(frozen=True, eq=False, repr=False)
class GraphArrays:
    """The base class of `WordGraph`, which describes the fields."""

    words: list[str]
    counts: Floats
    strengths: Floats
    pairs: csr_array
    near_pairs: csr_array
    relations: dict[str, csr_array] = field(default_factory=dict)
    inferred: csr_array | None = None


class Edges(NamedTuple):
    """The edges of one type, each pair once. Endpoints index the words; shapes are (edges,)."""

    relation: str
    sources: Indices32
    targets: Indices32
    weights: Floats
    one_way: Mask

    def iter_rows(self, batch: slice = slice(None)) -> Iterator[tuple[int, int, float, bool]]:
        columns = (self.sources, self.targets, self.weights, self.one_way)
        return zip(*(column[batch].tolist() for column in columns), strict=True)


def typed_edges(graph: GraphArrays) -> Iterator[Edges]:
    """Yield the CO_OCCURS edges, and then those of each other type that `graph` has."""
    cells = graph.pairs.tocoo()
    yield Edges(CO_OCCURS, cells.row, cells.col, cells.data / UNIT, np.zeros(cells.nnz, dtype=bool))
    for relation, matrix in graph.relations.items():
        if matrix.nnz:
            yield _extract_edges(relation, matrix)
    if graph.inferred is not None and graph.inferred.nnz:
        yield _extract_edges(INFERRED, graph.inferred.maximum(graph.inferred.T))


def _extract_edges(relation: str, matrix: csr_array) -> Edges:
    cells = matrix.tocoo()
    rows, columns = cells.coords
    reverse = matrix[columns, rows]
    mask = (reverse == 0) | (rows < columns)
    values, inverse = np.unique(np.maximum(cells.data, reverse)[mask], return_inverse=True)
    # Converting through a string turns float32 0.1 into 0.1, and not 0.10000000149.
    weights = values.astype(str).astype(np.float64)[inverse]
    return Edges(relation, rows[mask], columns[mask], weights, reverse[mask] == 0)
