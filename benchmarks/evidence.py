"""Benchmarks of the faithfulness of `explain`, the error rates of `compare`, and their speed."""

import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.bench import SEEDS, Bench, print_table
from embedders import stack
from embedders.evaluation.holdout_refit import remove_links
from embedders.methods.spectral import Spectral
from graphstore import TextRules, WordGraph, WordStore
from graphstore.counts import PairCounts, find_indices, sum_counts
from graphstore.evidence.explaining import explain_words
from graphstore.evidence.semantic_shift import MIN_CONFIDENCE, MIN_COUNT, compare_sources
from graphstore.evidence.significance import measure_shifts
from graphstore.runtime.array_types import Array, Indices, Matrix
from ingest.cooccurrence import count_corpus
from ingest.corpus.corpora import read_corpus

Links = list[tuple[int, int]]
Documents = list[list[str]]

PAIR_COUNT = 150
PLANTED_COUNT = 20
# Frequent enough for a measurable shift, and rare enough to exclude stop words.
COUNT_RANGE = (50, 3000)
LANGUAGES = {"20 Newsgroups": "en", "Ohsumed": "en", "Ukrainian": "uk", "Wikipedia 2": "en"}


def benchmark_faithfulness(bench: Bench) -> None:
    for corpus in ("20 Newsgroups", "Ukrainian"):
        with bench.open_store(f"explain {corpus}") as store:
            stack(store, bench.get_paths(corpus), name="text", language=LANGUAGES[corpus])
            benchmark_deletions(store, "embedding", corpus)


def benchmark_deletions(store: WordStore, space: str, title: str) -> None:
    """Delete both words' links to the ten shared contexts, or to controls, and refit."""
    graph = store.subgraph(store.catalog.space(space).current.config.sources)
    matrix, rng = Spectral().fit(graph).matrix, np.random.default_rng(0)
    pairs = _sample_neighbor_pairs(graph, matrix, rng)
    strategies: dict[str, Callable[..., Iterator[tuple[int, int]]]] = {
        "the named contexts": _select_reported,
        "random links, each of like weight": _sample_equal_weights,
        "random links, of the same total weight": _sample_equal_total,
        "random shared contexts, of the same total weight": _sample_shared_equal_total,
    }
    links: dict[str, Links] = {strategy: [] for strategy in strategies}
    for pair in pairs:
        explanation = explain_words(store, *(graph.words[row] for row in pair), space=space)
        reported = find_indices([context.word for context in explanation.shared], graph.words)
        weights = graph.adjacency[pair].toarray()
        weights[:, pair] = 0
        for strategy, choose in strategies.items():
            links[strategy] += [(pair[side], j) for side, j in choose(weights, reported, rng)]
    rows: dict[str, dict[str, float]] = {}
    for strategy, selected in links.items():
        ablated = remove_links(graph, [(graph.words[i], graph.words[j]) for i, j in selected])
        drops = _compute_cosines(matrix, pairs) - _compute_cosines(
            Spectral().fit(ablated).matrix, pairs
        )
        rows[strategy] = {
            "links": graph.pairs.nnz - ablated.pairs.nnz,
            "weight": round((graph.strengths - ablated.strengths).sum() / 2),
            "fall in cosine": float(drops.mean()),
            "standard error": float(drops.std() / len(drops) ** 0.5),
        }
        rows[strategy]["named / this"] = next(iter(rows.values()))["fall in cosine"] / drops.mean()
    print_table(f"{title}, {len(pairs)} pairs: deleted", rows)


def benchmark_planted_shifts(bench: Bench, corpora: Sequence[str] = tuple(LANGUAGES)) -> None:
    """Compare random halves as they are, and with pairs of words swapped in the second."""
    rows = {}
    for corpus in corpora:
        rules = TextRules(language=LANGUAGES[corpus])
        documents = [
            rules.tokenize(document.content) for document in read_corpus(bench.get_paths(corpus))
        ]
        runs = [_compare_halves(documents, random.Random(100 + seed)) for seed in SEEDS]
        rows[corpus] = {name: sum(run[name] for run in runs) for name in runs[0]}
        rows[corpus]["words"] //= len(runs)
    print_table(
        f"Halves: totals of {len(SEEDS)} splits, {PLANTED_COUNT} words planted in each", rows
    )


def benchmark_speed(bench: Bench, store: WordStore, directory: Path | None = None) -> None:
    """Time a `store` with cold caches. With `directory`, also time the commands."""
    words, rng = store.vectors().words, random.Random(0)
    pairs = [rng.sample(words[:limit], 2) for limit in (100, 3000, 30_000) for _ in range(10)]
    first = _time_call(explain_words, store, "king", "queen")
    later = [_time_call(explain_words, store, *pair) for pair in pairs]
    seconds = {
        "explain, first call": first,
        "explain, later calls: median": median(later),
        "explain, later calls: slowest": max(later),
        "compare wiki1 wiki2": _time_call(compare_sources, store, "wiki1", "wiki2"),
        "compare, repeated": _time_call(compare_sources, store, "wiki1", "wiki2"),
        "reading and fitting the same two sources": _time_call(
            lambda: Spectral().fit(store.subgraph(["wiki1", "wiki2"]))
        ),
    }
    for command in ("explain king queen", "compare wiki1 wiki2") if directory else ():
        line = [Path(sys.executable).with_name("lexistack"), "--store", directory, *command.split()]
        seconds[f"`lexistack {command}`"] = _time_call(
            subprocess.run, line, check=True, capture_output=True
        )
    print_table("Wikipedia", {name: {"seconds": value} for name, value in seconds.items()})


