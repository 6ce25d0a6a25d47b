"""Coreference probe in GAP's form: resolve a pronoun to name A, name B or neither."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from embedders.evaluation.probes.conditional_logit import ConditionalLogit
from embedders.evaluation.probes.features import TokenFeatures, segment_text, shift_rows
from embedders.evaluation.probes.probe import Encoded, Outcomes, Probe
from graphstore.runtime.array_types import Array, Matrix

_COMPONENTS = 24
_PRONOUN_COUNT = 6
_PENALTY = 100.0
_NEITHER = 2


class Mention(NamedTuple):
    text: str
    start: int


class Pronoun(NamedTuple):
    """`refers[i]` is whether the pronoun refers to `names[i]`."""

    document: str
    passage: str
    pronoun: Mention
    names: tuple[Mention, Mention]
    refers: tuple[bool, bool]

    @property
    def tokens(self) -> list[str]:
        return segment_text(self.passage).tokens


class Coreference(Probe[Pronoun]):
    kind, max_tokens = "coreference", 600_000

    def encode_example(self, example: Pronoun, features: TokenFeatures) -> Matrix:
        """Return one row each for A and B, and a row of zeros for neither."""
        segments = tokens, _, sentences = segment_text(example.passage)
        encoded = features.encode_tokens(tokens, _COMPONENTS)
        before, after = shift_rows(encoded, -1), shift_rows(encoded, 1)
        directions = features.compute_directions(tokens)
        anchor, _ = segments.find_span(example.pronoun.start, 1)
        spans = [segments.find_span(name.start, len(name.text)) for name in example.names]
        rows = []
        for (first, last), (other, _) in zip(spans, spans[::-1], strict=True):
            sentence_start = int(np.searchsorted(sentences, sentences[first]))
            positional = [
                1,
                np.log1p(abs(anchor - first)),
                first > anchor,
                first < other,
                abs(anchor - first) < abs(anchor - other),
                sentences[first] == sentences[anchor],
                np.log1p(abs(sentences[anchor] - sentences[first])),
                np.log1p(first - sentence_start),
                first == sentence_start,
                last - first,
                np.log(max(tokens.count(tokens[first]), tokens.count(tokens[last]))),
                directions[first] @ directions[anchor],
                shift_rows(directions, 1)[last] @ shift_rows(directions, 1)[anchor],
                shift_rows(directions, -1)[first] @ shift_rows(directions, -1)[anchor],
            ]
            # A name's context shows whether it is a subject, the most likely antecedent.
            rows.append(np.concatenate([positional, before[first], encoded[last], after[last]]))
        return np.vstack([*rows, np.zeros_like(rows[0])]).astype(np.float32)

    def evaluate_fold(self, train: Encoded[Pronoun], test: Encoded[Pronoun]) -> Outcomes:
        counts = Counter(example.pronoun.text.lower() for example, _ in train)
        frequent = counts.most_common(_PRONOUN_COUNT)

        def encode_type(example: Pronoun) -> Array:
            return np.array([example.pronoun.text.lower() == word for word, _ in frequent])

        model = ConditionalLogit.fit(
            [rows for _, rows in train],
            np.array([encode_type(example) for example, _ in train]),
            [(*example.refers, True).index(True) for example, _ in train],
            penalty=_PENALTY,
        )
        terms = []
        for example, rows in test:
            choice = int(model.score_options(rows, encode_type(example)).argmax())
            is_name = choice != _NEITHER
            terms.append((2 * (is_name and example.refers[choice]), is_name + sum(example.refers)))
        return {"F1": terms}
