"""The results of `explain` and `compare`, as named tuples of plain Python values.

A weight is a sum of 1/distance over two words' co-occurrences, as on a CO_OCCURS link.
"""

from typing import NamedTuple


class Context(NamedTuple):
    """A word that occurs near one or both of the explained words, with its link to each."""

    word: str
    # From 0 to 1: its fraction of the total score of the shared, or the distinctive, contexts.
    share: float
    first_weight: float
    second_weight: float


class Link(NamedTuple):
    """The direct co-occurrence of the two words."""

    weight: float
    # The part of `weight` from distances 1 and 2.
    near: float
    # `weight` divided by its expected value for independent words.
    lift: float


class SourceEvidence(NamedTuple):
    """One corpus's evidence on the two words."""

    name: str
    first_count: int
    second_count: int
    # The weight of their direct link in it.
    link: float
    # From 0 to 1: its fraction of the evidence for the shared contexts.
    share: float


class Step(NamedTuple):
    """One step of a dictionary path: `end` is a `relation` of `start`."""

    start: str
    # SYNONYM, ANTONYM, RELATED, BROADER, NARROWER, or FORM from a word to its lemma or back.
    relation: str
    end: str
    # The dictionaries that have the relation; empty for FORM.
    dictionaries: list[str]


class Explanation(NamedTuple):
    """The evidence on two words, in their stored spelling. Lists are sorted by descending score."""

    first: str
    second: str
    space: str
    # The cosine of their vectors; None if the space lacks either.
    similarity: float | None
    first_count: int
    second_count: int
    shared: list[Context]
    # Distinctive contexts: typical of one word, and absent or much weaker for the other.
    first_only: list[Context]
    second_only: list[Context]
    link: Link | None
    # The weight of the INFERRED link that enhancement made between them.
    inferred_link: float | None
    sources: list[SourceEvidence]
    # A shortest path from `first` to `second` through the dictionaries; empty if there is none.
    path: list[Step]
    # Common substrings. "-" marks where either word continues: "comput-", "-ing".
    spelling: list[str]
    # Messages about evidence that is missing or that the vectors do not reflect.
    notes: list[str]


class Shift(NamedTuple):
    """The difference in one word's usage between two sources."""

    word: str
    # From 0 to 1: a lower bound on the cosine distance in excess of that expected at these counts.
    change: float
    # From 0 to 1: one minus the false discovery rate.
    confidence: float
    first_count: int
    second_count: int
    # The word's nearest neighbors in each source.
    first_neighbors: list[str]
    second_neighbors: list[str]


class Comparison(NamedTuple):
    """The words whose usage differs most between two sources, or the requested words."""

    first: str
    second: str
    # The number of words that reach `min_count` in both sources, and of those that shifted.
    compared: int
    shifted: int
    shifts: list[Shift]
    notes: list[str]
