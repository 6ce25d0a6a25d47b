"""The classifier's n-gram and embedding features, and a linear model over them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from embedders.classification.embedding_features import EmbeddingFeaturizer, WordEncoder
from embedders.classification.ngram_features import NgramFeaturizer
from graphstore.runtime.array_types import Matrix
from graphstore.runtime.fork_handlers import defer_forks
from graphstore.text.bag_of_words import iter_batches

# The word encoder of each space, by name.
type Encoders = Mapping[str, WordEncoder]


class Features(NamedTuple):
    """Feature rows, one per text. Each row of `ngrams` and of `embeddings` has norm at most 1."""

    ngrams: csr_array
    embeddings: Matrix


class FeatureExtractor(NamedTuple):
    ngrams: NgramFeaturizer
    embeddings: dict[str, EmbeddingFeaturizer]

    @classmethod
    def fit(cls, texts: Sequence[str], spaces: Encoders) -> Self:
        embeddings = {name: EmbeddingFeaturizer.fit(texts, spaces[name]) for name in spaces}
        return cls(NgramFeaturizer.fit(texts), embeddings)

    def transform(self, texts: Sequence[str]) -> Features:
        ngrams, embeddings = zip(*map(self._transform_batch, iter_batches(texts)), strict=True)
        return Features(vstack(ngrams, format="csr"), np.vstack(embeddings))

    def _transform_batch(self, texts: Sequence[str]) -> Features:
        scale = max(1, len(self.embeddings)) ** -0.5
        blocks = [scale * featurizer.transform(texts) for featurizer in self.embeddings.values()]
        empty = np.zeros((len(texts), 0), dtype=np.float32)
        return Features(self.ngrams.transform(texts), np.hstack([empty, *blocks]))


class LinearModel(NamedTuple):
    """One weight column and one bias per class. The field names are part of the saved format."""

    grams: Matrix
    meanings: Matrix
    bias: Matrix

    @defer_forks()
    def __call__(self, features: Features) -> Matrix:
        return features.ngrams @ self.grams + features.embeddings @ self.meanings + self.bias
