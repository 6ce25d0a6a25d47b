"""The baseline of a restore: a catalog of the nodes and relationships in the database.

Its values are sentinels that match nothing, so the graph sync after the commit rewrites what the
backup also has and deletes the rest, whatever the state of the store's blocks.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from graphstore.catalog import Catalog, CountSource, Dictionary, Key, Source
from graphstore.catalog.spaces import Space, StoredVectors, TrainingConfig, Version
from graphstore.counts import Vocabulary, find_indices
from graphstore.cypher import backup
from graphstore.cypher.database import Database
from graphstore.cypher.integrity import LinkType, read_indexes, stream_links
from graphstore.cypher.user_data import StoreNames, UserData
from graphstore.lexicon import RELATIONS
from graphstore.sparse.array_codec import pack_fields
from graphstore.transaction.projection import Projection

PutPayload = Callable[[bytes], Key]

_UNKNOWN = -1


def build_baseline(
    database: Database, names: StoreNames, additions: UserData, put: PutPayload
) -> Catalog:
    """Include the store's nodes and relationships that `additions` creates before the sync."""
    nodes = additions.nodes
    words = {node.key[0] for node in nodes if node.kind == "Word"}
    corpora = {node.key[0] for node in nodes if node.kind == "Source"}
    all_words = sorted(words.union(backup.find_words_with_property(database, "text")))
    all_corpora = sorted(corpora.union(names.corpora))

    def read_links(kind: LinkType, targets: list[str]) -> csr_array:
        stored = stream_links(database, kind, names.loaded)
        pending = (link for link in additions.links if link.is_managed and link.type == kind.name)
        pairs = [(word, end) for word, ends in stored for end, _ in ends]
        pairs += [(nodes[link.start].key[0], nodes[link.end].key[0]) for link in pending]
        return _build_matrix(pairs, all_words, targets)

    def read_word_links(kind: str) -> csr_array:
        return read_links(LinkType(kind, ("weight",)), all_words)

    unknown = np.full(len(all_words), _UNKNOWN, dtype=np.int64)
    vocabulary = Vocabulary(all_words, unknown, unknown)
    links, inferred = read_word_links("CO_OCCURS"), read_word_links("INFERRED")
    occurrences = csr_array(read_links(LinkType("OCCURS_IN", ("count",), "Source"), all_corpora).T)
    relations = {kind: read_word_links(kind) for kind in RELATIONS}
    projection = Projection(vocabulary, all_corpora, links, occurrences, relations, [], inferred)
    empty = CountSource(name="", kind="", parts=(), vocabulary="", words=0, tokens=0)
    sources: dict[str, Source] = {name: replace(empty, name=name) for name in names.corpora}
    for name in names.loaded:
        sources[name] = Dictionary(name=name, lexicon="", words=0, relations=0)
    indexes = [index for index in read_indexes(database) if index.state != "FAILED"]
    dimensions = {index.name: index.settings.get("vector.dimensions", 1) for index in indexes}
    spaces = {}
    for name in names.spaces:
        space_words = backup.find_words_with_property(database, name)
        spaces[name] = _build_space(name, space_words, dimensions.get(name, 1), put)
    return Catalog(sources=sources, spaces=spaces, projection=put(projection.to_payload()))


def _build_matrix(pairs: list[tuple[Any, Any]], heads: list[str], tails: list[str]) -> csr_array:
    # A user's node may have one of the store's labels, with any name or none.
    named = [pair for pair in pairs if isinstance(pair[0], str) and isinstance(pair[1], str)]
    rows = find_indices([head for head, _ in named], heads)
    columns = find_indices([tail for _, tail in named], tails)
    is_valid = (rows >= 0) & (columns >= 0)
    values = np.full(is_valid.sum(), _UNKNOWN, dtype=np.int64)
    return csr_array((values, (rows[is_valid], columns[is_valid])), shape=(len(heads), len(tails)))


def _build_space(name: str, words: list[str], dimensions: int, put: PutPayload) -> Space:
    """`dimensions` are those of its index, which stays online if the backup's are equal."""
    index = put(pack_fields({"words": words, "rows": np.zeros(len(words), dtype=np.int32)}))
    # No stored vector is zero, so every row differs.
    layer = put(pack_fields({"matrix": np.zeros((1, dimensions), dtype=np.float32)}))
    version = Version(
        change="",
        config=TrainingConfig(method="", settings={}),
        words=len(words),
        dimensions=dimensions,
        source_fingerprints={},
        count_digest="",
        fitted_token_count=0,
        vectors=StoredVectors(index, (layer,)),
    )
    return Space(name, (version,))
