"""Postprocess a space's new state, stage it as a version, and report what changed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from embedders.pipeline import Pipeline, has_text
from embedders.stacking import SpaceState
from embedders.update_plan import compute_fit_digest
from graphstore.catalog import Version
from graphstore.counts import find_indices, take_words
from graphstore.errors import StoreError
from graphstore.runtime.array_types import Floats, Matrix
from graphstore.storage.space_reader import find_unchanged_rows, read_vectors
from graphstore.text.frequencies import estimate_imported_frequencies
from graphstore.transaction import fingerprints
from graphstore.transaction.job import Job
from graphstore.vectors import Vectors
from graphstore.wordgraph import WordGraph
from ingest.jobs.versions import append_version, list_permanent_versions, put_vectors

_MAX_MOVED_WORDS = 10
# Refinement spreads every change slightly to many words. A vector with at least this cosine to
# its stored one is not rewritten.
_UNCHANGED_COSINE = 0.995


class MovedWord(NamedTuple):
    """A word, and the cosine between its old and its new vector."""

    word: str
    cosine: float


class SpaceChange(NamedTuple):
    """A space's new version. `new_words` are sorted by count, and `moved` by ascending cosine."""

    space: str
    version: int
    words: int
    written: int
    new_words: list[str]
    moved: list[MovedWord]


def save_version(
    job: Job,
    space: str,
    pipeline: Pipeline,
    state: SpaceState,
    change: str,
    last: Version | None,
    inherited: Mapping[str, list[int]] | None = None,
) -> SpaceChange:
    """Append `state`, which was computed from `last`, to `space`.

    After an update, `inherited` has the fingerprints of the sources that `state` still reflects.
    """
    catalog, config = job.catalog, pipeline.config
    old = read_vectors(job.writer, last) if last else None
    vectors, state, is_refined = pipeline.postprocess_state(state, old)
    if not vectors:
        raise StoreError(
            f"Space {space!r} would be empty, since none of its words co-occurs with another. Add "
            "text, run `store.configure(min_count=1)`, or drop the space."
        )
    # Share rows only with a permanent version: `last` may be deleted with its source.
    base = next(reversed(list_permanent_versions(catalog, space)), None)
    frequencies = _estimate_frequencies(state, pipeline.graph)
    raw = state.vectors if is_refined else vectors
    arrays = {"seen": state.seen, "prior": state.prior, **frequencies}
    stored, unrefined = put_vectors(job, raw, base.raw_vectors if base else None, **arrays), None
    refinement_digest = fingerprints.compute_refinement_digest(catalog, config)
    if is_refined:
        is_update = inherited is not None and last and not fingerprints.is_provisional(last)
        if old and last and is_update and last.refinement_digest == refinement_digest:
            _restore_unchanged_rows(vectors, old)
        padding = (0, len(vectors) - len(raw))
        arrays = {name: np.pad(values, padding) for name, values in frequencies.items()}
        unrefined = stored
        stored = put_vectors(job, vectors, base.vectors if base else None, **arrays)
    sources = {
        name: parts if name in catalog.corpora else []
        for name, parts in (inherited or {}).items()
        if name in catalog.sources
    }
    # The space's next job may run on another machine.
    settings = {name: value for name, value in config.settings.items() if name != "device"}
    version = Version(
        change=change,
        config=replace(config, settings=settings),
        words=len(vectors),
        dimensions=vectors.matrix.shape[1],
        source_fingerprints=sources | fingerprints.collect_fingerprints(catalog, config),
        count_digest=fingerprints.compute_count_digest(catalog, config),
        fitted_token_count=float(state.fitted_on),
        vectors=stored,
        unrefined=unrefined,
        refinement_digest=refinement_digest,
        fit_input_digest=compute_fit_digest(catalog, config, has_text(pipeline.graph)),
        inferred_link_sources=sorted(catalog.corpora) if pipeline.link_rule else [],
        inferred_count=vectors.inferred_words,
    )
    return _describe_change(space, append_version(job, space, version).number, vectors, old)


def _restore_unchanged_rows(new: Vectors, old: Vectors) -> None:
    old_rows = find_indices(new.words, old.words)
    rows = np.flatnonzero(old_rows >= 0)
    cosines = _compute_row_cosines(old.matrix[old_rows[rows]], new.matrix[rows])
    unchanged = rows[cosines >= _UNCHANGED_COSINE]
    new.matrix[unchanged] = old.matrix[old_rows[unchanged]]


def _estimate_frequencies(state: SpaceState, graph: WordGraph) -> dict[str, Floats]:
    """Return the index's field `frequencies`, which only a space with imported words has."""
    words, is_imported = state.vectors.words, state.prior > 0
    if not is_imported.any():
        return {}
    counts = np.append(graph.counts, 0)[find_indices(words, graph.words)]
    frequencies = estimate_imported_frequencies(words, is_imported, counts)
    return {} if frequencies is None else {"frequencies": frequencies}


def _describe_change(space: str, number: int, new: Vectors, old: Vectors | None) -> SpaceChange:
    changed = np.flatnonzero(find_unchanged_rows(new, old) < 0)
    old_rows = find_indices(take_words(new.words, changed), old.words if old else [])
    moved = []
    if old and old.matrix.shape[1] == new.matrix.shape[1]:
        # Inferred words always move with their neighbors, so they are not reported.
        is_reported = (old_rows >= 0) & (changed < len(new) - new.inferred_words)
        rows = changed[is_reported]
        cosines = _compute_row_cosines(old.matrix[old_rows[is_reported]], new.matrix[rows])
        order = np.argsort(cosines, kind="stable")[:_MAX_MOVED_WORDS]
        moved = list(map(MovedWord, take_words(new.words, rows[order]), cosines[order].tolist()))
    new_words = take_words(new.words, changed[old_rows < 0])
    return SpaceChange(space, number, len(new), len(changed), new_words, moved)


def _compute_row_cosines(left: Matrix, right: Matrix) -> Matrix:
    norms = np.linalg.norm(left, axis=1) * np.linalg.norm(right, axis=1)
    return np.einsum("ij,ij->i", left, right) / norms
