"""fastText's character n-grams (Bojanowski et al., 2017), hashed to the rows of a matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graphstore.vectors import Matrix

_FNV_OFFSET, _FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)
# Bounds the work for a damaged model to a multiple of its size. fastText's default is 6.
_MAX_NGRAM_LENGTH = 100
_BATCH_WORDS = 16_384


class SubwordHasher(NamedTuple):
    """Hashes the n-grams of `<word>`, `min_length` to `max_length` characters long, by FNV-1a."""

    min_length: int
    max_length: int
    bucket_count: int

    def count_ngrams(self, keys: Sequence[bytes]) -> csr_array:
        """Count each UTF-8 key's n-grams by bucket; shape (len(keys), bucket_count)."""
        if self.max_length > _MAX_NGRAM_LENGTH:
            raise ValueError(f"the maximum n-gram length is {self.max_length:,}")
        shape = (len(keys), self.bucket_count)
        if not all(shape):
            return csr_array(shape, dtype=np.float32)
        # fastText sign-extends each byte before it hashes it.
        text = np.frombuffer(b"".join(b"<%b>" % key for key in keys), np.int8)
        rows = np.repeat(np.arange(len(keys)), [len(key) + 2 for key in keys])
        starts_word = np.diff(rows, prepend=-1) > 0
        starts_character = text.view(np.uint8) & 0xC0 != 0x80
        ends_word, ends_character = np.roll(starts_word, -1), np.roll(starts_character, -1)

        # One n-gram starts at each character, and all of them grow by a byte in each iteration.
        offsets = np.flatnonzero(starts_character)
        hashes, lengths = np.full(len(offsets), _FNV_OFFSET), np.zeros_like(offsets)
        cells = []
        while len(offsets):
            hashes = (hashes ^ text[offsets].astype(np.uint32)) * _FNV_PRIME
            lengths += ends_character[offsets]
            is_bracket = (lengths == 1) & (starts_word[offsets] | ends_word[offsets])
            is_in_range = (self.min_length <= lengths) & (lengths <= self.max_length)
            is_ngram = ends_character[offsets] & is_in_range & ~is_bracket
            cells.append((rows[offsets[is_ngram]], hashes[is_ngram] % self.bucket_count))
            active = ~ends_word[offsets] & (lengths < self.max_length)
            offsets, hashes, lengths = offsets[active] + 1, hashes[active], lengths[active]
        coordinates = np.concatenate(cells, axis=1)
        return csr_array((np.ones(coordinates.shape[1], np.float32), coordinates), shape)

    def average_rows(self, keys: Sequence[bytes], matrix: Matrix, ngram_matrix: Matrix) -> None:
        """Replace `matrix[i]` with the mean of itself and the `ngram_matrix` rows of `keys[i]`."""
        for start in range(0, len(keys), _BATCH_WORDS):
            counts = self.count_ngrams(keys[start : start + _BATCH_WORDS])
            batch = matrix[start : start + _BATCH_WORDS]
            # The caller reports a row that is not finite, with its key.
            with np.errstate(over="ignore", invalid="ignore"):
                batch += counts @ ngram_matrix
                batch /= counts.sum(axis=1)[:, None] + 1
