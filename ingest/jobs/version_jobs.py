"""The jobs that roll back, keep and remove a space's versions."""

import math
from dataclasses import replace

from graphstore.catalog import DEFAULT_SPACE, Version
from graphstore.errors import InputError
from graphstore.progress import Confirm, Progress, confirm_always, ignore_progress
from graphstore.store import WordStore
from graphstore.transaction.fingerprints import compute_source_digest, is_provisional
from graphstore.transaction.job import run_job
from ingest.jobs.versions import append_version, describe_versions, drop_models, set_versions


def rollback(
    store: WordStore,
    version: int | None = None,
    *,
    space: str = DEFAULT_SPACE,
    progress: Progress = ignore_progress,
) -> Version:
    """Make a copy of an earlier version (by default the one before) the current one."""
    with run_job(store, "rollback", progress) as job:
        history = job.catalog.space(space)
        current = history.current.restored_version or history.current.number
        earlier = [old for old in history.versions if old.number < current]
        if version is None and not earlier:
            raise InputError(f"Space {space!r} has no earlier version.")
        old = earlier[-1] if version is None else history.get_version(version)
        copy = replace(
            old,
            change=f"rollback to {old.number}",
            restored_version=old.restored_version or old.number,
            is_kept=False,
            # Without the digest, a `stack` with no new input would undo the rollback.
            rollback_digest=compute_source_digest(job.catalog, old.config),
        )
        append_version(job, space, copy)
    return job.catalog.space(space).current


def keep_version(
    store: WordStore,
    version: int,
    *,
    space: str = DEFAULT_SPACE,
    kept: bool = True,
    progress: Progress = ignore_progress,
) -> None:
    """Exempt a version from pruning or, with `kept=False`, let the next new version prune it."""
    with run_job(store, "versions", progress) as job:
        history = job.catalog.space(space)
        target = history.get_version(version)
        if kept and is_provisional(target):
            problem = f"Version {version} of space {space!r} learned from removed content"
            hint = "Run `store.stack()`, and keep the version that it makes."
            raise InputError(f"{problem}, so it cannot be kept. {hint}")
        versions = [replace(v, is_kept=kept) if v is target else v for v in history.versions]
        set_versions(job, space, versions)


def remove_space(
    store: WordStore,
    space: str,
    *,
    confirm: Confirm = confirm_always,
    progress: Progress = ignore_progress,
) -> None:
    """Drop a space: its versions, its node property and its index.

    Imported vectors are content too, so the classifiers that contain them are also dropped.
    """
    with run_job(store, "remove", progress) as job:
        versions = list(job.catalog.space(space).versions)
        first_import = min((v.number for v in versions if v.is_original_import), default=math.inf)
        models = (model for model in job.catalog.models.values() if space in model.spaces)
        model_names = [model.name for model in models if model.spaces[space].number >= first_import]
        confirm([describe_versions(space, versions), *drop_models(job, model_names)])
        set_versions(job, space, [])
