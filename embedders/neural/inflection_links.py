"""Language-independent links between the inflected forms of a word."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.sparse import csr_array

from embedders.kernels.linalg import build_matrix, compute_cosines
from embedders.kernels.suffixes import encode_swaps, group_by_stem
from embedders.neural.adjacency import scale_rows
from graphstore.runtime.array_types import Indices32, Matrix
from graphstore.wordgraph import WordGraph

_MIN_STEMS = 5
# A swap's score is the mean cosine of its pairs, with this many pseudo-counts at 0.
_SWAP_PRIOR = 20
# The minimum score of a swap, and the score at which its links have weight 1.
_MIN_SCORE, _FULL_SCORE = 0.12, 0.4
# The cosine between a link's two words from which it has full weight.
_AGREEMENT = 0.2
_HALF_CONFIDENCE_COUNT = 16
# The total weight of a word's forms at which they have half their maximum influence.
_HALF_WEIGHT = 0.3


def build_inflection_links(graph: WordGraph, unit: Matrix) -> csr_array:
    """Return the float32 (n, n + s) link weights from each word to its other forms and s swaps.

    A swap is a suffix substitution, such as `ing` to `ed`, that tends to preserve the `unit`
    vector. `walked` links to `walking` and to that swap with equal weights; its forms' sum is below
    1.
    """
    firsts, seconds, swaps = _find_stem_pairs(graph.words)
    cosines = compute_cosines(unit, firsts, seconds)
    scores = (np.bincount(swaps, cosines) / (np.bincount(swaps) + _SWAP_PRIOR))[swaps]
    mask = (scores > _MIN_SCORE) & (cosines > 0)
    trust = ((scores / _FULL_SCORE) ** 2 * np.minimum(cosines / _AGREEMENT, 1))[mask]
    swap_ids, swaps = np.unique(swaps[mask], return_inverse=True)

    receivers, senders = np.r_[firsts[mask], seconds[mask]], np.r_[seconds[mask], firsts[mask]]
    swap_nodes = len(graph) + np.r_[swaps, swaps + len(swap_ids)]
    counts = graph.counts[senders]
    weights = np.tile(trust, 2) * counts / (counts + _HALF_CONFIDENCE_COUNT)
    rows, columns = np.tile(receivers, 2), np.r_[senders, swap_nodes]
    shape = (len(graph), len(graph) + 2 * len(swap_ids))
    links = build_matrix(np.tile(weights, 2), rows, columns, shape)
    return scale_rows(links, 1 / (np.bincount(receivers, weights, len(graph)) + _HALF_WEIGHT))


def _find_stem_pairs(words: Sequence[str]) -> Indices32:
    """Return a (3, m) array: two words that differ only in their suffixes, and the swap's id."""
    groups = [group for group in group_by_stem(enumerate(words)).values() if len(group) > 1]
    counts = Counter(suffix for group in groups for _, suffix in group)
    return encode_swaps(
        (first, second, (suffix1, suffix2))
        for group in groups
        for (first, suffix1), (second, suffix2) in combinations(
            [form for form in group if counts[form[1]] >= _MIN_STEMS], 2
        )
        # The stem is the longest common prefix.
        if suffix1[:1] != suffix2[:1]
    )
