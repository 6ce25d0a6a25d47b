"""A space in one memory-mapped file, which needs no server.

The file is a signature line, a line of JSON padded with spaces, and the matrix as row-major
little-endian 32-bit floats.
"""

from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np
import orjson

from graphstore.files.output import Output
from graphstore.files.signature import Signature
from graphstore.runtime.array_types import Matrix
from graphstore.search.vector_table import VectorTable
from graphstore.text import TextRules
from graphstore.text.frequencies import compute_zipf_frequencies, is_zipf

SIGNATURE = Signature(
    b"Lexistack vectors ",
    version=1,
    mismatch="is not a snapshot, which `Vectors.save` writes. For a bundle, use `lexistack.load`; "
    "for word2vec, GloVe and gensim files, `ingest.vector_files.read_vectors`.",
)
# BLAS needs the floats aligned, and NumPy would otherwise copy them for each search.
_ALIGNMENT = 64
_FLOAT = np.dtype("<f4")
_ZIPF = "zipf"


def write_snapshot(vectors: VectorTable, output: Output) -> None:
    header = SIGNATURE.line + orjson.dumps(encode_header(vectors))
    with output.open() as file:
        file.write(header + b" " * (-(len(header) + 1) % _ALIGNMENT) + b"\n")
        for batch in output.iter_batches("Exporting vectors", len(vectors)):
            file.write(vectors.matrix[batch].astype(_FLOAT).tobytes())


def read_snapshot[Table: VectorTable](cls: type[Table], path: str | PathLike[str]) -> Table:
    with SIGNATURE.open_file(path) as file:
        header, offset = orjson.loads(file.readline()), file.tell()
        return decode_header(cls, header, np.memmap(file, mode="r")[offset:].view(_FLOAT))


def encode_header(vectors: VectorTable) -> dict[str, Any]:
    """Return all but the matrix as JSON values."""
    return {
        "dimensions": vectors.matrix.shape[1],
        "frequencies": _encode_frequencies(vectors),
        "inferred_words": vectors.inferred_words,
        "isolated_words": sorted(vectors.isolated_words),
        "rules": vectors.rules and asdict(vectors.rules),
        "words": vectors.words,
    }


def decode_header[Table: VectorTable](
    cls: type[Table], header: dict[str, Any], values: Matrix
) -> Table:
    """Build a `cls` from the result of `encode_header` and the matrix's values, of any shape."""
    words, dimensions, inferred = header["words"], header["dimensions"], header["inferred_words"]
    if not (isinstance(words, list) and set(map(type, words)) <= {str} and type(inferred) is int):
        raise TypeError("The header has a value of the wrong type.")
    if dimensions < 1 or not 0 <= inferred <= len(words):
        raise ValueError("The header's sizes are out of range.")
    rules = header["rules"] and TextRules(**header["rules"])
    frequencies = header.get("frequencies")
    if frequencies == _ZIPF:
        frequencies = compute_zipf_frequencies(len(words), inferred)
    elif frequencies is not None:
        frequencies = np.array(frequencies, dtype=np.float64).reshape(len(words))
    isolated = frozenset(header.get("isolated_words", ()))
    matrix = values.reshape(len(words), dimensions)
    return cls(words, matrix, rules, inferred, frequencies, isolated)


def _encode_frequencies(vectors: VectorTable) -> str | list[float] | None:
    if vectors.frequencies is None or (frequencies := vectors.relative_frequencies) is None:
        return None
    return _ZIPF if is_zipf(frequencies, vectors.inferred_words) else frequencies.tolist()
