"""Matching of files that the store has read before: copied, moved, or in another source."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping

from graphstore.catalog import CountSource
from ingest.deduplication import document_records as records
from ingest.deduplication.document_index import DocumentIndex
from ingest.deduplication.document_records import MODULUS, FileIndex, TextsByFile

# A file counts as moved if this fraction of its documents appears elsewhere; a few may be edited.
MOVED_FRACTION = 0.9


def find_repeated_source(
    file_fingerprints: Iterable[int], sources: Iterable[CountSource], store_files: FileIndex
) -> str | None:
    """Return a source that has exactly this content: as a whole, as one load, or file by file."""
    contents = Counter(fingerprint % MODULUS for fingerprint in file_fingerprints)
    total = sum(contents.elements()) % MODULUS
    for source in sources:
        if total in records.list_fingerprints(source):
            return source.name
    stored = store_files.contents
    if contents and all(len(stored[content]) >= copies for content, copies in contents.items()):
        return stored[next(iter(contents))][0]
    return None


def find_moved_texts(
    unclaimed: TextsByFile, incoming: Counter[int], skipped_files: Container[int]
) -> dict[int, list[int]]:
    """Map the texts of each missing file whose texts are in `incoming` to their old files.

    `unclaimed` has, for each file of a source, the texts that the load did not find in it.
    `skipped_files` have only skipped documents, as does the old path of a moved file.
    """
    missing = {file: +texts for file, texts in unclaimed.items()}
    matched = {
        file: texts
        for file, texts in missing.items()
        if texts and (texts & incoming).total() >= MOVED_FRACTION * texts.total()
    }
    # One equal text is no evidence of a move, unless most of the source moved with it.
    matched_size, missing_size = (
        sum(texts.total() for file, texts in files.items() if file not in skipped_files)
        for files in (matched, missing)
    )
    moved = defaultdict(list)
    # Each text's files are popped from the end, so those that count it go last.
    for file, texts in sorted(matched.items(), key=lambda item: item[0] not in skipped_files):
        if 2 * matched_size > missing_size or texts.total() > 1:
            for text in texts.elements():
                moved[text].append(file)
    return moved


def find_stored_texts(
    index: DocumentIndex, name: str, incoming: TextsByFile, incoming_counts: Mapping[int, int]
) -> TextsByFile:
    """Return the texts that other sources loaded from each path, unless it was since overwritten.

    `incoming` has each file's possible repeats, out of `incoming_counts` documents.
    """
    tables = defaultdict(list)
    for table in index.tables:
        if table.source != name:
            tables[table.source].append(table)
    counted: TextsByFile = defaultdict(Counter)
    loaded: TextsByFile = defaultdict(Counter)
    for group in tables.values():
        group_counted = index.count_by_file((t for t in group if t.role == "counted"), incoming)
        for file, texts in index.count_by_file(group, incoming).items():
            if records.is_same_file(texts, incoming[file], incoming_counts[file]):
                # Several sources may have loaded one copy, but only one counts it.
                loaded[file] |= texts
                counted[file] += group_counted.get(file, Counter())
    return {file: texts | counted[file] for file, texts in loaded.items()}
