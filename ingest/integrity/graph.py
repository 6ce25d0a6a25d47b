"""Comparison of the nodes, relationships and indexes with a catalog, and their repair.

Only differences are written, so user data stays and a repair is idempotent.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import orjson
from scipy.sparse import csr_array

from graphstore.catalog import Catalog, Dictionary, ManualDictionary, Space
from graphstore.counts import UNIT, take_words
from graphstore.cypher import graph_writes, integrity, repair, schema
from graphstore.cypher.database import Database
from graphstore.cypher.graph_writes import Stage
from graphstore.cypher.indexes import drop_index
from graphstore.cypher.integrity import LinkType
from graphstore.cypher.schema import INFERRED_SUFFIX
from graphstore.progress import Progress
from graphstore.storage.payloads import PayloadReader
from graphstore.storage.space_reader import read_vectors
from graphstore.transaction.projection import Projection, hash_properties
from ingest.integrity.report import Report

# The first property of each label is the node's key.
_PROPERTIES = {
    "Word": list(schema.WORD_PROPERTIES[1:]),
    "Source": list(schema.SOURCE_PROPERTIES[1:]),
    "Space": list(schema.SPACE_PROPERTIES[1:]),
}
_REPAIR_BATCH_SIZE = 10_000
_PROGRESS_ROWS = 5000

Decoder = Callable[[Any], list[Any]]


def read_node_values(database: Database, label: str, key: str) -> dict[str, Any]:
    """Return the property `key` of each managed node with `label`, by the node's name."""
    nodes = integrity.stream_nodes(database, label, [key])
    values = ((name, value) for name, is_managed, (value,) in nodes if is_managed)
    return {name: value for name, value in values if name and isinstance(name, str)}


