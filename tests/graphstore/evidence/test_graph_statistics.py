"""Graph statistics, against NetworkX and synthetic cliques."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.sparse import csr_array

from graphstore.evidence.graph_statistics import compute_graph_statistics


@settings(max_examples=60)
@given(st.integers(1, 70), st.sampled_from([0, 0.01, 0.05, 0.2, 0.4]), st.integers(0, 100))
def test_statistics_match_networkx(node_count, density, seed):
    import networkx as nx

    # It is asymmetric and has loops, which the statistics must ignore.
    adjacency = np.random.default_rng(seed).random((node_count, node_count)) < density
    graph = nx.from_numpy_array(adjacency)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    component_sizes = list(map(len, nx.connected_components(graph)))
    assert compute_graph_statistics(csr_array(adjacency * 2.5))._asdict() == {
        "nodes": node_count,
        "edges": graph.size(),
        "average_degree": 2 * graph.size() / node_count,
        "components": len(component_sizes),
        "largest_component": max(component_sizes),
        "largest_clique": max(map(len, nx.find_cliques(graph))),
        "clustering": pytest.approx(nx.average_clustering(graph)),
        "degrees": Counter(degree for _, degree in graph.degree),
    }


def test_clique_larger_than_recursion_limit_is_found():
    adjacency = np.random.default_rng(0).random((1500, 1500)) < 0.005
    adjacency[200:1300, 200:1300] = True
    assert compute_graph_statistics(csr_array(adjacency)).largest_clique == 1100


def test_clique_search_handles_exponentially_many_cliques():
    """A complete 40-partite graph with parts of 3 has 3⁴⁰ of them (Moon and Moser, 1965)."""
    parts = np.arange(120) // 3
    matrix = csr_array(parts[:, None] != parts)
    assert compute_graph_statistics(matrix).largest_clique == 40
    assert compute_graph_statistics(matrix, cliques=False).largest_clique is None
