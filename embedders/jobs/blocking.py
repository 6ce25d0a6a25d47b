"""The job `block`, which blocks or unblocks a dictionary pair."""

from collections.abc import Iterable
from dataclasses import replace

from embedders.jobs.spaces import update_space
from embedders.jobs.version_writer import SpaceChange
from embedders.update_plan import migrate_digests
from graphstore.catalog import Dictionary
from graphstore.errors import InputError
from graphstore.lexicon import RELATIONS
from graphstore.progress import Progress, ignore_progress, report_warning
from graphstore.storage.graph_reader import select_sources
from graphstore.store import WordStore
from graphstore.transaction.job import Job, run_job
from ingest.jobs.versions import set_versions

# Two words, and a relation type or "" for all types.
BlockedPair = tuple[str, str, str]


def block(
    store: WordStore,
    first: str,
    second: str,
    *,
    relation: str | None = None,
    undo: bool = False,
    progress: Progress = ignore_progress,
) -> list[SpaceChange]:
    """Ignore the relations between two words in all current and future dictionaries.

    Updates the affected spaces. `relation` blocks one relation type only; `undo` unblocks the pair.
    """
    kind = (relation or "").upper()
    if kind and kind not in RELATIONS:
        raise InputError(f"{relation!r} is not a relation. Use {', '.join(RELATIONS).lower()}.")
    with run_job(store, "block", progress) as job:
        word1, word2 = sorted(map(job.catalog.settings.rules.normalize, (first, second)))
        if not word1 or word1 == word2:
            raise InputError(f"A pair needs two different words, not {first!r} and {second!r}.")
        pair, label = (word1, word2, kind), f"{word1!r} and {word2!r}"
        blocked = set(job.catalog.blocked_pairs)
        if undo:
            matches = {item for item in blocked if item[:2] == pair[:2] and kind in ("", item[2])}
            if not matches:
                raise InputError(f"{label} are not blocked. See `store.block()`.")
            blocked -= matches
        else:
            blocked.add(pair)
            if not _contains_pairs(job, job.catalog.dictionaries.values(), {pair}):
                report_warning(progress, f"No dictionary relates {label} yet. Check the spelling.")
        set_blocked_pairs(job, blocked)
        changes = [
            _update_blocked_space(job, name)
            for name, space in job.catalog.spaces.items()
            if space.current.refinement_digest
        ]
    return [change for change in changes if change]


def set_blocked_pairs(job: Job, blocked: set[BlockedPair]) -> None:
    """Set the blocked pairs. A space whose dictionaries contain no changed pair stays current."""
    before = job.catalog
    job.update_catalog(blocked_pairs=tuple(sorted(blocked)))
    changed = blocked.symmetric_difference(before.blocked_pairs)
    for name, space in before.spaces.items():
        version = migrate_digests(space.current, before, job.catalog)
        dictionaries = select_sources(before.dictionaries, version.config.sources).values()
        if version != space.current and not _contains_pairs(job, dictionaries, changed):
            set_versions(job, name, [*space.versions[:-1], version])


def _contains_pairs(job: Job, dictionaries: Iterable[Dictionary], pairs: set[BlockedPair]) -> bool:
    return any(
        lexicon.drop_blocked([*pairs]).count_pairs() != lexicon.count_pairs()
        for lexicon in job.graphs.read_lexicons(list(dictionaries))
    )


def _update_blocked_space(job: Job, space: str) -> SpaceChange | None:
    before = job.catalog
    change = update_space(job, space, "block")
    old, new = before.spaces[space].current, job.catalog.spaces[space].current
    has_same_sources = old.source_fingerprints == new.source_fingerprints
    if change is None or old.vectors != new.vectors or not has_same_sources:
        return change
    # If no vector changed, do not add a version: it would evict an older one from the history.
    job.catalog = before
    version = replace(
        old, refinement_digest=new.refinement_digest, fit_input_digest=new.fit_input_digest
    )
    set_versions(job, space, [*before.spaces[space].versions[:-1], version])
    return change._replace(version=old.number)
