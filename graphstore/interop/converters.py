"""Convert a `WordGraph` to and from the objects of NetworkX, PyTorch Geometric and py2neo."""

import math
from collections import Counter
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array, triu

from graphstore.catalog import RELATIONS, Settings
from graphstore.counts import UNIT
from graphstore.errors import InputError
from graphstore.interop.edges import CO_OCCURS, EDGE_TYPES, INFERRED, GraphArrays, typed_edges
from graphstore.runtime.extras import require_extra

if TYPE_CHECKING:
    import networkx
    import py2neo
    from torch_geometric.data import Data

# Weights and their sums, in UNITs, must fit in 64 bits.
_MAX_TOTAL_WEIGHT = 10**10
_NEAR = "near"


def to_networkx(graph: GraphArrays) -> "networkx.Graph":
    """Return a `Graph`, or a `MultiGraph` keyed by relation if `graph` has typed edges.

    Nodes have `count` and `strength`, and edges `relation` and `weight`. A co-occurrence also has
    `near`, and a one-way edge, such as BROADER, has `origin`: its source word.
    """
    with require_extra("networkx"):
        import networkx

    words, all_edges = graph.words, list(typed_edges(graph))
    converted = networkx.MultiGraph() if len(all_edges) > 1 else networkx.Graph()
    converted.add_nodes_from(zip(words, _list_node_properties(graph), strict=True))
    for edges in all_edges:
        key = (edges.relation,) if len(all_edges) > 1 else ()
        has_near = edges.relation == CO_OCCURS and len(edges.weights)
        near = (graph.near_pairs[edges.sources, edges.targets] / UNIT).tolist() if has_near else []
        for index, (source, target, weight, one_way) in enumerate(edges.iter_rows()):
            properties = {"relation": edges.relation, "weight": weight}
            if has_near:
                properties[_NEAR] = near[index]
            if one_way:
                properties["origin"] = words[source]
            converted.add_edge(words[source], words[target], *key, **properties)
    return converted


def from_networkx(source: "networkx.Graph", *, weight: str = "weight") -> GraphArrays:
    """Convert any NetworkX graph; the inverse of `to_networkx`. A node's word is `str(node)`.

    An edge is a co-occurrence unless its `relation` is one of Lexistack's, and weighs 1 unless it
    has the attribute `weight`. As in `ingest_graph`, loops are skipped, co-occurrences are summed
    unless the graph is symmetric, and a missing count is derived from the strength.
    """
    nodes = sorted(source, key=str)
    words = list(map(str, nodes))
    if len(set(words)) < len(words):
        raise InputError(
            f"Two nodes would both be the word {Counter(words).most_common(1)[0][0]!r}. "
            "Rename one with networkx.relabel_nodes."
        )
    matrices = _build_matrices(source, nodes, weight)
    if (total := matrices[CO_OCCURS].sum()) > _MAX_TOTAL_WEIGHT:
        raise InputError(
            f"The weights add up to {total:g}, and the limit is {_MAX_TOTAL_WEIGHT:g}. "
            "Divide them all by one number."
        )
    is_symmetric = (matrices[CO_OCCURS] != matrices[CO_OCCURS].T).nnz == 0
    pairs, near = (_to_upper_triangle(matrices[band], is_symmetric) for band in (CO_OCCURS, _NEAR))

    strengths = (pairs.sum(axis=0) + pairs.sum(axis=1)) / UNIT
    token_strength = 2 * sum(1 / distance for distance in range(1, Settings.window + 1))
    counts = np.maximum(np.rint(strengths / token_strength), Settings.min_count)
    counts[strengths == 0] = 0
    for name, values in {"count": counts, "strength": strengths}.items():
        for row, node in enumerate(nodes):
            values[row] = _get_number(source.nodes[node], name, values[row], node)

    typed = {name: matrices[name].astype(np.float32) for name in RELATIONS}
    relations = typed if any(matrix.nnz for matrix in typed.values()) else {}
    directed = matrices[INFERRED]
    inferred = triu(directed.maximum(directed.T), format="csr") if directed.nnz else None
    return GraphArrays(words, counts, strengths, pairs, near, relations, inferred=inferred)


