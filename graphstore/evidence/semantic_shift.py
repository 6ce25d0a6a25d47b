"""`compare`: the words whose usage differs most between two sources. See docs/compare.md."""

from collections.abc import Sequence
from functools import partial
from itertools import filterfalse
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from graphstore.catalog import Catalog, CountSource
from graphstore.counts import PairCounts, Vocabulary
from graphstore.errors import InputError, UnknownWordError
from graphstore.evidence.cache import BYTES_PER_WORD, get_cache
from graphstore.evidence.context_reader import bisect_word, list_graph_keys
from graphstore.evidence.joint_svd import CorpusEmbedding
from graphstore.evidence.records import Comparison, Shift
from graphstore.evidence.significance import Shifts, measure_shifts
from graphstore.progress import Progress, ignore_progress
from graphstore.runtime.fork_handlers import defer_forks
from graphstore.search.fuzzy_match import suggest_spellings
from graphstore.storage.graph_reader import GraphReader
from graphstore.storage.readable_store import ReadableStore

MIN_CONFIDENCE = 0.8
MIN_COUNT = 20

_NEIGHBOR_COUNT = 6
# Lower trust indicates boilerplate, which is excluded from the neighbors.
_MIN_TRUST = 0.5


class _CachedShifts(NamedTuple):
    """Two sources' vocabularies, the shifts of their common words, and each word's rank."""

    vocabularies: list[Vocabulary]
    shifts: Shifts
    ranks: dict[str, int]

    @property
    def nbytes(self) -> int:
        words = len(self.ranks) + sum(len(vocabulary.words) for vocabulary in self.vocabularies)
        return words * (BYTES_PER_WORD + 16) + sum(side.unit.nbytes for side in self.shifts.sides)


def compare_sources(
    store: ReadableStore,
    first: str,
    second: str,
    *,
    k: int = 20,
    words: str | Sequence[str] | None = None,
    min_confidence: float = MIN_CONFIDENCE,
    min_count: int = MIN_COUNT,
    progress: Progress = ignore_progress,
) -> Comparison:
    """Return up to `k` words whose usage differs between two sources with `min_confidence`.

    If `words` is given, report those instead. A word is compared if each source has it `min_count`
    times. Results are cached until either source changes.
    """
    for option, value in (("k", k), ("min_count", min_count)):
        if not isinstance(value, Integral) or value < 1:
            raise InputError(f"{option} must be a whole number from 1 up, not {value!r}.")
    if not (isinstance(min_confidence, Real) and 0 <= min_confidence <= 1):
        raise InputError(f"min_confidence must be from 0 to 1, not {min_confidence!r}.")
    # Sorted, so that both argument orders share one cache entry and give the same result.
    names = sorted([first, second])
    sides = slice(None, None, 1 if names[0] == first else -1)

    def read_shifts(catalog: Catalog) -> _CachedShifts:
        sources = [_get_corpus(catalog, name) for name in names]
        if first == second:
            raise InputError(f"{first!r} is given twice. Name two different sources.")
        keys = [list_graph_keys(source) for source in sources]
        name = ("shifts", min_count, len(keys[0]))
        build = partial(_read_shifts, GraphReader(store.payloads), sources, min_count, progress)
        return get_cache(store, catalog).get_or_build(name, keys[0] + keys[1], build)

    vocabularies, shifts, rank_by_word = store.read_blocks(read_shifts)
    significant = np.flatnonzero(shifts.confidence >= min_confidence)
    ranks, notes = significant[:k].tolist(), []
    if words:
        words = [words] if isinstance(words, str) else words
        keys = dict.fromkeys(_resolve_word(word, store.catalog, vocabularies) for word in words)
        ranks = [rank_by_word[word] for word in keys if word in rank_by_word]
        for word in filterfalse(rank_by_word.__contains__, keys):
            counts = [_get_count(word, vocabulary) for vocabulary in vocabularies[sides]]
            notes.append(
                f"{word!r} is not compared: {first!r} has it {counts[0]:,} times and {second!r} "
                f"{counts[1]:,}. It takes {min_count:,} uses in each, near words that both have."
            )
    elif not rank_by_word:
        notes.append(
            f"The two sources have too few words in common that each uses {min_count:,} "
            "times. Load more text, or lower `min_count=`."
        )
    elif not ranks:
        notes.append(
            f"No word differs with confidence {min_confidence:g}. "
            "`min_confidence=0` lists the largest differences."
        )
    results = [_build_shift(shifts, rank, sides) for rank in ranks]
    return Comparison(first, second, len(rank_by_word), len(significant), results, notes)


def _get_corpus(catalog: Catalog, name: str) -> CountSource:
    source = catalog.get_source(name)
    if not isinstance(source, CountSource):
        corpora = ", ".join(map(repr, sorted(catalog.corpora))) or "none"
        raise InputError(f"{name!r} is a dictionary, not a corpus. The store's corpora: {corpora}.")
    return source


def _read_shifts(
    graphs: GraphReader, sources: Sequence[CountSource], min_count: int, progress: Progress
) -> _CachedShifts:
    stored = [[part.graph for part in source.parts] for source in sources]
    counts = []
    for done, parts in enumerate(stored):
        progress("Comparing the sources", done, 3)
        counts.append(graphs.read_total(parts, min_count))
    if not all(source.is_text for source in sources):
        # An imported graph has no near band to compare with a corpus's.
        counts = [PairCounts(graph.vocabulary, graph.weights, graph.weights) for graph in counts]
    progress("Comparing the sources", 2, 3)
    shifts = measure_shifts(*counts)
    progress("Comparing the sources", 3, 3)
    words = counts[0].vocabulary.words
    ranks = {words[row]: rank for rank, row in enumerate(shifts.rows[0].tolist())}
    return _CachedShifts(list(map(graphs.read_vocabulary, stored)), shifts, ranks)


def _resolve_word(word: str, catalog: Catalog, vocabularies: Sequence[Vocabulary]) -> str:
    if not isinstance(word, str):
        raise InputError(f"A word must be one string, not {word!r}.")
    for spelling in (word, catalog.settings.rules.normalize(word)):
        if any(_get_count(spelling, vocabulary) for vocabulary in vocabularies):
            return spelling
    words = [v.words[row] for v in vocabularies for row in np.argsort(-v.counts).tolist()]
    suggestions = suggest_spellings(word, list(dict.fromkeys(words)))
    raise UnknownWordError(f"{word!r} is in neither source.", suggestions)


def _get_count(word: str, vocabulary: Vocabulary) -> int:
    row = bisect_word(word, vocabulary.words)
    return 0 if row < 0 else int(vocabulary.counts[row])


def _build_shift(shifts: Shifts, rank: int, sides: slice) -> Shift:
    (first, second), (i, j) = shifts.sides[sides], shifts.rows[sides, rank]
    scores = float(shifts.change[rank]), float(shifts.confidence[rank])
    counts = int(first.vocabulary.counts[i]), int(second.vocabulary.counts[j])
    neighbors = _find_neighbors(first, i), _find_neighbors(second, j)
    return Shift(first.vocabulary.words[i], *scores, *counts, *neighbors)


@defer_forks()
def _find_neighbors(corpus: CorpusEmbedding, row: int) -> list[str]:
    cosines = corpus.unit @ corpus.unit[row] * (corpus.trust > _MIN_TRUST)
    cosines[row] = 0
    best = np.argpartition(-cosines, min(_NEIGHBOR_COUNT, len(cosines) - 1))[:_NEIGHBOR_COUNT]
    best = best[np.argsort(-cosines[best])]
    return [corpus.vocabulary.words[other] for other in best[cosines[best] > 0]]
