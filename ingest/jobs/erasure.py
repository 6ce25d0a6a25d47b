"""Removal of the versions and classifiers that learned from removed content.

A space's current version must serve queries until the space is refitted, so it becomes provisional:
redaction deletes the removed words from it, and the next version replaces it.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import chain

from graphstore.catalog import CountSource, TrainingConfig, Version
from graphstore.transaction.fingerprints import DROPPED
from graphstore.transaction.job import Job
from ingest.deduplication.document_records import count_documents
from ingest.deduplication.shared_documents import Transfers
from ingest.jobs.versions import describe_versions, drop_models, find_fit_error, set_versions


def erase_versions(job: Job, source: str, is_affected: Callable[[Version], bool]) -> list[str]:
    """Drop what `is_affected` by the content that `source` has lost in the draft.

    Returns a line for each loss, for the confirmation.
    """
    losses = []
    for name, space in job.catalog.spaces.items():
        affected = list(filter(is_affected, space.versions))
        remaining = [version for version in space.versions if version not in affected]
        if not affected:
            continue
        current = space.current
        if current not in affected:
            outcome = "its current version stays"
        elif config := _find_remaining_config(job, current.config):
            outcome = "it will be refitted"
            fingerprints = current.source_fingerprints | {source: [DROPPED]}
            provisional = replace(current, config=config, source_fingerprints=fingerprints)
            remaining.append(replace(provisional, is_kept=False))
        elif remaining:
            outcome = f"it goes back to version {remaining[-1].number}"
        else:
            outcome = "the whole space goes, as too little is left to train it"
        losses.append(f"{describe_versions(name, affected)}; {outcome}")
        set_versions(job, name, remaining)
    models = job.catalog.models
    model_names = [name for name in models if any(map(is_affected, models[name].spaces.values()))]
    return losses + drop_models(job, model_names)


def erase_replaced(job: Job, old: CountSource) -> list[str]:
    """Run `erase_versions` for the corpus or graph `old`, once the draft has its replacement.

    A version stays if each document that it learned from is in the replacement, or was transferred
    to another source that the version follows.
    """
    name = old.name
    documents = count_documents(job.writer, job.catalog.corpora[name].parts)
    old_fingerprints = set(old.fingerprints)
    inherited = _find_inherited_parts(job, name)

    def select_inherited(version: Version) -> Transfers:
        sources = version.config.sources
        return {
            recipient: parts
            for recipient, parts in inherited.items()
            if sources is None or recipient in sources or recipient in version.source_fingerprints
        }

    def count_missing(version: Version) -> Counter[int]:
        """Count the documents of `old` that `version` learned from and the replacement lacks."""
        fingerprints = set(version.source_fingerprints.get(name, []))
        # With no fingerprints, or unknown ones, it may have learned from any document.
        if not fingerprints or not fingerprints <= old_fingerprints:
            fingerprints = old_fingerprints
        parts = [part for part in old.parts if part.fingerprint in fingerprints]
        return count_documents(job.writer, parts) - documents

    def is_affected(version: Version) -> bool:
        if not version.is_trained_on(name):
            return False
        parts = list(chain.from_iterable(select_inherited(version).values()))
        return not count_missing(version) <= count_documents(job.writer, parts)

    def update_fingerprints(version: Version) -> Version:
        """Drop the old parts, which would read as lost counts, and record the inherited ones."""
        recorded = dict(version.source_fingerprints)
        if name in recorded and old_fingerprints.issuperset(recorded[name]):
            recorded[name] = []
        if inherited and version.is_trained_on(name) and count_missing(version):
            for recipient, parts in select_inherited(version).items():
                # An empty list already means every document of the source.
                if (previous := recorded.get(recipient)) != []:
                    recorded[recipient] = [part.fingerprint for part in parts] + (previous or [])
        return replace(version, source_fingerprints=recorded)

    losses = erase_versions(job, name, is_affected)
    for space in job.catalog.spaces.values():
        set_versions(job, space.name, list(map(update_fingerprints, space.versions)))
    for model in job.catalog.models.values():
        spaces = {space: update_fingerprints(version) for space, version in model.spaces.items()}
        job.update_catalog(models=job.catalog.models | {model.name: replace(model, spaces=spaces)})
    return losses


def _find_inherited_parts(job: Job, name: str) -> Transfers:
    """Return the shared parts that other sources count in the draft instead of `name`."""
    inherited = {}
    for recipient, source in job.writer.committed.corpora.items():
        counted = job.catalog.corpora[recipient].parts if recipient != name else ()
        if parts := [part for part in counted if part in source.shared_parts]:
            inherited[recipient] = parts
    return inherited


def _find_remaining_config(job: Job, config: TrainingConfig) -> TrainingConfig | None:
    """Return `config` without the sources that the draft lacks; None if it cannot be fitted."""
    if config.sources is not None:
        weights = {name: w for name, w in config.sources.items() if name in job.catalog.sources}
        if not weights:
            return None
        config = replace(config, sources=weights)
    return None if find_fit_error(job, config) else config
