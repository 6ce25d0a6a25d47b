"""A draft: the catalog that a job builds, and the payloads that it stages."""

from dataclasses import replace
from typing import Any

from graphstore.catalog.sources import Key, StoredGraph, get_dictionary_type
from graphstore.counts import PairCounts, Vocabulary
from graphstore.lexicon import Lexicon
from graphstore.sparse.array_codec import pack_fields
from graphstore.sparse.csr_codec import pack_matrices
from graphstore.storage.graph_reader import GraphReader
from graphstore.transaction.writer import Writer


class Draft:
    """`catalog` starts as the store's. `graphs` reads both stored and staged payloads."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.catalog = writer.committed
        self.graphs = GraphReader(writer, allow_packed=True)

    def update_catalog(self, **fields: Any) -> None:
        self.catalog = replace(self.catalog, **fields)

    def put_vocabulary(self, vocabulary: Vocabulary) -> Key:
        return self.writer.put_payload(pack_fields(vocabulary.to_fields()))

    def put_counts(self, counts: PairCounts) -> StoredGraph:
        payload = pack_matrices({"weights": counts.weights, "near": counts.near})
        pairs = self.writer.put_payload(payload)
        graph = StoredGraph(self.put_vocabulary(counts.vocabulary), pairs, counts.weights.nnz)
        self.graphs.cache_counts(graph, counts)
        return graph

    def put_dictionary(
        self, name: str, lexicon: Lexicon, files: dict[str, Key] | None = None
    ) -> None:
        """Stage `lexicon` as the dictionary `name`. `files` defaults to its present files."""
        if files is None:
            files = old.files if (old := self.catalog.dictionaries.get(name)) else {}
        source = get_dictionary_type(name)(
            name=name,
            lexicon=self.writer.put_payload(lexicon.pack()),
            words=len(lexicon.words),
            relations=sum(lexicon.count_pairs().values()),
            files=files,
        )
        self.update_catalog(sources=self.catalog.sources | {name: source})
