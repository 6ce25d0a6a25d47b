"""Reading a version of a space from its payloads, and comparing two."""

from typing import Any, NamedTuple

import numpy as np

from graphstore.catalog import StoredVectors, Version
from graphstore.runtime.array_types import Indices32
from graphstore.storage.disk_cache import DiskCache, Fields
from graphstore.storage.payloads import PayloadReader
from graphstore.text import TextRules
from graphstore.text.frequencies import compute_zipf_frequencies
from graphstore.vectors import Vectors

# The index's field for the words that have no vector because they have no link. Absent if empty.
ISOLATED = "isolated"


class StoredSpace(NamedTuple):
    """Stored vectors, most frequent word first, with each word's row in the layers.

    `fields` has the index's arrays, of shape (n,): for unrefined vectors, `seen`, the count that
    each reflects, and `prior`, the weight of an imported one. A space with imported words also has
    `frequencies`, since its order need not be by frequency.
    """

    vectors: Vectors
    rows: Indices32
    layer_rows: int
    fields: dict[str, Any]


class _ReadOnlyWords(list[str]):
    """A list that rejects mutation, which would misalign the words and the matrix rows."""

    def _reject_change(self, *arguments: Any, **options: Any) -> Any:
        raise TypeError("A store's list of words is read-only. Change a copy: list(vectors.words).")

    append = clear = extend = insert = pop = remove = reverse = sort = _reject_change
    __delitem__ = __iadd__ = __imul__ = __setitem__ = _reject_change

    def __reduce__(self) -> tuple[type, tuple[list[str]]]:
        return list, (list(self),)


def read_stored_space(payloads: PayloadReader, stored: StoredVectors) -> StoredSpace:
    index, *layers = payloads.read_fields(stored.list_payload_keys())
    matrix = layers[0]["matrix"]
    if len(layers) > 1:
        matrix = np.concatenate([layer["matrix"] for layer in layers])
    layer_rows = len(matrix)
    if not np.array_equal(index["rows"], np.arange(layer_rows)):
        matrix = matrix[index["rows"]]
    # Every caller in the process shares it.
    matrix.flags.writeable = False
    return StoredSpace(Vectors(index["words"], matrix), index["rows"], layer_rows, index)


def read_vectors(
    payloads: PayloadReader,
    version: Version,
    rules: TextRules | None = None,
    cache: DiskCache | None = None,
) -> Vectors:
    def decode_fields() -> Fields:
        stored = read_stored_space(payloads, version.vectors)
        optional = {k: v for k, v in stored.fields.items() if k in ("frequencies", ISOLATED)}
        return {"words": stored.vectors.words, "matrix": stored.vectors.matrix, **optional}

    keys = version.vectors.list_payload_keys()
    fields = cache.get_or_build("vectors", keys, decode_fields) if cache else decode_fields()
    words, frequencies = _ReadOnlyWords(fields["words"]), fields.get("frequencies")
    # A fitted space is saved in order of frequency, whereas an imported file may be in any order.
    if frequencies is None and not version.config.is_imported:
        frequencies = compute_zipf_frequencies(len(words), version.inferred_count)
    isolated = frozenset(fields.get(ISOLATED, ()))
    # Unlike the array that owns the memory, a view of it cannot be made writeable again.
    matrix = fields["matrix"].view()
    return Vectors(words, matrix, rules, version.inferred_count, frequencies, isolated)


def find_unchanged_rows(new: Vectors, old: Vectors | None) -> Indices32:
    """Return each word's row in `old` if its vector in `new` is equal, or else -1."""
    from graphstore.counts import find_indices

    if not old or old.matrix.shape[1] != new.matrix.shape[1]:
        return np.full(len(new), -1, dtype=np.int32)
    rows = find_indices(new.words, old.words)
    # One coordinate rules out nearly every row of a refit, at a hundredth of the cost.
    rows[old.matrix[rows, 0] != new.matrix[:, 0]] = -1
    candidates = np.flatnonzero(rows >= 0)
    rows[candidates[(old.matrix[rows[candidates]] != new.matrix[candidates]).any(axis=1)]] = -1
    return rows
