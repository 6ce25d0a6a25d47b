"""Estimation of a corpus's graph size from a sample of its files."""

from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from graphstore.catalog import Settings
from ingest.cooccurrence import count_packed
from ingest.corpus.file_listing import InputFile
from ingest.corpus.file_reader import read_files
from ingest.formats.documents import Content, DocumentLayout

SAMPLE_CHARACTERS = 12_000_000
_PROBE_COUNT = 8
# Readers buffer several megabytes, so the characters per byte converge only after many more.
_PROBE_CHARACTERS = 16_000_000
# Words and links grow as powers of the token count, and the exponents decay slowly: from 5 M to 40
# M tokens of Wikipedia, they are over 0.9 of those at 1 M. The estimate must be a lower bound.
_EXPONENT_DECAY = 0.85


class GraphSize(NamedTuple):
    """Counts of all `words`, of those `common` enough for a node, and of `links` among all."""

    words: float = 0
    common: float = 0
    links: float = 0


def estimate_graph_size(
    files: list[InputFile], layout: DocumentLayout, settings: Settings
) -> GraphSize:
    """Return a lower estimate, assuming that each file's start is representative of it."""
    ends = np.cumsum([file.size or 0 for file in files])
    # Files are sampled by size, so that images among the texts contribute no characters.
    probes = np.searchsorted(ends, (np.arange(_PROBE_COUNT) + 0.5) / _PROBE_COUNT * ends[-1])
    sample: list[Content] = []
    characters = 0.0
    for index, hits in zip(*np.unique(probes, return_counts=True), strict=True):
        fraction = hits / _PROBE_COUNT
        contents, density = _sample_file(files[index], layout, int(fraction * SAMPLE_CHARACTERS))
        sample += contents
        characters += fraction * ends[-1] * density
    quarter = [content[: len(content) // 4] for content in sample]
    if len(sample) >= 100:
        # Truncating short documents would remove a disproportionate fraction of their links.
        quarter = sample[::4]
    small_tokens, small = _measure_graph(quarter, settings)
    large_tokens, large = _measure_graph(sample, settings)
    if not (0 < small_tokens < large_tokens and all(small)):
        return large
    exponents = np.log(np.divide(large, small)) / np.log(large_tokens / small_tokens)
    growth = max(1, characters / sum(map(_count_characters, sample)))
    words, common, links = large * growth ** (_EXPONENT_DECAY * exponents.clip(max=1))
    return GraphSize(words, min(common, words), min(links, words**2 / 2))


def _sample_file(
    file: InputFile, layout: DocumentLayout, limit: int
) -> tuple[list[Content], float]:
    """Return about `limit` characters from the start of `file`, and its characters per byte."""
    positions: list[float] = []

    def record_position(message: str, done: float | None = None, total: Any = None) -> None:
        positions.append(done or 0)

    contents: list[Content] = []
    characters, first_position = 0, 0.0
    documents: Any = read_files([file], layout, record_position)
    with closing(documents):
        for document in documents:
            if not contents:
                first_position = max(positions, default=0)
            if characters < limit:
                contents.append(document.content[:limit])
            characters += _count_characters(document.content)
            if characters >= _PROBE_CHARACTERS:
                break
    # A format that is not read sequentially reports no position, so the whole size is used.
    position = max(positions, default=0)
    return contents, characters / (position if position > first_position else file.size or 1)


def _count_characters(content: Content) -> int:
    return len(content) if isinstance(content, str) else sum(map(len, content)) + len(content)


def _measure_graph(contents: list[Content], settings: Settings) -> tuple[int, GraphSize]:
    graph = count_packed(contents, settings.rules, window=settings.window)
    counts = graph.vocabulary.counts
    common = int((counts >= settings.min_count).sum())
    return int(counts.sum()), GraphSize(len(counts), common, graph.weights.nnz)
