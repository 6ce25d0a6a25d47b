"""The probe base class: train/test splitting and aggregation of outcomes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from embedders.evaluation.intervals import Measurement, encode_groups, make_ratio
from embedders.evaluation.lineup import Lineup
from embedders.evaluation.probes.features import TokenFeatures, is_word, make_row_lookup
from graphstore.errors import InputError
from graphstore.progress import Progress, ignore_progress
from graphstore.runtime.array_types import Indices, Matrix

FOLDS = 4
MIN_EXAMPLES = 8
_MIN_DOCUMENTS = 20


class Example(Protocol):
    @property
    def document(self) -> str:
        """The grouping key: one document's examples stay on one side of a split."""

    @property
    def tokens(self) -> Sequence[str]: ...


# For each metric, each test example's part of the numerator and of the denominator.
Outcomes = dict[str, ArrayLike]
type Encoded[Case] = Sequence[tuple[Case, Matrix]]


class Fold(NamedTuple):
    train: Indices
    test: Indices


@dataclass(frozen=True)
class Probe[Case: Example]:
    """Without `train`, `test` is split by document into quarters, and `folds` are tested."""

    kind: ClassVar[str]
    folds: ClassVar[int] = FOLDS
    # Applies to the training and test sets separately; bounds time and memory.
    max_tokens: ClassVar[int]

    name: str
    test: Sequence[Case]
    train: Sequence[Case] | None = None

    def encode_example(self, example: Case, features: TokenFeatures) -> Matrix:
        """Return the features of `example`, which must not include its label."""
        raise NotImplementedError

    def evaluate_fold(self, train: Encoded[Case], test: Encoded[Case]) -> Outcomes:
        raise NotImplementedError

    def measure_systems(
        self, lineup: Lineup, *, seed: int = 0, progress: Progress = ignore_progress
    ) -> Iterator[Measurement]:
        """Score every example; `covered` and `total` count the words of the test text."""
        examples, folds = self.split_examples(seed=seed, progress=progress)
        get_row = make_row_lookup(lineup)
        outcomes: dict[str, list[Outcomes]] = {}
        for system, unit in lineup.units.items():
            progress(f"Probing {self.kind}", len(outcomes), len(lineup.units))
            features = TokenFeatures(unit, get_row)
            encoded = [(example, self.encode_example(example, features)) for example in examples]
            outcomes[system] = [
                self.evaluate_fold([encoded[i] for i in train], [encoded[i] for i in test])
                for train, test in folds
            ]
        tested = [examples[i] for fold in folds for i in fold.test]
        words = [token for example in tested for token in example.tokens if is_word(token)]
        covered = sum(get_row(word) >= 0 for word in words)
        units, count = encode_groups([example.document for example in tested])
        if count < _MIN_DOCUMENTS:
            units, count = np.arange(len(tested)), len(tested)
        for metric in next(iter(outcomes.values()))[0]:
            terms = {s: np.vstack([run[metric] for run in runs]) for s, runs in outcomes.items()}
            is_defined = any(run[:, 1].any() for run in terms.values())
            statistics = {system: make_ratio(units, *run.T) for system, run in terms.items()}
            yield Measurement(metric, covered, len(words), count if is_defined else 0, statistics)

    def split_examples(
        self, *, seed: int = 0, progress: Progress = ignore_progress
    ) -> tuple[list[Case], list[Fold]]:
        """Return the sampled examples and each fold's training and test indices."""
        rng = np.random.default_rng(seed)
        examples = self._sample_examples(self.test, rng, progress)
        if self.train is None:
            quarters = _assign_folds([example.document for example in examples], rng)
            test_masks = [quarters == fold for fold in range(self.folds)]
        else:
            test_count = len(examples)
            examples += self._sample_examples(self.train, rng, progress)
            test_masks = [np.arange(len(examples)) < test_count]
        folds = []
        for test in map(np.flatnonzero, test_masks):
            test_texts = {tuple(examples[i].tokens) for i in test}
            train = [i for i, case in enumerate(examples) if tuple(case.tokens) not in test_texts]
            if len(train) < MIN_EXAMPLES or not len(test):
                raise InputError(
                    f"{self.name} leaves {len(train)} example(s) to train on whose text is not "
                    f"among the {len(test):,} to test on. Give a training file with at least "
                    f"{MIN_EXAMPLES} others, or one larger file alone."
                )
            folds.append(Fold(np.array(train), test))
        return examples, folds

    def _sample_examples(
        self, examples: Sequence[Case], rng: np.random.Generator, progress: Progress
    ) -> list[Case]:
        indices: list[int] = []
        token_count = 0
        for index in rng.permutation(len(examples)).tolist():
            if token_count >= self.max_tokens:
                progress(f"{self.name}: a random {len(indices):,} of {len(examples):,} are used.")
                break
            indices.append(index)
            token_count += len(examples[index].tokens)
        return [examples[index] for index in sorted(indices)]


def _assign_folds(documents: Sequence[str], rng: np.random.Generator) -> Indices:
    units, count = encode_groups(documents)
    if count < FOLDS:
        # Adjacent examples are likely to share a source, so folds are contiguous.
        return np.arange(len(documents)) * FOLDS // len(documents)
    return rng.permutation(count)[units] % FOLDS
