"""Reader of pretrained word vectors, with format detection."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
import psutil

from graphstore.errors import InputError
from graphstore.exports.word2vec import read_original_words
from graphstore.files.snapshot import SIGNATURE
from graphstore.progress import Progress, ignore_progress, report_warning
from graphstore.transaction.projection_builder import MAX_WORD_LENGTH
from graphstore.vectors import Matrix, Vectors
from ingest.formats import files, gensim_files, word2vec_files
from ingest.formats.fasttext_files import is_fasttext_model, read_fasttext_model
from ingest.formats.files import PathName, check_encoding, open_bytes
from ingest.formats.word2vec_files import BLOCK_BYTES, VectorLayout, VectorRows, format_key

_PICKLE = re.compile(rb"\x80[\x02-\x05]|ccopy_?reg\n")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_REPORTED_ROWS = 5
_BATCH_ROWS = 16_384

# Describes a row's position in the file, for messages.
_Locator = Callable[[int], str]


def read_vectors(
    path: PathName,
    *,
    allow_pickle: bool = False,
    encoding: str | None = None,
    progress: Progress = ignore_progress,
) -> Vectors:
    """Read word2vec, GloVe, fastText, gensim or snapshot vectors, with keys as written, in order.

    The result's keys are distinct and its rows finite and not zero; a warning names each row that
    is dropped to make them so. `encoding` is that of a word2vec, GloVe or fastText file's keys,
    UTF-8 by default. Only with `allow_pickle` can a file run code.
    """
    path = Path(path)
    check_encoding(encoding)
    progress("Reading vectors", 0)
    with open_bytes(path) as stream:
        if is_fasttext_model(stream.peek()):
            keys, matrix = read_fasttext_model(stream)
            words = _decode_keys(keys, encoding or "utf-8", _format_row)
            return _filter_vectors(words, matrix, _format_row, progress)
        if stream.peek().startswith(SIGNATURE.prefix):
            mapped = Vectors.load(path)
            vectors = Vectors(mapped.words, np.array(mapped.matrix))
        elif not _PICKLE.match(stream.peek()):
            return _read_word2vec(stream, encoding, progress)
        elif allow_pickle:
            vectors = gensim_files.unpickle_model(path)
        else:
            vectors = gensim_files.read_saved_model(stream, path)
        word2vec_files.check_dimensions(vectors.matrix.shape[1])
        return _filter_vectors(vectors.words, vectors.matrix, _format_row, progress)


def _format_row(row: int) -> str:
    return f"row {row + 1}"


def _read_word2vec(file: io.BufferedReader, encoding: str | None, progress: Progress) -> Vectors:
    stream: IO[bytes] = file
    if bom_encoding := files.detect_bom_encoding(file.peek()):
        encoding = "utf-8"
        if bom_encoding != encoding:
            stream = io.BytesIO("".join(files.decode_lines(file)).encode())
    prefix = stream.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
    layout = word2vec_files.detect_layout(prefix)
    _check_memory(layout)
    read_rows = word2vec_files.read_binary_rows if layout.binary else word2vec_files.read_text_rows
    rows = _concatenate_rows(read_rows(stream, prefix, layout), layout, progress)
    if layout.rows not in (None, len(rows.keys)):
        last = f", the last being {format_key(rows.keys[-1])}" if rows.keys else ""
        problem = f"the header declares {layout.rows:,} rows, but there are {len(rows.keys):,}"
        raise InputError(f"{problem}{last}. Copy the file again, or correct the header.", line=1)

    def locate_row(row: int) -> str:
        return f"{'row' if layout.binary else 'line'} {rows.numbers[row]}"

    words = _decode_keys(rows.keys, encoding or "utf-8", locate_row)
    if spellings := read_original_words(Path(file.name)):
        words = [word and spellings.get(word, word) for word in words]
    return _filter_vectors(words, rows.matrix, locate_row, progress)


def _check_memory(layout: VectorLayout) -> None:
    required, memory = 4 * (layout.rows or 0) * layout.dimensions, psutil.virtual_memory().total
    if required > memory:
        problem = f"the header's {layout.rows:,} rows need {required / 1e9:,.0f} GB of memory"
        raise InputError(f"{problem}, of {memory / 1e9:,.0f} GB. Keep only the first rows.", line=1)


def _concatenate_rows(
    blocks: Iterable[VectorRows], layout: VectorLayout, progress: Progress
) -> VectorRows:
    keys: list[bytes] = []
    numbers: list[int] = []
    # A bytearray grows in place, whereas concatenating arrays would double the memory.
    floats = bytearray()
    for block in blocks:
        keys += block.keys
        numbers += block.numbers
        floats += block.matrix.astype(np.float32, copy=False).tobytes()
        progress("Reading vectors", len(keys), layout.rows)
    matrix = np.frombuffer(floats, np.float32).reshape(-1, layout.dimensions)
    return VectorRows(keys, matrix, numbers)


def _decode_keys(keys: list[bytes], encoding: str, locate_row: _Locator) -> list[str | None]:
    """Decode `keys`. An invalid one, as word2vec produces by truncating long words, is None."""
    words: list[str | None] = [None] * len(keys)
    for row, key in enumerate(keys):
        with suppress(UnicodeError):
            words[row] = key.decode(encoding)
    if words.count(None) > sum(not word.isascii() for word in words if word):
        row = words.index(None)
        problem = f"{locate_row(row)}: the key {keys[row][:60]!r} is not {encoding}"
        raise InputError(f"{problem}. Pass the file's encoding, as in `encoding='cp1252'`.")
    return words


def _filter_vectors(
    words: Sequence[str | None], matrix: Matrix, locate_row: _Locator, progress: Progress
) -> Vectors:
    # Neo4j's index needs a length that is finite and positive in single precision.
    with np.errstate(over="ignore", invalid="ignore"):
        squared_lengths = np.einsum("ij,ij->i", matrix, matrix)
    if len(infinite := np.flatnonzero(~np.isfinite(squared_lengths))):
        row = int(infinite[0])
        value = matrix[row, np.abs(matrix[row]).argmax()]
        problem = f"{locate_row(row)}: the vector of {words[row]!r:.80} contains {value!s}"
        raise InputError(f"{problem}, so its norm is not finite. Correct or delete the row.")
    word_rows: dict[str, int] = {}
    dropped: dict[str, list[int]] = {}
    for row, (word, length) in enumerate(zip(words, squared_lengths.tolist(), strict=True)):
        if word is None or _SURROGATE.search(word):
            reason = "whose key has an invalid character"
        elif not word:
            reason = "with no key"
        elif len(word) > MAX_WORD_LENGTH:
            reason = f"whose key has over {MAX_WORD_LENGTH:,} characters"
        elif not length:
            reason = "of zeros, which have no direction"
        elif word_rows.setdefault(word, row) != row:
            reason = "whose key is a duplicate"
        else:
            continue
        dropped.setdefault(reason, []).append(row)
    for reason, rows in dropped.items():
        names = [
            f"{words[row]!r:.80} ({locate_row(row)})" if words[row] else locate_row(row)
            for row in rows[:_MAX_REPORTED_ROWS]
        ]
        listed = ", ".join(names) + (", ..." if len(rows) > len(names) else ".")
        report_warning(progress, f"Dropped {len(rows):,} row(s) {reason}: {listed}")
    if not word_rows:
        raise InputError("the file has no vector that can be used.")
    return Vectors(list(word_rows), _compact_rows(matrix, list(word_rows.values())))


def _compact_rows(matrix: Matrix, rows: list[int]) -> Matrix:
    """Return `matrix[rows]` for ascending `rows`, in place, since `matrix` may fill the memory."""
    if len(rows) < len(matrix):
        for start in range(0, len(rows), _BATCH_ROWS):
            block = rows[start : start + _BATCH_ROWS]
            matrix[start : start + len(block)] = matrix[block]
    return matrix[: len(rows)]
