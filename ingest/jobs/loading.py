"""The job that loads a corpus, without training."""

import dataclasses
from itertools import chain
from typing import NamedTuple, Unpack

from graphstore.catalog import Part
from graphstore.errors import InputError
from graphstore.progress import Confirm, Progress, confirm_always, ignore_progress
from graphstore.store import WordStore
from graphstore.text.document_inputs import list_columns
from graphstore.transaction.job import Job, run_job
from ingest.corpus.corpora import Corpus, ReaderOptions, ResolvedCorpus, resolve_corpus
from ingest.corpus.file_listing import FileList
from ingest.counting import Scheduler, count_batches
from ingest.deduplication import shared_documents
from ingest.deduplication.document_filter import DocumentFilter
from ingest.deduplication.document_records import count_documents
from ingest.deduplication.overlap_rule import OverlapDetector
from ingest.deduplication.shared_documents import Transfers, plan_transfers, promote_parts
from ingest.formats.documents import DocumentLayout
from ingest.formats.tables import find_column
from ingest.jobs.erasure import erase_replaced
from ingest.jobs.resource_checks import check_load
from ingest.jobs.settings import set_rules
from ingest.jobs.sources import add_parts, check_source_name, drop_source
from ingest.jobs.staging import record_uncounted, stage_parts
from ingest.jobs.text_columns import TextColumns


class CorpusOptions(ReaderOptions, total=False):
    """The options of `ingest_corpus` and `stack`."""

    name: str | None
    language: str | None
    replace: bool
    on_duplicate: str | None
    confirm: Confirm
    scheduler: Scheduler | None


class LoadResult(NamedTuple):
    """What a load added to `source`. `skipped` documents were already in the store.

    So were `repeated` of the `documents`, which were counted again.
    """

    source: str
    changed: bool
    documents: int = 0
    tokens: int = 0
    skipped: int = 0
    dropped: int = 0
    repeated: int = 0


def ingest_corpus(
    store: WordStore,
    corpus: Corpus,
    *,
    progress: Progress = ignore_progress,
    **options: Unpack[CorpusOptions],
) -> LoadResult:
    """Count the documents that the store lacks into the source `name`, without training.

    `corpus` is a path, a glob or a URL; a list of `Path`s and `Url`s; a data frame or a series; or
    an iterable of texts, token lists or rows. With `replace`, the source ends with exactly these
    documents, and `confirm` gets the losses. `on_duplicate` is the policy for a file that overlaps
    the store: "skip", "count" or "refuse", by default the store's setting. `scheduler`, a Dask
    scheduler's address or a Client, counts on its workers. `language` sets a new store's language.
    docs/corpora.md describes `tokenized`, `documents`, `encoding`, `format` and `text_column`,
    which defaults to the one last named for this source.
    """
    with run_job(store, "ingest corpus", progress) as job:
        return load_corpus(job, corpus, **options)


def load_corpus(
    job: Job,
    corpus: Corpus,
    *,
    will_fit: bool = False,
    name: str | None = None,
    language: str | None = None,
    replace: bool = False,
    on_duplicate: str | None = None,
    confirm: Confirm = confirm_always,
    scheduler: Scheduler | None = None,
    **options: Unpack[ReaderOptions],
) -> LoadResult:
    """Run `ingest_corpus` in `job`. With `will_fit`, the resource check includes a fit."""
    layout = DocumentLayout(**options)
    if name is None:
        # Only files have a default name, and resolving them does not depend on the source.
        corpus = resolve_corpus(corpus, layout, job.progress)
        name = corpus.default_name if isinstance(corpus, FileList) else None
    name = check_source_name(job, name, "corpus")
    set_rules(job, language=language)
    source = job.catalog.corpora.get(name)
    replace = replace and source is not None
    transfers = plan_transfers(job.writer, job.catalog.corpora, name) if replace else {}
    detector = _build_detector(job, name, on_duplicate, transfers, replace=replace)
    old_parts = (source.parts or source.shared_parts) if source else ()
    columns = TextColumns(job.writer, () if layout.text_column else old_parts)
    resolved, layout = _resolve_with_columns(job, corpus, layout, columns)
    if isinstance(resolved, FileList):
        check_load(job, resolved.files, layout, will_fit=will_fit)
    document_filter = DocumentFilter(detector, layout)
    graphs = count_batches(resolved, document_filter, job.catalog.settings, scheduler, job.progress)
    decision, read_count = document_filter.decision, document_filter.read_count
    job.progress("Packing the counts", 0)
    # Replacing drops the parts that record the column.
    column = layout.text_column or (columns.latest if replace else None)
    parts, shared = stage_parts(job, document_filter, graphs, column)
    transfers, reclaimed = shared_documents.reclaim_parts(job.writer, transfers, shared)
    for part in reclaimed:
        shared.remove(part)
    parts = [*reclaimed, *parts]
    # A source may count nothing and have only shared parts, unless it would be an exact copy.
    if parts or (shared and (replace or not source) and not decision.repeated_source):
        result = add_source(job, name, "corpus", parts, replace, confirm, transfers)
    else:
        owner = decision.repeated_source or min(decision.owners or transfers, default=name)
        result = report_unchanged(job, name, owner, read_count, replace=replace)
    if name in job.catalog.corpora:
        record_uncounted(job, document_filter, shared, replace_records=replace)
    if not result.changed:
        return result._replace(skipped=read_count)
    decision.report_duplicates(job.progress)
    repeated = decision.minor_repeat_count + decision.overlap_repeat_count
    return result._replace(skipped=read_count - result.documents, repeated=repeated)


