"""Update, refit and merge a space. See docs/updates.md."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from embedders.postprocess.imputation import compute_median_norm, fill_invalid_rows
from embedders.stacking.alignment import align_vectors, rescale_vectors
from embedders.stacking.interpolation import compute_steps, interpolate_rows
from embedders.stacking.neighbor_regression import regress_on_neighbors
from embedders.stacking.state import AlignedState, Fit, SpaceState, gather_rows
from graphstore.counts import find_indices
from graphstore.progress import Progress, ignore_progress
from graphstore.runtime.array_types import Indices, Mask, Matrix
from graphstore.vectors import Vectors, compute_row_norms, normalize_rows
from graphstore.wordgraph import WordGraph

# A full fit is required when this fraction of the text, or of the words, is new.
REFIT_GROWTH = 0.15
REFIT_NEW_WORDS = 0.1
# With fewer old words per dimension, the old axes are discarded.
MIN_OLD_WORDS = 2
# With fewer stable words per dimension, the regression is inaccurate and a fit is cheap.
MIN_ANCHORS = 20
# The growth range over which the minimum step of all trained words rises from 0 to 1.
FULL_STEP_GROWTH = (0.6, 1.0)

# The novelty at which a word moves: in a large batch; in a large batch on imported vectors; in a
# small batch; and, in excess of the growth, when its count change is significant.
LARGE_NOVELTY = 0.02
IMPORTED_NOVELTY = 0.1
SMALL_NOVELTY = 1 / 3
EXCESS_NOVELTY, MIN_COUNT_DELTA = 0.15, 20
# The most frequent fraction of the vocabulary, whose imported vectors never move.
FUNCTION_WORDS = 0.003
# The weight of the fit in a new word's estimate, for a large batch on imported vectors.
FIT_WEIGHT = 0.6
# The weight of an occurrence behind the other space's vector in a merge. It is low because the
# merged graph already includes it.
OTHER_WEIGHT = 0.15


def refit(
    old: SpaceState, graph: WordGraph, fit: Fit, *, progress: Progress = ignore_progress
) -> SpaceState:
    """Fit `graph` from scratch, and rotate the result onto the axes of `old`.

    The rotation preserves the fit's cosines. Words that are not in `graph` are dropped.
    """
    rotated = _fit_and_align(AlignedState.from_state(old, graph), fit, progress)
    return SpaceState.from_fit(Vectors(graph.words, rotated), graph)


def update(
    old: SpaceState, graph: WordGraph, fit: Fit, *, progress: Progress = ignore_progress
) -> SpaceState:
    """Add the new words of `graph`, and move old words in proportion to their new counts.

    `graph` covers all of the space's text, old and new. Old words keep their row indices, and those
    that do not move are bit-identical.
    """
    aligned = AlignedState.from_state(old, graph)
    if not aligned.novelty.any():
        return old
    total, growth = float(graph.counts.sum()), _compute_growth(old, graph)
    dimensions = aligned.matrix.shape[1]

    is_large = growth >= REFIT_GROWTH
    min_novelty = IMPORTED_NOVELTY if is_large and aligned.is_imported else SMALL_NOVELTY
    moved = _select_moved(aligned, growth, min_novelty)
    stable = np.union1d(np.setdiff1d(np.arange(len(graph)), moved), np.flatnonzero(aligned.prior))
    has_few_anchors = len(stable) < MIN_ANCHORS * dimensions
    needs_fit = is_large or np.mean(~aligned.has_vector) > REFIT_NEW_WORDS or has_few_anchors
    # A fit on the corpus alone is less accurate than imported vectors.
    by_messages = aligned.is_imported or not needs_fit

    def fit_rescaled() -> Matrix:
        rotated = _fit_and_align(aligned, fit, progress)
        return rescale_vectors(rotated, aligned.matrix, old.vectors.matrix)

    if by_messages:
        min_steps = np.zeros(len(graph))
        estimate = _estimate_by_messages(aligned, moved, stable, progress)
        if is_large and len(graph) >= MIN_ANCHORS * dimensions and not aligned.has_vector.all():
            # Imported vectors barely distinguish a new domain's words; a fit on its text does.
            weights = np.where(aligned.has_vector[moved], 0, FIT_WEIGHT)
            estimate = interpolate_rows(estimate, fit_rescaled()[moved], weights)
    else:
        is_tiny = aligned.has_vector.sum() < MIN_OLD_WORDS * dimensions
        min_step = 1.0 if is_tiny else np.interp(growth, FULL_STEP_GROWTH, (0, 1))
        min_steps = (aligned.prior == 0) * min_step
        changed = _select_moved(aligned, growth, LARGE_NOVELTY if is_large else SMALL_NOVELTY)
        moved = np.union1d(changed, np.flatnonzero(min_steps))
        estimate = fit_rescaled()[moved]

    steps = compute_steps(aligned, moved, estimate, is_fit=not by_messages)
    steps = np.maximum(steps, min_steps[moved])
    vectors = fill_invalid_rows(interpolate_rows(aligned.matrix[moved], estimate, steps))
    new = aligned.write_vectors(old, moved, vectors)
    return replace(new, fitted_on=total) if is_large or min_steps.any() else new


def merge(
    local: SpaceState,
    other: SpaceState,
    graph: WordGraph,
    fit: Fit,
    *,
    progress: Progress = ignore_progress,
) -> SpaceState:
    """Merge `other` into `local`, keeping the axes of `local`. `graph` is the merged graph.

    `local` is updated first, so the alignment can use every word of the graph even if the spaces
    share few. Words of `other` that are still missing are appended if they have a prior.
    """
    base = update(local, graph, fit, progress=progress)
    progress("Aligning the other space", 0)
    rows = find_indices(other.vectors.words, base.vectors.words)
    current = gather_rows(base.vectors.matrix, rows)
    seen, prior = gather_rows(base.seen, rows), gather_rows(base.prior, rows)
    with threadpool_limits(1, user_api="blas"):
        evidence = np.minimum(other.seen + other.prior, seen + prior)
        aligned = fill_invalid_rows(align_vectors(other.vectors.matrix, current, evidence))
    # Keep the local norms, since a projection on fewer dimensions shortens vectors unevenly.
    aligned = _restore_norms(normalize_rows(aligned), current, rows >= 0, base.vectors.matrix)

    # Counts that both spaces include are used once. A vector's accuracy grows with its corpus, so
    # the other space's counts are discounted by its fraction of the merged text.
    gained = seen - gather_rows(np.pad(local.seen, (0, len(base.seen) - len(local.seen))), rows)
    discount = min(1, other.seen.sum() / max(graph.counts.sum(), 1))
    added_prior = (other.prior - prior).clip(min=0)
    weights = OTHER_WEIGHT * discount * np.minimum(gained, other.seen).clip(min=0) + added_prior
    (updated,) = np.nonzero(weights)
    steps = weights[updated] / (weights + seen + prior)[updated]
    vectors = interpolate_rows(current[updated], aligned[updated], steps)

    appended = updated[rows[updated] < 0]
    words = base.vectors.words + [other.vectors.words[i] for i in appended]
    rows[appended] = np.arange(len(base.seen), len(words))
    merged = base.extend_words(words)
    merged.vectors.matrix[rows[updated]] = vectors
    merged.prior[rows[updated]] += added_prior[updated]
    return merged


def is_refit_required(old: SpaceState, graph: WordGraph) -> bool:
    """Return whether the text has grown too much, or is too small, for message passing alone."""
    is_small = len(graph) < MIN_ANCHORS * old.vectors.matrix.shape[1]
    return is_small or _compute_growth(old, graph) >= REFIT_GROWTH


def _compute_growth(old: SpaceState, graph: WordGraph) -> float:
    total = float(graph.counts.sum())
    return abs(total - old.fitted_on) / max(total, old.fitted_on, 1)


def _select_moved(aligned: AlignedState, growth: float, min_novelty: float) -> Indices:
    """Select the words whose counts changed enough to move, including all new words."""
    novelty = aligned.novelty
    is_significant = (novelty >= growth + EXCESS_NOVELTY) & (aligned.count_delta >= MIN_COUNT_DELTA)
    selected = is_significant | (novelty >= min_novelty)
    if aligned.is_imported:
        # Function words co-occur with all words, so messages would bias them to the corpus's topic.
        order = np.argsort(-aligned.graph.counts, kind="stable")
        frequent = order[: int(FUNCTION_WORDS * len(order))]
        selected[frequent] &= aligned.prior[frequent] == 0
    return np.flatnonzero(selected)


def _estimate_by_messages(
    aligned: AlignedState, moved: Indices, stable: Indices, progress: Progress
) -> Matrix:
    current = aligned.matrix[moved]
    if not len(moved):
        return current
    progress("Passing messages", 0)
    with threadpool_limits(1, user_api="blas"):
        unit = regress_on_neighbors(aligned, moved, stable)
    return _restore_norms(unit, current, aligned.has_vector[moved], aligned.matrix)


def _restore_norms(unit: Matrix, old: Matrix, has_vector: Mask, space: Matrix) -> Matrix:
    """Scale `unit` to the norms of `old`, and new words to the median norm of `space`."""
    median_norm = np.float32(compute_median_norm(space))
    return unit * np.where(has_vector, compute_row_norms(old), median_norm)[:, None]


def _fit_and_align(aligned: AlignedState, fit: Fit, progress: Progress) -> Matrix:
    """Fit the graph, and rotate the vectors, in its word order, onto the leading old axes."""
    fitted = fit(aligned.graph)
    progress("Aligning with the old vectors", 0)
    rows = find_indices(aligned.graph.words, fitted.words)
    source = fill_invalid_rows(gather_rows(fitted.matrix, rows))
    target = aligned.matrix[:, : source.shape[1]]
    target = np.pad(target, ((0, 0), (0, source.shape[1] - target.shape[1])))
    with threadpool_limits(1, user_api="blas"):
        return align_vectors(source, target, np.maximum(aligned.seen + aligned.prior, 1))
