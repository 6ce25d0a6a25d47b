"""Shared documents: loaded into several sources, and counted by one of them.

Each other source stores their counts as `shared` parts, outside the store's total, and inherits
them when the counting source is removed. A load's shared documents are grouped by the sources that
have them, so any two groups are nested or disjoint, and whole parts suffice to restore any set of
documents exactly.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from graphstore.catalog import CountSource, Part, StoredGraph
from graphstore.errors import StoreError, format_list
from ingest.deduplication.document_index import CopiesByText, DocumentCopy, DocumentIndex
from ingest.deduplication.document_records import (
    MODULUS,
    FieldReader,
    claim_text,
    compute_document_ids,
)

# Each group is a graph and a catalog entry. Above this many in one load, the smallest are merged.
MAX_SHARED_GROUPS = 64

# Maps each source to the shared parts that it inherits.
Transfers = dict[str, list[Part]]
_Corpora = Mapping[str, CountSource]


@dataclass(slots=True)
class Candidate:
    """A document that may be a repeat: its file, its `Digest`, and its bytes in the spool."""

    file: int
    text: int
    composed: int
    decomposed: int
    token_count: int
    offset: int
    size: int
    # The 1-based index of this copy among its file's copies of the text.
    position: int = 0
    # If it is shared, the id of the copy that is counted.
    id: int = 0


class SharedGroup(NamedTuple):
    """`graph` is set if the store has the counts of exactly these documents."""

    candidates: list[Candidate]
    graph: StoredGraph | None


class CopyMatcher:
    """Matches each document that a load into `name` skips with one of the `copies` of its text."""

    def __init__(
        self, index: DocumentIndex, name: str, copies: CopiesByText, inherited_ids: frozenset[int]
    ) -> None:
        self._tables, self._inherited_ids = index.tables, inherited_ids
        # For each text, the copies that the store counts, and those that `name` has.
        self.counted: Counter[int] = Counter()
        self._in_source: Counter[int] = Counter()
        # For each (file, text), the copies that `name` has from that file.
        self.claimed: Counter[tuple[int, int]] = Counter()
        # For each text, the counted copies that `name` lacks, the preferred one last.
        self._available: dict[int, list[DocumentCopy]] = {}
        self._tables_by_id: dict[int, list[int]] = defaultdict(list)
        for text, group in copies.items():
            self._add_copies(name, text, group)
        self._shared: list[Candidate] = []
        self.skipped: list[Candidate] = []
        self.owners: set[str] = set()

    def add_counted(self, texts: Sequence[int]) -> None:
        self.counted.update(texts)
        self._in_source.update(texts)

    def is_inherited(self, text: int) -> bool:
        available = self._available.get(text)
        return bool(available and available[-1].id in self._inherited_ids)

    def skip_candidate(self, candidate: Candidate) -> None:
        """Match `candidate` with one of the source's own copies, or else with another source's."""
        if candidate.position <= self._in_source[candidate.text]:
            self.skipped.append(candidate)
        else:
            self.share_candidate(candidate)

    def share_candidate(self, candidate: Candidate) -> None:
        """Match `candidate` with another source's copy, or else with one of the source's own."""
        if not (available := self._available.get(candidate.text)):
            self.skipped.append(candidate)
            return
        copy = available.pop()
        candidate.id = copy.id
        self._in_source[candidate.text] += 1
        self._shared.append(candidate)
        if copy.id not in self._inherited_ids:
            self.owners.add(self._tables[copy.table_index].source)

    def choose_ids(self, texts: Sequence[int]) -> list[int] | None:
        """Return the id of another source's copy for each of `texts`, or else the text's hash.

        Returns None if the source has all of `texts` already, or if one is counted nowhere.
        """
        if Counter(texts) <= self._in_source or not all(self.counted[text] for text in texts):
            return None
        available = self._available
        return [available[text].pop().id if available[text] else text for text in texts]

    def build_groups(self) -> list[SharedGroup]:
        by_owners: dict[tuple[int | str, ...], list[Candidate]] = defaultdict(list)
        for row in self._shared:
            # A source's counted parts are grouped together; shared and inherited parts separately.
            owners = (
                self._tables[index].source
                if self._tables[index].role == "counted" and row.id not in self._inherited_ids
                else index
                for index in self._tables_by_id[row.id]
            )
            by_owners[tuple(owners)].append(row)
        groups = sorted(by_owners.values(), key=len, reverse=True)
        if len(groups) > MAX_SHARED_GROUPS:
            smallest = groups[MAX_SHARED_GROUPS - 1 :]
            groups[MAX_SHARED_GROUPS - 1 :] = [[row for group in smallest for row in group]]
        return [SharedGroup(group, self._find_graph(group)) for group in groups]

    def _add_copies(self, name: str, text: int, copies: Sequence[DocumentCopy]) -> None:
        shared_ids: Counter[int] = Counter()
        others = []
        for copy in copies:
            source, role, *_ = self._tables[copy.table_index]
            if source == name:
                self.claimed[copy.file, text] += 1
            if role == "skipped":
                continue
            self._tables_by_id[copy.id].append(copy.table_index)
            self.counted[text] += role == "counted"
            self._in_source[text] += source == name
            if source == name and role == "shared":
                shared_ids[copy.id] += 1
            elif source != name and role == "counted":
                others.append(copy)
        available = [copy for copy in others if not claim_text(shared_ids, copy.id)]
        # Sources that have one copy of a text should all reference the same copy.
        inherited, tables = self._inherited_ids, self._tables_by_id
        available.sort(key=lambda copy: (copy.id not in inherited, -len(tables[copy.id])))
        self._available[text] = available[::-1]

    def _find_graph(self, group: Sequence[Candidate]) -> StoredGraph | None:
        fingerprint = sum(candidate.text for candidate in group) % MODULUS
        parts = (self._tables[index].part for index in self._tables_by_id[group[0].id])
        return next((p.graph for p in parts if p and p.fingerprint == fingerprint), None)


def count_ids(payloads: FieldReader, parts: Sequence[Part]) -> Counter[int]:
    ids: Counter[int] = Counter()
    for part, fields in zip(parts, payloads.read_fields([p.documents for p in parts]), strict=True):
        ids.update(compute_document_ids(part, fields).tolist())
    return ids


def plan_transfers(payloads: FieldReader, corpora: _Corpora, name: str) -> Transfers:
    """Choose shared parts that contain, once each, what other sources would lose with `name`.

    Raises StoreError if no selection of whole parts does.
    """
    others = [source for source in corpora.values() if source.name != name and source.shared_parts]
    if not others:
        return {}
    lost = count_ids(payloads, corpora[name].parts)
    required = {source.name: count_ids(payloads, source.shared_parts) & lost for source in others}
    parts = [(s.name, part) for s in others if required[s.name] for part in s.shared_parts]
    transfers: Transfers = defaultdict(list)
    restored: Counter[int] = Counter()
    for recipient, part in sorted(parts, key=lambda pair: -pair[1].document_count):
        ids = count_ids(payloads, [part])
        if all(required[recipient][id] - restored[id] >= count for id, count in ids.items()):
            transfers[recipient].append(part)
            restored.update(ids)
    if dependents := [recipient for recipient, ids in required.items() if not ids <= restored]:
        raise _build_dependents_error(name, dependents, replace=True)
    return dict(transfers)


def check_unrecorded_dependents(corpora: _Corpora, name: str) -> list[str]:
    """Raise StoreError if a source shares documents with `name` and has no counts of them.

    A source that `name` relies on in turn, directly or not, cannot be removed first, so a refusal
    would be permanent. Returns a line for the confirmation for each of those instead.
    """
    dependents = _find_dependents(corpora, name)
    cyclic = [other for other in dependents if name in _find_transitive_dependents(corpora, other)]
    if blocking := [other for other in dependents if other not in cyclic]:
        raise _build_dependents_error(name, blocking, replace=False)
    return [
        f"the counts of the documents that source {other!r} also had and {name!r} counts; to keep "
        f"them, first load the files of {other!r} again"
        for other in cyclic
    ]


def promote_parts(source: CountSource, parts: Iterable[Part]) -> CountSource:
    """Return `source` with the shared `parts` moved to its counted parts."""
    shared, promoted = list(source.shared_parts), tuple(parts)
    for part in promoted:
        shared.remove(part)
    # They go first, since the last part records the source's latest text column.
    return replace(source, parts=(*promoted, *source.parts), shared_parts=tuple(shared))


def reclaim_parts(
    payloads: FieldReader, transfers: Transfers, shared: Sequence[Part]
) -> tuple[Transfers, list[Part]]:
    """Return to a replaced source each inherited part that its new `shared` parts cover exactly.

    Returns the remaining transfers, and the parts of `shared` that the source still counts.
    """
    unmatched = [(part, count_ids(payloads, [part])) for part in shared if transfers]
    remaining: Transfers = defaultdict(list)
    reclaimed: list[Part] = []
    for recipient, parts in transfers.items():
        for part in parts:
            ids = count_ids(payloads, [part])
            subsets = [pair for pair in unmatched if pair[1] <= ids]
            if sum((item for _, item in subsets), Counter[int]()) == ids:
                reclaimed += [item for item, _ in subsets]
                unmatched = [pair for pair in unmatched if pair not in subsets]
            else:
                remaining[recipient].append(part)
    return dict(remaining), reclaimed


def _find_dependents(corpora: _Corpora, name: str) -> list[str]:
    """Return the other sources whose `dependencies` have a part of `name`."""
    fingerprints = {part.fingerprint for part in corpora[name].parts}
    return [
        other
        for other, source in corpora.items()
        if other != name and any(fingerprints.intersection(p.dependencies) for p in source.parts)
    ]


def _find_transitive_dependents(corpora: _Corpora, name: str) -> set[str]:
    visited: set[str] = set()
    pending = {name}
    while pending:
        dependents = set(_find_dependents(corpora, pending.pop()))
        pending |= dependents - visited
        visited |= dependents
    return visited


def _build_dependents_error(name: str, dependents: Sequence[str], *, replace: bool) -> StoreError:
    first, names = dependents[0], format_list(list(map(repr, dependents)))
    remedy = f"`store.add_corpus(paths, name={first!r})`"
    if replace:
        remedy = f"`store.add_corpus(paths, name={first!r}, replace=True)`"
    return StoreError(
        f"Source {name!r} counts documents that {names} also had, and their counts cannot be "
        "separated without the text, so nothing was changed. First load the same paths again with "
        f"{remedy}, which records those counts; or remove {first!r} first."
    )
