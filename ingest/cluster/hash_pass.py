"""The first pass: workers hash every document, so that the new ones can be identified."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

from ingest.cluster import tasks
from ingest.cluster.partitions import FileHead, Partition
from ingest.cluster.session import Session
from ingest.cluster.tasks import Scan
from ingest.corpus.file_listing import InputFile
from ingest.formats.documents import DocumentLayout

# A task must amortize its messages and its sum, and be cheap to retry.
MIN_TASK_BYTES = 1 << 22
MAX_TASK_BYTES = 1 << 27
_TASKS_PER_THREAD = 2


def scan_files(
    session: Session, files: Sequence[InputFile], layout: DocumentLayout
) -> list[tuple[Partition, Scan]]:
    """Return the partitions of all `files` with their scans, in sequential reading order."""
    even_bytes = sum(file.size or 0 for file in files) // (_TASKS_PER_THREAD * session.thread_count)
    task_bytes = min(max(even_bytes, MIN_TASK_BYTES), MAX_TASK_BYTES)
    large = [file for file in files if (file.size or 0) > task_bytes]
    inspections = (((file, layout), 1) for file in large)
    results = session.run_tasks(tasks.inspect_file, inspections, "Partitioning files")
    heads = dict(zip(large, results, strict=True))
    partitions = {file: _partition_file(file, heads.get(file), task_bytes) for file in files}

    def run_scans(pending: list[Partition]) -> dict[Partition, Scan | None]:
        # A file of unknown size may be large.
        sizes = [task_bytes if part.file.size is None else part.size for part in pending]
        groups = group_by_size(pending, sizes, task_bytes)
        work = (((group, layout), size) for group, size in groups)
        scans = session.run_tasks(tasks.scan_partitions, work, "Reading on the workers")
        return dict(zip(pending, chain.from_iterable(scans), strict=True))

    scans = run_scans(list(chain.from_iterable(partitions.values())))
    failed = {part.file: [Partition(part.file)] for part, scan in scans.items() if scan is None}
    scans |= run_scans(list(chain.from_iterable(failed.values())))
    in_order = chain.from_iterable((partitions | failed).values())
    return [(part, scan) for part in in_order if (scan := scans[part])]


def group_by_size[Item](
    items: Iterable[Item], sizes: Iterable[float], limit: float
) -> Iterator[tuple[list[Item], float]]:
    """Yield maximal runs of `items` within `limit` (or single items), each with its total size."""
    group: list[Item] = []
    total = 0.0
    for item, size in zip(items, sizes, strict=True):
        if group and total + size > limit:
            yield group, total
            group, total = [], 0.0
        group.append(item)
        total += size
    if group:
        yield group, total


def _partition_file(file: InputFile, head: FileHead | None, task_bytes: int) -> list[Partition]:
    if head is None or file.size is None:
        return [Partition(file)]
    count = -(-file.size // task_bytes)
    offsets = (file.size * index // count for index in range(1, count))
    bounds = [0, *(offset for offset in offsets if offset >= head.size), file.size]
    return [Partition(file, head, start, end) for start, end in pairwise(bounds)]
