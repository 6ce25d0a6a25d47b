"""Parquet tables of vectors and of edges."""

import numpy as np
import pyarrow as pa
from pyarrow.parquet import write_table

from graphstore.exports.edges import build_edge_table
from graphstore.files.output import Output
from graphstore.vectors import Vectors
from graphstore.wordgraph import WordGraph


def write_vectors(vectors: Vectors, output: Output) -> None:
    floats = np.asarray(vectors.matrix, dtype=np.float32).reshape(-1)
    columns = {
        "word": pa.array(vectors.words, pa.string()),
        "vector": pa.FixedSizeListArray.from_arrays(floats, vectors.matrix.shape[1]),
        "inferred": vectors.inferred,
    }
    with output.open() as file:
        write_table(pa.table(columns), file, use_dictionary=False)


def write_graph(graph: WordGraph, output: Output) -> None:
    with output.open() as file:
        # Without the Arrow schema, readers see plain strings and not categoricals.
        write_table(build_edge_table(graph, graph.words), file, store_schema=False)
