"""Initial vectors for out-of-vocabulary dictionary entries, from their text."""

import hashlib
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from graphstore.counts import find_indices
from graphstore.runtime.array_types import Floats, Matrix
from graphstore.vectors import normalize_rows

# A word with this relative frequency has half weight in a phrase, which discounts stop words.
_HALF_WEIGHT_FREQUENCY = 1e-3


def compute_phrase_weights(phrases: list[str], words: list[str], counts: Floats) -> csr_array:
    """Return the (phrases, words) weights of each phrase's words; a single word has none."""
    parts = [phrase.split(" ") if " " in phrase else [] for phrase in phrases]
    columns = find_indices([part for tokens in parts for part in tokens], words)
    rows = np.repeat(np.arange(len(phrases), dtype=np.int32), list(map(len, parts)))[columns >= 0]
    columns = columns[columns >= 0]
    weights = 1 / (1 + counts[columns] / (_HALF_WEIGHT_FREQUENCY * max(counts.sum(), 1)))
    return csr_array((weights, (rows, columns)), (len(phrases), len(words)), dtype=np.float32)


def hash_to_vectors(words: Sequence[str], dimensions: int, seed: int) -> Matrix:
    """Return a pseudo-random unit vector per word, determined by the word and `seed`."""
    keys = (f"{seed} {word}".encode(errors="surrogatepass") for word in words)
    digests = b"".join([hashlib.shake_128(key).digest(dimensions) for key in keys])
    values = np.frombuffer(digests, dtype=np.int8).reshape(len(words), dimensions)
    return normalize_rows(values + np.float32(0.5))
