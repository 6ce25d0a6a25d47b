"""Filtering of a load's documents against those in the store. See docs/duplicates.md."""

import marshal
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from graphstore.errors import InputError
from graphstore.runtime.array_types import Hashes
from ingest.corpus.file_reader import Document
from ingest.deduplication.digests import Digest, digest_content
from ingest.deduplication.document_records import claim_text, hash_content
from ingest.deduplication.overlap_rule import Decision, FileTotals, OverlapDetector
from ingest.deduplication.shared_documents import Candidate
from ingest.formats.documents import Content, DocumentLayout

_SPOOL_BYTES = 32 << 20


class DocumentFilter:
    """Splits the documents of one load into batches to count, as `detector` decides.

    A document that is certainly absent from the store and the load's earlier files passes
    immediately. Any other depends on the rest of the load, so it is spooled until the end.
    """

    def __init__(self, detector: OverlapDetector, layout: DocumentLayout) -> None:
        self.detector, self.layout = detector, layout
        kind = "tokenized text" if layout.tokenized else "text"
        # Stored with each part, so the wording is part of the format.
        self.read_mode = f"{kind} with a document for each {layout.documents}"
        self.decision = Decision()
        self._new_files, self._new_hashes = array("Q"), array("Q")

    @property
    def read_count(self) -> int:
        return sum(file.document_count for file in self.detector.files.values())

    @property
    def new_count(self) -> int:
        return len(self._new_hashes)

    def get_new_documents(self) -> tuple[Hashes, Hashes]:
        """Return the file and the hash of each new document so far."""
        return np.array(self._new_files, np.uint64), np.array(self._new_hashes, np.uint64)

    def split_documents(self, documents: Iterable[Document]) -> Iterator[Iterator[Content]]:
        index = self.detector.index

        def digest_documents() -> Iterator[tuple[str, Digest, Content]]:
            first_origin = None
            for origin, content in documents:
                first_origin = origin if first_origin is None else first_origin
                # The first file of an empty store can overlap nothing, so its size is not needed.
                measure = bool(index.tables) or origin != first_origin
                digest = digest_content(content, decompose=index.lacks_aliases, measure=measure)
                yield origin, digest, content

        return self.split_items(digest_documents())

    def split_items[Item: (Content, int)](
        self, documents: Iterable[tuple[str, Digest, Item]]
    ) -> Iterator[Iterator[Item]]:
        """Yield the new documents' items, then those of each shared group that has no graph yet.

        A document is its origin, its digest and any item. Exhaust each batch before the next.
        """
        with SpooledTemporaryFile(_SPOOL_BYTES) as spool:

            def read_items(candidates: Iterable[Candidate]) -> Iterator[Any]:
                for candidate in candidates:
                    spool.seek(candidate.offset)
                    yield marshal.loads(spool.read(candidate.size))

            def filter_items() -> Iterator[Item]:
                candidates: list[Candidate] = []
                for file, digest, item in self._filter_stored(documents):
                    if digest is None:
                        yield item
                        continue
                    data = marshal.dumps(to_builtin(item))
                    candidates.append(Candidate(file, *digest, spool.tell(), spool.write(data)))
                if candidates:
                    files, hashes = self.get_new_documents()
                    self.decision = self.detector.decide_candidates(candidates, files, hashes)
                self._new_files.extend(row.file for row in self.decision.counted)
                self._new_hashes.extend(row.text for row in self.decision.counted)
                yield from read_items(self.decision.counted)

            yield filter_items()
            for group in self.decision.shared_groups:
                if group.graph is None:
                    yield read_items(group.candidates)

    def _filter_stored[Item](
        self, documents: Iterable[tuple[str, Digest, Item]]
    ) -> Iterator[tuple[int, Digest | None, Item]]:
        """Drop documents that the source has from the same file. Only a candidate has a digest."""
        detector = self.detector
        seen = detector.index.build_filter()
        current_origin, file, totals = None, 0, FileTotals("")
        unclaimed: Counter[int] | None = None
        # The NFC hashes of the current file, which later files are compared with.
        composed_hashes = array("Q")
        for origin, digest, item in documents:
            if origin != current_origin:
                for text in composed_hashes:
                    seen.add(text)
                del composed_hashes[:]
                current_origin = origin
                file = hash_content(origin) if origin else detector.stream_file
                self._check_read_mode(origin, file)
                totals = detector.files.setdefault(file, FileTotals(origin))
                unclaimed = detector.unclaimed.get(file)
            text, composed, decomposed, token_count = digest
            totals.document_count += 1
            totals.token_count += token_count
            totals.fingerprint += text
            if unclaimed and claim_text(unclaimed, text):
                continue
            composed_hashes.append(composed)
            if composed in seen or (text != composed and text in seen) or decomposed in seen:
                yield file, digest, item
                continue
            if text != composed:
                detector.aliases.setdefault(composed, text)
            self._new_files.append(file)
            self._new_hashes.append(text)
            yield file, None, item

    def _check_read_mode(self, origin: str, file: int) -> None:
        name = self.detector.name
        stored_mode = self.detector.store_files.read_modes.get((name, file), self.read_mode)
        if stored_mode != self.read_mode:
            problem = f"source {name!r} has this file as {stored_mode}"
            problem += f", so reading it as {self.read_mode} would count it twice"
            raise InputError(f"{problem}. Read it as before, or pass `replace=True`.", path=origin)


def to_builtin(item: Content | int) -> str | tuple[str, ...] | int:
    """Convert `item` for marshal, which rejects subclasses of str such as NumPy's."""
    if isinstance(item, int):
        return item
    return str(item) if isinstance(item, str) else tuple(map(str, item))
