"""Computing a catalog's projection: its expected nodes and relationships."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from graphstore.catalog import Catalog
from graphstore.counts import (
    Vocabulary,
    find_index_maps,
    find_indices,
    reindex_matrix,
    sum_vocabularies,
)
from graphstore.errors import InputError
from graphstore.storage.graph_reader import GraphReader, select_sources
from graphstore.transaction.projection import Projection
from graphstore.transaction.relation_builder import project_relations

# Neo4j's index of Word.text takes some 8,000 bytes, and a character takes up to four.
MAX_WORD_LENGTH = 2000


def build_projection(
    old: Catalog, new: Catalog, graphs: GraphReader, select_links: Callable[[], csr_array]
) -> Projection:
    """Build the projection of `new`. `select_links` is called only if `old`'s links are stale."""
    payloads, total = graphs.payloads, graphs.read_vocabulary(new.total_graphs)
    common = total.select_words(total.counts >= new.settings.min_count)
    stored_lexicons = graphs.read_lexicons([*new.dictionaries.values()])
    lexicons = dict(zip(new.dictionaries, stored_lexicons, strict=True))
    indexes = payloads.read_fields([space.current.vectors.index for space in new.spaces.values()])
    word_lists = [index["words"] for index in indexes]
    word_lists += [lexicon.words for lexicon in stored_lexicons]
    nodes = _extend_vocabulary(common, total, word_lists)
    if len(longest := max(nodes.words, key=len, default="")) > MAX_WORD_LENGTH:
        raise InputError(
            f"The word {longest[:40]!r}... has {len(longest):,} characters, and the limit is "
            f"{MAX_WORD_LENGTH:,}. Remove it from the input."
        )

    if old.projection and old.link_inputs == new.link_inputs:
        previous = Projection.from_catalog(payloads, old)
        links, linked = previous.links, previous.vocabulary
    else:
        links, linked = select_links(), common
    indices = find_indices(linked.words, nodes.words)
    links = reindex_matrix(links, indices, indices, (len(nodes.words),) * 2)

    corpora = select_sources(new.corpora, None)
    vocabularies = graphs.read_vocabularies([corpus.vocabulary for corpus in corpora.values()])
    # Manual relationships are in the database already.
    loaded = {
        name: lexicons[name].drop_blocked(new.blocked_pairs).reindex_words(nodes.words)
        for name in new.loaded_dictionaries
    }
    occurrences = _build_occurrences(vocabularies, nodes.words)
    relations, properties = project_relations(loaded, len(nodes.words))
    inferred = graphs.read_inferred_links(new, nodes.words)
    return Projection(nodes, list(corpora), links, occurrences, relations, properties, inferred)


def _extend_vocabulary(
    common: Vocabulary, total: Vocabulary, word_lists: list[list[str]]
) -> Vocabulary:
    extra_words = sorted(set().union(*word_lists).difference(common.words))
    if not extra_words:
        return common
    rows = find_indices(extra_words, total.words)
    # Row -1 selects the appended zero.
    counts, strengths = (np.append(values, 0)[rows] for values in (total.counts, total.strengths))
    return sum_vocabularies([common, Vocabulary(extra_words, counts, strengths)])


def _build_occurrences(vocabularies: list[Vocabulary], words: list[str]) -> csr_array:
    index_maps = find_index_maps([vocabulary.words for vocabulary in vocabularies], words)
    counts, columns = [np.empty(0, np.int64)], [np.empty(0, np.int32)]
    for vocabulary, indices in zip(vocabularies, index_maps, strict=True):
        counts.append(vocabulary.counts[indices >= 0])
        columns.append(indices[indices >= 0])
    indptr = np.cumsum([len(row) for row in counts])
    arrays = np.concatenate(counts), np.concatenate(columns), indptr
    return csr_array(arrays, shape=(len(index_maps), len(words)))