def _build_detector(
    job: Job, name: str, on_duplicate: str | None, transfers: Transfers, *, replace: bool
) -> OverlapDetector:
    """With `replace`, compare the load with the store as it would be without the source."""
    policy = job.catalog.settings.on_duplicate if on_duplicate is None else on_duplicate
    sources = {
        other: promote_parts(source, transfers.get(other, ()))
        for other, source in job.catalog.corpora.items()
        if other != name or not replace
    }
    inherited = shared_documents.count_ids(job.writer, list(chain(*transfers.values())))
    return OverlapDetector(job.writer, sources, name, policy, frozenset(inherited))


def _resolve_with_columns(
    job: Job, corpus: Corpus, layout: DocumentLayout, columns: TextColumns
) -> tuple[ResolvedCorpus, DocumentLayout]:
    """Resolve `corpus`, using the source's text column for each file or frame that has it."""
    frame_columns = list(map(str, list_columns(corpus) or ()))
    if columns.latest and find_column(columns.latest, frame_columns) is not None:
        layout = dataclasses.replace(layout, text_column=columns.latest)
    resolved = resolve_corpus(corpus, layout, job.progress)
    if columns.latest and isinstance(resolved, FileList):
        job.progress(f"The source's text column is {columns.latest!r}; `text_column=` changes it.")
        files = [columns.assign_columns(file, layout.format) for file in resolved.files]
        resolved = resolved._replace(files=files)
    return resolved, layout


def report_unchanged(
    job: Job, name: str, owner: str, document_count: int, *, replace: bool
) -> LoadResult:
    if replace and owner != name and name in job.catalog.corpora:
        problem = f"Source {owner!r} already holds this content, so {name!r} would be left empty"
        raise InputError(f"{problem}. To delete it, run `store.remove_source({name!r})`.")
    job.progress(f"Nothing new: source {owner!r} already holds this content.")
    return LoadResult(owner, changed=False, skipped=document_count)


def add_source(
    job: Job,
    name: str,
    kind: str,
    parts: list[Part],
    replace: bool,
    confirm: Confirm,
    transfers: Transfers,
) -> LoadResult:
    dropped, document_count = 0, sum(part.document_count for part in parts)
    losses = []
    if old := job.catalog.corpora.get(name) if replace else None:
        before, after = (count_documents(job.writer, group) for group in (old.parts, parts))
        if before == after:
            return report_unchanged(job, name, name, document_count, replace=True)
        inherited = count_documents(job.writer, list(chain(*transfers.values())))
        losses += drop_source(job, name, transfers)
        if dropped := (before - after - inherited).total():
            subject = f"{dropped:,} of the {old.documents:,} documents" if old.is_text else "links"
            losses.append(f"the counts of {subject} of source {name!r}")
    add_parts(job, name, kind, parts)
    if old and (losses := losses + erase_replaced(job, old)):
        confirm(losses)
    tokens = int(job.graphs.read_vocabulary([part.graph for part in parts]).counts.sum())
    return LoadResult(name, True, document_count, tokens, dropped=dropped)
