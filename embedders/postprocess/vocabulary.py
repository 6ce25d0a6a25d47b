"""Select and sort the words of a space.

A method returns a vector for every word of its graph, and that of an isolated word is noise. It is
dropped after the fit, so that the other vectors do not depend on this rule.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from graphstore.counts import find_indices
from graphstore.lexicon import Lexicon
from graphstore.runtime.array_types import Indices, Mask
from graphstore.vectors import Vectors
from graphstore.wordgraph import WordGraph


def find_linked_words(
    graph: WordGraph, lexicon: Lexicon | None, relations: Sequence[str]
) -> tuple[list[str], list[str], frozenset[str]]:
    """Return the words with a corpus link, those with one of `relations`, and all others."""
    is_linked = graph.mark_linked()
    linked = list(compress(graph.words, is_linked))
    isolated = frozenset(compress(graph.words, ~is_linked))
    if lexicon is None:
        return linked, [], isolated
    is_related = lexicon.mark_related(relations)
    related = list(compress(lexicon.words, is_related))
    isolated = isolated.union(compress(lexicon.words, ~is_related))
    return linked, related, isolated.difference(linked, related)


def sort_by_count(
    words: list[str], imported: Mask, graph: WordGraph, old: Vectors | None
) -> Indices:
    """Return the indices of `words` by descending count.

    Imported words come first, in their order in `old`, from which their frequencies are estimated.
    """
    rows = find_indices(words, graph.words)
    counts = np.append(graph.counts, 0)[rows]
    file_order = np.zeros(len(words))
    if old and imported.any():
        old_rows = find_indices(words, old.words)
        file_order = np.where(imported & (old_rows >= 0), old_rows, len(old))
    return np.lexsort((rows, -counts, file_order))


def drop_isolated(vectors: Vectors, isolated: frozenset[str], start: int) -> Vectors:
    """Drop the `isolated` words that refinement appended, from row `start` on."""
    words, matrix = vectors.words, vectors.matrix
    mask = np.fromiter((word not in isolated for word in words), bool, len(words))
    mask[:start] = True
    if not mask.all():
        words, matrix = list(compress(words, mask)), matrix[mask]
    return Vectors(words, matrix, isolated_words=isolated.difference(words[:start]))
