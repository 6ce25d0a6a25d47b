"""The result records of an experiment. Every F1 is from 0 to 100."""

from typing import NamedTuple


class Estimate(NamedTuple):
    """A value and its 95% interval, which is None if there are too few test texts."""

    value: float
    low: float | None
    high: float | None


class Result(NamedTuple):
    """`gain` is in weighted F1, over the representation `baseline` under the same classifier."""

    representation: str
    classifier: str
    weighted_f1: Estimate
    macro_f1: Estimate
    baseline: str | None
    gain: Estimate | None


class Grid(NamedTuple):
    """Cross-validated F1, indexed as [α index][β index], and the selected pair."""

    classifier: str
    alphas: list[float]
    betas: list[float]
    weighted_f1: list[list[float | None]]
    macro_f1: list[list[float | None]]
    alpha: float
    beta: float


class Example(NamedTuple):
    text: str
    label: str
    before: str
    after: str


class Confusion(NamedTuple):
    """`difference[true][predicted]` is the count of `representation` minus that of `baseline`."""

    representation: str
    baseline: str
    classifier: str
    difference: list[list[int]]
    examples: list[Example]


class Clustering(NamedTuple):
    """`noise` and `largest` are fractions of the texts. `silhouette` needs two clusters."""

    representation: str
    clusters: int
    noise: float
    largest: float
    silhouette: float | None
    silhouette_of_labels: float | None


class Curve(NamedTuple):
    representation: str
    classifier: str
    examples: list[int]
    weighted_f1: list[Estimate]


class Experiment(NamedTuple):
    """`labels` counts each class's texts and `dropped` the removed rows by reason. `coverage` is
    the mean fraction of a test text's words in each representation's vocabulary.
    """

    language: str
    seed: int
    labels: dict[str, int]
    training: int
    test: int
    dropped: dict[str, int]
    notes: list[str]
    warnings: list[str]
    coverage: dict[str, float]
    results: list[Result]
    grids: list[Grid]
    confusions: list[Confusion]
    clusterings: list[Clustering]
    curves: list[Curve]
