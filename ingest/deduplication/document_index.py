"""Look-up of documents by hash across all the sources of a store."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from graphstore.catalog import CountSource, Part
from graphstore.runtime.array_types import Hashes, Mask
from ingest.deduplication.document_records import FieldReader, compute_document_ids, read_aliases

Role = Literal["counted", "shared", "skipped"]

_FILTER_BITS = 1 << 27


class DocumentTable(NamedTuple):
    """The documents of one of a source's `parts`, of a `shared` part, or its `skipped` ones."""

    source: str
    role: Role
    part: Part | None
    fields: dict[str, Any]


class DocumentCopy(NamedTuple):
    """One document of `tables[table_index]`. `id` distinguishes copies of the same text."""

    id: int
    table_index: int
    file: int


CopiesByText = dict[int, list[DocumentCopy]]


class DocumentIndex:
    def __init__(self, payloads: FieldReader | None, sources: Iterable[CountSource]) -> None:
        entries: list[tuple[str, Role, Part | None, str]] = []
        for source in sources:
            name = source.name
            entries += [(name, "counted", part, part.documents) for part in source.parts]
            entries += [(name, "shared", part, part.documents) for part in source.shared_parts]
            if source.skipped:
                entries.append((name, "skipped", None, source.skipped))
        fields = payloads.read_fields([key for *_, key in entries]) if payloads else []
        rows = zip(entries, fields, strict=True)
        self.tables = [DocumentTable(*entry[:3], data) for entry, data in rows]
        counted = [table.fields for table in self.tables if table.role == "counted"]
        # A part without `aliases` may contain NFD texts, which match only by their NFD hash.
        recorded = [fields for fields in counted if "aliases" in fields]
        self.lacks_aliases = len(recorded) < len(counted)
        # Maps the NFC hash of each stored non-NFC text to its stored hash.
        self.aliases = read_aliases(recorded) or {}

    def count_by_file(
        self, tables: Iterable[DocumentTable], files: Collection[int] | None = None
    ) -> dict[int, Counter[int]]:
        """Count each text of `tables` in each of `files`, by default in all."""
        counts: dict[int, Counter[int]] = defaultdict(Counter)
        selected = _sort_hashes(files or ())
        for table in tables:
            rows = slice(None) if files is None else _is_in_sorted(table.fields["files"], selected)
            columns = (table.fields[name][rows].tolist() for name in ("files", "hashes"))
            for file, text in zip(*columns, strict=True):
                counts[file][text] += 1
        return dict(counts)

    def find_copies(self, texts: Collection[int]) -> CopiesByText:
        """Return the documents with each of the hashes `texts`, in the order of `tables`."""
        copies = defaultdict(list)
        selected = _sort_hashes(texts)
        for index, (_, _, part, fields) in enumerate(self.tables):
            if (rows := _is_in_sorted(fields["hashes"], selected)).any():
                hashes = fields["hashes"]
                ids = compute_document_ids(part, fields) if part else np.zeros_like(hashes)
                columns = (column[rows].tolist() for column in (hashes, ids, fields["files"]))
                for text, id, file in zip(*columns, strict=True):
                    copies[text].append(DocumentCopy(id, index, file))
        return dict(copies)

    def build_filter(self) -> "HashFilter":
        hash_filter = HashFilter()
        for table in self.tables:
            hash_filter.update(table.fields["hashes"])
        hash_filter.update(_sort_hashes(self.aliases))
        return hash_filter


class HashFilter:
    """A one-hash Bloom filter: constant memory, with false positives but no false negatives."""

    def __init__(self) -> None:
        self._array = np.zeros(_FILTER_BITS // 8, dtype=np.uint8)
        self._bytes = self._array.data

    def update(self, hashes: Hashes) -> None:
        bits = (hashes % _FILTER_BITS).astype(np.intp)
        np.bitwise_or.at(self._array, bits >> 3, (1 << (bits & 7)).astype(np.uint8))

    def add(self, text: int) -> None:
        self._bytes[text % _FILTER_BITS >> 3] |= 1 << (text & 7)

    def __contains__(self, text: int) -> bool:
        return bool(self._bytes[text % _FILTER_BITS >> 3] >> (text & 7) & 1)


def _sort_hashes(hashes: Collection[int]) -> Hashes:
    return np.sort(np.fromiter(hashes, dtype=np.uint64, count=len(hashes)))


def _is_in_sorted(hashes: Hashes, sorted_hashes: Hashes) -> Mask:
    """Compute `np.isin`, without sorting `sorted_hashes` again for each table."""
    if not len(sorted_hashes):
        return np.zeros(len(hashes), dtype=np.bool_)
    matches = sorted_hashes.take(np.searchsorted(sorted_hashes, hashes), mode="clip")
    return np.asarray(matches == hashes)
