"""Co-occurrence counting: documents are encoded as word ids, and counted in chunks."""

import numpy as np

from graphstore.counts import MAX_WINDOW, PairCounts, sum_packed
from graphstore.errors import InputError
from graphstore.memory import get_array_limit
from graphstore.progress import Progress, ignore_progress, report_warning
from graphstore.text import MAX_WORD_LENGTH, TextRules
from ingest.cooccurrence.pairs import count_pairs
from ingest.cooccurrence.token_encoder import GAP, Contents, TokenEncoder

__all__ = ["count_corpus", "count_packed"]

# Summing two graphs costs half as much as counting them, so a chunk is as large as the memory
# budget allows, but proportional to the vocabulary: a small vocabulary should need little memory.
_TOKEN_BYTES = 8
CHUNK_TOKENS_PER_WORD = 400
MIN_CHUNK_TOKENS = 1 << 22
MAX_CHUNK_TOKENS = 1 << 30


def count_corpus(
    contents: Contents, rules: TextRules, *, window: int = 10, progress: Progress = ignore_progress
) -> PairCounts:
    """Link each word to the next `window` words of its document, with weight 1/distance.

    A text is split by `rules`, and a sequence of tokens is taken as it is. `contents` is read
    once, in the caller's thread. The result does not depend on the number of threads.
    """
    return count_packed(contents, rules, window=window, progress=progress).to_unpacked()


def count_packed(
    contents: Contents, rules: TextRules, *, window: int = 10, progress: Progress = ignore_progress
) -> PairCounts:
    """Run `count_corpus`, but return a packed graph, which is never unpacked as a whole."""
    if not 1 <= window <= MAX_WINDOW:
        raise InputError(f"The window is {window}; it must be from 1 to {MAX_WINDOW}.")
    encoder = TokenEncoder(rules, gap=window)
    graphs: list[PairCounts] = []
    # A chunk starts with the previous chunk's last window, for links that cross the boundary.
    chunk = [np.full(window, GAP, dtype=np.int32)]
    size, max_size = 0, min(MAX_CHUNK_TOKENS, get_array_limit() // _TOKEN_BYTES)

    def count_chunk(progress: Progress) -> None:
        tokens = np.concatenate([*chunk, np.full(window, GAP, dtype=np.int32)])
        chunk[:] = [tokens[-2 * window : -window].copy()]
        graphs.append(count_pairs(tokens, encoder.words, window=window, progress=progress))

    for word_ids in encoder.encode_documents(contents):
        chunk.append(word_ids)
        size += len(word_ids)
        target_size = CHUNK_TOKENS_PER_WORD * len(encoder.words)
        if size >= min(max(target_size, MIN_CHUNK_TOKENS), max_size):
            count_chunk(ignore_progress)
            size = 0
            # Only graphs of similar size are summed, so no link is copied more than log n times.
            while len(graphs) > 1 and 2 * graphs[-1].weights.nnz >= graphs[-2].weights.nnz:
                graphs[-2:] = [sum_packed(graphs[-2:])]
    count_chunk(progress)
    if count := encoder.overlong_count:
        report_warning(progress, f"Skipped {count:,} tokens of over {MAX_WORD_LENGTH} characters.")
    if len(graphs) == 1:
        return graphs[0]
    progress("Adding up the counts", 0)
    return sum_packed(graphs)
