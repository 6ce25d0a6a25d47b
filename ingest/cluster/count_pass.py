"""The second pass: workers count the new documents, and sum their graphs in a tree."""

import marshal
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import tee
from pathlib import Path

import numpy as np
from distributed import Future

from graphstore.catalog import Settings
from graphstore.counts import PairCounts
from graphstore.progress import report_warning
from graphstore.runtime.array_types import Mask
from ingest.cluster import hash_pass, tasks
from ingest.cluster.hash_pass import group_by_size, scan_files
from ingest.cluster.partitions import Partition
from ingest.cluster.session import Session, Work
from ingest.cluster.tasks import Scan, Span
from ingest.corpus.file_listing import InputFile
from ingest.deduplication.document_filter import DocumentFilter, to_builtin
from ingest.formats.documents import Content, DocumentLayout

# Each sum sorts its operands' words again, so the tree has a high fan-in.
GRAPHS_PER_SUM = 8
# Compressed, a batch stays under the size at which Dask warns of a large task.
BATCH_LENGTH = 1 << 23
_STAGE = "Counting on the workers"

# A partition, its scan, and a mask of the documents to count.
_Selection = tuple[Partition, Scan, Mask]


def count_files(
    session: Session, files: list[InputFile], document_filter: DocumentFilter, settings: Settings
) -> list[PairCounts]:
    """Return the graph of each batch of `document_filter`. Only hashes reach this machine."""
    layout = document_filter.layout
    scans = scan_files(session, list(map(_make_absolute, files)), layout)
    for notice in dict.fromkeys(notice for _, scan in scans for notice in scan.notices):
        report_warning(session.progress, notice)
    session.progress("Finding the new documents", 0)
    ends = np.cumsum([len(scan.digests) for _, scan in scans])
    rows = ((partition.file.origin, row) for partition, scan in scans for row in scan.digests)
    documents = ((origin, tuple(row.tolist()), index) for index, (origin, row) in enumerate(rows))
    graphs = []
    for batch in document_filter.split_items(documents):
        selected = np.zeros(ends[-1], dtype=np.bool_)
        selected[np.fromiter(batch, dtype=np.int64)] = True
        masks = np.split(selected, ends[:-1])
        selections = [(*pair, mask) for pair, mask in zip(scans, masks, strict=True) if mask.any()]
        graphs.append(_count_selected(session, selections, layout, settings))
    return graphs


def _make_absolute(file: InputFile) -> InputFile:
    path = file.location
    return file._replace(location=path.absolute()) if isinstance(path, Path) else file


def _count_selected(
    session: Session, selections: list[_Selection], layout: DocumentLayout, settings: Settings
) -> PairCounts:
    lengths = [scan.length * float(mask.mean()) for _, scan, mask in selections]
    task_length = max(sum(lengths) / session.thread_count, hash_pass.MIN_TASK_BYTES)
    spans: list[Span] = []
    sizes: list[float] = []
    for selection, length in zip(selections, lengths, strict=True):
        # Each span reads its partition from the start, so there are no more spans than threads.
        new_spans = list(_split_spans(*selection, count=max(1, round(length / task_length))))
        spans += new_spans
        sizes += [length / len(new_spans)] * len(new_spans)
    groups = group_by_size(spans, sizes, min(task_length, hash_pass.MAX_TASK_BYTES))
    work = (((group, layout, settings), size) for group, size in groups)
    return _count_and_sum(session, tasks.count_files, work, sum(sizes))


def count_texts(session: Session, contents: Iterable[Content], settings: Settings) -> PairCounts:
    """Count documents that only this machine has, sending them to the workers in batches."""
    items, measured = tee(contents)
    lengths = map(tasks.estimate_length, measured)
    batches = group_by_size(map(to_builtin, items), lengths, BATCH_LENGTH)
    work = (((zlib.compress(marshal.dumps(batch), 1), settings), size) for batch, size in batches)
    return _count_and_sum(session, tasks.count_texts, work, None)


def _split_spans(partition: Partition, scan: Scan, mask: Mask, count: int) -> Iterator[Span]:
    for indices in np.array_split(np.flatnonzero(mask), count):
        if len(indices):
            first, last = int(indices[0]), int(indices[-1]) + 1
            digest = tasks.digest_hashes(scan.hashes[first:last])
            yield Span(partition, first, last, np.packbits(mask[first:last]), digest)


def _count_and_sum(
    session: Session, task: Callable[..., tasks.CountResult], work: Work, total: float | None
) -> PairCounts:
    """Sum graphs as they complete, which frees them. Integer sums are exact in any order."""
    # Maps a running task to its height in the tree and the length of its text.
    running: dict[Future, tuple[int, float]] = {}
    finished: dict[int, list[Future]] = defaultdict(list)
    done = 0.0

    def collect_result() -> None:
        nonlocal done
        if total is not None:
            session.progress(_STAGE, done, total)
        future = session.wait_for_task()
        height, size = running.pop(future)
        done += size
        finished[height].append(future)
        if len(finished[height]) == GRAPHS_PER_SUM:
            parent = session.submit(tasks.sum_results, *finished.pop(height), priority=1)
            running[parent] = height + 1, 0

    for arguments, size in work:
        running[session.submit(task, *arguments)] = 0, size
        # Backpressure: queued texts occupy the scheduler's memory.
        while total is None and len(running) > 2 * session.thread_count:
            collect_result()
    total = done + sum(size for _, size in running.values())
    while running:
        collect_result()
    session.progress("Adding up on the workers", 0)
    remaining = [future for height in sorted(finished) for future in finished.pop(height)]
    while len(remaining) > 1:
        operands = remaining[:GRAPHS_PER_SUM]
        remaining[:GRAPHS_PER_SUM] = [session.submit(tasks.sum_results, *operands)]
    counted = session.fetch_result(remaining[0]) if remaining else tasks.sum_results()
    for notice in counted.notices:
        report_warning(session.progress, notice)
    return counted.counts
