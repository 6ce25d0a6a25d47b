"""Retained relationships: those that the catalog no longer has, but that have a user's property.

A rewrite marks them instead of deleting them. Each plan here is computed from the current graph, so
an interrupted one is restarted.
"""

from graphstore.catalog import Catalog
from graphstore.cypher import retained_links
from graphstore.cypher.database import Database
from graphstore.cypher.graph_writes import Stage
from graphstore.storage.graph_reader import GraphReader
from graphstore.storage.payloads import PayloadReader
from graphstore.transaction.projection import Projection


def plan_reinstatement(database: Database, catalog: Catalog) -> list[Stage]:
    """Plan to merge each relationship that a rewrite created again into its retained one."""
    loaded = sorted(catalog.loaded_dictionaries)
    return [
        retained_links.reinstate_links(kind, _list_start_words(pairs), loaded)
        for kind, pairs in retained_links.read_retained_pairs(database).items()
    ]


def plan_cleanup(payloads: PayloadReader, catalog: Catalog) -> list[Stage]:
    """Plan to delete the links whose word, source or user property is gone, and update others."""
    pairs_by_kind = retained_links.read_retained_pairs(payloads.database)
    if not pairs_by_kind:
        return []
    graphs = GraphReader(payloads, allow_packed=True)
    node_words = set(Projection.from_catalog(payloads, catalog).vocabulary.words)
    corpus_words = set(graphs.read_vocabulary(catalog.total_graphs).words)
    stages = []
    for kind, pairs in pairs_by_kind.items():
        dropped = {word for pair in pairs for word in pair if word} - node_words
        # A word that has only fallen under the minimum count is still in the store.
        removed = dropped - corpus_words
        stages.append(retained_links.delete_links(kind, _list_start_words(pairs), dropped, removed))
    if word_pairs := [(a, b) for a, b in pairs_by_kind.get("CO_OCCURS", ()) if b]:
        weights = graphs.read_weights(catalog.total_graphs, word_pairs)
        stages.append(retained_links.write_weights(word_pairs, weights))
    return stages


def _list_start_words(pairs: list[retained_links.Pair]) -> list[str]:
    return sorted({start for start, _ in pairs})
