"""Weights of dictionary links, and trust in the dictionary, from corpus similarities."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from embedders.kernels.linalg import compute_cosines
from graphstore.lexicon import Lexicon
from graphstore.runtime.array_types import Floats, Mask, Matrix

_TO_BROADER = 1.5
_TO_NARROWER = 0.4
# Antonyms share a topic, which a stronger repulsion would remove.
_ANTONYM_WEIGHT = 0.3

_SHARPNESS = 2.0
# Also the assumed cosine of a link with an out-of-vocabulary endpoint.
_TYPICAL_COSINE = 0.3
# From this cosine on, a difference in counts does not reduce a link's weight.
_CONFIRMING_COSINE = 0.6
_TOWARD_RARER = 0.6
_TOWARD_COMMONER = 0.25
_COUNT_OFFSET = 20.0

# The total link weight at which an entry receives half of a full message. For attraction, it
# doubles for an entry whose count is `_INERTIA` times the mean.
_HALF_ATTRACTION = 0.2
_HALF_REPULSION = 1.0
_INERTIA = 3.0

# The mean cosine of linked entries, in standard deviations above that of all pairs, at which trust
# is 0 and 1.
_AGREEMENT = (0.1, 0.4)
# The number of reliable links that halves the prior trust in a dictionary.
_PRIOR_LINK_COUNT = 500.0


class EdgeWeights(NamedTuple):
    """`weights[i, j]` is the signed coefficient of entry j in the message to entry i.

    `trust` ranges from 0, if linked entries are no more similar than random ones, to 1.
    """

    weights: csr_array
    trust: float


def compute_edge_weights(lexicon: Lexicon, anchors: Matrix, counts: Floats) -> EdgeWeights:
    """Weight the links, given the entries' centered unit vectors and corpus counts."""
    relations = {name: links.astype(np.float64) for name, links in lexicon.relations.items()}
    in_corpus = counts > 0
    similar = _add_reverse_links(
        relations["SYNONYM"]
        + relations["RELATED"]
        + _TO_BROADER * relations["BROADER"]
        + _TO_NARROWER * relations["BROADER"].T,
        in_corpus,
    )
    antonyms = _add_reverse_links(relations["ANTONYM"], in_corpus)

    sources, targets = np.repeat(np.arange(len(counts)), np.diff(similar.indptr)), similar.indices
    observed = np.flatnonzero(in_corpus[sources] & in_corpus[targets])
    first, second = sources[observed], targets[observed]
    cosines = np.full(similar.nnz, _TYPICAL_COSINE)
    cosines[observed] = compute_cosines(anchors, first, second)
    log_counts = np.log(counts + _COUNT_OFFSET)
    similar.data *= _compute_support(cosines, log_counts[sources] - log_counts[targets])

    mean_count = counts[in_corpus].mean() if in_corpus.any() else 1
    offsets = _HALF_ATTRACTION * (in_corpus + counts / (_INERTIA * mean_count))
    repulsion = _ANTONYM_WEIGHT * _normalize_rows(antonyms, _HALF_REPULSION)
    weights = _normalize_rows(similar, offsets) - repulsion
    min_counts = np.minimum(counts[first], counts[second])
    trust = _compute_trust(cosines[observed], min_counts, anchors[in_corpus])
    return EdgeWeights(csr_array(weights, dtype=np.float32), trust)


def _add_reverse_links(links: csr_array, in_corpus: Mask) -> csr_array:
    """Reverse each link whose target is out of vocabulary, and so has no vector to preserve."""
    return csr_array(links.maximum(diags_array(1.0 - in_corpus) @ links.T))


def _compute_support(cosines: Floats, log_count_ratios: Floats) -> Floats:
    """Down-weight links between dissimilar words of unequal counts, which suggest a rare sense."""
    mismatch = np.maximum(_TOWARD_RARER * log_count_ratios, -_TOWARD_COMMONER * log_count_ratios)
    uncertainty = np.clip(1 - cosines / _CONFIRMING_COSINE, 0, 1)
    return np.exp(_SHARPNESS * (cosines - _TYPICAL_COSINE) - uncertainty * mismatch)


def _normalize_rows(links: csr_array, offset: Floats | float) -> csr_array:
    totals = offset + links.sum(axis=1)
    return csr_array(diags_array(1 / np.where(totals > 0, totals, 1)) @ links)


def _compute_trust(cosines: Floats, min_counts: Floats, anchors: Matrix) -> float:
    if not len(cosines):
        return 1.0
    reliabilities = min_counts / (min_counts + _COUNT_OFFSET)
    # The mean and the mean square of the cosine over all pairs, without enumerating them.
    baseline = np.square(anchors.mean(axis=0, dtype=np.float64)).sum()
    mean_square = np.square(anchors.T @ anchors / len(anchors)).sum(dtype=np.float64)
    deviation = np.sqrt(max(mean_square - baseline**2, 1e-12))
    agreement = (np.average(cosines, weights=reliabilities) - baseline) / deviation
    score = np.interp(agreement, _AGREEMENT, (0, 1))
    return float(score + (1 - score) / (1 + (reliabilities.sum() / _PRIOR_LINK_COUNT) ** 2))
