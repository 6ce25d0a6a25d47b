"""Sparsify a graph to a size that graph tools can open."""

from dataclasses import replace

from scipy.sparse import csr_array

from graphstore.runtime.validation import require_integer
from graphstore.transaction.link_selection import select_graph_links
from graphstore.wordgraph import WordGraph


def strongest(graph: WordGraph, links: int | None) -> WordGraph:
    """Keep only each word's `links` strongest co-occurrences; None keeps them all.

    They rank as CO_OCCURS relationships do, by weight / (strength + strength), with ties broken by
    code-point order. Other edge types and the strengths are unchanged.
    """
    if links is None:
        return graph
    pairs = select_graph_links(graph, require_integer("links", links, 0))
    return replace(graph, pairs=pairs, near_pairs=csr_array(graph.near_pairs.multiply(pairs > 0)))
