"""Counting of the links in a chunk of word ids, one row of the matrix at a time.

Visiting all of a word's occurrences together accumulates its links in a dense array that stays in
the CPU cache, where a hash table of pairs would miss the cache at nearly every step.
"""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from scipy.sparse import csr_array

from graphstore.counts import NEAR_WINDOW, UNIT, Integers, PairCounts, Vocabulary
from graphstore.progress import Progress
from graphstore.runtime.array_types import Indices32
from graphstore.runtime.jit import compile_kernel
from graphstore.runtime.threads import stream_threads
from graphstore.sparse.csr_codec import PackedMatrix
from graphstore.sparse.row_chunks import RowRange, split_rows
from ingest.cooccurrence.token_encoder import GAP

TASK_TOKENS = 1 << 19
_PREFETCH_DISTANCE = 8
_STAGE = "Counting links"
# Numba supplies an intrinsic's first argument, which its type hints would require of the caller.
_intrinsic: Any = intrinsic


class _InvertedIndex(NamedTuple):
    """Word i occurs in `tokens` at `positions[starts[i] : starts[i + 1]]`."""

    tokens: Indices32
    starts: Integers
    positions: Indices32
    overlap: int


def count_pairs(
    tokens: Indices32, words: Sequence[str], *, window: int, progress: Progress
) -> PairCounts:
    """Return the packed graph of `tokens`, which are indices of `words` or gaps. Overwrites them.

    The first `window` tokens were counted with the previous chunk, and only link to later ones. The
    last `window` are gaps.
    """
    occurrences = np.zeros(len(words), dtype=np.int64)
    _count_tokens(tokens, occurrences)
    present = sorted(np.flatnonzero(occurrences).tolist(), key=words.__getitem__)
    size = len(present)
    ranks = np.empty(len(words), dtype=np.int32)
    ranks[present] = np.arange(size, dtype=np.int32)
    counts = occurrences[present]
    starts = np.concatenate([[0], np.cumsum(counts)])
    positions = np.empty(starts[-1], dtype=np.int32)
    _build_inverted_index(tokens, ranks, starts.copy(), positions)
    overlap = tokens[:window]
    np.subtract.at(counts, overlap[overlap != GAP], 1)

    index = _InvertedIndex(tokens, starts, positions, window)
    progress(_STAGE, 0, 3)
    weights, strengths = _count_band(index, window)
    progress(_STAGE, 2, 3)
    near, _ = _count_band(index, min(window, NEAR_WINDOW))
    progress(_STAGE, 3, 3)
    vocabulary = Vocabulary([words[word_id] for word_id in present], counts, strengths)
    return PairCounts(vocabulary, weights, near)


