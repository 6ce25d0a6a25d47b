"""The typed edges of a graph as a table."""

from typing import TYPE_CHECKING

import numpy as np

from graphstore.interop.edges import EDGE_TYPES, typed_edges
from graphstore.wordgraph import WordGraph

if TYPE_CHECKING:
    import pyarrow

COLUMNS = ("source", "target", "relation", "weight", "one_way")


def count_edges(graph: WordGraph) -> dict[str, int]:
    return {edges.relation: len(edges.weights) for edges in typed_edges(graph)}


def build_edge_table(graph: WordGraph, names: list[str]) -> "pyarrow.Table":
    """Return the edges as a table of `COLUMNS`, with `names[i]` for word i."""
    import pyarrow as pa

    words, relations = pa.array(names, pa.string()), pa.array(EDGE_TYPES)
    tables = []
    for edges in typed_edges(graph):
        codes = np.full(len(edges.weights), EDGE_TYPES.index(edges.relation), dtype=np.int8)
        sources, targets = (
            pa.DictionaryArray.from_arrays(indices.astype(np.int32, copy=False), words)
            for indices in (edges.sources, edges.targets)
        )
        types = pa.DictionaryArray.from_arrays(codes, relations)
        tables.append(pa.table([sources, targets, types, edges.weights, edges.one_way], COLUMNS))
    return pa.concat_tables(tables)
