"""The overlap rule, which decides the documents of a load to count. See docs/duplicates.md."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from graphstore.catalog import DUPLICATE_POLICIES, CountSource
from graphstore.errors import InputError, format_list
from graphstore.progress import Progress, report_warning
from graphstore.runtime.array_types import Hashes
from ingest.deduplication import file_matching
from ingest.deduplication.document_index import CopiesByText, DocumentIndex
from ingest.deduplication.document_records import FieldReader, FileIndex, claim_text, hash_content
from ingest.deduplication.shared_documents import Candidate, CopyMatcher, SharedGroup

# A file with this percentage of its tokens in documents that the store has is an overlap.
OVERLAP_PERCENT = 5


@dataclass(slots=True)
class FileTotals:
    """Totals over one file of a load. `fingerprint` is the sum of its documents' hashes."""

    origin: str
    document_count: int = 0
    token_count: int = 0
    fingerprint: int = 0


@dataclass
class Decision:
    """The outcome for a load's candidates."""

    counted: list[Candidate] = field(default_factory=list)
    # Skipped because another source counts them.
    shared_groups: list[SharedGroup] = field(default_factory=list)
    # Skipped because this source has them from another file.
    skipped: list[Candidate] = field(default_factory=list)
    # The source's documents that were loaded under other paths: (file, text) to new files.
    moves: dict[tuple[int, int], list[int]] = field(default_factory=lambda: defaultdict(list))
    # The other sources that count some of the skipped documents.
    owners: set[str] = field(default_factory=set)
    # A source that has exactly the load's content.
    repeated_source: str | None = None
    # The repeats among `counted`: in files under the overlap threshold, and in overlaps.
    minor_repeat_count: int = 0
    overlap_repeat_count: int = 0

    def report_duplicates(self, progress: Progress) -> None:
        if self.owners:
            owners = format_list(list(map(repr, sorted(self.owners))))
            progress(f"Documents that are already counted in {owners} are not counted again.")
        if count := self.overlap_repeat_count:
            progress(f"Counted {count:,} documents again, because of `on_duplicate='count'`.")
        if count := self.minor_repeat_count:
            problem = f"{count:,} documents repeat ones from other files, and were counted again"
            reason = f"they have under {OVERLAP_PERCENT}% of their files' tokens"
            report_warning(progress, f"{problem}: {reason}.")


def check_policy(on_duplicate: object) -> None:
    if on_duplicate not in DUPLICATE_POLICIES:
        choices = ", ".join(map(repr, DUPLICATE_POLICIES))
        raise InputError(f"on_duplicate is {on_duplicate!r}. Use one of {choices}.")


