"""Read the inputs of a space's pipeline from a store."""

from collections.abc import Mapping
from dataclasses import replace

from embedders.pipeline import Pipeline, has_text, is_lexicon_fitted
from embedders.stacking import SpaceState
from graphstore.catalog import Catalog, TrainingConfig, Version
from graphstore.counts import Vocabulary
from graphstore.storage.graph_reader import GraphReader, select_graphs, select_sources
from graphstore.storage.payloads import PayloadReader
from graphstore.storage.space_reader import read_stored_space
from graphstore.transaction.fingerprints import get_enhancement, get_min_count
from graphstore.wordgraph import WordGraph

# A dictionary this many times smaller than the largest gains weight, by up to this factor.
_SIZE_RATIO = 100


def read_pipeline(
    graphs: GraphReader, catalog: Catalog, config: TrainingConfig, graph: WordGraph
) -> Pipeline:
    """Read the lexicon and the inferred links that accompany `graph`, the corpora of `config`."""
    pipeline = Pipeline(graph, None, config, catalog.settings.rules)
    if enhancement := get_enhancement(catalog, config):
        graph = graphs.add_inferred_links(catalog, graph)
        pipeline = replace(pipeline, graph=graph, link_rule=enhancement.rule)
    dictionaries = select_sources(catalog.dictionaries, config.sources)
    if not any(dictionary.words for dictionary in dictionaries.values()):
        return pipeline
    weights = config.sources
    if not is_lexicon_fitted(config, has_text(graph)):
        sizes = {name: dictionary.relations for name, dictionary in dictionaries.items()}
        weights = _boost_small_sources(sizes, weights or {})
    return replace(pipeline, lexicon=graphs.read_lexicon(catalog, weights))


def read_common_words(graphs: GraphReader, catalog: Catalog, config: TrainingConfig) -> Vocabulary:
    """Return the vocabulary of the corpora of `config`, at its minimum count."""
    vocabulary = graphs.read_vocabulary(select_graphs(catalog, config.sources))
    return vocabulary.select_words(vocabulary.counts >= get_min_count(catalog, config))


def read_state(payloads: PayloadReader, version: Version) -> SpaceState:
    stored = read_stored_space(payloads, version.raw_vectors)
    seen, prior = stored.fields["seen"], stored.fields["prior"]
    return SpaceState(stored.vectors, seen, prior, version.fitted_token_count)


def _boost_small_sources(sizes: dict[str, int], weights: Mapping[str, float]) -> dict[str, float]:
    """Raise a short list's weight, or a thesaurus's many links per word would outweigh it."""
    largest = max(sizes.values())
    return {
        name: weights.get(name, 1) * min(max(largest / max(size, 1) / _SIZE_RATIO, 1), _SIZE_RATIO)
        for name, size in sizes.items()
    }
