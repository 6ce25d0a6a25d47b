"""Exact k-nearest-neighbor search by cosine.

An approximate pass with a known error bound selects the candidate rows. Their exact cosines are
always computed by the same summation, so results do not depend on which pass was used.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import simsimd

from graphstore.runtime.array_types import Array, Indices, Mask, Matrix
from graphstore.runtime.fork_handlers import defer_forks
from graphstore.runtime.threads import get_thread_count

# A tile of this many queries and scores fits in the CPU cache.
_TILE_QUERIES, _TILE_SCORES = 1024, 1 << 20
# Bounds the memory of a search with a large k.
_BATCH_RESULTS = 1 << 16
_BATCH_ROWS = 1 << 10
_GROUP_SIZE = 32
# With more queries than this, one matrix product is faster than a quantized pass for each.
_MAX_SCAN_QUERIES = 4
# Quantizing the matrix costs about as much time as it saves in this many searches.
_SEARCHES_BEFORE_QUANTIZING = 8
# The minimum bytes of quantized rows per thread that outweigh the dispatch overhead.
_BYTES_PER_THREAD = 2 << 20
# Below any score, and finite so that multiplying it by 0 gives 0.
_EXCLUDED = np.float32(-1e30)
_EPSILON = float(np.finfo(np.float32).eps)


class Matches(NamedTuple):
    """The top rows for one query, by descending cosine and then by ascending row."""

    rows: list[int]
    cosines: list[float]


class Searcher:
    """Searches `matrix`, of shape (n, dimensions), without copying it. Thread-safe."""

    def __init__(self, matrix: Matrix) -> None:
        # Processes share a memory-mapped matrix, but each would need its own quantized copy.
        self._can_quantize = not isinstance(matrix, np.memmap)
        self._matrix = np.asarray(matrix)
        self._search_count = 0
        norms = compute_row_norms(self._matrix)
        self._can_quantize &= bool(np.isfinite(norms).all() and norms.any())
        self._scales: Matrix = np.reciprocal(np.where(norms > 0, norms, 1))
        # The maximum rounding error of a float32 cosine, in any summation order.
        self._rounding = (matrix.shape[1] + 8) * _EPSILON
        self._is_unit = bool((abs(self._scales - 1) <= 4 * _EPSILON).all())

    def find_nearest(self, queries: Matrix, k: int, size: int, mask: Mask | None) -> list[Matches]:
        """Return the top k of the first `size` rows that `mask` selects, for each unit query."""
        k = min(k, size)
        if not k:
            return [Matches([], []) for _ in queries]
        penalties = None if mask is None else ~mask[:size] * _EXCLUDED
        if len(queries) <= _MAX_SCAN_QUERIES and self._can_quantize:
            self._search_count += len(queries)
            if self._search_count > _SEARCHES_BEFORE_QUANTIZING:
                return [self._search_quantized(query, k, size, penalties) for query in queries]
        step = max(1, min(_TILE_QUERIES, _BATCH_RESULTS // k))
        return [
            matches
            for start in range(0, len(queries), step)
            for matches in self._search_batch(queries[start : start + step], k, size, penalties)
        ]

    def _search_quantized(
        self, query: Matrix, k: int, size: int, penalties: Matrix | None
    ) -> Matches:
        scores, error = self._quantized.compute_scores(query, size)
        if penalties is not None:
            scores += penalties
        # Any k scores of distinct rows give a lower bound on the k-th best.
        aligned = size - size % _GROUP_SIZE
        is_grouped = aligned >= 4 * _GROUP_SIZE * k
        maxima = scores[:aligned].reshape(_GROUP_SIZE, -1).max(axis=0) if is_grouped else scores
        threshold = max(np.partition(maxima, -k)[-k] - 2 * error, _EXCLUDED / 2)
        (rows,) = (scores >= threshold).nonzero()
        cosines = self._compute_cosines(rows, query[None], None)
        best = (-cosines).argsort(kind="stable")[:k]
        return Matches(rows[best].tolist(), cosines[best].tolist())

    def _search_batch(
        self, queries: Matrix, k: int, size: int, penalties: Matrix | None
    ) -> list[Matches]:
        query_ids, rows = self._find_candidates(queries, k, size, penalties)
        cosines = self._compute_cosines(rows, queries, query_ids)
        order = np.lexsort((rows, -cosines, query_ids))
        ends = np.bincount(query_ids, minlength=len(queries)).cumsum().tolist()
        all_rows, all_cosines = rows[order].tolist(), cosines[order].tolist()
        return [
            Matches(all_rows[start:end][:k], all_cosines[start:end][:k])
            for start, end in pairwise([0, *ends])
        ]

    def _find_candidates(
        self, queries: Matrix, k: int, size: int, penalties: Matrix | None
    ) -> tuple[Indices, Indices]:
        """Return (query index, row) pairs that include each query's top k.

        Each tile of scores is reduced to the maximum of each group. The k largest maxima so far are
        a lower bound on the result, and only groups that reach the bound are scanned.
        """
        count = len(queries)
        width = min(_TILE_SCORES // count // _GROUP_SIZE, -(-size // _GROUP_SIZE))
        tile = np.empty((_GROUP_SIZE * width, count), np.result_type(queries, self._matrix))
        groups = tile.reshape(_GROUP_SIZE, width * count)
        best = np.full((count, k), _EXCLUDED / 2)
        candidates = []
        for start in range(0, size, len(tile)):
            block = slice(start, min(start + len(tile), size))
            with defer_forks():
                scores = np.matmul(self._matrix[block], queries.T, out=tile[: block.stop - start])
            if not self._is_unit:
                scores *= self._scales[block, None]
            if penalties is not None:
                scores += penalties[block, None]
            tile[len(scores) :] = _EXCLUDED
            maxima = np.fmax.reduce(groups, axis=0, initial=_EXCLUDED).reshape(width, count)
            best = np.partition(np.hstack([best, maxima.T]), -k)[:, -k:]
            thresholds = best[:, 0] - 4 * self._rounding
            passing = np.flatnonzero(maxima >= thresholds)
            members = groups[:, passing]
            hits = np.flatnonzero(members >= thresholds[passing % count])
            member, column = np.divmod(hits, max(1, len(passing)))
            group, query_ids = np.divmod(passing[column], count)
            candidates.append((query_ids, start + member * width + group, members[member, column]))
        query_ids, rows, scores = map(np.concatenate, zip(*candidates, strict=True))
        is_candidate = scores >= thresholds[query_ids]
        return query_ids[is_candidate], rows[is_candidate]

    def _compute_cosines(self, rows: Indices, queries: Matrix, query_ids: Indices | None) -> Matrix:
        """Return the cosine of each of `rows` with its query in `query_ids`, or the only query."""
        sums = np.empty(len(rows), np.result_type(queries, self._matrix))
        for start in range(0, len(rows), _BATCH_ROWS):
            batch = slice(start, start + _BATCH_ROWS)
            paired = queries if query_ids is None else queries.take(query_ids[batch], axis=0)
            np.einsum("ij,ij->i", self._matrix.take(rows[batch], axis=0), paired, out=sums[batch])
        sums *= self._scales[rows]
        return np.maximum(np.minimum(sums, 1, out=sums), -1, out=sums)

    @cached_property
    def _quantized(self) -> "_QuantizedMatrix":
        return _QuantizedMatrix(self._matrix, self._scales, self._rounding)


class _QuantizedMatrix:
    """Unit rows, scaled and rounded to int8, so that a scan reads a quarter of the bytes."""

    def __init__(self, matrix: Matrix, scales: Matrix, rounding: float) -> None:
        parts = [slice(start, start + _BATCH_ROWS) for start in range(0, len(matrix), _BATCH_ROWS)]
        self._factor = 127 / max(float(abs(matrix[p] * scales[p, None]).max()) for p in parts)
        self._bytes = np.empty(matrix.shape, np.int8)
        for part in parts:
            self._bytes[part] = np.rint(matrix[part] * scales[part, None] * self._factor)
        self._rounding = rounding
        self._max_threads = max(1, min(get_thread_count(), self._bytes.size // _BYTES_PER_THREAD))

    def compute_scores(self, query: Matrix, size: int) -> tuple[Matrix, float]:
        """Return a multiple of each of the first `size` cosines, and a bound on the error.

        For the query q and a row x, scaled by a and b and rounded to Q and X:

        |Q·X - aq·bx| ≤ |Q·(X - bx)| + |(Q - aq)·bx| ≤ ‖Q‖₁ / 2 + b ‖Q - aq‖₂.
        """
        factor = 127 / (float(abs(query).max()) or 1)
        scaled = query * factor
        rounded = np.rint(scaled)
        residual = rounded - scaled
        query_error = float(residual @ residual) ** 0.5 + 2 * factor * self._rounding
        error = float(abs(rounded).sum()) / 2 + self._factor * query_error
        int8_query, scores = rounded.astype(np.int8), np.empty(size, np.float32)

        def score_part(part: int) -> None:
            rows = slice(size * part // threads, size * (part + 1) // threads)
            simsimd.dot(self._bytes[rows], int8_query, out=scores[rows])

        threads = min(self._max_threads, size)
        _run_parallel(score_part, threads)
        return scores, error


def _run_parallel(task: Callable[[int], None], part_count: int) -> None:
    """Run `task` for each part on a persistent pool, since starting threads is too slow.

    The caller runs any part that no thread has started, so it never waits for a busy core.
    """
    futures: dict[int, Future[None]] = {}
    # A pool rejects tasks once interpreter shutdown has begun.
    with suppress(RuntimeError):
        for part in range(1, part_count):
            futures[part] = _get_thread_pool(os.getpid()).submit(task, part)
    for part in range(part_count):
        if part in futures and not futures[part].cancel():
            futures[part].result()
        else:
            task(part)


@cache
def _get_thread_pool(pid: int) -> ThreadPoolExecutor:
    """Return the pool of process `pid`. A forked child inherits no threads."""
    return ThreadPoolExecutor(max(1, get_thread_count() - 1))


def compute_row_norms(matrix: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i->...", matrix, matrix))
