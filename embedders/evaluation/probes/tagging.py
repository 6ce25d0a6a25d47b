"""Parts of speech and named entities: logistic regression on a token and its two neighbors."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from embedders.evaluation.probes.features import TokenFeatures, shift_rows
from embedders.evaluation.probes.probe import Encoded, Outcomes, Probe
from graphstore.errors import InputError
from graphstore.runtime.array_types import Array, Matrix

OUTSIDE = "O"

_COMPONENTS = 300
_PENALTY = 20.0
# Entities are rare, so argmax has low recall. Candidate offsets to subtract from OUTSIDE's logit.
_OUTSIDE_BIASES = np.arange(0, 4.1, 0.25)
_TUNING_FRACTION = 0.2


class Sentence(NamedTuple):
    document: str
    tokens: tuple[str, ...]
    tags: tuple[str, ...]


Sentences = Encoded[Sentence]


class _TaggingProbe(Probe[Sentence]):
    folds, max_tokens = 1, 100_000

    def encode_example(self, example: Sentence, features: TokenFeatures) -> Matrix:
        # The column of ones distinguishes a token from the zero padding.
        ones = np.ones(len(example.tokens), dtype=np.float32)
        return np.column_stack([features.encode_tokens(example.tokens, _COMPONENTS), ones])

    def _predict_logits(
        self, train: Sentences, tags: list[str], test: Sentences
    ) -> tuple[Array, list[Matrix]]:
        """Fit on `train`; return the classes and a (tokens, classes) array per `test` sentence."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        if len(set(tags)) < 2:
            raise InputError(f"{self.name}: all training tokens have the tag {tags[0]!r}.")
        model = LogisticRegression(alpha=_PENALTY, tol=3e-4, max_iter=100)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(_stack_windows(train), tags)
        logits = model.decision_function(_stack_windows(test))
        if logits.ndim == 1:
            logits = np.column_stack([np.zeros_like(logits), logits])
        return model.classes_, np.split(logits, np.cumsum([len(rows) for _, rows in test])[:-1])


class PartsOfSpeech(_TaggingProbe):
    kind = "parts of speech"

    def evaluate_fold(self, train: Sentences, test: Sentences) -> Outcomes:
        labels = [tag for sentence, _ in train for tag in sentence.tags]
        tags, logits = self._predict_logits(train, labels, test)
        vocabulary = {token.lower() for sentence, _ in train for token in sentence.tokens}
        overall, unseen = [], []
        for (sentence, _), scores in zip(test, logits, strict=True):
            correct = tags[scores.argmax(axis=1)] == sentence.tags
            is_unseen = np.array([token.lower() not in vocabulary for token in sentence.tokens])
            overall.append((correct.sum(), len(correct)))
            unseen.append((correct[is_unseen].sum(), is_unseen.sum()))
        return {"accuracy": overall, "accuracy on unseen words": unseen}


class Entities(_TaggingProbe):
    kind = "named entities"

    def evaluate_fold(self, train: Sentences, test: Sentences) -> Outcomes:
        tuning_count = max(1, round(_TUNING_FRACTION * len(train)))
        fitted, tuning = train[:-tuning_count], train[-tuning_count:]
        labels = [tag[2:] or tag for sentence, _ in fitted for tag in sentence.tags]
        types, logits = self._predict_logits(fitted, labels, [*tuning, *test])
        # With I- tags alone, a run of one type is one span.
        tags = np.array([name if name == OUTSIDE else f"I-{name}" for name in types])

        def count_spans(sentences: Sentences, logits: list[Matrix], bias: float) -> Array:
            counts = []
            for (sentence, _), scores in zip(sentences, logits, strict=True):
                best = (scores - bias * (tags == OUTSIDE)).argmax(axis=1)
                predicted, expected = map(parse_entity_spans, (tags[best].tolist(), sentence.tags))
                counts.append((2 * len(predicted & expected), len(predicted) + len(expected)))
            return np.array(counts)

        def compute_tuning_f1(bias: float) -> float:
            numerator, denominator = count_spans(tuning, logits[:tuning_count], bias).sum(axis=0)
            return numerator / max(denominator, 1)

        best_bias = max(_OUTSIDE_BIASES, key=compute_tuning_f1)
        return {"span F1": count_spans(test, logits[tuning_count:], best_bias)}


def parse_entity_spans(tags: Sequence[str]) -> set[tuple[int, int, str]]:
    """Return each entity's start, end and type from IOB1, BIO, BIOES or BILOU `tags`."""
    spans: list[tuple[int, int, str]] = []
    for index, (previous, tag) in enumerate(zip([OUTSIDE, *tags], tags, strict=False)):
        if tag[0] in "IEL" and previous[0] in "BI" and tag[2:] == previous[2:]:
            spans[-1] = (spans[-1][0], index + 1, tag[2:])
        elif tag != OUTSIDE:
            spans.append((index, index + 1, tag[2:]))
    return set(spans)


def _stack_windows(sentences: Sentences) -> Matrix:
    return np.vstack([np.hstack([shift_rows(x, -1), x, shift_rows(x, 1)]) for _, x in sentences])
