"""Fit and update the spaces of a job's draft."""

import logging
from dataclasses import replace
from functools import cached_property
from itertools import compress

from embedders.jobs.inputs import read_common_words, read_pipeline, read_state
from embedders.jobs.version_writer import SpaceChange, save_version
from embedders.pipeline import Pipeline, require_graph_memory
from embedders.registry import get_trait
from embedders.stacking import SpaceState
from embedders.update_plan import Action, UpdatePlan, plan_update
from graphstore.catalog import Source, TrainingConfig, Version
from graphstore.counts import find_indices
from graphstore.errors import StoreError, UnavailableError
from graphstore.memory import require_memory
from graphstore.progress import LOGGER_NAME, report_warning
from graphstore.storage.graph_reader import compute_min_links, select_graphs
from graphstore.transaction.fingerprints import get_min_count, is_current
from graphstore.transaction.job import Job
from ingest.jobs.resource_checks import estimate_fit
from ingest.jobs.size_estimator import GraphSize
from ingest.jobs.versions import find_corpus_error, find_fit_error


def fit_space(job: Job, space: str, config: TrainingConfig) -> SpaceChange:
    """Fit `space` from scratch, and rotate the result onto its current version, if any."""
    builder = SpaceBuilder(job, space, config)
    if builder.last and builder.last.config.is_imported:
        report_warning(
            job.progress,
            f"Space {space!r} is fitted on the corpora alone, and loses the imported words "
            "that they lack. `store.rollback()` restores them.",
        )
    state = builder.fit_state()
    return save_version(job, space, builder.pipeline, state, "train", builder.last)


def update_space(
    job: Job,
    space: str,
    change: str,
    *,
    past_rollback: bool = False,
    removed: Source | None = None,
    config: TrainingConfig | None = None,
) -> SpaceChange | None:
    """Apply `plan_update` to `space`, with the same options; return None if it is skipped."""
    last = job.catalog.spaces[space].current
    builder = SpaceBuilder(job, space, config or last.config)
    corpus_error = find_corpus_error(job, builder.config)
    failure = f"Space {space!r} cannot be updated, so nothing was changed."
    try:
        plan = plan_update(
            job.catalog,
            space,
            has_text=not corpus_error,
            has_invalid_words=_has_invalid_words(job, last),
            past_rollback=past_rollback,
            removed=removed,
            config=config,
        )
        logging.getLogger(LOGGER_NAME).info("%s %r: %s", plan.action.name, space, plan.reason)
        if plan.action is Action.SKIP:
            return None
        if plan is UpdatePlan.NO_INPUT:
            raise StoreError(f"{failure} {corpus_error} Or run `store.remove_space({space!r})`.")
        if plan.action is Action.REFIT:
            state, inherited = builder.rebuild_state(), None
        else:
            state = builder.update_state(last, has_new_counts=plan is UpdatePlan.ADD_COUNTS)
            inherited = last.source_fingerprints
        return save_version(job, space, builder.pipeline, state, change, last, inherited)
    except UnavailableError as error:
        raise UnavailableError(f"{failure} {error}") from error


class SpaceBuilder:
    """Computes the next state of a space. It reads the graph only after the memory check."""

    def __init__(self, job: Job, space: str, config: TrainingConfig) -> None:
        self.job, self.config = job, config
        self.versions = job.catalog.spaces[space].versions if space in job.catalog.spaces else ()
        self.last = self.versions[-1] if self.versions else None

    @cached_property
    def pipeline(self) -> Pipeline:
        job, config = self.job, self.config
        graph = job.read_subgraph(config.sources, get_min_count(job.catalog, config))
        job.start_link_selection()
        pipeline = read_pipeline(job.graphs, job.catalog, config, graph)
        return replace(pipeline, progress=job.progress, database=job.writer.database)

    def fit_state(self) -> SpaceState:
        job, config = self.job, self.config
        if error := find_fit_error(job, config):
            raise StoreError(error)
        if (error := find_corpus_error(job, config)) and select_graphs(job.catalog, config.sources):
            report_warning(job.progress, f"Only the dictionaries are used. {error}")
        _check_fit_memory(job, config)
        return self.pipeline.fit_state(read_state(job.writer, self.last) if self.last else None)

    def update_state(self, version: Version, *, has_new_counts: bool) -> SpaceState:
        state = read_state(self.job.writer, version)
        if not state.vectors:
            return self.fit_state()
        return self.pipeline.update_state(state) if has_new_counts else state

    def rebuild_state(self) -> SpaceState:
        """Recompute the state from the current counts and the imported vectors that it uses."""
        writer = self.job.writer
        imports = [version for version in self.versions if version.is_original_import]
        if imports and not read_state(writer, self.versions[-1]).prior.any():
            imports = []
        if self.config.is_imported and imports:
            has_text = not find_corpus_error(self.job, self.config)
            state = self.update_state(imports.pop(0), has_new_counts=has_text)
        else:
            state = self.fit_state()
        for version in imports:
            state = self.pipeline.merge_states(state, read_state(writer, version))
        return state


def _check_fit_memory(job: Job, config: TrainingConfig) -> None:
    """Reject a fit that exceeds the memory budget, from the catalog's counts alone."""
    graphs = select_graphs(job.catalog, config.sources)
    counts = job.graphs.read_vocabulary(graphs).counts
    is_common = counts >= get_min_count(job.catalog, config)
    link_count = compute_min_links(graphs, counts, is_common)
    if not get_trait(config, "streams_graph"):
        require_graph_memory(config, link_count)
        return
    size = GraphSize(len(counts), int(is_common.sum()), link_count)
    require_memory(
        estimate_fit(size, config.settings.get("dimensions", 0)).memory,
        f"Fitting {size.common:,} words with {link_count:,} links or more",
        "Train with a higher `min_count=`, fewer `dimensions=` or fewer `sources=`",
    )


def _has_invalid_words(job: Job, version: Version) -> bool:
    """Detect a current version with rare or isolated words, which earlier releases stored."""
    if version.fit_input_digest or not is_current(job.catalog, version):
        return False
    vocabulary = read_common_words(job.graphs, job.catalog, version.config)
    valid = list(compress(vocabulary.words, vocabulary.strengths > 0))
    (index,) = job.writer.read_fields([version.raw_vectors.index])
    return bool(((find_indices(index["words"], valid) < 0) & (index["prior"] == 0)).any())
