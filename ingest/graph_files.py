"""Conversion of a weighted edge list to co-occurrence counts."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu

from graphstore.counts import UNIT, PairCounts, Vocabulary, find_indices
from graphstore.errors import InputError
from graphstore.interop.edges import CO_OCCURS, EDGE_TYPES
from graphstore.progress import Progress, ignore_progress, report_warning
from graphstore.runtime.array_types import Indices, Integers, Mask
from graphstore.text import MAX_WORD_LENGTH, TextRules
from ingest.formats.edge_lists import Edge, EdgeColumns, read_edges
from ingest.formats.files import PathName, open_bytes
from ingest.formats.rows import parse_number

# Limit on the sum of a file's weights. Twice this, in UNITs, is half of the int64 range, which
# leaves headroom for other sources.
MAX_TOTAL_WEIGHT = 10**10

_PROGRESS_INTERVAL = 100_000


class _Edges(NamedTuple):
    """Endpoints as indices into `terms`, weights in UNITs, and line numbers; shape (edges,)."""

    terms: list[str]
    sources: Integers
    targets: Integers
    weights: Integers
    lines: Integers


def read_graph(
    path: PathName,
    rules: TextRules,
    *,
    min_count: int = 5,
    window: int = 10,
    source_column: str | None = None,
    target_column: str | None = None,
    weight_column: str | None = None,
    encoding: str | None = None,
    progress: Progress = ignore_progress,
) -> PairCounts:
    """Read an undirected graph from CSV, TSV, Parquet or GraphML.

    Repeated pairs are summed, unless the file lists every pair in both directions with equal
    weight. An edge has no distance, so `near` equals `weights`. A word's count is
    strength / (2 Σ 1/d) for d up to `window`, but at least `min_count`, so every word is kept.
    """
    columns = EdgeColumns(source_column, target_column, weight_column)
    with open_bytes(path) as stream:
        edges = _index_edges(read_edges(stream, columns, encoding), progress)
    spellings = [rules.normalize(term) for term in edges.terms]
    words = sorted(set(spellings))
    indices = find_indices(spellings, words)
    sources, targets = indices[edges.sources], indices[edges.targets]
    unusable = np.array([not word or word in rules.stop_words for word in words], dtype=bool)
    keep_mask = np.ones(len(sources), dtype=bool)
    for reason, skip_mask in {
        "from a word to itself": sources == targets,
        f"of weight zero, or under {0.5 / UNIT:.1g}": edges.weights == 0,
        "with a stop word or an invisible one": unusable[sources] | unusable[targets],
    }.items():
        if len(lines := edges.lines[skip_mask & keep_mask]):
            message = f"Skipped {len(lines):,} edge(s) {reason}, the first on line {lines[0]}."
            report_warning(progress, message)
        keep_mask &= ~skip_mask
    if not keep_mask.any():
        hint = "Each row needs two words and an optional positive weight, as in: cat,dog,2.5"
        raise InputError(f"has no edge between two different words. {hint}", path=path)
    # Test for symmetry before normalization merges any words.
    raw = _build_matrix(edges.weights, edges.sources, edges.targets, keep_mask, len(edges.terms))
    if (raw != raw.T).nnz == 0:
        progress("Every pair is listed both ways with one weight, so each is counted once.")
        keep_mask &= edges.sources < edges.targets
    directed = _build_matrix(edges.weights, sources, targets, keep_mask, len(words))
    return _build_counts(words, directed + directed.T, min_count, window)


def _index_edges(edges: Iterable[Edge], progress: Progress) -> _Edges:
    terms: dict[str, int] = {}
    fields, unweighted, total = array("q"), array("q"), 0.0
    skipped: Counter[str] = Counter()
    for edge_count, edge in enumerate(edges):
        if edge_count % _PROGRESS_INTERVAL == 0:
            progress("Reading edges", edge_count)
        if edge.relation != CO_OCCURS and edge.relation in EDGE_TYPES:
            skipped[edge.relation] += 1
            continue
        weight = _parse_weight(edge)
        if not edge.weight:
            unweighted.append(edge.line)
        total += weight
        if total > MAX_TOTAL_WEIGHT:
            problem = f"with {edge.weight or 1}, the weights add up to over {MAX_TOTAL_WEIGHT:,}"
            raise InputError(f"{problem}. Divide them all by a constant.", line=edge.line)
        for term in (edge.source, edge.target):
            if not 0 < len(term) <= MAX_WORD_LENGTH:
                problem = f"an edge needs two words of 1 to {MAX_WORD_LENGTH} characters"
                raise InputError(f"{problem}, not {_format_edge(edge)}.", line=edge.line)
            fields.append(terms.setdefault(term, len(terms)))
        fields.extend((round(weight * UNIT), edge.line))
    for relation, count in skipped.items():
        message = f"Skipped {count:,} {relation} edge(s), which are not co-occurrences."
        report_warning(progress, message)
    table = np.frombuffer(fields, np.int64).reshape(-1, 4)
    if 0 < len(unweighted) < len(table):
        message = f"Gave weight 1 to {len(unweighted):,} edge(s) with none"
        report_warning(progress, f"{message}, the first on line {unweighted[0]}.")
    return _Edges(list(terms), *table.T)


def _parse_weight(edge: Edge) -> float:
    weight = parse_number(edge.weight) if edge.weight else 1.0
    if weight is None or not 0 <= weight < math.inf:
        hint = "Use a finite number, zero or more, with no thousands separator."
        message = f"the weight of {_format_edge(edge)} is {edge.weight[:40]!r}. {hint}"
        raise InputError(message, line=edge.line)
    return weight


def _format_edge(edge: Edge) -> str:
    return f"{edge.source[:40]!r} and {edge.target[:40]!r}"


def _build_matrix(
    weights: Integers, rows: Indices, columns: Indices, mask: Mask, size: int
) -> csr_array:
    coordinates = rows[mask].astype(np.int32), columns[mask].astype(np.int32)
    return csr_array((weights[mask], coordinates), (size, size))


def _build_counts(words: list[str], matrix: csr_array, min_count: int, window: int) -> PairCounts:
    strengths = matrix.sum(axis=1)
    linked = strengths > 0
    weights = triu(matrix[linked][:, linked], format="csr").sorted_indices()
    token_strength = 2 * sum(UNIT / distance for distance in range(1, window + 1))
    counts = np.rint(strengths[linked] / token_strength).astype(np.int64)
    counts = np.maximum(counts, max(min_count, 1))
    vocabulary = Vocabulary(list(compress(words, linked)), counts, strengths[linked])
    return PairCounts(vocabulary, weights, weights)
