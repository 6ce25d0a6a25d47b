"""The tasks that run on the workers. Each is idempotent."""

import marshal
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import xxhash
from dask.sizeof import sizeof
from distributed import get_worker
from numpy.typing import NDArray

from graphstore.catalog import Settings
from graphstore.counts import PairCounts, sum_packed
from graphstore.errors import InputError
from graphstore.runtime.array_types import Hashes
from ingest.cluster.partitions import FileHead, Partition, find_head, read_partition, read_size
from ingest.cooccurrence import count_packed
from ingest.corpus.file_listing import InputFile
from ingest.deduplication.digests import DIGEST_LENGTH, digest_content
from ingest.deduplication.document_records import hash_content
from ingest.formats.documents import Content, DocumentLayout

_TOKEN_LENGTH = 6
_LINK_BYTES, _WORD_BYTES = 3, 100


class Scan(NamedTuple):
    """One `Digest` row for each document of a partition, and the documents' total length."""

    digests: Hashes
    length: int
    notices: list[str]

    @property
    def hashes(self) -> Hashes:
        return self.digests[:, 0]


class Span(NamedTuple):
    """A partition's documents from `first` up to `last`. `selected` has a bit for each."""

    partition: Partition
    first: int
    last: int
    selected: NDArray[np.uint8]
    digest: int


class CountResult(NamedTuple):
    counts: PairCounts
    notices: list[str]


@sizeof.register(CountResult)
def _estimate_size(result: CountResult) -> int:
    """Dask uses this estimate to move the smaller graph to the larger, and to spill to disk."""
    counts = result.counts
    return _LINK_BYTES * counts.weights.nnz + _WORD_BYTES * len(counts.vocabulary.words)


def digest_hashes(hashes: Hashes) -> int:
    return xxhash.xxh3_64_intdigest(hashes.astype("<u8").tobytes())


def estimate_length(content: Content) -> int:
    """Estimate the character count of `content`, as a measure of work."""
    return len(content) if isinstance(content, str) else _TOKEN_LENGTH * len(content)


def inspect_file(file: InputFile, layout: DocumentLayout) -> FileHead | None:
    _check_unchanged(file)
    return find_head(file, layout)


def scan_partitions(partitions: Sequence[Partition], layout: DocumentLayout) -> list[Scan | None]:
    """Return None for a range that fails: only the whole file gives an error's line number."""
    scans: list[Scan | None] = []
    for partition in partitions:
        _check_unchanged(partition.file)
        try:
            scans.append(_scan_partition(partition, layout))
        except InputError:
            if partition.head is None:
                raise
            scans.append(None)
    return scans


def count_files(spans: Sequence[Span], layout: DocumentLayout, settings: Settings) -> CountResult:
    contents = chain.from_iterable(_read_selected(span, layout) for span in spans)
    return _count_contents(contents, settings)


def count_texts(batch: bytes, settings: Settings) -> CountResult:
    return _count_contents(marshal.loads(zlib.decompress(batch)), settings)


def sum_results(*parts: CountResult) -> CountResult:
    notices = [notice for part in parts for notice in part.notices]
    return CountResult(sum_packed([part.counts for part in parts]), notices)


class _TaskMonitor:
    """A progress callback that collects the notices, and raises once the task is cancelled."""

    def __init__(self) -> None:
        self.notices: list[str] = []
        worker = get_worker()
        self._task = worker.state.tasks[worker.get_current_task()]

    def __call__(self, message: str, done: float | None = None, total: float | None = None) -> None:
        # Dask cannot interrupt a running task.
        if self._task.state == "cancelled":
            raise CancelledError
        if done is None:
            self.notices.append(message)


def _scan_partition(partition: Partition, layout: DocumentLayout) -> Scan:
    monitor, length = _TaskMonitor(), 0

    def digest_documents() -> Iterator[int]:
        nonlocal length
        for content in read_partition(partition, layout, monitor):
            length += estimate_length(content)
            yield from digest_content(content)

    digests = np.fromiter(digest_documents(), dtype=np.uint64).reshape(-1, DIGEST_LENGTH)
    return Scan(digests, length, monitor.notices)


def _read_selected(span: Span, layout: DocumentLayout) -> Iterator[Content]:
    file = span.partition.file
    _check_unchanged(file)
    hashes = np.zeros(span.last - span.first, dtype=np.uint64)
    selected = np.unpackbits(span.selected).data
    try:
        contents = read_partition(span.partition, layout, _TaskMonitor())
        for index, content in enumerate(islice(contents, span.first, span.last)):
            hashes[index] = hash_content(content)
            if selected[index]:
                yield content
    except InputError as error:
        # The first pass read it without error. The line number would refer to the range's copy.
        if error.line is not None:
            raise _build_changed_error(file) from None
        raise
    if digest_hashes(hashes) != span.digest:
        raise _build_changed_error(file)


def _count_contents(contents: Iterable[Content], settings: Settings) -> CountResult:
    monitor = _TaskMonitor()
    counts = count_packed(contents, settings.rules, window=settings.window, progress=monitor)
    return CountResult(counts, monitor.notices)


def _check_unchanged(file: InputFile) -> None:
    try:
        size = read_size(file)
    except (OSError, InputError) as error:
        reason = error.strerror if isinstance(error, OSError) else str(error).split(": ")[-1]
        raise InputError(
            f"cannot be read by the worker {get_worker().address} ({str(reason).rstrip('.')}), so "
            "nothing was loaded. Every worker needs it at this same path or URL; or else pipe it "
            "to `store.stack('-')`.",
            path=str(file.location),
        ) from None
    if file.size is not None and size != file.size:
        raise _build_changed_error(file)


def _build_changed_error(file: InputFile) -> InputError:
    return InputError(
        f"changed while it was being loaded, or the worker {get_worker().address} has another "
        "file there, so nothing was loaded. Load it again once nothing writes to it.",
        path=str(file.location),
    )