class _Buffers(threading.local):
    """Thread-local buffers, reused across tasks because page faults on new memory are slow."""

    def __init__(self, word_count: int, link_count: int) -> None:
        self.sums = np.zeros(word_count, dtype=np.int64)
        self.touched = np.empty(word_count + 1, dtype=np.int32)
        self.bitmaps = np.zeros((3, word_count // 64 + 1), dtype=np.int64)
        self.columns = np.empty(link_count, dtype=np.int32)
        self.weights = np.empty(link_count, dtype=np.int64)


def _count_band(index: _InvertedIndex, radius: int) -> tuple[PackedMatrix, Integers]:
    """Return the upper triangle of the weights for distances up to `radius`, and the row sums."""
    size = len(index.starts) - 1
    distances = np.abs(np.arange(-radius, radius + 1))
    kernel = UNIT // np.maximum(distances, 1)
    strengths = np.zeros(size, dtype=np.int64)
    tasks = split_rows(index.starts, TASK_TOKENS)
    max_links = np.minimum(2 * radius * np.diff(index.starts), size)
    buffers = _Buffers(size, max((max_links[slice(*rows)].sum() for rows in tasks), default=0))

    def count_rows(rows: RowRange) -> csr_array:
        first, last = rows
        ends = np.zeros(last - first + 1, dtype=np.int32)
        scratch = (buffers.sums, buffers.touched, buffers.bitmaps)
        outputs = (strengths, ends[1:], buffers.columns, buffers.weights)
        _count_rows(*index, first, last, kernel, *scratch, *outputs)
        entries = (buffers.weights[: ends[-1]].copy(), buffers.columns[: ends[-1]].copy())
        return csr_array((*entries, ends), shape=(len(ends) - 1, size))

    return PackedMatrix.from_chunks(stream_threads(count_rows, tasks), np.int64), strengths


@_intrinsic
def _find_lowest_bit(typing_context: Any, bits: Any) -> Any:
    """Return the index of the lowest set bit, in one instruction."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.int64), emit_code


@_intrinsic
def _prefetch_address(typing_context: Any, address: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], function_type)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])

    return types.void(types.int64), emit_code


@compile_kernel()
def _count_tokens(tokens: Indices32, counts: Integers) -> None:
    for token in tokens:
        if token != GAP:
            counts[token] += 1


@compile_kernel()
def _build_inverted_index(
    tokens: Indices32, ranks: Indices32, cursors: Integers, positions: Indices32
) -> None:
    """Replace each token with its rank, and write its positions from `cursors[rank]` on."""
    for position in range(len(tokens)):
        if tokens[position] != GAP:
            rank = ranks[tokens[position]]
            tokens[position] = rank
            positions[cursors[rank]] = position
            cursors[rank] += 1


@compile_kernel()
def _count_rows(
    tokens: Indices32,
    starts: Integers,
    positions: Indices32,
    overlap: int,
    first: int,
    last: int,
    kernel: Integers,
    sums: Integers,
    touched: Indices32,
    bitmaps: Integers,
    strengths: Integers,
    row_ends: Indices32,
    columns: Indices32,
    weights: Integers,
) -> None:
    """Write the rows from `first` up to `last`, and their words' strengths.

    `sums`, `touched` and `bitmaps` are scratch buffers. Unsigned indices avoid Numba's check for
    negative ones.
    """
    radius = len(kernel) // 2
    address = np.int64(tokens.ctypes.data)
    link_count = 0
    for row in range(first, last):
        distinct = strength = 0
        for occurrence in range(starts[row], starts[row + 1]):
            upcoming = positions[min(occurrence + _PREFETCH_DISTANCE, len(positions) - 1)]
            _prefetch_address(address + 4 * (upcoming - radius))
            _prefetch_address(address + 4 * (upcoming + radius))
            left = positions[occurrence] - radius
            skipped = overlap - left if left + radius < overlap else 0
            for offset in range(skipped, len(kernel)):
                # Half of the neighbors belong to other rows, in an order that defeats branch
                # prediction. They are added to the diagonal entry, which is then discarded.
                token, weight = tokens[np.uint32(left + offset)], kernel[np.uint32(offset)]
                column = np.uint32(max(token, row))
                previous = sums[column]
                sums[column] = previous + weight
                strength += weight * ((token != row) & (token != GAP))
                touched[np.uint32(distinct)] = column
                distinct += previous == 0
        sums[row], strengths[row] = 0, strength
        # A 64-ary bitmap tree yields the columns in ascending order without a sort.
        for neighbor in touched[:distinct]:
            if neighbor != row:
                bitmaps[0, neighbor >> 6] |= 1 << (neighbor & 63)
                bitmaps[1, neighbor >> 12] |= 1 << (neighbor >> 6 & 63)
                bitmaps[2, neighbor >> 18] |= 1 << (neighbor >> 12 & 63)
        for top in range(row >> 18, (len(sums) >> 18) + 1):
            while bitmaps[2, top]:
                middle = top << 6 | _find_lowest_bit(bitmaps[2, top])
                bitmaps[2, top] &= bitmaps[2, top] - 1
                while bitmaps[1, middle]:
                    leaf = middle << 6 | _find_lowest_bit(bitmaps[1, middle])
                    bitmaps[1, middle] &= bitmaps[1, middle] - 1
                    while bitmaps[0, leaf]:
                        word_id = leaf << 6 | _find_lowest_bit(bitmaps[0, leaf])
                        bitmaps[0, leaf] &= bitmaps[0, leaf] - 1
                        columns[link_count] = word_id
                        weights[link_count] = sums[word_id]
                        sums[word_id] = 0
                        link_count += 1
        row_ends[row - first] = link_count
