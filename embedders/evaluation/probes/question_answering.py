"""Question answering probe: select the answer's first and last token in the passage."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from embedders.evaluation.probes.conditional_logit import ConditionalLogit
from embedders.evaluation.probes.features import TokenFeatures, is_word, segment_text, shift_rows
from embedders.evaluation.probes.probe import Encoded, Outcomes, Probe
from graphstore.runtime.array_types import Array, Matrix

_COMPONENTS = 24
_QUESTION_WORD_COUNT = 8
_MAX_ANSWER_TOKENS = 12
_WINDOW_SIZES = (1, 3, 8)
_PENALTY = 30.0


class Question(NamedTuple):
    """Any of `answers` is correct. The first, at offset `start` in `passage`, is trained on."""

    document: str
    passage: str
    question: str
    answers: tuple[str, ...]
    start: int

    @property
    def tokens(self) -> list[str]:
        return segment_text(self.passage).tokens

    @property
    def span(self) -> tuple[int, int]:
        return segment_text(self.passage).find_span(self.start, len(self.answers[0]))


class QuestionAnswering(Probe[Question]):
    kind, max_tokens = "question answering", 300_000

    def encode_example(self, example: Question, features: TokenFeatures) -> Matrix:
        tokens, _, sentences = segment_text(example.passage)
        query = segment_text(example.question).tokens
        equal = np.equal.outer([t.lower() for t in tokens], [t.lower() for t in query])
        cosines = features.compute_directions(tokens) @ features.compute_directions(query).T
        similar = np.maximum(equal, cosines.clip(0) ** 2)
        weights = features.compute_rarity(query) ** 2
        encoded = features.encode_tokens(tokens, _COMPONENTS)
        neighbors = [shift_rows(encoded[:, features.SHAPE_COLUMNS], step) for step in (-1, 1)]
        matches = [_encode_matches(scores, weights, sentences) for scores in (equal, similar)]
        columns = [encoded, *neighbors, features.compute_rarity(tokens), *matches]
        return np.column_stack(columns).astype(np.float32)

    def evaluate_fold(self, train: Encoded[Question], test: Encoded[Question]) -> Outcomes:
        questions, options = zip(*train, strict=True)
        question_words = _find_question_words(questions)

        def encode_type(question: Question) -> Array:
            words = _tokenize_words(question.question)
            return np.array([word in words for word in question_words], dtype=bool)

        spans = np.array([question.span for question in questions])
        types = np.array([encode_type(question) for question in questions])
        models = [ConditionalLogit.fit(options, types, ends, penalty=_PENALTY) for ends in spans.T]
        lengths = np.bincount(spans[:, 1] - spans[:, 0], minlength=_MAX_ANSWER_TOKENS)
        prior = np.log(lengths[:_MAX_ANSWER_TOKENS] + 1)
        overlaps, exact = [], []
        for question, rows in test:
            scores = [model.score_options(rows, encode_type(question)) for model in models]
            start, end = _find_best_span(scores[0], scores[1], prior)
            predicted = [token.lower() for token in question.tokens[start:end] if is_word(token)]
            answers = list(map(_tokenize_words, question.answers))
            overlaps.append((max(compute_overlap_f1(predicted, answer) for answer in answers), 1))
            exact.append((predicted in answers, 1))
        return {"F1": overlaps, "exact match": exact}


def compute_overlap_f1(predicted: Sequence[str], answer: Sequence[str]) -> float:
    shared = (Counter(predicted) & Counter(answer)).total()
    return 2 * shared / max(1, len(predicted) + len(answer))


def _encode_matches(similarity: Array, weights: Matrix, sentences: Array) -> Array:
    """Measure how much of the question matches at each token, on each side and in its sentence.

    `similarity` is (passage tokens, question tokens); `weights` has one per question token.
    """
    similarity = similarity.astype(np.float32)
    fractions = weights / max(float(weights.sum()), 1e-9)
    columns = [similarity.max(axis=1), (similarity * weights).max(axis=1)]
    for side in (-1, 1):
        best = np.zeros_like(similarity)
        for distance in range(1, _WINDOW_SIZES[-1] + 1):
            np.maximum(best, shift_rows(similarity, side * distance), out=best)
            if distance in _WINDOW_SIZES:
                columns.append(best @ fractions)
    _, starts, sentence = np.unique(sentences, return_index=True, return_inverse=True)
    coverage = (np.maximum.reduceat(similarity, starts) @ fractions)[sentence]
    return np.column_stack([*columns, coverage, coverage == coverage.max()])


def _find_question_words(questions: Sequence[Question]) -> list[str]:
    """Find the words that distinguish questions from passages, such as `who` and `when`."""
    in_questions = _compute_frequencies(question.question for question in questions)
    in_passages = _compute_frequencies({question.passage for question in questions})
    excess = {word: in_questions[word] - 3 * in_passages.get(word, 0) for word in in_questions}
    return sorted(excess, key=lambda word: (-excess[word], word))[:_QUESTION_WORD_COUNT]


def _compute_frequencies(texts: Iterable[str]) -> dict[str, float]:
    counts = Counter(word for text in texts for word in _tokenize_words(text))
    total = counts.total()
    return {word: count / total for word, count in counts.items()}


def _tokenize_words(text: str) -> list[str]:
    return [token.lower() for token in segment_text(text).tokens if is_word(token)]


def _find_best_span(start_scores: Matrix, end_scores: Matrix, prior: Array) -> tuple[int, int]:
    padded = np.append(end_scores, np.full(len(prior) - 1, -np.inf))
    scores = start_scores[:, None] + sliding_window_view(padded, len(prior)) + prior
    start, extra = divmod(int(scores.argmax()), len(prior))
    return start, start + extra + 1
