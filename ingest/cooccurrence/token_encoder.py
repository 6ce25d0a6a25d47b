"""Encoding of documents as word ids, equivalent to `TextRules.tokenize`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice

import numpy as np
from numpy.typing import NDArray

from graphstore.errors import InputError
from graphstore.runtime.array_types import Hashes, Indices32
from graphstore.runtime.jit import compile_kernel
from graphstore.text import MAX_WORD_LENGTH, TextRules, split_text
from ingest.cooccurrence.phrase_merger import PhraseMerger

Contents = Iterable[str | Sequence[str]]

# Pads a whole window after each document, so that no link crosses into the next.
GAP = -1
_NO_WORD = -2
_RUN_END = -3

BATCH_BYTES = 1 << 20
BATCH_TOKENS = 1 << 18
CACHE_SLOTS = 1 << 22
CACHE_BYTES = 1 << 26

# A sentinel run that occurs in no text, since the byte is invalid UTF-8.
_DOCUMENT_END = b"\xfe"


class TokenEncoder:
    """Assigns ids to words in order of first occurrence; `words[i]` is the word with id i."""

    def __init__(self, rules: TextRules, *, gap: int) -> None:
        self.words: list[str] = []
        self.overlong_count = 0
        self._gap = gap
        self._tokenizer = rules.tokenizer
        self._token_ids = _Memo(self._encode_token)
        # None marks a gap in a token stream.
        self._token_ids.update({None: GAP, "": _NO_WORD})
        self._segment_ids = _Memo(self._encode_segment)
        self._segment_ids["\n"] = _RUN_END
        encode_word = self._token_ids.__getitem__
        self._merger = PhraseMerger(rules, encode_word) if rules.phrase_keys else None

    def encode_documents(self, contents: Contents) -> Iterator[Indices32]:
        """Yield the ids of all words in order, in batches, with gaps after each document."""
        cache = _RunCache(self._encode_runs, self._gap)
        gap = (None,) * self._gap
        for is_text, group in groupby(contents, lambda content: isinstance(content, str)):
            if is_text:
                batches = map(cache.encode_batch, _batch_texts(group))  # type: ignore[arg-type]
                yield from self._merger.merge_batches(batches) if self._merger else batches
                continue
            tokens = chain.from_iterable(part for content in group for part in (content, gap))
            word_ids = map(self._token_ids.__getitem__, tokens)
            while len(batch := np.fromiter(islice(word_ids, BATCH_TOKENS), dtype=np.int32)):
                yield batch[batch != _NO_WORD]

    def _encode_runs(self, runs: str) -> Indices32:
        segments = self._tokenizer.split_segments(runs)
        return np.fromiter(map(self._segment_ids.__getitem__, segments), dtype=np.int32)

    def _encode_segment(self, segment: str) -> int:
        return self._token_ids[self._tokenizer.to_word(segment)]

    def _encode_token(self, token: str) -> int:
        if len(token) > MAX_WORD_LENGTH:
            self.overlong_count += 1
            return _NO_WORD
        try:
            token.encode()
        except UnicodeEncodeError:
            message = f"The token {token!r} has half of a surrogate pair; decode its text again."
            raise InputError(message) from None
        self.words.append(str(token))
        return len(self.words) - 1


class _Memo(dict[str | None, int]):
    """Memoizes `function`, with the look-up speed of a plain dict."""

    def __init__(self, function: Callable[[str], int]) -> None:
        self._function = function

    def __missing__(self, key: str) -> int:
        word_id = self._function(key)
        if len(key) <= MAX_WORD_LENGTH:
            self[key] = word_id
        return word_id


def _batch_texts(texts: Iterable[str]) -> Iterator[bytes]:
    """Yield the texts as UTF-8 batches, with white space after every run."""
    parts: list[bytes] = []
    size = 0
    for text in texts:
        for chunk in split_text(text):
            if size >= BATCH_BYTES:
                yield b" ".join([*parts, b""])
                parts, size = [], 0
            parts.append(chunk.encode("utf-8", "surrogatepass"))
            size += len(parts[-1]) + 3
        parts.append(_DOCUMENT_END)
    yield b" ".join([*parts, b""])


class _RunCache:
    """Caches the word ids of each distinct run of bytes between white space.

    About one run in twenty is new, so only that fraction of a text reaches the tokenizer. The cache
    is cleared when it is full.
    """

    def __init__(self, encode_runs: Callable[[str], Indices32], gap: int) -> None:
        self._encode_runs = encode_runs
        self._gap = gap
        self._slots = np.zeros((0, 2), dtype=np.uint64)
        self._run_count = 0

    def encode_batch(self, batch: bytes) -> Indices32:
        max_runs = len(batch) // 2 + 1
        is_table_full = self._run_count + max_runs > len(self._slots) * 3 // 4
        if is_table_full or self._byte_starts[self._run_count] + len(batch) > len(self._bytes):
            self._clear_table(len(batch))
        old_count = self._run_count
        runs = self._intern_batch(batch)
        if self._run_count > old_count:
            first_byte, end_byte = self._byte_starts[[old_count, self._run_count]]
            new_runs = self._bytes[first_byte:end_byte].tobytes().decode("utf-8", "surrogatepass")
            word_ids = self._encode_runs(new_runs)
            is_word = word_ids >= 0
            start = self._word_starts[old_count]
            ends = start + np.cumsum(is_word)[word_ids == _RUN_END]
            self._word_starts[old_count + 1 : self._run_count + 1] = ends
            self._words[start : ends[-1]] = word_ids[is_word]
        return _expand_runs(runs, self._word_starts, self._words)

    def _intern_batch(self, batch: bytes) -> Indices32:
        runs = np.empty(len(batch) // 2, dtype=np.int32)
        text = np.frombuffer(batch, dtype=np.uint8)
        run_count, self._run_count = _intern_runs(
            text, self._slots, self._bytes, self._byte_starts, self._run_count, runs
        )
        return runs[:run_count]

    def _clear_table(self, batch_bytes: int) -> None:
        slots = max(CACHE_SLOTS, 1 << (batch_bytes + 4).bit_length())
        self._slots = np.zeros((slots, 2), dtype=np.uint64)
        # Run n, with a line feed after it, is _bytes[_byte_starts[n] : _byte_starts[n + 1]], and
        # likewise for its words. A run has no more words than bytes.
        self._bytes: NDArray[np.uint8] = np.empty(max(CACHE_BYTES, batch_bytes + 2), np.uint8)
        self._words = np.empty(len(self._bytes) + self._gap, dtype=np.int32)
        self._byte_starts: Indices32 = np.zeros(slots, dtype=np.int32)
        self._word_starts = np.zeros(slots, dtype=np.int32)
        self._run_count = 0
        self._intern_batch(_DOCUMENT_END + b" ")
        self._words[: self._gap] = GAP
        self._word_starts[1] = self._gap


@compile_kernel()
def _intern_runs(
    text: NDArray[np.uint8],
    slots: Hashes,
    stored: NDArray[np.uint8],
    starts: Indices32,
    unique_count: int,
    runs: Indices32,
) -> tuple[int, int]:
    """Write each run's id to `runs`, storing new runs. Return the run count and the unique count.

    `slots` is a hash table with linear probing, of keys and run ids plus one.
    """
    mask = np.uint64(len(slots) - 1)
    run_count = start = 0
    # A run of up to 7 bytes is its own key, padded with ones. A longer one has a hash with a
    # zero first byte, and only then must the bytes be compared.
    packed = hashed = padding = ~np.uint64(0)
    for end in range(len(text)):
        byte = text[end]
        if byte > 32 or not (byte == 32 or 9 <= byte <= 13):
            packed = packed << np.uint64(8) | np.uint64(byte)
            hashed = (hashed ^ np.uint64(byte)) * np.uint64(0x9E3779B97F4A7C15)
            continue
        length = end - start
        if length:
            key = packed if length < 8 else hashed >> np.uint64(8)
            slot = hashed >> np.uint64(32) & mask
            while slots[slot, 1]:
                if slots[slot, 0] == key:
                    if length < 8:
                        break
                    base = starts[np.int64(slots[slot, 1]) - 1]
                    matched = 0
                    while matched < length and stored[base + matched] == text[start + matched]:
                        matched += 1
                    if matched == length and stored[base + matched] == 10:
                        break
                slot = slot + np.uint64(1) & mask
            if not slots[slot, 1]:
                base = starts[unique_count]
                for offset in range(length):
                    stored[base + offset] = text[start + offset]
                stored[base + length] = 10
                unique_count += 1
                starts[unique_count] = base + length + 1
                slots[slot, 0] = key
                slots[slot, 1] = unique_count
            runs[run_count] = np.int64(slots[slot, 1]) - 1
            run_count += 1
        start = end + 1
        packed = hashed = padding
    return run_count, unique_count


@compile_kernel()
def _expand_runs(runs: Indices32, starts: Indices32, words: Indices32) -> Indices32:
    """Replace each run id with its word ids."""
    size = 0
    for run in runs:
        size += starts[run + 1] - starts[run]
    word_ids = np.empty(size, dtype=np.int32)
    size = 0
    for run in runs:
        for index in range(starts[run], starts[run + 1]):
            word_ids[size] = words[index]
            size += 1
    return word_ids