class GraphVerifier:
    """Records each difference in `report`, and passes `apply_repair` a stage that fixes it."""

    def __init__(
        self,
        payloads: PayloadReader,
        catalog: Catalog,
        projection: Projection,
        report: Report,
        progress: Progress,
        apply_repair: Callable[[Stage], None] = lambda stage: None,
    ) -> None:
        self._payloads, self._database = payloads, payloads.database
        self._catalog, self._projection = catalog, projection
        self._report, self._progress, self._repair = report, progress, apply_repair
        self._words = projection.vocabulary.words
        self._rows = {word: row for row, word in enumerate(self._words)}
        # The nodes reveal any dictionary or space that an interrupted job was removing.
        kinds = read_node_values(self._database, "Source", "kind")
        dictionaries = {name for name, kind in kinds.items() if kind == Dictionary.kind}
        self._loaded = sorted({*catalog.dictionaries, *dictionaries} - {ManualDictionary.NAME})
        spaces = read_node_values(self._database, "Space", "method")
        self._spaces = sorted({*catalog.spaces, *spaces})

    def verify_graph(self, on_words_unique: Callable[[], None] = lambda: None) -> None:
        vocabulary = self._projection.vocabulary
        values = np.column_stack([vocabulary.counts, vocabulary.strengths / UNIT])
        wrong, stray_words = self._check_nodes("Word", self._rows, lambda row: values[row].tolist())
        on_words_unique()
        self._repair(graph_writes.write_words(vocabulary.select_words(wrong)))
        sources, spaces = self._catalog.sources, self._catalog.spaces
        stray_sources = self._check_owners("Source", sources, graph_writes.write_sources)
        stray_spaces = self._check_owners("Space", spaces, graph_writes.write_spaces)
        for name in self._spaces:
            self._check_vectors(name)
        for link_type in self._list_link_types():
            repairs = self._check_links(*link_type)
            while batch := list(islice(repairs, _REPAIR_BATCH_SIZE)):
                self._repair(repair.set_links(link_type[0], batch, self._loaded))
        self._repair(graph_writes.drop_spaces(stray_spaces))
        self._repair(graph_writes.drop_sources(stray_sources))
        self._repair(graph_writes.drop_words(stray_words))

    def _check_nodes(
        self, label: str, rows: Mapping[str, int], expected: Callable[[int], list[Any]]
    ) -> tuple[Any, list[str]]:
        """Return a mask of the expected nodes to write, and the names of stray nodes."""
        subject, properties = f"{label} nodes", _PROPERTIES[label]
        wrong = np.zeros(len(rows), dtype=bool)
        seen: Counter[str] = Counter()
        strays, has_nameless = [], False
        nodes = integrity.stream_nodes(self._database, label, properties)
        for name, is_managed, values in self._track_progress(subject, nodes, len(rows)):
            row = rows.get(name)
            if name is None and is_managed:
                has_nameless = True
                self._report.add_problem(subject, "without a name", repr(values))
            elif row is None and is_managed:
                strays.append(name)
                self._report.add_problem(subject, "stray", repr(name))
            elif row is not None and values != expected(row):
                wrong[row] = True
                self._report.add_problem(subject, "with wrong properties", repr(name))
            # Users may have their own Source and Space nodes, but every Word must be unique.
            if name is not None and (row is not None or is_managed or label == "Word"):
                seen[name] += 1
        for name, row in rows.items():
            if name not in seen:
                wrong[row] = True
                self._report.add_problem(subject, "missing", repr(name))
        repeated = [name for name, count in seen.items() if count > 1]
        for name in repeated:
            self._report.add_problem(subject, "repeated", repr(name))
        if repeated or has_nameless:
            if label == "Word":
                flags = [space + INFERRED_SUFFIX for space in self._spaces]
                properties = [*properties, *self._spaces, *flags]
            self._repair(repair.release_invalid_nodes(label, repeated, properties, self._loaded))
        self._report.verified[subject] += len(rows)
        return wrong, strays

    def _check_owners(
        self, label: str, owners: Mapping[str, Any], write: Callable[[Sequence[Any]], Stage]
    ) -> list[str]:
        """Check Source or Space nodes and their relationships. Return the names of stray nodes."""
        listed, rows = list(owners.values()), {name: row for row, name in enumerate(owners)}
        wrong, strays = self._check_nodes(
            label, rows, lambda row: list(map(listed[row].to_summary().get, _PROPERTIES[label]))
        )
        block_counts = integrity.count_blocks(self._database)
        for name, *stored in integrity.stream_owner_links(self._database, label):
            if name not in owners:
                continue
            keys = set(owners[name].list_payload_keys())
            blocks = [[key, index] for key in keys for index in block_counts.get(key, ())]
            expected = {"HAS_BLOCK": blocks, "TRAINED_ON": self._list_weights(owners[name])}
            for (kind, links), actual in zip(expected.items(), stored, strict=True):
                self._report.verified[f"{kind} relationships"] += len(links)
                is_managed = kind == "HAS_BLOCK" or label == "Space"
                if is_managed and sorted(map(repr, links)) != sorted(map(repr, actual)):
                    wrong[rows[name]] = True
                    self._report.add_problem(f"{label} nodes", f"with wrong {kind}", repr(name))
        self._repair(write([listed[row] for row in np.flatnonzero(wrong)]))
        return strays

    def _list_weights(self, owner: Any) -> list[list[Any]]:
        if not isinstance(owner, Space):
            return []
        weights = owner.current.config.sources or {}
        names = owner.current.source_fingerprints
        return [[name, weights.get(name, 1.0)] for name in names if name in self._catalog.sources]

    def _check_vectors(self, space: str) -> None:
        subject, stored = f"Vectors of {space!r}", self._catalog.spaces.get(space)
        vectors = read_vectors(self._payloads, stored.current) if stored else None
        rows = {word: row for row, word in enumerate(vectors.words if vectors else ())}
        trained_count = len(rows) - (vectors.inferred_words if vectors else 0)
        is_valid, strays = np.zeros(len(rows), dtype=bool), []
        unseen = dict(rows)
        nodes = integrity.stream_nodes(self._database, "Word", [space, space + INFERRED_SUFFIX])
        for word, _, (vector, flag) in self._track_progress(subject, nodes, len(self._words)):
            # Under a stray space's name, any value but a vector is user data.
            is_managed = [vector, flag] != [None, None] if stored else isinstance(vector, list)
            if word is None or not is_managed:
                continue
            row = rows.get(word)
            if row is None or vectors is None:
                strays.append(word)
                self._report.add_problem(subject, "stray", repr(word))
                continue
            unseen.pop(word, None)
            expected_flag = row >= trained_count or None
            is_valid[row] = vector == vectors.matrix[row].tolist() and flag == expected_flag
            if not is_valid[row]:
                self._report.add_problem(subject, "wrong", repr(word))
        for word in unseen:
            self._report.add_problem(subject, "missing", repr(word))
        self._report.verified["vectors"] += len(rows)
        if vectors is None:
            self._repair(drop_index(space))
        self._repair(graph_writes.clear_vectors(space, strays))
        if vectors is not None:
            self._repair(graph_writes.write_vectors(space, vectors, np.flatnonzero(~is_valid)))

    def _list_link_types(self) -> Iterator[tuple[LinkType, csr_array, list[str], Decoder]]:
        """Yield each type, its matrix from words to end nodes, their names and a decoder."""
        projection, words = self._projection, self._words
        empty = csr_array(projection.links.shape, dtype=np.int64)
        inferred = empty if projection.inferred is None else projection.inferred
        for name, matrix in (("CO_OCCURS", projection.links), ("INFERRED", inferred)):
            yield LinkType(name, ("weight",)), matrix, words, lambda units: [float(units) / UNIT]
        occurs_in = LinkType("OCCURS_IN", ("count",), "Source")
        yield occurs_in, csr_array(projection.occurrences.T), projection.sources, lambda n: [n]
        keys = ("sources", "weight", "one_way")
        records = {hash_properties(text): orjson.loads(text) for text in projection.properties}
        properties = {digest: list(map(record.get, keys)) for digest, record in records.items()}
        for name, matrix in projection.relations.items():
            yield LinkType(name, keys), matrix, words, properties.__getitem__

    def _check_links(
        self, kind: LinkType, matrix: csr_array, ends: list[str], decode: Decoder
    ) -> Iterator[tuple[str, str, dict[str, Any] | None]]:
        """Yield each pair that differs, with the properties that its relationship should have."""
        subject, starts = f"{kind.name} relationships", matrix.indptr.tolist()
        unseen = np.diff(matrix.indptr) > 0

        def find_differences(word: str, actual: list[Any]) -> Iterator[Any]:
            row = self._rows.get(word)
            span = slice(0) if row is None else slice(starts[row], starts[row + 1])
            values = map(decode, matrix.data[span].tolist())
            expected = dict(zip(take_words(ends, matrix.indices[span]), values, strict=True))
            if row is not None:
                unseen[row] = False
            if len(actual) == len(expected) and {end: tail for end, *tail in actual} == expected:
                return
            counts = Counter(end for end, *_ in actual)
            faults = {end: "wrong" for end, *tail in actual if expected.get(end) != tail}
            faults |= {end: "repeated" for end in counts if counts[end] > 1}
            faults |= {end: "stray" for end in counts if end not in expected}
            faults |= {end: "missing" for end in expected if end not in counts}
            for end, fault in faults.items():
                self._report.add_problem(subject, fault, f"{word!r} to {end!r}")
                correct = zip(kind.properties, expected.get(end, ()), strict=False)
                yield word, end, dict(correct) or None

        rows = integrity.stream_links(self._database, kind, self._loaded)
        for word, actual in self._track_progress(subject, rows, int(unseen.sum())):
            yield from find_differences(word, actual)
        for word in take_words(self._words, np.flatnonzero(unseen)):
            yield from find_differences(word, [])
        self._report.verified[subject] += matrix.nnz

    def _track_progress(self, subject: str, rows: Iterator[Any], total: int) -> Iterator[Any]:
        for done, row in enumerate(rows):
            if done % _PROGRESS_ROWS == 0:
                self._progress(f"Checking {subject}", done, total)
            yield row
