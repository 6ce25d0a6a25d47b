"""The jobs that remove a source, with all vectors trained on it, or a classifier."""

from typing import NamedTuple

from embedders.jobs.spaces import update_space
from embedders.jobs.version_writer import SpaceChange
from graphstore.progress import Confirm, Progress, confirm_always, ignore_progress
from graphstore.store import WordStore
from graphstore.transaction.fingerprints import is_current
from graphstore.transaction.job import run_job
from ingest.jobs.erasure import erase_versions
from ingest.jobs.sources import drop_source


class RemovalResult(NamedTuple):
    """`destroyed` describes each deleted item; `spaces` are the refitted spaces."""

    source: str
    destroyed: list[str]
    spaces: list[SpaceChange]


def remove_source(
    store: WordStore,
    source: str,
    *,
    confirm: Confirm = confirm_always,
    progress: Progress = ignore_progress,
) -> RemovalResult:
    """Subtract `source` from the counts, and refit the spaces that were trained on it."""
    with run_job(store, "remove", progress) as job:
        removed = job.catalog.get_source(source)
        sizes = (f"{n:,} {unit}" for unit, n in removed.to_summary().items() if isinstance(n, int))
        deletions = [f"{removed.kind} {source!r}: {', '.join(sizes)}"]
        deletions += drop_source(job, source)
        deletions += erase_versions(job, source, lambda version: version.is_trained_on(source))
        confirm(deletions)
        job.update_inferred_links()
        changes = [
            update_space(job, name, "remove", removed=removed)
            for name, space in job.catalog.spaces.items()
            if space.current.is_trained_on(source)
        ]
        # Other spaces can become stale too, e.g. when their sources inherit shared documents.
        before = job.writer.committed
        changes += [
            update_space(job, name, "remove")
            for name in job.catalog.spaces
            if is_current(before, before.spaces[name].current)
        ]
    return RemovalResult(source, deletions, [change for change in changes if change])


def remove_model(
    store: WordStore,
    model: str,
    *,
    confirm: Confirm = confirm_always,
    progress: Progress = ignore_progress,
) -> None:
    """Drop a classifier."""
    with run_job(store, "remove", progress) as job:
        confirm([f"classifier {job.catalog.get_model(model).name!r}"])
        models = {name: record for name, record in job.catalog.models.items() if name != model}
        job.update_catalog(models=models)
