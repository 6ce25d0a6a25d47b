"""The enhancement rules: each runs its statements in batches, and collects the inferred links."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array, triu

from graphstore.catalog import INFLECTIONS, THESIS, Enhancement, Settings
from graphstore.counts import UNIT, find_index_maps
from graphstore.cypher import enhancement as statements
from graphstore.cypher.database import Database
from graphstore.errors import InputError
from graphstore.progress import Progress
from graphstore.runtime.threads import stream_threads

_WORDS_PER_BATCH = 5000
_LINKS_PER_BATCH = 100_000

# In letters: the minimum stem length, and the maximum for the shorter and the longer suffix.
MIN_STEM, MAX_SHORT_SUFFIX, MAX_LONG_SUFFIX = 3, 2, 5
# The minimum number of word pairs that must show a suffix substitution.
MIN_SUPPORT = 10


class TooManyLinksError(InputError):
    """A rule could add more than `max_links` links."""


class RuleContext(NamedTuple):
    """The inputs of a rule. `words` are those that reach the minimum count."""

    database: Database
    words: list[str]
    settings: Settings
    request: Enhancement
    progress: Progress

    def run_batches(
        self, stage: str, query: Callable[[Any], Sequence[Any]], batches: Sequence[Any]
    ) -> Iterator[Any]:
        """Yield each batch's rows in order. Several run at once: Neo4j gives each one thread."""
        self.progress(stage, 0, len(batches))
        for done, rows in enumerate(stream_threads(query, batches), start=1):
            self.progress(stage, done, len(batches))
            yield from rows

    def check_link_count(self, link_count: int) -> None:
        if link_count > self.request.max_links:
            raise TooManyLinksError(
                f"At the threshold {self.request.threshold:g}, the rule {self.request.rule!r} "
                f"could add {link_count:,} links, and the limit is {self.request.max_links:,}. "
                "Raise `threshold=` or `max_links=`."
            )

    def build_matrix(self, heads: list[str], tails: list[str], units: list[int]) -> csr_array:
        """Return the upper triangle of the sums over both directions."""
        rows, columns = find_index_maps([heads, tails], self.words)
        # The query may also have matched a user's nodes.
        is_valid = (rows >= 0) & (columns >= 0)
        entries = (np.array(units, dtype=np.int64)[is_valid], (rows[is_valid], columns[is_valid]))
        directed = coo_array(entries, shape=(len(self.words),) * 2).tocsr()
        return csr_array(triu(directed + directed.T, 1)).sorted_indices()


def infer_inflections(context: RuleContext) -> csr_array:
    """Link words that share a stem, if their suffix substitution tends to preserve the context."""

    def query_batch(batch: tuple[int, list[str]]) -> Sequence[Any]:
        return statements.find_inflections(
            context.database,
            context.request.engine,
            length=batch[0],
            words=batch[1],
            longest=MAX_LONG_SUFFIX,
            support=MIN_SUPPORT,
            min_count=context.settings.min_count,
            threshold=context.request.threshold,
        )

    heads, tails, units = [], [], []
    stage, batches = "Finding inflections", _batch_by_suffix(context.words)
    for firsts, seconds, fraction in context.run_batches(stage, query_batch, batches):
        heads += firsts
        tails += seconds
        units += [round(fraction * UNIT)] * len(firsts)
        context.check_link_count(len(heads))
    return context.build_matrix(heads, tails, units)


def _batch_by_suffix(words: list[str]) -> list[tuple[int, list[str]]]:
    """Return (suffix length, words) batches that keep words with the same suffix together."""
    batches = []
    for length in range(MAX_SHORT_SUFFIX + 1):
        groups = defaultdict(list)
        for word in words:
            if len(word) >= MIN_STEM + length and word[0].isalpha():
                groups[word[len(word) - length :]].append(word)
        batch: list[str] = []
        for group in groups.values():
            if len(group) >= MIN_SUPPORT:
                batch += group
            if len(batch) >= _WORDS_PER_BATCH:
                batches.append((length, batch))
                batch = []
        batches.append((length, batch))
    return batches


def infer_thesis_links(context: RuleContext) -> csr_array:
    """Algorithm 4.2.1: link each of two linked, similar words to the other's neighbors."""
    partners: dict[str, list[str]] = defaultdict(list)
    max_links: dict[str, int] = defaultdict(int)
    for first, second, first_degree, second_degree in _find_similar_pairs(context):
        partners[first].append(second)
        partners[second].append(first)
        max_links[first] += second_degree - 1
        max_links[second] += first_degree - 1
    other_count = len(context.words) - 1
    upper_bound = sum(min(links, other_count) for links in max_links.values())
    context.check_link_count(min(upper_bound, len(context.words) * other_count // 2))

    batches = defaultdict(list)
    for row, total in zip(partners.items(), np.cumsum([*max_links.values()]), strict=True):
        batches[total // _LINKS_PER_BATCH].append(row)
    heads, tails, units = [], [], []
    step = UNIT // (context.settings.window + 1)
    query = partial(statements.count_partner_neighbors, context.database)
    rows = context.run_batches("Inferring links", query, list(batches.values()))
    for word, neighbors, counts in rows:
        heads += [word] * len(neighbors)
        tails += neighbors
        units += [step * count for count in counts]
    return context.build_matrix(heads, tails, units)


def _find_similar_pairs(context: RuleContext) -> Iterator[Any]:
    engine, threshold = context.request.engine, context.request.threshold
    # With all links in the database, a word has about a hundred times as many.
    size = _WORDS_PER_BATCH if context.settings.links is not None else _WORDS_PER_BATCH // 100
    batches = [context.words[start : start + size] for start in range(0, len(context.words), size)]
    query = partial(statements.find_similar_pairs, context.database, engine, threshold=threshold)
    return context.run_batches("Comparing neighbors", query, batches)


class Rule(NamedTuple):
    infer: Callable[[RuleContext], csr_array]
    threshold: float


RULES = {INFLECTIONS: Rule(infer_inflections, 0.02), THESIS: Rule(infer_thesis_links, 0.3)}
