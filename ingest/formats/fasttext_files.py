"""fastText's binary models, with or without the signature that its later releases write.

A model is a header, a vocabulary, an input matrix with a row for each word and for each bucket of
n-grams, and an output matrix, which word vectors do not need.
"""

import io
import struct
from typing import Any, NamedTuple

import numpy as np
import psutil

from graphstore.errors import InputError
from graphstore.vectors import Matrix
from ingest.formats.subword_hashing import SubwordHasher
from ingest.formats.word2vec_files import check_dimensions

_SIGNATURE = struct.pack("<i", 793712314)
_LATEST_VERSION = 12
# The padding skips training settings and the token count, which the vectors do not depend on.
_HEADER = struct.Struct("<i20x5i12x3i8x")
_LOSSES, _ARCHITECTURES = range(1, 5), range(1, 4)
# After each word's terminator: a 64-bit count and a byte for its type.
_ENTRY_SUFFIX_BYTES = 9


class _Header(NamedTuple):
    dimensions: int
    loss: int
    architecture: int
    bucket_count: int
    min_ngram_length: int
    max_ngram_length: int
    entry_count: int
    word_count: int
    label_count: int

    def is_valid(self) -> bool:
        return (
            min(self) >= 0
            and self.loss in _LOSSES
            and self.architecture in _ARCHITECTURES
            and self.entry_count == self.word_count + self.label_count
        )


def is_fasttext_model(prefix: bytes) -> bool:
    """Whether a file that starts with `prefix` has fastText's signature, or else a valid header."""
    return prefix.startswith(_SIGNATURE) or (
        len(prefix) >= _HEADER.size and _Header(*_HEADER.unpack_from(prefix)).is_valid()
    )


def read_fasttext_model(stream: io.BufferedReader) -> tuple[list[bytes], Matrix]:
    """Return the keys and their vectors, each the mean of a word's row and its n-grams' rows."""
    try:
        return _read_model(stream)
    except InputError:
        raise
    except (EOFError, ValueError) as error:
        problem = "truncated" if isinstance(error, EOFError) else "corrupt"
        raise InputError(f"this fastText model is {problem}: {error}. Copy it again.") from error


def _read_model(stream: io.BufferedReader) -> tuple[list[bytes], Matrix]:
    has_signature = stream.peek().startswith(_SIGNATURE)
    if has_signature and (version := _read_struct(stream, "<4xi")[0]) > _LATEST_VERSION:
        raise _make_unsupported_error(f"has format version {version}")
    header = _Header(*_read_struct(stream, _HEADER.format))
    if not header.is_valid():
        raise ValueError(f"its header is inconsistent ({header._asdict()})")
    check_dimensions(header.dimensions)
    pruned_bucket_count = _read_struct(stream, "<q")[0] if has_signature else 0
    keys = _read_keys(stream, header.entry_count)
    if has_signature and (pruned_bucket_count > 0 or _read_struct(stream, "<B") == (1,)):
        raise _make_unsupported_error("is quantized")
    if header.label_count:
        raise _make_unsupported_error("is supervised")

    expected_shape = (header.word_count + header.bucket_count, header.dimensions)
    if (shape := _read_struct(stream, "<2q")) != expected_shape:
        raise ValueError(f"its matrix has shape {shape}, but its header implies {expected_shape}")
    if (byte_count := 4 * shape[0] * shape[1]) > psutil.virtual_memory().total:
        raise _make_unsupported_error(f"needs {byte_count / 1e9:,.0f} GB of memory")
    matrix = _read_matrix(stream, header.word_count, header.dimensions)
    ngram_matrix = _read_matrix(stream, header.bucket_count, header.dimensions)
    hasher = SubwordHasher(header.min_ngram_length, header.max_ngram_length, header.bucket_count)
    hasher.average_rows(keys, matrix, ngram_matrix)
    return keys, matrix


def _read_struct(stream: io.BufferedReader, layout: str) -> tuple[Any, ...]:
    size = struct.calcsize(layout)
    if len(data := stream.read(size)) < size:
        raise EOFError("it ends inside a header")
    return struct.unpack(layout, data)


def _read_keys(stream: io.BufferedReader, key_count: int) -> list[bytes]:
    keys = []
    for index in range(key_count):
        key = bytearray()
        while (byte := stream.read(1)) and byte != b"\0":
            key += byte
        if len(stream.read(_ENTRY_SUFFIX_BYTES)) < _ENTRY_SUFFIX_BYTES:
            raise EOFError(f"it ends at word {index + 1:,} of {key_count:,}")
        keys.append(bytes(key))
    return keys


def _read_matrix(stream: io.BufferedReader, row_count: int, dimensions: int) -> Matrix:
    matrix = np.empty((row_count, dimensions), dtype="<f4")
    if stream.readinto(matrix.data) < matrix.nbytes:
        raise EOFError("it ends inside the matrix")
    return matrix


def _make_unsupported_error(reason: str) -> InputError:
    return InputError(f"this fastText model {reason}. Use its .vec file.")
