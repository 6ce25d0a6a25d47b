"""The job `merge`, which adds another store's counts and spaces to this one."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from embedders.jobs.inputs import read_state
from embedders.jobs.spaces import SpaceBuilder, update_space
from embedders.jobs.version_writer import SpaceChange, save_version
from embedders.update_plan import Action, plan_update
from graphstore.catalog import Catalog, Version
from graphstore.counts import take_words
from graphstore.errors import StoreError
from graphstore.progress import Progress, ignore_progress, report_warning
from graphstore.storage.payloads import PayloadReader
from graphstore.store import WordStore
from graphstore.transaction import fingerprints
from graphstore.transaction.job import Job, run_job
from ingest.jobs.merge_remainder import copy_payloads
from ingest.jobs.merging import MergedSource, merge_sources
from ingest.jobs.versions import append_version, check_space_name, find_corpus_error

# Maps each source of the other store to the local sources that have its documents.
type SourceMap = dict[str, list[str]]


class MergeResult(NamedTuple):
    """`copied_spaces` existed only in the other store; `spaces` were merged or updated."""

    sources: list[MergedSource]
    copied_spaces: list[str]
    spaces: list[SpaceChange]


def merge(
    store: WordStore, other: WordStore, *, progress: Progress = ignore_progress
) -> MergeResult:
    """Add the sources and spaces of `other` to `store`, keeping its axes. `other` is only read."""
    with run_job(store, "merge", progress) as job:
        other_catalog = other.refresh()
        if not other_catalog.sources and not other_catalog.spaces:
            raise StoreError("The other store is empty: it has no source and no space.")
        job.update_catalog(is_redacted=job.catalog.is_redacted and other_catalog.is_redacted)
        try:
            sources = merge_sources(job, other_catalog, other.payloads)
            source_map = {source.name: source.holders for source in sources}
            copied = [name for name in other_catalog.spaces if name not in job.catalog.spaces]
            histories = {
                name: [
                    _rename_sources(job, version, other_catalog, source_map)
                    for version in space.versions
                    if version.is_kept or version is space.current
                ]
                for name, space in other_catalog.spaces.items()
            }
            for name in copied:
                check_space_name(job, name)
                _copy_versions(job, name, histories.pop(name), other.payloads)
            _copy_models(job, other_catalog, source_map, other.payloads)
            job.update_inferred_links()
            changes = [_merge_space(job, *history, other.payloads) for history in histories.items()]
        except StoreError as error:
            if other.refresh() != other_catalog:
                message = "The other store changed during the merge. Run it again."
                raise StoreError(message) from error
            raise
        changes += [update_space(job, name, "merge") for name in job.catalog.spaces]
    return MergeResult(sources, copied, [change for change in changes if change])


def _rename_sources(job: Job, version: Version, other: Catalog, source_map: SourceMap) -> Version:
    """Return `version` of the store `other`, with its sources replaced by `source_map`."""

    def rename_all(names: Iterable[str]) -> list[str]:
        return sorted({local for name in names for local in source_map[name]})

    config = version.config
    parts = fingerprints.collect_fingerprints(job.catalog, replace(config, sources=None))
    if sources := config.sources:
        weights = {local: sources[name] for name in sources for local in source_map[name]}
        config = replace(config, sources=dict(sorted(weights.items())))
    reduced = rename_all(fingerprints.find_reduced_sources(other, version))
    renamed = {
        name: parts[name] + ([fingerprints.DROPPED] if name in reduced else [])
        for name in rename_all(version.source_fingerprints)
    }
    linked = rename_all(version.inferred_link_sources)
    return replace(
        version, config=config, source_fingerprints=renamed, inferred_link_sources=linked
    )


def _copy_versions(job: Job, space: str, versions: list[Version], payloads: PayloadReader) -> None:
    for version in versions:
        copy_payloads(job, payloads, list(version.list_payload_keys()))
        append_version(job, space, version)


def _copy_models(job: Job, other: Catalog, source_map: SourceMap, payloads: PayloadReader) -> None:
    for name, model in other.models.items():
        if name not in job.catalog.models:
            copy_payloads(job, payloads, list(model.list_payload_keys()))
            spaces = {
                space: _rename_sources(job, version, other, source_map)
                for space, version in model.spaces.items()
            }
            job.update_catalog(models=job.catalog.models | {name: replace(model, spaces=spaces)})
        elif job.catalog.models[name].parameters != model.parameters:
            message = f"Both stores have a classifier named {name!r}; this store's is kept."
            report_warning(job.progress, message)


def _merge_space(
    job: Job, name: str, versions: list[Version], payloads: PayloadReader
) -> SpaceChange | None:
    if fingerprints.find_reduced_sources(job.catalog, job.catalog.spaces[name].current):
        update_space(job, name, "merge")
    space = job.catalog.spaces[name]
    local, remote = space.current, versions[-1]
    config = local.config
    if config.sources:
        remote_weights = remote.config.sources or dict.fromkeys(remote.source_fingerprints, 1.0)
        config = replace(config, sources=dict(sorted((remote_weights | config.sources).items())))
    old, other = read_state(job.writer, local), read_state(payloads, remote)
    imported = take_words(other.vectors.words, other.prior.nonzero()[0])
    has_new_imports = not set(imported) <= set(old.vectors.words)
    is_pinned = config == local.config and fingerprints.is_rolled_back(job.catalog, local)
    is_stale = local.count_digest != fingerprints.compute_count_digest(job.catalog, config)
    has_changes = has_new_imports or (is_stale and not is_pinned)
    if not (has_changes and other.vectors) or fingerprints.has_lost_counts(job.catalog, remote):
        return None if config == local.config else update_space(job, name, "merge", config=config)
    builder, has_text = SpaceBuilder(job, name, config), not find_corpus_error(job, config)
    if plan_update(job.catalog, name, has_text=has_text, config=config).action is Action.REFIT:
        old = builder.rebuild_state()
    if imported:
        # A later refit needs the imported originals, to restore the words that no corpus has.
        stored = {version.vectors for version in space.versions}
        originals = [v for v in versions if v.is_original_import and v.vectors not in stored]
        _copy_versions(job, name, originals, payloads)
    state = builder.pipeline.merge_states(old, other)
    inherited = remote.source_fingerprints | local.source_fingerprints
    return save_version(job, name, builder.pipeline, state, "merge", local, inherited)
