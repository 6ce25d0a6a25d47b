"""The documents of another store's source that this store lacks, isolated without their text."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from graphstore.catalog import Catalog, CountSource, Key, Part
from graphstore.counts import subtract_counts
from graphstore.errors import StoreError
from graphstore.storage.graph_reader import GraphReader
from graphstore.storage.payloads import PayloadReader
from graphstore.transaction.job import Job
from ingest.deduplication import document_records as records
from ingest.deduplication.document_index import DocumentIndex
from ingest.deduplication.document_records import FileIndex, TextsByFile, count_documents
from ingest.deduplication.overlap_rule import OVERLAP_PERCENT
from ingest.jobs.staging import put_part

# Two sources that share less than this fraction only have some equal texts, which count in both.
_SAME_CONTENT_FRACTION = 0.5
# A store has no per-document token counts, so fewer equal texts than this, which are mostly short,
# are never an overlap.
_MIN_OVERLAP_DOCUMENTS = 10


def copy_payloads(job: Job, payloads: PayloadReader, keys: Sequence[Key]) -> None:
    for done, key in enumerate(keys):
        job.progress("Copying blocks", done, len(keys))
        job.writer.put_payload(payloads.read_bytes([key])[0])


class Remainder:
    """The `missing` documents of the other store's `source`, whose blocks are in `payloads`."""

    def __init__(self, job: Job, payloads: PayloadReader, source: CountSource) -> None:
        self._job, self.payloads, self.source = job, payloads, source
        self.missing = count_documents(payloads, source.parts)
        # The counts of `missing` are those of `_parts` minus those of the local `_subtracted`.
        self._parts = list(source.parts)
        self._subtracted: list[Part] = []
        # Each local source that has some of the documents, with a function that stages their parts.
        self._excluded: list[tuple[str, Callable[[], list[Part]]]] = []
        self._counts_again = job.catalog.settings.on_duplicate == "count"

    def exclude_local(self, local: Catalog, files: FileIndex, index: DocumentIndex) -> list[str]:
        """Exclude the documents that `local` has, and return the sources that had any.

        A source is compared if it overlaps `source`, or shares a name, load, file or content.
        """
        other_files = FileIndex(self.payloads, [self.source])
        names = {self.source.name, *self._find_overlaps(index)}
        names.update(*(files.owners.get(file, ()) for file in other_files.owners))
        names.update(*(files.contents.get(content, ()) for content in other_files.contents))
        fingerprints = records.list_fingerprints(self.source)
        return [
            source.name
            for source in sorted(local.corpora.values(), key=lambda s: s.name != self.source.name)
            if source.name in names or fingerprints & records.list_fingerprints(source)
            if self._exclude_source(source)
        ]

    def stage_missing(self) -> list[Part]:
        return self._stage_parts(self._parts, self._subtracted, self.missing)

    def stage_uncounted(self, target: str) -> list[Part]:
        """Stage the parts of `source` that a source other than the local `target` counts."""
        parts = [part for owner, stage in self._excluded if owner != target for part in stage()]
        return parts + self._stage_parts(list(self.source.shared_parts), [], Counter())

    def _find_overlaps(self, index: DocumentIndex) -> set[str]:
        stored: dict[str, Counter[int]] = defaultdict(Counter)
        for text, copies in index.find_copies(self.missing).items():
            for table in (index.tables[copy.table_index] for copy in copies):
                stored[table.source][text] += table.role == "counted"
        return {name for name, texts in stored.items() if self._is_overlap(texts)}

    def _is_overlap(self, stored: Counter[int]) -> bool:
        shared = (self.missing & stored).total()
        minimum = max(100 * _MIN_OVERLAP_DOCUMENTS, OVERLAP_PERCENT * self.missing.total())
        return not self._counts_again and 100 * shared >= minimum

    def _exclude_source(self, source: CountSource) -> bool:
        """Exclude the documents that the local `source` has. Return whether there were any."""
        writer, old_count = self._job.writer, self.missing.total()
        if not old_count:
            return False
        if self.missing <= count_documents(writer, source.parts):
            stage = partial(self._stage_parts, self._parts, self._subtracted, self.missing)
            self._excluded.append((source.name, stage))
            self.missing = Counter()
            return True
        unmatched = []
        for part in source.parts:
            if self._subtract_part(part):
                self._excluded.append((source.name, partial(list, [part])))
            else:
                unmatched.append(part)
        stored = count_documents(writer, unmatched)
        files = records.count_by_file(writer, unmatched)
        for part in list(self._parts):
            documents = count_documents(self.payloads, [part])
            if documents <= stored & self.missing and _is_significant(self.payloads, part, files):
                self.missing -= documents
                stored -= documents
                self._parts.remove(part)
                stage = partial(self._stage_parts, [part], [], documents)
                self._excluded.append((source.name, stage))
        self._check_separable(source.name, stored, files)
        return self.missing.total() < old_count

    def _subtract_part(self, part: Part) -> bool:
        writer = self._job.writer
        documents = count_documents(writer, [part])
        if not documents <= self.missing:
            return False
        if matches := [other for other in self._parts if other.fingerprint == part.fingerprint]:
            self._parts.remove(matches[0])
        elif _is_significant(writer, part, records.count_by_file(self.payloads, self._parts)):
            self._subtracted.append(part)
        else:
            return False
        self.missing -= documents
        return True

    def _check_separable(self, name: str, stored: Counter[int], files: TextsByFile) -> None:
        shared = (self.missing & stored).total()
        other_files = records.count_by_file(self.payloads, self._parts)
        in_one_file = any(
            records.is_same_file(files[file], other_files[file] & self.missing)
            for file in files.keys() & other_files
        )
        threshold = _SAME_CONTENT_FRACTION * min(self.missing.total(), stored.total())
        is_majority = shared > max(1, threshold) and not self._counts_again
        if shared and (in_one_file or is_majority or self._is_overlap(stored)):
            alternative = " To count them twice, run `store.configure(on_duplicate='count')`."
            raise StoreError(
                f"The other store's source {self.source.name!r} and this one's {name!r} share "
                f"{shared:,} documents that were counted together with others, so without the text "
                "they cannot be counted once. Remove one of the two, or stack the text here."
                + ("" if in_one_file else alternative)
            )

    def _stage_parts(
        self, parts: list[Part], subtracted: list[Part], documents: Counter[int]
    ) -> list[Part]:
        """Stage `parts` minus the local `subtracted` parts, which leaves `documents`."""
        job, payloads = self._job, self.payloads
        if not subtracted:
            keys = [key for part in parts for key in part.list_payload_keys()]
            copy_payloads(job, payloads, keys)
            return parts
        totals = GraphReader(payloads).read_counts([part.graph for part in parts])
        terms = job.graphs.read_counts([part.graph for part in subtracted])
        graph = job.put_counts(subtract_counts(totals, terms))
        local_files = records.count_by_file(job.writer, subtracted)
        other_files = records.count_by_file(payloads, parts)
        remaining, rows = Counter(documents), []
        # Among equal texts, those of files that this store lacks are the new ones.
        for file in sorted(other_files, key=local_files.__contains__):
            new = other_files[file] & remaining
            remaining.subtract(new)
            rows += [(file, text) for text in new.elements()]
        files, hashes = np.array(rows, dtype=np.uint64).T.copy()
        read_mode = payloads.read_fields([parts[-1].files])[0]["reading"]
        aliases = records.read_aliases(payloads.read_fields([part.documents for part in parts]))
        staged = put_part(job, graph, files, hashes, read_mode, aliases=aliases)
        return [replace(staged, dependencies=[key for part in parts for key in part.dependencies])]


def _is_significant(payloads: PayloadReader, part: Part, files: TextsByFile) -> bool:
    """One equal text is a coincidence, unless it comes from one of `files`."""
    return part.document_count > 1 or bool(files.keys() & records.count_by_file(payloads, [part]))
