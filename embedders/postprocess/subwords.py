"""Predict word vectors from character n-grams, and smooth rare words' vectors with them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from embedders.kernels.linalg import multiply_sparse
from embedders.postprocess.whitening import center_rows
from graphstore.runtime.array_types import Floats, Indices, Matrix
from graphstore.vectors import normalize_rows
from graphstore.wordgraph import WordGraph

_MAX_NGRAM_LENGTH = 6
# Boundary markers above the last Unicode code point, so no text contains them.
_WORD_START, _WORD_END = 0x110000, 0x110001
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_PREFIX_WEIGHT = 2.0
_RIDGE = 0.5
_RIDGE_STEPS = 3

_SUBWORD_WEIGHT = 3.0
_HALF_CONFIDENCE_COUNT = 16
_HALF_UNCERTAINTY_COUNT = 200
# Distinct contexts per occurrence at which the uncertainty is 0 and 1.
_DIVERSITY = (0.3, 1.0)
# The agreement values at which the trust in subwords is 0 and 1.
_WORD_AGREEMENT = (0.0, 0.15)
_MEAN_AGREEMENT = (0.05, 0.15)


class SubwordFit(NamedTuple):
    """`predicted`, (n, d), is each word's vector from its n-grams; it is short if they disagree.

    `agreement`, (n,), is the cosine between a word's vector and the leave-one-out prediction from
    the other words that share its n-grams.
    """

    predicted: Matrix
    agreement: Matrix


def apply_subwords(
    graph: WordGraph, unit: Matrix, strength: float, uncertainty: Matrix | None = None
) -> Matrix:
    """Move the (n, d) `unit` rows toward their subword predictions; 1 is a typical `strength`.

    A word moves in proportion to its `uncertainty`, from 0 to 1, which requires centered rows. By
    default the rows are centered here, and rare words with diverse contexts are uncertain.
    """
    if uncertainty is None:
        pairs = graph.pairs
        degrees = np.diff(pairs.indptr) + np.bincount(pairs.indices, minlength=len(graph))
        certainty = 1 + np.sqrt(graph.counts / _HALF_UNCERTAINTY_COUNT)
        uncertainty = (compute_diversity(graph, degrees) / certainty).astype(np.float32)
        # Uncentered, the common component would count as agreement between similar spellings.
        unit = normalize_rows(center_rows(normalize_rows(unit), graph))
    features = build_ngram_features(graph.words)
    counts = np.maximum(graph.counts, 1).astype(np.float32)
    confidence = counts / (counts + _HALF_CONFIDENCE_COUNT) * unit.any(axis=1)
    predicted, agreement = fit_subwords(features, unit, confidence)
    weights = confidence * (np.diff(features.indptr) > 0)
    mean_agreement = weights @ agreement / max(weights.sum(), 1)
    trust = np.interp(mean_agreement, _MEAN_AGREEMENT, (0, 1))
    trust = trust * np.interp(agreement, _WORD_AGREEMENT, (0, 1))
    predicted *= (_SUBWORD_WEIGHT * trust * uncertainty).astype(np.float32)[:, None]
    predicted *= strength
    predicted += unit
    return normalize_rows(predicted)


def compute_diversity(graph: WordGraph, contexts: Indices) -> Floats:
    """Map each word's count of distinct `contexts` per occurrence to the range 0 to 1."""
    return np.interp(contexts / np.maximum(graph.counts, 1), _DIVERSITY, (0, 1))


