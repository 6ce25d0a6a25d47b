"""The expected contents of nodes and relationships, and the difference between two such states."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import xxhash
from scipy.sparse import csr_array

from graphstore.catalog import Catalog
from graphstore.counts import Vocabulary, find_index_maps, find_indices, reindex_matrix
from graphstore.lexicon import RELATIONS
from graphstore.runtime.array_types import Indices32
from graphstore.sparse.csr_codec import extract_matrix, pack_matrices
from graphstore.sparse.matrix_diff import MatrixDiff, diff_matrices
from graphstore.storage.payloads import PayloadReader


@dataclass(frozen=True, eq=False)
class Projection:
    """The Word nodes, and two int64 matrices whose columns are those words.

    `links` is the upper triangle of CO_OCCURS, in UNITs. `occurrences` is OCCURS_IN, with a row
    for each of `sources`, which are in code-point order. `relations` has a cell for each dictionary
    relationship, holding the code of its properties, which `properties` has as JSON.
    `inferred` is like `links`, for INFERRED, or None.
    """

    vocabulary: Vocabulary
    sources: list[str]
    links: csr_array
    occurrences: csr_array
    relations: dict[str, csr_array]
    properties: list[str]
    inferred: csr_array | None = None

    def to_payload(self) -> bytes:
        matrices = {"links": self.links, "occurrences": self.occurrences, **self.relations}
        if self.inferred is not None:
            matrices["inferred"] = self.inferred
        names = {"sources": self.sources, "properties": self.properties}
        return pack_matrices(matrices, self.vocabulary.to_fields() | names)

    @classmethod
    def from_catalog(cls, payloads: PayloadReader, catalog: Catalog) -> "Projection":
        if catalog.projection is None:
            empty = csr_array((0, 0), dtype=np.int64)
            vocabulary = Vocabulary([], empty.data, empty.data)
            return cls(vocabulary, [], empty, empty, dict.fromkeys(RELATIONS, empty), [])
        (fields,) = payloads.read_fields([catalog.projection])
        words = fields["words"]
        return cls(
            Vocabulary.from_fields(fields),
            fields["sources"],
            extract_matrix(fields, "links", len(words)),
            extract_matrix(fields, "occurrences", len(words)),
            {name: extract_matrix(fields, name, len(words)) for name in RELATIONS},
            fields["properties"],
            extract_matrix(fields, "inferred", len(words)) if "inferred.data" in fields else None,
        )


def hash_properties(properties: str) -> int:
    """Return a positive code that is the same in every projection, so that they subtract."""
    return xxhash.xxh3_64_intdigest(properties.encode()) >> 2 | 1


@dataclass(frozen=True, eq=False)
class ProjectionDiff:
    """Rows and columns index `words` and `sources`, which cover both states."""

    words: list[str]
    sources: list[str]
    written_words: Vocabulary
    dropped_words: list[str]
    links: MatrixDiff
    inferred: MatrixDiff
    occurrences: MatrixDiff
    relations: dict[str, MatrixDiff]
    properties: dict[int, dict[str, Any]]

    @classmethod
    def from_projections(cls, old: Projection, new: Projection) -> "ProjectionDiff":
        before, after = old.vocabulary, new.vocabulary
        words = sorted(dict.fromkeys(before.words + after.words))
        sources = sorted({*old.sources, *new.sources})
        index_maps = find_index_maps([before.words, after.words], words)

        def diff_links(*matrices: csr_array | None) -> MatrixDiff:
            return diff_matrices(*map(align_links, matrices, index_maps))

        def align_links(links: csr_array | None, indices: Indices32) -> csr_array:
            if links is None:
                return csr_array((len(words), len(words)), dtype=np.int64)
            return reindex_matrix(links, indices, indices, (len(words), len(words)))

        def align_occurrences(state: Projection, indices: Indices32) -> csr_array:
            rows = find_indices(state.sources, sources)
            return reindex_matrix(state.occurrences, rows, indices, (len(sources), len(words)))

        totals = np.full((2, len(words), 2), -1)
        for values, indices, vocabulary in zip(totals, index_maps, (before, after), strict=True):
            values[indices] = np.column_stack([vocabulary.counts, vocabulary.strengths])
        changed = (totals[0] != totals[1]).any(axis=1)
        return cls(
            words,
            sources,
            after.select_words(changed[index_maps[1]]),
            before.select_words(totals[1, index_maps[0], 0] < 0).words,
            diff_links(old.links, new.links),
            diff_links(old.inferred, new.inferred),
            diff_matrices(*map(align_occurrences, (old, new), index_maps)),
            {name: diff_links(old.relations[name], new.relations[name]) for name in RELATIONS},
            {hash_properties(text): orjson.loads(text) for text in new.properties},
        )
