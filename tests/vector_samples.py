"""Encoders for the vector formats, written from their specifications."""

import pickle
import struct
from types import SimpleNamespace

import numpy as np

from graphstore import Vectors

KEYS = ["the", "The", "New York", "web 2.0", "windows 95", "nan", "1.5", '"', "київ", "a\xa0b", "."]


def make_vectors(keys=KEYS, dimensions=7, seed=0):
    matrix = np.random.default_rng(seed).normal(size=(len(keys), dimensions))
    return Vectors(keys, matrix.astype(np.float32))


def assert_same_vectors(actual, expected, tolerance=0):
    """Compare `actual` with `expected`, a Vectors or gensim's KeyedVectors."""
    if not isinstance(expected, Vectors):
        expected = Vectors([str(key) for key in expected.index_to_key], expected.vectors)
    assert actual.words == expected.words
    assert actual.matrix.dtype == np.float32
    np.testing.assert_allclose(actual.matrix, expected.matrix, rtol=0, atol=tolerance)


def encode_word2vec(vectors, *, binary=False, write_header=True):
    content = b"%d %d\n" % vectors.matrix.shape if write_header else b""
    for word, row in zip(vectors.words, vectors.matrix, strict=True):
        values = row.tobytes() if binary else " ".join(map(str, row)).encode() + b"\n"
        content += word.encode() + b" " + values
    return content


def encode_keyed_vectors(vectors, /, protocol=4, **attributes):
    """Pickle an object of another class with the attributes of gensim's KeyedVectors."""
    attributes = {"index_to_key": vectors.words, "vectors": vectors.matrix, **attributes}
    return pickle.dumps(SimpleNamespace(**attributes), protocol)


def encode_fasttext(
    words, matrix, *, ngram_lengths=(3, 6), version=12, labels=(), quantized=False, encoding="utf-8"
):
    """Encode `matrix`: a row per word, then per bucket. `version=None` omits the signature."""
    row_count, dimensions = matrix.shape
    settings = [dimensions, 5, 5, 1, 5, 1, 2, 3 if labels else 2, row_count - len(words)]
    content = struct.pack("<2i", 793712314, version) if version else b""
    content += struct.pack("<12id", *settings, *ngram_lengths, 100, 1e-4)
    content += struct.pack("<3iq", len(words) + len(labels), len(words), len(labels), 99)
    content += struct.pack("<q", -1) if version else b""
    for word in [*words, *labels]:
        content += word.encode(encoding) + struct.pack("<xq?", 5, word in labels)
    for block in (matrix, np.zeros_like(matrix[: len(words)])):
        content += struct.pack("?", quantized) if version else b""
        content += struct.pack("<2q", *block.shape) + block.astype("<f4").tobytes()
    return content


def add_subwords(words, matrix, ngram_lengths=(3, 6)):
    """Compute the word vectors of `encode_fasttext(words, matrix)`, one n-gram at a time."""
    bucket_count, vectors = len(matrix) - len(words), []
    for index, word in enumerate(words):
        text, rows = f"<{word}>", [index]
        for length in range(max(ngram_lengths[0], 1), ngram_lengths[1] + 1):
            margin = int(length == 1)
            for start in range(margin, len(text) - length + 1 - margin):
                if bucket_count:
                    rows.append(len(words) + hash_fnv(text[start : start + length]) % bucket_count)
        vectors.append(matrix[rows].mean(axis=0))
    return Vectors(words, np.array(vectors))


def hash_fnv(text):
    value = 2166136261
    for byte in memoryview(text.encode()).cast("b"):
        value = (value ^ byte) * 16777619 % 2**32
    return value