def build_ngram_features(words: Sequence[str]) -> csr_array:
    """Return the words' shared character n-grams, as (n, grams) float32 rows of norm 1 or 0.

    The features are the 3- to 6-grams of `<word>` and its first and last 2-gram; prefixes have
    double weight. A word with a digit has none, since the spelling of a number, a code or a
    generated name does not predict its meaning.
    """
    rows = [i for i, word in enumerate(words) if not any(map(str.isdigit, word))]
    sizes = np.array([len(words[i]) + 2 for i in rows], dtype=np.int64)
    text = "".join([f"<{words[i]}>" for i in rows]).encode("utf-32-le", "surrogatepass")
    chars = np.frombuffer(text, dtype="<u4").astype(np.uint64)
    ends = np.cumsum(sizes)
    chars[ends - sizes], chars[ends - 1] = _WORD_START, _WORD_END
    remaining = np.repeat(ends, sizes) - np.arange(len(chars))
    starts_word = chars == _WORD_START

    # Column k of `hashes` is the hash of the (k + 2)-gram that starts at each character.
    lengths = np.arange(2, _MAX_NGRAM_LENGTH + 1)
    hashes = np.empty((len(chars), len(lengths)), dtype=np.uint64)
    running = chars + np.uint64(1)
    for column, length in enumerate(lengths):
        hashes[:, column] = running = running * _HASH_FACTOR + np.roll(chars, 1 - length)
    present = remaining[:, None] >= lengths
    present[:, 0] &= starts_word | (remaining == 2)
    _, grams, counts = np.unique(hashes[present], return_inverse=True, return_counts=True)

    shared = counts[grams] > 1
    offsets = np.nonzero(present)[0][shared]
    word_ids = np.repeat(np.array(rows, dtype=np.intp), sizes)[offsets]
    values = np.where(starts_word[offsets], _PREFIX_WEIGHT, 1.0)
    values /= np.sqrt(np.bincount(word_ids, values**2))[word_ids]
    columns = (np.cumsum(counts > 1) - 1)[grams[shared]]
    indptr = np.searchsorted(word_ids, np.arange(len(words) + 1))
    return csr_array(
        (values.astype(np.float32), columns.astype(np.int32), indptr.astype(np.int32)),
        shape=(len(words), int((counts > 1).sum())),
    )


def fit_subwords(features: csr_array, unit: Matrix, confidence: Matrix) -> SubwordFit:
    """Fit the (n, d) `unit` vectors as sums of n-gram vectors Z, by ridge regression.

    A few conjugate-gradient steps minimize Σ confidence(i) · |unit(i) - features(i) Z|² + |Z|²/2.
    Unlike a mean of similar words, a sum gives the stem and the suffix separate offsets.
    """
    weighted = csr_array((diags_array(confidence) @ features).T.tocsr())
    squares = csr_array((features.data**2, features.indices, features.indptr), features.shape)
    preconditioner = 1 / (squares.T @ confidence + np.float32(_RIDGE))

    residual = multiply_sparse(weighted, unit)
    direction = residual * preconditioner[:, None]
    image = multiply_sparse(features, direction)
    # The first direction is each n-gram's mean word vector. Subtracting a word's own contribution
    # gives the leave-one-out prediction.
    scratch = unit * (confidence * (squares @ preconditioner))[:, None]
    np.subtract(image, scratch, out=scratch)
    agreement = np.einsum("ij,ij->i", normalize_rows(scratch), unit)

    # These are the fit's largest arrays that cannot be streamed, so they are updated in place.
    predicted, scaled = np.zeros_like(unit), np.empty_like(direction)
    norm = _sum_products(residual, direction)
    for step in range(_RIDGE_STEPS):
        if norm < 1e-12:
            break
        np.multiply(image, confidence[:, None], out=scratch)
        curvature = _sum_products(scratch, image) + _RIDGE * _sum_products(direction, direction)
        alpha = norm / curvature
        predicted += np.multiply(image, alpha, out=scratch)
        if step + 1 < _RIDGE_STEPS:
            np.multiply(direction, _RIDGE, out=scaled)
            multiply_sparse(weighted, image, add_to=scaled)
            residual -= np.multiply(scaled, alpha, out=scaled)
            np.multiply(residual, preconditioner[:, None], out=scaled)
            previous, norm = norm, _sum_products(residual, scaled)
            direction *= norm / previous
            direction += scaled
            image.fill(0)
            multiply_sparse(features, direction, add_to=image)
    return SubwordFit(predicted, agreement)


def _sum_products(left: Matrix, right: Matrix) -> float:
    return float(np.einsum("ij,ij->i", left, right).sum(dtype=np.float64))
