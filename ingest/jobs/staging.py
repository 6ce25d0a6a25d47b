"""Staging of a document filter's decision as a source's parts and records."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphstore.catalog import CountSource, Key, Part, StoredGraph
from graphstore.counts import PairCounts
from graphstore.runtime.array_types import Hashes
from graphstore.sparse.array_codec import pack_fields
from graphstore.transaction.job import Job
from ingest.deduplication.document_filter import DocumentFilter
from ingest.deduplication.document_index import DocumentIndex
from ingest.deduplication.document_records import read_skipped
from ingest.deduplication.shared_documents import CopyMatcher
from ingest.jobs.sources import put_source


def stage_parts(
    job: Job, document_filter: DocumentFilter, graphs: Sequence[PairCounts], column: str | None
) -> tuple[list[Part], list[Part]]:
    """Return the new documents' part, unless they have no words, and the shared parts.

    `graphs` are the counts of the batches that `document_filter` yielded. `column` is the
    text column to record, if any.
    """
    read_mode = [document_filter.read_mode, *filter(None, [column])]
    aliases, remaining = document_filter.detector.aliases, iter(graphs)
    parts, shared = [], []
    if (counts := next(remaining)).vocabulary.words:
        graph, (files, hashes) = job.put_counts(counts), document_filter.get_new_documents()
        parts.append(put_part(job, graph, files, hashes, read_mode, aliases=aliases))
    for group in document_filter.decision.shared_groups:
        graph = group.graph or job.put_counts(next(remaining))
        rows = [(row.file, row.text, row.id) for row in group.candidates]
        files, hashes, ids = np.array(rows, dtype=np.uint64).T.copy()
        shared.append(put_part(job, graph, files, hashes, read_mode, aliases=aliases, ids=ids))
    return parts, shared


def record_uncounted(
    job: Job, document_filter: DocumentFilter, shared: Sequence[Part], *, replace_records: bool
) -> None:
    """Record the documents that the load read and did not count, so that it is idempotent.

    With `replace_records`, they replace the source's earlier records.
    """
    decision = document_filter.decision
    source = job.catalog.corpora[document_filter.detector.name]
    if replace_records:
        source = replace(source, shared_parts=(), skipped=None)
    if decision.moves:
        source = _record_moves(job, source, decision.moves)
    if decision.skipped:
        skipped = Counter((row.file, row.text) for row in decision.skipped)
        key = put_skipped(job, read_skipped(job.writer, source.skipped) + skipped)
        source = replace(source, skipped=key)
    files_read = None if replace_records else set(document_filter.detector.files)
    source = _clear_dependencies(job, source, files_read)
    put_source(job, replace(source, shared_parts=(*source.shared_parts, *shared)))


def link_part(job: Job, name: str, part: Part) -> Part | None:
    """Return `part`, from any store, as a shared part of the source `name` in the draft.

    Returns None if the source has all its documents already, or if the draft lacks one.
    """
    fields, table = job.writer.read_fields([part.documents, part.files])
    texts = fields["hashes"].tolist()
    index = DocumentIndex(job.writer, job.catalog.corpora.values())
    copies = index.find_copies(set(texts))
    if (ids := CopyMatcher(index, name, copies, frozenset()).choose_ids(texts)) is None:
        return None
    fields |= {"ids": np.array(ids, dtype=np.uint64)}
    return replace(part, dependencies=[], **put_documents(job, fields, table["reading"]))


def put_part(
    job: Job,
    graph: StoredGraph,
    files: Hashes,
    hashes: Hashes,
    read_mode: Sequence[str],
    *,
    aliases: Mapping[int, int] | None,
    ids: Hashes | None = None,
) -> Part:
    """Stage a part whose i-th document has the hash `hashes[i]` and came from `files[i]`.

    `read_mode` describes how the files were read, followed by the text column if one was named.
    `aliases` maps the NFC hash of each non-NFC text to its hash; None if unknown. `ids` are those
    of a shared part's documents.
    """
    fields = {"files": files, "hashes": hashes}
    if aliases is not None:
        pairs = np.array(sorted(aliases.items()), dtype=np.uint64).reshape(-1, 2)
        fields["aliases"] = pairs[np.isin(pairs[:, 1], hashes)] if aliases else pairs
    if ids is not None:
        fields["ids"] = ids
    keys = put_documents(job, fields, read_mode)
    return Part(graph=graph, fingerprint=int(hashes.sum()), document_count=len(hashes), **keys)


def put_documents(job: Job, fields: Mapping[str, Any], read_mode: Sequence[str]) -> dict[str, Any]:
    """Stage a part's two tables, and return their keys as its `documents` and `files`."""
    paths, file_indices = np.unique(fields["files"], return_inverse=True)
    sums = np.zeros(len(paths), dtype=np.uint64)
    np.add.at(sums, file_indices, fields["hashes"])
    table = pack_fields({"files": paths, "fingerprints": sums, "reading": list(read_mode)})
    put_payload = job.writer.put_payload
    return {"documents": put_payload(pack_fields(fields)), "files": put_payload(table)}


def put_skipped(job: Job, documents: Counter[tuple[int, int]]) -> Key | None:
    if not documents:
        return None
    files, hashes = np.array(sorted(documents.elements()), dtype=np.uint64).T.copy()
    return job.writer.put_payload(pack_fields({"files": files, "hashes": hashes}))


def _record_moves(
    job: Job, source: CountSource, moves: Mapping[tuple[int, int], list[int]]
) -> CountSource:
    """Return `source` with each document, keyed by (file, text), moved to the listed files.

    The old pairs become `skipped`, so that those files are recognized if they are loaded again.
    """
    old_pairs = Counter({document: len(new_files) for document, new_files in moves.items()})

    def move_file(document: tuple[int, int]) -> int:
        return new_files.pop() if (new_files := moves.get(document)) else document[0]

    def move_part(part: Part) -> Part:
        fields, table = job.writer.read_fields([part.documents, part.files])
        documents = zip(fields["files"].tolist(), fields["hashes"].tolist(), strict=True)
        files = np.array(list(map(move_file, documents)), dtype=np.uint64)
        return replace(part, **put_documents(job, fields | {"files": files}, table["reading"]))

    parts, shared = (tuple(map(move_part, group)) for group in (source.parts, source.shared_parts))
    skipped = read_skipped(job.writer, source.skipped).elements()
    moved = Counter((move_file(document), document[1]) for document in skipped)
    key = put_skipped(job, moved + old_pairs)
    return replace(source, parts=parts, shared_parts=shared, skipped=key)


def _clear_dependencies(job: Job, source: CountSource, files_read: set[int] | None) -> CountSource:
    """Drop `dependencies` from each part whose files were all read again; with None, from all."""

    def clear_part(part: Part) -> Part:
        if part.dependencies and files_read is not None:
            (table,) = job.writer.read_fields([part.files])
            if not files_read.issuperset(table["files"].tolist()):
                return part
        return replace(part, dependencies=[])

    return replace(source, parts=tuple(map(clear_part, source.parts)))
