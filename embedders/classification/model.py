"""The default classifier, independent of any store."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from embedders.classification.features import FeatureExtractor, LinearModel
from graphstore.catalog import DEFAULT_SPACE
from graphstore.errors import InputError
from graphstore.runtime.array_types import Matrix
from graphstore.text.bag_of_words import iter_batches
from graphstore.text.document_inputs import parse_document, select_documents


class Prediction(NamedTuple):
    """The most probable label, its probability, and the probabilities of all labels."""

    label: str
    probability: float
    probabilities: dict[str, float]
    text: str


@dataclass(frozen=True, eq=False, repr=False)
class Classifier:
    """`labels` are the sorted classes, and `sizes` their example counts.

    `share` is the spaces' fraction of the squared feature norm. `held_out_f1` is the
    cross-validated weighted F1, or None if no text could be held out.
    """

    labels: list[str]
    sizes: list[int]
    extractor: FeatureExtractor
    linear: LinearModel
    share: float
    held_out_f1: float | None

    def __repr__(self) -> str:
        return f"Classifier({len(self.labels):,} labels, {sum(self.sizes):,} examples)"

    def probabilities(self, texts: Iterable[str]) -> Matrix:
        """Return (texts, labels) probabilities. A text with no known feature gets the priors."""
        rows = [np.zeros((0, len(self.labels)), dtype=np.float32)]
        for batch in iter_batches(parse_texts(texts)):
            features = self.extractor.transform(batch)
            rows.append(softmax(self.linear(features), axis=1))
            unknown = (np.diff(features.ngrams.indptr) == 0) & ~features.embeddings.any(axis=1)
            rows[-1][unknown] = np.divide(self.sizes, sum(self.sizes))
        return np.vstack(rows)

    def predict(self, texts: Iterable[str]) -> list[str]:
        """Return the most probable label of each text."""
        return [self.labels[best] for best in self.probabilities(texts).argmax(axis=1).tolist()]

    def predictions(self, texts: Iterable[str]) -> Iterator[Prediction]:
        """Yield a `Prediction` for each text, computed in batches."""
        for batch in iter_batches(parse_texts(texts)):
            for text, row in zip(batch, self.probabilities(batch).tolist(), strict=True):
                by_label = dict(zip(self.labels, row, strict=True))
                yield Prediction(self.labels[row.index(best := max(row))], best, by_label, text)


def select_default_spaces(names: Collection[str]) -> list[str]:
    """Return the default space if it is in `names`, or else all of them."""
    return [DEFAULT_SPACE] if DEFAULT_SPACE in names else list(names)


def parse_texts(texts: Iterable[Any]) -> Iterator[str]:
    """Yield the text of each item or row of `texts`, or "" for a missing value."""
    for number, value in enumerate(select_documents(texts), 1):
        text = parse_document(value, subject=f"Document {number}")
        if not isinstance(text, str):
            raise InputError(
                f"Document {number} has {value!r:.60}, which is not a text. If it is a row, such "
                "as (id, text), pass only its text; if it is a list of tokens, join them."
            )
        yield text
