"""Summaries of a store and of its sources."""

from typing import Any

from graphstore.catalog import FORMAT_VERSION, Catalog, Dictionary
from graphstore.cypher.lookups import count_graph
from graphstore.storage.payloads import PayloadReader
from graphstore.store import WordStore

# The maximum links per word for which the largest-clique search is tractable.
_MAX_CLIQUE_DEGREE = 20


def store_overview(store: WordStore) -> dict[str, Any]:
    """Return the store's sizes, settings, sources, spaces and models."""
    catalog = store.catalog
    corpora = catalog.corpora.values()
    words, links, updating = count_graph(store.database)
    return {
        "format": FORMAT_VERSION,
        "updating": updating,
        "documents": sum(source.documents for source in corpora),
        "tokens": sum(source.tokens for source in corpora),
        "word_nodes": words,
        "co_occurs_links": links,
        "enhancement": catalog.enhancement.to_summary() if catalog.enhancement else None,
        "settings": catalog.settings.to_summary(),
        "sources": [source.to_summary() for source in catalog.sources.values()],
        "spaces": [space.to_summary() for space in catalog.spaces.values()],
        "models": [model.to_summary() for model in catalog.models.values()],
    }


def source_overview(store: WordStore, name: str) -> dict[str, Any]:
    """Return the sizes of source `name`, and the `GraphStatistics` of its graph.

    A dictionary's graph has its pairs of any type. A corpus's graph has the store's CO_OCCURS links
    among its words.
    """
    return store.read_blocks(lambda catalog: _summarize_source(store.payloads, catalog, name))


def _summarize_source(payloads: PayloadReader, catalog: Catalog, name: str) -> dict[str, Any]:
    from graphstore.evidence.graph_statistics import compute_graph_statistics
    from graphstore.storage.graph_reader import GraphReader
    from graphstore.transaction.projection import Projection

    source = catalog.get_source(name)
    overview = {key: value for key, value in source.to_summary().items() if value is not None}
    if isinstance(source, Dictionary):
        (lexicon,) = GraphReader(payloads).read_lexicons([source])
        overview |= {kind.lower(): count for kind, count in lexicon.count_pairs().items()}
        statistics = compute_graph_statistics(lexicon.mark_pairs())
    else:
        projection = Projection.from_catalog(payloads, catalog)
        words = projection.occurrences[[projection.sources.index(name)]].indices
        words = words[projection.vocabulary.counts[words] >= catalog.settings.min_count]
        links = projection.links[words][:, words]
        is_sparse = links.nnz <= _MAX_CLIQUE_DEGREE * len(words)
        statistics = compute_graph_statistics(links, cliques=is_sparse)
    return overview | statistics._asdict()
