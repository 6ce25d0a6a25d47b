"""Document records: the hash of each document that a store has, and of its file.

A document is identified by its text and its file. docs/format.md describes the payloads.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import xxhash

from graphstore.catalog import CountSource, Key, Part
from graphstore.runtime.array_types import Hashes

MODULUS = 2**64
TOKEN_SEPARATOR = "\x1f"
# Odd multipliers that spread a part's fingerprint and a copy's rank over 64 bits.
_FINGERPRINT_FACTOR, _RANK_FACTOR = 0x9E3779B97F4A7C15, np.uint64(0xC2B2AE3D27D4EB4F)

TextsByFile = dict[int, Counter[int]]


class FieldReader(Protocol):
    """The part of `PayloadReader` used here. Importing that class would load the Neo4j driver."""

    def read_fields(self, keys: Sequence[Key]) -> list[dict[str, Any]]: ...


def hash_content(content: str | Sequence[str]) -> int:
    if isinstance(content, str):
        return hash_text(content, True)
    return hash_text(TOKEN_SEPARATOR.join(content), False)


def hash_text(text: str, is_text: bool) -> int:
    """With `is_text` false, `text` is a list of tokens, joined by TOKEN_SEPARATOR."""
    return xxhash.xxh3_64_intdigest(text.encode(errors="surrogatepass"), seed=int(is_text))


def compute_document_ids(part: Part, fields: Mapping[str, Any]) -> Hashes:
    """Return an id for each document of `part`, which distinguishes copies of the same text.

    `fields` is the part's `documents` payload. A shared part stores the ids of the counted copies.
    """
    if "ids" in fields:
        return np.asarray(fields["ids"])
    hashes = fields["hashes"]
    order = np.argsort(hashes, kind="stable")
    ranks = np.empty(len(hashes), dtype=np.uint64)
    ranks[order] = np.arange(len(hashes)) - np.searchsorted(hashes[order], hashes[order])
    salt = np.uint64(part.fingerprint * _FINGERPRINT_FACTOR % MODULUS)
    return np.asarray(hashes + salt + ranks * _RANK_FACTOR)


def read_aliases(tables: Sequence[Mapping[str, Any]]) -> dict[int, int] | None:
    """Return the `aliases` of these `documents` payloads, or None if one has no record of them."""
    if any("aliases" not in fields for fields in tables):
        return None
    return {composed: text for fields in tables for composed, text in fields["aliases"].tolist()}


def read_skipped(payloads: FieldReader, key: Key | None) -> Counter[tuple[int, int]]:
    """Count the (file, text) pairs of a source's `skipped` payload."""
    if key is None:
        return Counter()
    (fields,) = payloads.read_fields([key])
    return Counter(zip(fields["files"].tolist(), fields["hashes"].tolist(), strict=True))


def claim_text(texts: Counter[int] | None, text: int) -> bool:
    """Remove one `text` from `texts`, and return whether there was one."""
    if texts is None or texts[text] <= 0:
        return False
    texts[text] -= 1
    return True


def count_by_file(payloads: FieldReader, parts: Sequence[Part]) -> TextsByFile:
    counts: TextsByFile = defaultdict(Counter)
    for fields in payloads.read_fields([part.documents for part in parts]):
        for file, text in zip(fields["files"].tolist(), fields["hashes"].tolist(), strict=True):
            counts[file][text] += 1
    return dict(counts)


def count_documents(payloads: FieldReader, parts: Sequence[Part]) -> Counter[int]:
    documents: Counter[int] = Counter()
    for fields in payloads.read_fields([part.documents for part in parts]):
        documents.update(fields["hashes"].tolist())
    return documents


def list_fingerprints(source: CountSource) -> set[int]:
    """Return the fingerprint of each part of `source`, and of the whole source after each load."""
    values = np.array([part.fingerprint for part in source.parts], dtype=np.uint64)
    return {*values.tolist(), *values.cumsum().tolist()}


class FileIndex:
    """The files that `sources` were loaded from."""

    def __init__(self, payloads: FieldReader | None, sources: Iterable[CountSource]) -> None:
        parts = [(source.name, part) for source in sources for part in source.parts]
        self.owners: dict[int, set[str]] = defaultdict(set)
        self.read_modes: dict[tuple[str, int], str] = {}
        # Maps each fingerprint that a file has had to the sources that have it, once per file.
        self.contents: dict[int, list[str]] = defaultdict(list)
        running_sums: Counter[tuple[str, int]] = Counter()
        tables = payloads.read_fields([part.files for _, part in parts]) if payloads else []
        for (name, _), table in zip(parts, tables, strict=True):
            rows = zip(table["files"].tolist(), table["fingerprints"].tolist(), strict=True)
            for file, fingerprint in rows:
                self.owners[file].add(name)
                self.read_modes[name, file] = table["reading"][0]
                running_sums[name, file] += fingerprint
                self.contents[running_sums[name, file] % MODULUS].append(name)


def is_same_file(stored: Counter[int], incoming: Counter[int], incoming_count: int = 0) -> bool:
    """Return whether `incoming` is the file `stored`, appended to or rotated, not overwritten.

    `incoming_count` is the file's document count, if `incoming` omits texts that `stored` lacks.
    """
    shared, size = (stored & incoming).total(), incoming_count or incoming.total()
    return shared == stored.total() or shared > max(1, min(stored.total(), size) / 2)
