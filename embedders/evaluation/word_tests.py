"""Word-level benchmarks: similarity, categorization, analogy and SemEval-2012."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from embedders.evaluation import metrics
from embedders.evaluation.intervals import Measurement, encode_groups, make_ratio
from embedders.evaluation.lineup import Lineup
from graphstore.runtime.array_types import Array, Matrix

_MIN_RATED_PAIRS = 3
# Each resample of a categorization is clustered again, in quadratic time.
_MAX_CLUSTERINGS, _MAX_DISTANCES = 200, 100_000_000


class Item(NamedTuple):
    """`group` is a word's category, a question's section or a pair's relation."""

    words: tuple[str, ...]
    group: str = ""
    rating: float = 0.0


@dataclass(frozen=True)
class WordTest:
    kind: ClassVar[str]
    width: ClassVar[int]

    name: str
    items: Sequence[Item]

    def measure_systems(self, lineup: Lineup) -> Iterator[Measurement]:
        """Yield the overall measurement, then one for each section."""
        raise NotImplementedError

    def _select_covered(self, lineup: Lineup, items: Sequence[Item]) -> tuple[Array, Array, Array]:
        """Return the rows, groups and ratings of the `items` whose words `lineup` has."""
        words = (word for item in items for word in item.words)
        rows = lineup.get_rows(words).reshape(-1, self.width)
        # Lemmatization can merge two words of an item, which makes it trivial or meaningless.
        distinct = [
            len(set(item_rows)) >= len(set(map(str.lower, item.words)))
            for item, item_rows in zip(items, rows.tolist(), strict=True)
        ]
        mask = (rows >= 0).all(axis=1) & np.array(distinct, dtype=bool)
        groups = np.array([item.group for item in items], dtype=str)
        ratings = np.array([item.rating for item in items])
        return rows[mask], groups[mask], ratings[mask]


class Similarity(WordTest):
    kind, width = "similarity", 2

    def measure_systems(self, lineup: Lineup) -> Iterator[Measurement]:
        pairs, _, ratings = self._select_covered(lineup, self.items)
        statistics = {
            system: metrics.make_spearman(metrics.compute_cosines(unit, pairs), ratings)
            for system, unit in lineup.units.items()
        }
        units = len(pairs) if len(pairs) >= _MIN_RATED_PAIRS else 0
        yield Measurement("spearman", len(pairs), len(self.items), units, statistics, min_value=-1)


class Categorization(WordTest):
    kind, width = "categorization", 1

    def measure_systems(self, lineup: Lineup) -> Iterator[Measurement]:
        words, categories, _ = self._select_covered(lineup, self.items)
        statistics = {
            system: metrics.make_purity(unit[words[:, 0]], encode_groups(categories)[0])
            for system, unit in lineup.units.items()
        }
        covered, total = len(words), len(self.items)
        resamples = min(_MAX_CLUSTERINGS, _MAX_DISTANCES // max(1, covered) ** 2)
        yield Measurement("purity", covered, total, covered, statistics, resamples=resamples)


class Analogy(WordTest):
    kind, width = "analogy", 4

    def measure_systems(self, lineup: Lineup) -> Iterator[Measurement]:
        questions, sections, _ = self._select_covered(lineup, self.items)
        hits = {
            system: metrics.check_analogies(unit, questions, candidates=lineup.candidates)
            for system, unit in lineup.units.items()
        }

        def measure_accuracy(metric: str, mask: Array, total: int) -> Measurement:
            # Questions with the same target pair are correlated, so they form one unit.
            units, unit_count = encode_groups(questions[mask, 2:])
            statistics = {system: make_ratio(units, hits[system][mask]) for system in hits}
            return Measurement(metric, len(units), total, unit_count, statistics)

        yield measure_accuracy("accuracy", np.ones(len(questions), dtype=bool), len(self.items))
        for section, total in Counter(item.group for item in self.items if item.group).items():
            yield measure_accuracy(f"accuracy: {section}", sections == section, total)


SINGLE_FILE_TESTS = {test.kind: test for test in (Similarity, Categorization, Analogy)}


@dataclass(frozen=True)
class Relations(WordTest):
    """SemEval-2012: the mean over relations that have a prototype and three rated pairs or more."""

    kind, width = "relations", 2

    prototypes: Sequence[Item] = ()

    def measure_systems(self, lineup: Lineup) -> Iterator[Measurement]:
        examples, groups, _ = self._select_covered(lineup, self.prototypes)
        pairs, relations, ratings = self._select_covered(lineup, self.items)
        sizes = {r: int(np.sum(relations == r)) for r in np.intersect1d(groups, relations)}
        sizes = {relation: size for relation, size in sizes.items() if size >= _MIN_RATED_PAIRS}

        def correlate_relation(unit: Matrix, relation: str) -> float:
            mask = relations == relation
            scores = metrics.score_relation_pairs(unit, examples[groups == relation], pairs[mask])
            return metrics.make_spearman(scores, ratings[mask])(np.ones((1, len(scores))))[0]

        units = np.arange(len(sizes))
        statistics = {
            system: make_ratio(units, [correlate_relation(unit, relation) for relation in sizes])
            for system, unit in lineup.units.items()
        }
        covered, total = sum(sizes.values()), len(self.items)
        yield Measurement("mean spearman", covered, total, len(units), statistics, min_value=-1)