class OverlapDetector:
    """Compares one load into the source `name` with the documents of `sources`.

    `inherited_ids` are documents that `name` counted until this load replaced it, and that now
    belong to other sources. Loading them again is not an overlap.
    With no store, `payloads` is None.
    """

    def __init__(
        self,
        payloads: FieldReader | None,
        sources: Mapping[str, CountSource],
        name: str,
        on_duplicate: str,
        inherited_ids: frozenset[int] = frozenset(),
    ) -> None:
        check_policy(on_duplicate)
        self.name, self._sources = name, sources
        self._on_duplicate, self._inherited_ids = on_duplicate, inherited_ids
        self.index = DocumentIndex(payloads, sources.values())
        self.store_files = FileIndex(payloads, sources.values())
        source_tables = [table for table in self.index.tables if table.source == name]
        # For each of the source's files, the texts that this load has not yet matched in it.
        self.unclaimed = self.index.count_by_file(source_tables)
        # Standard input and iterables have no path, so each load gets a distinct file hash.
        sums = (table.fields["hashes"].sum() for table in source_tables)
        self.stream_file = hash_content([name, *map(str, sums)])
        self.files: dict[int, FileTotals] = {}
        # Maps the NFC hash of each non-NFC text of the load to its exact hash.
        self.aliases: dict[int, int] = {}

    def decide_candidates(
        self, candidates: Sequence[Candidate], new_files: Hashes, new_hashes: Hashes
    ) -> Decision:
        """Apply the rule, given the load's other new documents. Raises InputError on a refusal."""
        decision = Decision()
        copies, new_texts = self._resolve_forms(candidates, new_files, new_hashes)
        if self.unclaimed.keys().isdisjoint(self.files):
            fingerprints = (totals.fingerprint for totals in self.files.values())
            decision.repeated_source = file_matching.find_repeated_source(
                fingerprints, self._sources.values(), self.store_files
            )
        by_file: dict[int, list[Candidate]] = defaultdict(list)
        for row in candidates:
            if not claim_text(self.unclaimed.get(row.file), row.text):
                by_file[row.file].append(row)
        incoming = {file: Counter(row.text for row in rows) for file, rows in by_file.items()}
        sizes = Counter(new_files.tolist()) + Counter({f: len(r) for f, r in by_file.items()})
        stored = file_matching.find_stored_texts(self.index, self.name, incoming, sizes)
        moved = self._find_moved_texts(row.text for rows in by_file.values() for row in rows)
        matcher = CopyMatcher(self.index, self.name, copies, self._inherited_ids)
        overlaps: list[tuple[int, list[Candidate]]] = []
        for file, totals in self.files.items():
            new, repeats = [], []
            # A file's n-th copy of a text is a repeat only if the store counts n copies or more.
            positions: Counter[int] = Counter()
            for row in by_file.get(file, ()):
                positions[row.text] += 1
                row.position = positions[row.text] + matcher.claimed[file, row.text]
                if row.position > matcher.counted[row.text]:
                    new.append(row)
                elif claim_text(stored.get(file), row.text) or matcher.is_inherited(row.text):
                    matcher.share_candidate(row)
                elif moved.get(row.text):
                    earlier_file = moved[row.text].pop()
                    if file != self.stream_file:
                        decision.moves[earlier_file, row.text].append(file)
                elif decision.repeated_source:
                    matcher.share_candidate(row)
                else:
                    repeats.append(row)
            if 100 * sum(row.token_count for row in repeats) < OVERLAP_PERCENT * totals.token_count:
                decision.minor_repeat_count += len(repeats)
                new += repeats
            elif self._on_duplicate == "count":
                decision.overlap_repeat_count += len(repeats)
                new += repeats
            else:
                overlaps.append((file, repeats))
                for row in repeats:
                    matcher.skip_candidate(row)
            decision.counted += new
            matcher.add_counted([*new_texts.get(file, ()), *(row.text for row in new)])
        if overlaps and self._on_duplicate != "skip":
            raise InputError(self._describe_overlaps(overlaps, copies, incoming, new_texts))
        decision.owners = matcher.owners
        if decision.repeated_source != self.name:
            decision.skipped = matcher.skipped
        # An exact copy of a source creates no source, so it needs no shared parts.
        has_new = bool(len(new_hashes) or decision.counted or self._inherited_ids)
        if has_new or self.name in self._sources or not decision.repeated_source:
            decision.shared_groups = matcher.build_groups()
        return decision

    def _find_moved_texts(self, candidate_texts: Iterable[int]) -> dict[int, list[int]]:
        tables = [table for table in self.index.tables if table.source == self.name]
        skipped = self.index.count_by_file(table for table in tables if table.role == "skipped")
        incoming = Counter(candidate_texts)
        # A missing file's texts may also appear in files that the source has recorded as skipped.
        for file in skipped.keys() & self.files.keys():
            incoming.update(skipped[file] - self.unclaimed[file])
        skipped_files = set(skipped)
        for table in tables:
            if skipped_files and table.role != "skipped":
                skipped_files.difference_update(np.unique(table.fields["files"]).tolist())
        return file_matching.find_moved_texts(self.unclaimed, incoming, skipped_files)

    def _resolve_forms(
        self, candidates: Sequence[Candidate], new_files: Hashes, new_hashes: Hashes
    ) -> tuple[CopiesByText, dict[int, list[int]]]:
        """Set each candidate's `text` to the hash of the Unicode form in which it was first seen.

        Returns the store's copies of those texts, and the load's new texts by file.
        """
        aliases = self.aliases | self.index.aliases

        def get_forms(row: Candidate) -> tuple[int, ...]:
            return row.text, row.composed, aliases.get(row.composed, row.text), row.decomposed

        forms = {form for row in candidates for form in get_forms(row)}
        copies = self.index.find_copies(forms)
        rows = np.isin(new_hashes, np.fromiter(forms, np.uint64, len(forms)))
        new_texts: dict[int, list[int]] = defaultdict(list)
        for file, text in zip(new_files[rows].tolist(), new_hashes[rows].tolist(), strict=True):
            new_texts[file].append(text)
        seen = {*copies, *new_hashes[rows].tolist()}
        for row in candidates:
            text = next((form for form in get_forms(row) if form in seen), row.text)
            self.files[row.file].fingerprint += text - row.text
            row.text = text
            seen.add(text)
            if text != row.composed:
                self.aliases[row.composed] = aliases[row.composed] = text
        return copies, new_texts

    def _describe_overlaps(
        self,
        overlaps: Sequence[tuple[int, Sequence[Candidate]]],
        copies: CopiesByText,
        incoming: Mapping[int, Counter[int]],
        new_texts: Mapping[int, Sequence[int]],
    ) -> str:
        file, repeats = overlaps[0]
        totals, texts = self.files[file], {row.text for row in repeats}
        # Maps each file's or source's description to the number of `texts` that it has.
        owners: Counter[str] = Counter()
        for other, other_totals in self.files.items():
            if other == file:
                break
            shared = texts.intersection([*incoming.get(other, ()), *new_texts.get(other, ())])
            owners[other_totals.origin or "the input"] += len(shared)
        sources: Counter[str] = Counter()
        for text in texts:
            tables = (self.index.tables[copy.table_index] for copy in copies.get(text, ()))
            sources.update({table.source for table in tables if table.role == "counted"})
        owners.update({f"source {name!r}": count for name, count in sources.items()})
        percent = 100 * sum(row.token_count for row in repeats) // totals.token_count
        names = format_list([owner for owner, _ in (+owners).most_common()], 3)
        extent = f"{len(repeats):,} of its {totals.document_count:,} documents"
        message = f"{totals.origin or 'The input'} overlaps {names}: {extent}"
        message += f", with {percent}% of its tokens, would count twice."
        if others := [self.files[other].origin or "the input" for other, _ in overlaps[1:]]:
            message += f" Other files that overlap: {format_list(others, 3)}."
        message += (
            " Nothing was loaded. Pass `on_duplicate='skip'` to count those documents once, or "
            "`on_duplicate='count'` to count them again. "
            "`store.configure(on_duplicate='skip')` makes that a store's default."
        )
        for name, count in sources.most_common(1):
            is_copy = count >= file_matching.MOVED_FRACTION * self._sources[name].documents
            if is_copy and name != self.name:
                remedy = f"pass `name={name!r}` to add only the new documents to it"
                message += f" If this is a later copy of that source, {remedy}."
        return message