def to_pyg(graph: GraphArrays) -> "Data":
    """Return a `Data` whose node i is `words[i]`, with `count` and `strength`.

    `edge_index` has each edge in both directions, except the one-way ones. `edge_weight` and
    `edge_type`, an index into `relations`, have shape (edges,).
    """
    with require_extra("neural"):
        import torch
        from torch_geometric.data import Data

    endpoints, weights, types = [], [], []
    for edges in typed_edges(graph):
        forward, two_way = np.stack([edges.sources, edges.targets]), ~edges.one_way
        endpoints += [forward, forward[::-1, two_way]]
        weights += [edges.weights, edges.weights[two_way]]
        types.append(np.full(len(two_way) + two_way.sum(), EDGE_TYPES.index(edges.relation)))
    return Data(
        edge_index=torch.from_numpy(np.concatenate(endpoints, axis=1, dtype=np.int64)).contiguous(),
        edge_weight=torch.from_numpy(np.concatenate(weights, dtype=np.float32)),
        edge_type=torch.from_numpy(np.concatenate(types, dtype=np.int64)),
        count=torch.tensor(graph.counts, dtype=torch.float32),
        strength=torch.tensor(graph.strengths, dtype=torch.float32),
        num_nodes=len(graph.words),
        words=list(graph.words),
        relations=EDGE_TYPES,
    )


def to_py2neo(graph: GraphArrays) -> "py2neo.Subgraph":
    """Return unbound Word nodes, and typed relationships with `weight` and `one_way`."""
    with require_extra("py2neo"):
        from py2neo import Node, Relationship, Subgraph

    properties = zip(graph.words, _list_node_properties(graph), strict=True)
    nodes = [Node("Word", text=word, **values) for word, values in properties]
    relationships = [
        # py2neo drops a property that is None.
        Relationship(
            nodes[source], edges.relation, nodes[target], weight=weight, one_way=one_way or None
        )
        for edges in typed_edges(graph)
        for source, target, weight, one_way in edges.iter_rows()
    ]
    return Subgraph(nodes, relationships)


def _list_node_properties(graph: GraphArrays) -> list[dict[str, float]]:
    values = zip(graph.counts.tolist(), graph.strengths.tolist(), strict=True)
    return [{"count": count, "strength": strength} for count, strength in values]


def _build_matrices(
    source: "networkx.Graph", nodes: list[Any], weight: str
) -> dict[str, csr_array]:
    """Build a directed (n, n) matrix for each edge type, and one for the near band."""
    rows = {node: row for row, node in enumerate(nodes)}
    cells: dict[str, list[tuple[int, int, float]]] = {name: [] for name in (*EDGE_TYPES, _NEAR)}
    for head, tail, properties in source.edges(data=True):
        value = _get_number(properties, weight, 1, (head, tail))
        if head == tail or not value:
            continue
        relation, origin = properties.get("relation"), properties.get("origin")
        forward, reverse = (rows[head], rows[tail]), (rows[tail], rows[head])
        if relation not in EDGE_TYPES or relation == CO_OCCURS:
            cells[CO_OCCURS].append((*forward, value))
            near = _get_number(properties, _NEAR, value, (head, tail))
            cells[_NEAR].append((*forward, min(near, value)))
        elif origin in (head, tail):
            cells[relation].append((*(forward if origin == head else reverse), value))
        elif source.is_directed():
            cells[relation].append((*forward, value))
        else:
            cells[relation] += [(*forward, value), (*reverse, value)]
    tables = {name: np.reshape(entries, (-1, 3)).T for name, entries in cells.items()}
    return {
        name: csr_array((table[2], tuple(table[:2].astype(np.int32))), shape=(len(nodes),) * 2)
        for name, table in tables.items()
    }


def _to_upper_triangle(directed: csr_array, is_symmetric: bool) -> csr_array:
    """Return the upper triangle of the undirected graph, in integer UNITs."""
    cells = directed.tocoo()
    units = np.rint(cells.data * UNIT).astype(np.int64)
    mask = (units > 0) & ((cells.row < cells.col) | (not is_symmetric))
    endpoints = np.sort(np.stack(cells.coords)[:, mask], axis=0)
    return csr_array((units[mask], tuple(endpoints)), shape=directed.shape)


def _get_number(properties: dict[str, Any], name: str, default: float, owner: object) -> float:
    value = properties.get(name, default)
    if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
        raise InputError(
            f"The {name} of {owner!r} is {value!r}. Make it a finite number, zero or more."
        )
    return float(value)
