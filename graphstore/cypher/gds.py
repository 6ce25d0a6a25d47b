"""Graph Data Science: the embeddings that the server computes.

Every statement runs as a write, so that on a cluster one member, the leader, holds the graph.
"""

from contextlib import suppress
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from scipy.sparse import coo_array

from graphstore.cypher.database import Database, Transaction, wrap_bulk_parameters
from graphstore.errors import ServerError, UnavailableError
from graphstore.runtime.array_types import Matrix

_PROBE_PROCEDURE = "gds.graph.drop"
_PROJECT = """
    UNWIND range(0, size($rows) - 1) AS i
    RETURN gds.graph.project(
        $graph, $rows[i], $columns[i], {relationshipProperties: {weight: $weights[i]}},
        {undirectedRelationshipTypes: ['*'], readConcurrency: 1})"""
_EMBEDDINGS = {
    "fastrp": "CALL gds.fastRP.mutate($graph, $settings) YIELD nodeCount RETURN []",
    "node2vec": "CALL gds.node2vec.mutate($graph, $settings) YIELD lossPerIteration",
}
_VECTORS = "CALL gds.graph.nodeProperty.stream($graph, 'vector') YIELD nodeId, propertyValue"
_DROP = "UNWIND $graphs AS graph CALL gds.graph.drop(graph, false) YIELD graphName RETURN 1"


class GdsResult(NamedTuple):
    """A row for each node, zero where it has no link; and the loss after each epoch, if any."""

    matrix: Matrix
    losses: list[float]


def require_gds(database: Database) -> None:
    if not database.read("SHOW PROCEDURES YIELD name WHERE name = $name", name=_PROBE_PROCEDURE):
        raise UnavailableError(
            f"The Neo4j at {database.uri} lacks the Graph Data Science plugin. Install it there "
            '(in Docker, set NEO4J_PLUGINS to ["graph-data-science"]), or use a managed '
            "store with `directory=`, whose server has it."
        )


def embed_graph(database: Database, algorithm: str, links: coo_array, **settings: Any) -> GdsResult:
    """Run `algorithm` on `links`, an upper triangle of weights. `settings` are passed to GDS."""
    require_gds(database)
    matrix = np.zeros((links.shape[0], settings["embeddingDimension"]), dtype=np.float32)
    if not links.nnz:
        return GdsResult(matrix, [])
    rows, columns = (ends.tolist() for ends in links.coords)
    settings |= {"mutateProperty": "vector", "relationshipWeightProperty": "weight"}
    arrays = {"rows": rows, "columns": columns, "weights": links.data.tolist()}
    graphs: list[str] = []

    def compute_vectors(tx: Transaction) -> list[float]:
        # A rollback does not undo changes to GDS's catalog, so each attempt has a graph of its own.
        graph = f"lexistack-{uuid4().hex}"
        graphs.append(graph)
        tx.run(_PROJECT, graph=graph, **wrap_bulk_parameters(arrays)).consume()
        ((losses,),) = tx.run(_EMBEDDINGS[algorithm], graph=graph, settings=settings)
        for row, vector in tx.run(_VECTORS, graph=graph):
            matrix[row] = vector
        return losses

    try:
        return GdsResult(matrix, database.run_idempotent(compute_vectors))
    finally:
        # An unreachable server has stopped, which drops its graphs.
        with suppress(ServerError):
            database.write(_DROP, graphs=graphs)
