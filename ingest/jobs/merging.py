"""Merging of another store's sources into a draft, counting shared documents once."""

from collections.abc import Container
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from graphstore.catalog import Catalog, CountSource, Dictionary
from graphstore.storage.graph_reader import GraphReader
from graphstore.storage.payloads import PayloadReader
from graphstore.transaction.job import Job
from ingest.deduplication.document_index import DocumentIndex
from ingest.deduplication.document_records import FileIndex, count_documents, read_skipped
from ingest.jobs.dictionary_loading import find_equal_dictionary
from ingest.jobs.merge_remainder import Remainder
from ingest.jobs.resource_checks import check_merge
from ingest.jobs.settings import merge_settings
from ingest.jobs.sources import add_parts, put_source
from ingest.jobs.staging import link_part, put_skipped


class MergedSource(NamedTuple):
    """One of the other store's sources, whose content is now in the local sources `holders`.

    `added` counts documents, or a dictionary's pairs.
    """

    name: str
    holders: list[str]
    added: int


def merge_sources(job: Job, other: Catalog, payloads: PayloadReader) -> list[MergedSource]:
    check_merge(job, other)
    local = job.catalog
    if not local.projection:
        job.update_catalog(settings=other.settings)
    elif other.sources:
        job.update_catalog(settings=merge_settings(local.settings, other.settings))
    job.update_catalog(blocked_pairs=tuple(sorted({*local.blocked_pairs, *other.blocked_pairs})))
    files = FileIndex(job.writer, local.corpora.values())
    index = DocumentIndex(job.writer, local.corpora.values())
    merged, targets = [], []
    for source in other.sources.values():
        if isinstance(source, Dictionary):
            merged.append(_merge_dictionary(job, source, payloads, other))
        elif isinstance(source, CountSource):
            remainder = Remainder(job, payloads, source)
            owners = remainder.exclude_local(local, files, index)
            target = _add_remainder(job, remainder, owners, other)
            owners = list(dict.fromkeys([target, *owners])) if target else owners
            merged.append(MergedSource(source.name, owners, remainder.missing.total()))
            targets.append((target, remainder))
    # Shared parts can be linked to counted documents only after all of those are merged.
    for target, remainder in targets:
        if target:
            _record_uncounted(job, target, remainder)
    return merged


def _add_remainder(job: Job, remainder: Remainder, owners: list[str], other: Catalog) -> str | None:
    """Add `remainder` to the draft. Return the local source that corresponds to it, if any."""
    source = remainder.source
    if not source.parts:
        documents = count_documents(remainder.payloads, source.shared_parts)
        owners = [
            local.name
            for local in job.catalog.corpora.values()
            if documents <= count_documents(job.writer, [*local.parts, *local.shared_parts])
        ]
    elif not remainder.missing:
        return source.name if source.name in owners else None
    name = _choose_target_source(job, source.name, owners, other)
    if source.parts or name not in owners:
        add_parts(job, name, source.kind, remainder.stage_missing())
    return name


def _record_uncounted(job: Job, name: str, remainder: Remainder) -> None:
    """Record in the source `name` the merged documents that another local source counts."""
    for part in remainder.stage_uncounted(name):
        if linked := link_part(job, name, part):
            local = job.catalog.corpora[name]
            put_source(job, replace(local, shared_parts=(*local.shared_parts, linked)))
    local = job.catalog.corpora[name]
    skipped = read_skipped(remainder.payloads, remainder.source.skipped)
    key = put_skipped(job, read_skipped(job.writer, local.skipped) | skipped)
    put_source(job, replace(local, skipped=key))


def _merge_dictionary(
    job: Job, source: Dictionary, payloads: PayloadReader, other: Catalog
) -> MergedSource:
    (lexicon,) = GraphReader(payloads).read_lexicons([source])
    if owner := find_equal_dictionary(job, lexicon):
        return MergedSource(source.name, [owner], 0)
    # A pair counts once however many dictionaries have it, so two of one name form a union. The
    # other store's manual relationships become an ordinary dictionary.
    preferred = source.merged_name
    name = _choose_target_source(job, preferred, {preferred} & {*job.catalog.dictionaries}, other)
    existing = job.catalog.dictionaries.get(name)
    if existing:
        lexicon = lexicon.merge_newer(*job.graphs.read_lexicons([existing]))
    job.put_dictionary(name, lexicon)
    added = job.catalog.dictionaries[name].relations - (existing.relations if existing else 0)
    return MergedSource(source.name, [name], added)


def _choose_target_source(job: Job, preferred: str, owners: Container[str], other: Catalog) -> str:
    """Return the source to add the remainder to: the one that it extends, or else a new one."""
    if preferred in owners or preferred not in job.catalog.sources:
        return preferred
    # An earlier merge may already have given it a numeric suffix.
    numbered = (f"{preferred}-{number}" for number in count(2))
    used_names = {*job.catalog.sources, *other.sources}
    return next(name for name in numbered if name in owners or name not in used_names)
