"""word2vec's text and binary formats, which gensim, spaCy and fastText read."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import orjson

from graphstore.errors import InputError
from graphstore.files.output import Output
from graphstore.progress import report_warning
from graphstore.runtime.array_types import Matrix
from graphstore.vectors import Vectors

_WHITE_SPACE = re.compile(r"\s")


def write_text(vectors: Vectors, output: Output) -> None:
    _write_entries(vectors, output, lambda matrix: format_rows(matrix, b" "))


def write_binary(vectors: Vectors, output: Output) -> None:
    _write_entries(vectors, output, lambda matrix: [row.tobytes() for row in matrix.astype("<f4")])


def format_rows(matrix: Matrix, separator: bytes) -> list[bytes]:
    # orjson is fast, and prints the shortest digits that round-trip as float32.
    contiguous = np.ascontiguousarray(matrix, dtype=np.float32)
    numbers = orjson.dumps(contiguous, option=orjson.OPT_SERIALIZE_NUMPY)
    return numbers[2:-2].replace(b",", separator).split(b"]" + separator + b"[")


def read_original_words(path: Path) -> dict[str, str]:
    """Read the mapping from escaped keys to words that an export to `path` wrote, if any."""
    if not (sidecar := _get_sidecar_path(path)).is_file():
        return {}
    try:
        words = orjson.loads(sidecar.read_bytes())
    except orjson.JSONDecodeError:
        words = None
    if not (isinstance(words, dict) and all(isinstance(word, str) for word in words.values())):
        raise InputError(
            "is not a JSON object that gives each key's word. Delete it, or export again.",
            path=sidecar,
        )
    return words


def _write_entries(
    vectors: Vectors, output: Output, encode: Callable[[Matrix], list[bytes]]
) -> None:
    keys = _escape_keys(vectors.words)
    with output.open() as file:
        file.write(b"%d %d\n" % vectors.matrix.shape)
        for batch in output.iter_batches("Exporting vectors", len(keys)):
            rows = zip(keys[batch], encode(vectors.matrix[batch]), strict=True)
            file.writelines(b"%s %s\n" % (key.encode(), row) for key, row in rows)
    sidecar = _get_sidecar_path(output.path)
    escaped = {key: word for key, word in zip(keys, vectors.words, strict=True) if key != word}
    if not escaped:
        output.remove_file(sidecar)
        return
    with output.open(sidecar) as file:
        file.write(orjson.dumps(escaped, option=orjson.OPT_INDENT_2))
    report_warning(
        output.progress,
        f"{len(escaped):,} words have spaces, written as '_', as in {next(iter(escaped))!r}. "
        f"{sidecar.name} has their spellings.",
    )


def _get_sidecar_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.keys.json")


def _escape_keys(words: list[str]) -> list[str]:
    """Replace white space, which ends a key in this format, and keep the keys unique."""
    keys, used_keys = list(words), set(words)
    for row, word in enumerate(words):
        if _WHITE_SPACE.search(word):
            keys[row] = _WHITE_SPACE.sub("_", word)
            while keys[row] in used_keys:
                keys[row] += "_"
            used_keys.add(keys[row])
    return keys