def _time_call(function: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def _sample_neighbor_pairs(graph: WordGraph, matrix: Matrix, rng: np.random.Generator) -> Indices:
    """Pair random words with their nearest neighbors, using no word twice."""
    is_word = np.array([word.isalpha() for word in graph.words])
    pool = np.flatnonzero(
        is_word & (graph.counts >= COUNT_RANGE[0]) & (graph.counts <= COUNT_RANGE[1])
    )
    selected: list[int] = []
    for word in rng.permutation(pool)[: 3 * PAIR_COUNT]:
        pair = pool[np.argsort(-matrix[pool] @ matrix[word])[:2]]
        if not np.isin(pair, selected).any():
            selected += pair.tolist()
    return np.reshape(selected, (-1, 2))[:PAIR_COUNT]


def _compute_cosines(unit: Matrix, pairs: Indices) -> Matrix:
    return np.sum(unit[pairs[:, 0]] * unit[pairs[:, 1]], axis=1)


def _select_reported(
    weights: Array, reported: Indices, rng: np.random.Generator
) -> Iterator[tuple[int, int]]:
    return ((side, context) for side in (0, 1) for context in reported)


def _sample_equal_weights(
    weights: Array, reported: Indices, rng: np.random.Generator
) -> Iterator[tuple[int, int]]:
    for side, row in enumerate(weights):
        available = rng.permutation(np.setdiff1d(np.flatnonzero(row), reported))
        for weight in row[reported]:
            index = rng.choice(np.argsort(abs(np.log(row[available] / weight)), kind="stable")[:5])
            yield side, available[index]
            available = np.delete(available, index)


def _sample_equal_total(
    weights: Array, reported: Indices, rng: np.random.Generator
) -> Iterator[tuple[int, int]]:
    return (
        (side, j) for side, row in enumerate(weights) for j in _sample_contexts(row, reported, rng)
    )


def _sample_shared_equal_total(
    weights: Array, reported: Indices, rng: np.random.Generator
) -> Iterator[tuple[int, int]]:
    shared = weights.sum(axis=0) * weights.all(axis=0)
    return ((side, j) for j in _sample_contexts(shared, reported, rng) for side in (0, 1))


def _sample_contexts(weights: Array, reported: Indices, rng: np.random.Generator) -> Iterator[int]:
    """Yield other contexts in random order, up to the total weight of `reported`."""
    budget = weights[reported].sum()
    for context in rng.permutation(np.setdiff1d(np.flatnonzero(weights), reported)):
        if weights[context] <= budget:
            budget -= weights[context]
            yield context


def _compare_halves(documents: Documents, rng: random.Random) -> dict[str, int]:
    shuffled = rng.sample(documents, len(documents))
    first, second = shuffled[::2], shuffled[1::2]
    counters = [Counter(word for text in half for word in text) for half in (first, second)]
    min_counts = counters[0] & counters[1]
    pool = sorted(
        (w for w in min_counts if COUNT_RANGE[0] <= min_counts[w] <= COUNT_RANGE[1]),
        key=min_counts.__getitem__,
    )
    # Swap words of nearly equal count, so that frequency does not reveal them.
    starts = rng.sample(range(0, len(pool) - 1, 2), PLANTED_COUNT // 2)
    swaps = {pool[start + side]: pool[start + 1 - side] for start in starts for side in (0, 1)}

    def count_pairs(texts: Documents) -> PairCounts:
        counts = count_corpus(texts, TextRules())
        vocabulary = counts.vocabulary
        return sum_counts([counts], vocabulary.select_words(vocabulary.counts >= MIN_COUNT))

    base = count_pairs(first)

    def detect_shifts(rate: float) -> tuple[list[str], set[str]]:
        """Return the ranked words and the significant ones, swapping in `rate` of the documents."""
        texts = [[swaps.get(w, w) for w in t] if rng.random() < rate else t for t in second]
        shifts = measure_shifts(base, count_pairs(texts))
        words = np.array(base.vocabulary.words)[shifts.rows[0]]
        return words.tolist(), set(words[shifts.confidence >= MIN_CONFIDENCE].tolist())

    (words, false_positives), (ranked, listed), (partial, _) = (
        detect_shifts(0),
        detect_shifts(1),
        detect_shifts(0.5),
    )
    return {
        "words": len(words),
        "listed with none planted": len(false_positives),
        f"planted in the top {PLANTED_COUNT}": len(swaps.keys() & ranked[:PLANTED_COUNT]),
        "planted and listed": len(swaps.keys() & listed),
        "others listed": len(listed - swaps.keys()),
        f"in the top {PLANTED_COUNT} if swapped in half the documents": len(
            swaps.keys() & partial[:PLANTED_COUNT]
        ),
    }
