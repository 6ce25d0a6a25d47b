"""Payload verification: each against its checksum, and the sums against their terms."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any

import numpy as np
import xxhash

from graphstore.catalog import Catalog, Key, StoredGraph
from graphstore.counts import Vocabulary
from graphstore.cypher.blocks import read_blocks
from graphstore.cypher.database import Database
from graphstore.cypher.integrity import count_blocks
from graphstore.progress import Progress
from graphstore.runtime.array_types import Hashes
from graphstore.storage.catalog_codec import decode_catalog
from graphstore.storage.graph_reader import GraphReader, select_graphs
from graphstore.storage.payloads import PayloadReader
from ingest.integrity.report import Report

_CHUNK_ENTRIES = 1 << 20
# The maximum number of combinations of differing block copies to try for one payload.
_MAX_COMBINATIONS = 64


@dataclass
class BlockStatus:
    """`surplus` payloads are intact but have extra nodes; `orphaned` ones are in no catalog."""

    catalog: Catalog | None = None
    damaged: set[Key] = field(default_factory=set)
    surplus: set[Key] = field(default_factory=set)
    orphaned: set[Key] = field(default_factory=set)
    has_wrong_sums: bool = False

    @property
    def is_intact(self) -> bool:
        return not (self.damaged or self.surplus or self.has_wrong_sums)


def check_blocks(
    database: Database, key: Key | None, report: Report, progress: Progress
) -> BlockStatus:
    """Verify the catalog `key` and its payloads, with one payload in memory at a time."""
    status, nodes = BlockStatus(), count_blocks(database)

    def verify_payload(key: Key, owner: str, *, repairable: bool) -> list[bytes] | None:
        blocks = find_intact_blocks(database, key)
        report.verified["payloads"] += 1
        if blocks is None:
            status.damaged.add(key)
            subject = "Derived blocks" if repairable else "Blocks"
            fault = "altered or incomplete" if key in nodes else "missing"
            report.add_problem(subject, fault, f"{key} of {owner}", repairable=repairable)
        elif nodes[key] != Counter(range(len(blocks))):
            status.surplus.add(key)
            report.add_problem("Blocks", "with surplus nodes", f"{key} of {owner}")
        return blocks

    catalog = Catalog()
    if key:
        if not (blocks := verify_payload(key, "the catalog", repairable=False)):
            return status
        catalog = decode_catalog(b"".join(blocks))
    status.catalog, keys = catalog, catalog.list_payload_keys()
    primary, derived = dict(_list_primary_payloads(catalog)), dict(_list_derived_payloads(catalog))
    for done, payload_key in enumerate(sorted(keys)):
        progress("Checking blocks", done, len(keys))
        owner = primary.get(payload_key) or derived.get(payload_key, "the store")
        repairable = payload_key in derived and payload_key not in primary
        verify_payload(payload_key, owner, repairable=repairable)
    status.orphaned = nodes.keys() - keys - {key}
    if status.is_intact:
        for name in _find_wrong_sums(database, catalog, progress):
            status.has_wrong_sums = True
            report.add_problem("Sums", "unequal to their terms", name)
    return status


def find_intact_blocks(database: Database, key: Key) -> list[bytes] | None:
    """Return blocks among the nodes under `key` that match its checksum, or else None."""
    copies = map(dict.fromkeys, read_blocks(database, [key])[key])
    for choice in islice(product(*copies), _MAX_COMBINATIONS):
        checksum = xxhash.xxh3_128()
        for size, block in enumerate(choice, start=1):
            checksum.update(block)
            if checksum.hexdigest() == key:
                return list(choice[:size])
    return None


def _list_primary_payloads(catalog: Catalog) -> Iterator[tuple[Key, str]]:
    """Yield the key and the owner of each payload that cannot be derived from others."""
    owners: list[tuple[Any, str]] = []
    owners += [(model, f"classifier {name!r}") for name, model in catalog.models.items()]
    owners += [(entry, f"dictionary {name!r}") for name, entry in catalog.dictionaries.items()]
    for name, space in catalog.spaces.items():
        owners += [(entry, f"space {name!r}, version {entry.number}") for entry in space.versions]
    for name, source in catalog.corpora.items():
        owners += [(part, f"source {name!r}") for part in (*source.parts, *source.shared_parts)]
        if source.skipped:
            yield source.skipped, f"source {name!r}"
    yield from ((key, name) for owner, name in owners for key in owner.list_payload_keys())


def _list_derived_payloads(catalog: Catalog) -> Iterator[tuple[Key | None, str]]:
    yield catalog.projection, "the projection"
    if catalog.enhancement:
        yield catalog.enhancement.links, "the inferred links"
    for graph in catalog.total_graphs:
        yield from ((key, "the total") for key in (graph.vocabulary, graph.pairs))
    for name, source in catalog.corpora.items():
        yield source.vocabulary, f"the vocabulary of {name!r}"


def _find_wrong_sums(database: Database, catalog: Catalog, progress: Progress) -> Iterator[str]:
    """Compare counts by additive checksums, so that no sum is held in memory."""
    payloads = PayloadReader(database)

    def hash_vocabulary(key: Key) -> Hashes:
        (vocabulary,) = GraphReader(payloads).read_vocabularies([key])
        return _checksum_words(vocabulary, _hash_words(vocabulary))

    def hash_graph(graph: StoredGraph) -> Hashes:
        progress("Adding up the counts", 0)
        (counts,) = GraphReader(payloads).read_counts([graph])
        hashes = _hash_words(counts.vocabulary)
        bands = [_checksum_pairs(band, hashes) for band in (counts.weights, counts.near)]
        return np.concatenate([_checksum_words(counts.vocabulary, hashes), *bands])

    def is_unequal(checksum: Any, total: Iterable[Any], terms: Iterable[Any]) -> bool:
        left, right = Counter(total), Counter(terms)
        extra, missing = (left - right).elements(), (right - left).elements()
        return bool(np.any(sum(map(checksum, extra)) != sum(map(checksum, missing))))

    for name, source in catalog.corpora.items():
        terms = (part.graph.vocabulary for part in source.parts)
        if is_unequal(hash_vocabulary, [source.vocabulary], terms):
            yield f"the vocabulary of {name!r}"
    if is_unequal(hash_graph, catalog.total_graphs, select_graphs(catalog, catalog.corpora)):
        yield "the total of the sources"


def _hash_words(vocabulary: Vocabulary) -> Hashes:
    """Return odd hashes, so that multiplication modulo 2**64 is invertible."""
    encoded = map(str.encode, vocabulary.words)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, encoded), np.uint64) | np.uint64(1)


def _checksum_words(vocabulary: Vocabulary, hashes: Hashes) -> Hashes:
    return np.stack([vocabulary.counts, vocabulary.strengths]).astype(np.uint64) @ hashes


def _checksum_pairs(matrix: Any, hashes: Hashes) -> Hashes:
    """Sum weight * hash(word) * hash(word), modulo 2**64, over a CSR or packed matrix."""
    total, entries = np.zeros(1, np.uint64), int(matrix.indptr[-1])
    for start in range(0, entries, _CHUNK_ENTRIES):
        chunk = slice(start, min(start + _CHUNK_ENTRIES, entries))
        rows = np.repeat(hashes, np.diff(np.clip(matrix.indptr, chunk.start, chunk.stop)))
        total += (rows * hashes.take(matrix.indices[chunk])) @ matrix.data[chunk].astype(np.uint64)
    return total
