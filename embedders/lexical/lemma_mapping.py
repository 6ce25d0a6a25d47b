"""Map corpus words to dictionary entries, by lemma or by stem."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array

from embedders.kernels.linalg import build_matrix, compute_cosines
from embedders.kernels.suffixes import encode_swaps, group_by_stem, split_suffixes
from graphstore.counts import find_indices
from graphstore.runtime.array_types import Indices, Matrix
from graphstore.text.lemmas import load_lemmatizer

# A word that is both an entry and an inflected form ("glasses") belongs to its lemma with this
# factor times their cosine, up to the maximum.
_LEMMA_WEIGHT = 1.5
_MAX_LEMMA_WEIGHT = 0.85
_OOV_LEMMA_WEIGHT = 0.5

# A suffix swap's score is the mean cosine of its pairs, with this many pseudo-counts at 0.
_RULE_PRIOR = 30
# The values of that score plus a pair's cosine at which the affinity is 0 and 1.
_AFFINITY = (0.5, 1.2)
# Among several entries with a word's stem, the most similar gets nearly all the weight.
_AFFINITY_POWER = 8
_MAX_STEM_WEIGHT = 0.65


def compute_memberships(
    words: Sequence[str], unit: Matrix, entries: Sequence[str], language: str
) -> csr_array:
    """Return the (words, entries) membership weights; each row sums to at most 1.

    `unit` holds the words' unit vectors. A word with a zero vector belongs to no entry.
    """
    entry_ids = find_indices(words, entries)
    (listed,) = np.nonzero(entry_ids >= 0)
    if lemmatize := load_lemmatizer(language):
        lemmas = find_indices(list(map(lemmatize, words)), entries)
        inflected = _match_lemmas(entry_ids, lemmas, len(entries), unit)
    else:
        inflected = _match_stems(words, entry_ids, len(entries), unit)
    remainder = 1 - inflected.sum(axis=1)[listed]
    weights = inflected + build_matrix(remainder, listed, entry_ids[listed], inflected.shape)
    has_vector = diags_array(unit.any(axis=1).astype(np.float32))
    weights = csr_array(has_vector @ weights, dtype=np.float32)
    weights.eliminate_zeros()
    return weights


def _match_lemmas(entry_ids: Indices, lemmas: Indices, entry_count: int, unit: Matrix) -> csr_array:
    entry_words = np.full(entry_count, -1, dtype=np.int32)
    entry_words[entry_ids[entry_ids >= 0]] = np.flatnonzero(entry_ids >= 0)
    (forms,) = np.nonzero((lemmas >= 0) & (lemmas != entry_ids))
    lemma_words = entry_words[lemmas[forms]]
    cosines = compute_cosines(unit, forms, lemma_words)
    similarity = np.clip(_LEMMA_WEIGHT * cosines, 0, _MAX_LEMMA_WEIGHT)
    weights = np.select([entry_ids[forms] < 0, lemma_words < 0], [1, _OOV_LEMMA_WEIGHT], similarity)
    return build_matrix(weights, forms, lemmas[forms], (len(entry_ids), entry_count))


def _match_stems(words: Sequence[str], entry_ids: Indices, size: int, unit: Matrix) -> csr_array:
    """Match words to entries with the same stem and a similar vector, if there is no lemmatizer.

    Moving an entry without its inflected forms would break analogies of inflection.
    """
    forms, bases, rules = _find_stem_pairs(words, entry_ids)
    cosines = compute_cosines(unit, forms, bases)
    support = np.maximum(np.bincount(rules, cosines), 0)
    regularity = (support / (np.bincount(rules) + _RULE_PRIOR))[rules]
    affinity = np.interp(cosines + regularity, _AFFINITY, (0, 1))
    max_affinity = np.zeros(len(words))
    np.maximum.at(max_affinity, forms, affinity)
    max_affinity[entry_ids >= 0] *= _MAX_STEM_WEIGHT
    scores = affinity**_AFFINITY_POWER
    totals = np.bincount(forms, scores, len(words))
    weights = scores * (max_affinity / np.where(totals > 0, totals, 1))[forms]
    return build_matrix(weights, forms, entry_ids[bases], (len(words), size))


def _find_stem_pairs(words: Sequence[str], entry_ids: Indices) -> Indices:
    """Return a (3, m) array: a word, an entry's word with the same stem, and the swap's id."""
    listed = (entry_ids >= 0).tolist()
    entries = ((row, word) for row, word in enumerate(words) if listed[row])
    bases = group_by_stem(entries, max_suffix=1)
    return encode_swaps(
        (row, base, (dropped, suffix))
        for row, word in enumerate(words)
        for stem, suffix in reversed(split_suffixes(word)[:-1])
        for base, dropped in bases.get(stem, ())
        # The stem is the longest common prefix. Of two entries, only the longer is a form.
        if dropped != suffix[0] and (len(dropped) < len(suffix) or not listed[row])
    )
