"""The job that loads a weighted edge list as a source."""

from os import PathLike
from pathlib import Path

import numpy as np

from graphstore.errors import InputError
from graphstore.progress import Confirm, Progress, confirm_always, ignore_progress
from graphstore.store import WordStore
from graphstore.transaction.job import run_job
from ingest.corpus.file_listing import derive_source_name
from ingest.deduplication.document_records import hash_content, list_fingerprints
from ingest.graph_files import read_graph
from ingest.jobs.loading import LoadResult, add_source, report_unchanged
from ingest.jobs.settings import set_rules
from ingest.jobs.sources import check_source_name
from ingest.jobs.staging import put_part


def ingest_graph(
    store: WordStore,
    path: str | PathLike[str],
    *,
    name: str | None = None,
    replace: bool = False,
    source_column: str | None = None,
    target_column: str | None = None,
    weight_column: str | None = None,
    encoding: str | None = None,
    confirm: Confirm = confirm_always,
    progress: Progress = ignore_progress,
) -> LoadResult:
    """Add a weighted edge list as the source `name`. See docs/imports.md for the formats."""
    with run_job(store, "ingest graph", progress) as job:
        name = check_source_name(job, derive_source_name(path) if name is None else name, "graph")
        set_rules(job)
        settings = job.catalog.settings
        counts = read_graph(
            Path(path),
            settings.rules,
            min_count=settings.min_count,
            window=settings.window,
            source_column=source_column,
            target_column=target_column,
            weight_column=weight_column,
            encoding=encoding,
            progress=progress,
        )
        graph = job.put_counts(counts)
        # An edge list is one document, identified by its links regardless of row order.
        fingerprint = hash_content([*counts.vocabulary.words, graph.pairs])
        for source in job.catalog.corpora.values():
            if fingerprint in list_fingerprints(source):
                return report_unchanged(job, name, source.name, 1, replace=replace)
        if name in job.catalog.corpora and not replace:
            hint = "Pass `replace=True` to replace it, or another `name=` to add this one."
            raise InputError(f"The store has another graph named {name!r}. {hint}")
        hashes = np.array([fingerprint], dtype=np.uint64)
        part = put_part(job, graph, hashes, hashes, ["an edge list"], aliases={})
        return add_source(job, name, "graph", [part], replace, confirm, {})
