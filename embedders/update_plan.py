"""Decide from a catalog whether a space is skipped, updated or refitted."""

from dataclasses import replace
from enum import Enum, auto

from embedders.pipeline import is_lexicon_fitted
from graphstore.catalog import THESIS, Catalog, Source, TrainingConfig, Version
from graphstore.transaction import fingerprints


class Action(Enum):
    SKIP = auto()
    UPDATE = auto()
    REFIT = auto()


class UpdatePlan(Enum):
    """An `action` on a space, and the `reason` for it."""

    CURRENT = Action.SKIP, "its inputs are unchanged"
    ROLLED_BACK = Action.SKIP, "its inputs are unchanged since its rollback"
    IMPORT_ONLY = Action.SKIP, "no source can adapt its imported vectors"
    POSTPROCESS = Action.UPDATE, "only its postprocessing has changed"
    ADD_COUNTS = Action.UPDATE, "its corpora have new counts"
    LOST_COUNTS = Action.REFIT, "counts were removed, which an update cannot undo"
    NEW_FIT_INPUTS = Action.REFIT, "the dictionaries or links that its method reads have changed"
    NO_INPUT = Action.REFIT, "its sources have neither text nor a dictionary"

    def __init__(self, action: Action, reason: str) -> None:
        self.action, self.reason = action, reason


def plan_update(
    catalog: Catalog,
    space: str,
    *,
    has_text: bool = True,
    has_invalid_words: bool = False,
    past_rollback: bool = False,
    removed: Source | None = None,
    config: TrainingConfig | None = None,
) -> UpdatePlan:
    """Plan how to bring the current version of `space` up to date with `catalog`.

    Two inputs are not in a catalog: `has_text`, whether two words of the space's corpora co-occur,
    and `has_invalid_words`, whether the version has rare or isolated words. `past_rollback` ends a
    rollback. A space is never skipped if it was trained on the source `removed`, or has a new
    `config`.
    """
    version = catalog.spaces[space].current
    is_forced = removed is not None or config is not None
    config = config or version.config
    if not is_forced:
        is_pinned = not (past_rollback or fingerprints.is_provisional(version))
        if is_pinned and fingerprints.is_rolled_back(catalog, version):
            return UpdatePlan.ROLLED_BACK
        if fingerprints.is_current(catalog, version) and not has_invalid_words:
            return UpdatePlan.CURRENT
        if not (has_text or fingerprints.compute_dictionary_digest(catalog, config)):
            if not config.is_imported:
                return UpdatePlan.NO_INPUT
            if not version.source_fingerprints:
                return UpdatePlan.IMPORT_ONLY
    if (removed and removed.has_counts) or fingerprints.has_lost_counts(catalog, version):
        return UpdatePlan.LOST_COUNTS
    if version.fit_input_digest != compute_fit_digest(catalog, config, has_text):
        return UpdatePlan.NEW_FIT_INPUTS
    # A rollback by an earlier release has a current digest without having all parts.
    has_all_counts = version.count_digest == fingerprints.compute_count_digest(catalog, config)
    for name, parts in fingerprints.collect_fingerprints(catalog, config).items():
        has_all_counts &= version.source_fingerprints.get(name, []) == parts
    return UpdatePlan.ADD_COUNTS if has_text and not has_all_counts else UpdatePlan.POSTPROCESS


def compute_fit_digest(catalog: Catalog, config: TrainingConfig, has_text: bool) -> str:
    """Identify the dictionaries and the inferred links that the method itself is fitted on."""
    digest = fingerprints.compute_dictionary_digest(catalog, config)
    if digest and not is_lexicon_fitted(config, has_text):
        digest = ""
    enhancement = fingerprints.get_enhancement(catalog, config)
    if enhancement and enhancement.rule == THESIS:
        digest += fingerprints.compute_rule_digest(catalog, config)
    return digest


def migrate_digests(version: Version, old: Catalog, new: Catalog) -> Version:
    """Return `version`, with each digest that was current in `old` recomputed for `new`.

    The caller guarantees that the two catalogs give the space the same inputs.
    """
    digests = {
        compute_digest(old, version.config): compute_digest(new, version.config)
        for compute_digest in (
            fingerprints.compute_dictionary_digest,
            fingerprints.compute_refinement_digest,
            fingerprints.compute_source_digest,
        )
    }
    return replace(
        version,
        refinement_digest=digests.get(version.refinement_digest, version.refinement_digest),
        fit_input_digest=digests.get(version.fit_input_digest, version.fit_input_digest),
        rollback_digest=digests.get(version.rollback_digest, version.rollback_digest),
    )
