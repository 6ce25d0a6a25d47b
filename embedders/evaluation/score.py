"""The overall score: the mean of six benchmarks, on the same items for all systems."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from embedders.evaluation.benchmark_columns import PROTOTYPES
from embedders.evaluation.lineup import Lineup
from embedders.evaluation.word_files import read_word_file
from embedders.evaluation.word_tests import Analogy, Categorization, Item, Relations, Similarity
from graphstore.counts import find_indices
from graphstore.errors import InputError
from graphstore.vectors import Vectors, normalize_rows

_BENCHMARKS: dict[str, Any] = {
    "simlex999": Similarity,
    "ws353": Similarity,
    "semeval2012": Relations,
    "bless": Categorization,
    "esslli_1a": Categorization,
    "msr": Analogy,
    "rw": Similarity,
}
ANALOGY_CANDIDATES = 50_000
_SLICES = {"all": slice(None), "even": slice(0, None, 2), "odd": slice(1, None, 2)}


class Result(NamedTuple):
    """A benchmark's metric times 100 on `covered` of its `total` items; NaN if none is covered."""

    value: float
    covered: int
    total: int


@dataclass(frozen=True)
class Report:
    """Results by benchmark. `score` is their mean, excluding `rw` (Rare Words)."""

    results: dict[str, Result]

    @property
    def score(self) -> float:
        return fmean(result.value for name, result in self.results.items() if name != "rw")


def sort_by_frequency(words: Sequence[str], counts: ArrayLike) -> list[str]:
    """Sort `words` by descending `counts`, as `evaluate` expects."""
    return [words[i] for i in np.argsort(-np.asarray(counts), kind="stable")]


def evaluate(
    vectors: Vectors,
    folder: str | PathLike[str],
    *,
    vocabulary: Sequence[str],
    items: Literal["all", "even", "odd"] = "all",
) -> Report:
    """Score `vectors` on the benchmarks in the directory `folder`, lowercasing their words.

    `vocabulary` is the corpus words that reach the minimum count, most frequent first. It
    determines the scored items and the analogy candidates, so results are comparable across
    systems; words missing from `vectors` get zero vectors. `items` selects the even or odd lines of
    each file, counting from 0.
    """
    if items not in _SLICES:
        raise InputError(f"items is {items!r}; choose from {', '.join(_SLICES)}.")

    def read_items(name: str, kind: str) -> list[Item]:
        path = Path(folder) / f"{name}.tsv"
        file = read_word_file(path)
        if file.kind != kind:
            raise InputError(f"holds {file.kind} where {kind} should be.", path=path)
        return file.items if kind == PROTOTYPES else file.items[_SLICES[items]]

    rows = find_indices(vocabulary, vectors.words)
    unit = normalize_rows(vectors.matrix[rows].astype(np.float32)) * (rows >= 0)[:, None]
    lineup = Lineup(vocabulary, {"": unit}, str.lower, ANALOGY_CANDIDATES)
    results = {}
    for name, test_class in _BENCHMARKS.items():
        if test_class is Relations:
            ratings = read_items(f"{name}_gold", Relations.kind)
            test = Relations(name, ratings, read_items(f"{name}_prototypes", PROTOTYPES))
        else:
            test = test_class(name, read_items(name, test_class.kind))
        overall = next(test.measure_systems(lineup))
        results[name] = Result(overall.compute_value(""), overall.covered, overall.total)
    return Report(results)
