"""Fit the default classifier, with hyperparameters chosen by cross-validation."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score

from embedders.classification.embedding_features import WordEncoder
from embedders.classification.features import Encoders, FeatureExtractor, Features, LinearModel
from embedders.classification.linear import Calibration, fit_calibration, fit_svm
from embedders.classification.model import Classifier, parse_texts
from graphstore.errors import InputError, format_list
from graphstore.progress import Progress, ignore_progress, report_warning
from graphstore.runtime.array_types import Indices, Matrix
from graphstore.text import TextRules
from graphstore.vectors import Vectors

MAX_LABELS = 500

# Candidate fractions of the squared feature norm for the spaces, tried while the loss falls.
_SPACE_FRACTIONS = (0.55, 0.25, 0.08, 0.0)
_FOLD_COUNT = 3
_MAX_FOLD_ROWS = 5000
# Sentinel fold indices: a row in every training split, and a row in none.
_ALWAYS, _NEVER = -1, -2
# With more labels than this, all distinct, the label column holds ids.
_MAX_UNIQUE_LABELS = 20
_WORD_BOUNDARY = re.compile(r"[_/]|(?<=[a-z])(?=[A-Z])")
_WORD_PATTERN = re.compile(r"[^\W\d_]{3}")


class _Fold(NamedTuple):
    training: Features
    training_classes: Indices
    held_out: Features
    held_out_classes: Indices

    def compute_margins(self, fraction: float, seed: int) -> Matrix:
        model = fit_svm(self.training, self.training_classes, fraction=fraction, seed=seed)
        return model(self.held_out)


class _Trial(NamedTuple):
    fraction: float
    calibration: Calibration
    f1: float | None


def parse_examples(texts: Iterable[str], labels: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return `texts` and `labels` as lists of plain strings, if a classifier can learn them."""
    texts, labels = list(parse_texts(texts)), list(labels)
    if len(texts) != len(labels):
        raise InputError(f"There are {len(texts):,} texts and {len(labels):,} labels.")
    if not any(map(str.strip, texts)):
        raise InputError("There is nothing to learn from: all the texts are empty.")
    for label in labels:
        if not isinstance(label, str) or not label:
            raise InputError(
                f"{label!r:.60} is not a label. Give each text a string, such as str(number), "
                "and leave out the texts that have none."
            )
    labels = list(map(str, labels))
    names = sorted(set(labels))
    preview = _format_labels(names)
    if len(names) < 2:
        raise InputError(f"A classifier needs two labels or more. Found: {preview}.")
    if len(names) > MAX_LABELS:
        raise InputError(
            f"There are {len(names):,} labels, and the limit is {MAX_LABELS}: {preview}. "
            "Check that `label_column=` names the classes, or merge some."
        )
    if len(names) == len(labels) > _MAX_UNIQUE_LABELS:
        raise InputError(
            f"Each of the {len(labels):,} texts has a label of its own: {preview}. "
            "Check that `label_column=` names the classes."
        )
    return texts, labels


def fit_classifier(
    texts: Iterable[str],
    labels: Iterable[str],
    spaces: Mapping[str, Vectors],
    *,
    seed: int = 0,
    progress: Progress = ignore_progress,
) -> Classifier:
    """Learn `labels` from the character n-grams of `texts` and their vectors in `spaces`.

    Words are weighted by their frequencies in a space or, if it has none, in `texts`.
    """
    texts, labels = parse_examples(texts, labels)
    counts = Counter(labels)
    names = sorted(counts)
    _warn_about_labels(counts, progress)
    class_ids = {name: index for index, name in enumerate(names)}
    sizes = np.array([counts[name] for name in names])
    # A descriptive label such as `card_arrival` is added as an example of its class.
    descriptive = [name for name in names if _WORD_PATTERN.search(name)]
    texts = [*texts, *(_WORD_BOUNDARY.sub(" ", name) for name in descriptive)]
    classes = np.array([class_ids[label] for label in (*labels, *descriptive)])
    encoders = {name: WordEncoder.fit(texts, vectors) for name, vectors in spaces.items()}

    fold_ids = _assign_folds(classes[: len(labels)], seed)
    fold_ids = np.append(fold_ids, np.full(len(descriptive), _ALWAYS))
    folds = _build_folds(texts, classes, fold_ids, encoders, progress)
    best = _select_trial(folds, _SPACE_FRACTIONS if spaces else (0.0,), sizes, seed, progress)
    del folds

    progress("Training", 0)
    extractor = FeatureExtractor.fit(texts, encoders)
    svm = fit_svm(extractor.transform(texts), classes, fraction=best.fraction, seed=seed)
    scale, shift, _ = best.calibration
    linear = LinearModel(scale * svm.grams, scale * svm.meanings, scale * svm.bias + shift)
    return Classifier(names, sizes.tolist(), extractor, linear, best.fraction, best.f1)


def _assign_folds(classes: Indices, seed: int) -> Indices:
    """Return each row's stratified fold index. Only about `_MAX_FOLD_ROWS` rows are sampled."""
    order = np.random.default_rng(seed).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    sizes, indices = np.bincount(classes), np.arange(len(classes))
    size, rank = np.repeat(sizes, sizes), indices - np.repeat(np.cumsum(sizes) - sizes, sizes)
    fold_ids = np.where(size > 1, indices % _FOLD_COUNT, _ALWAYS)
    fold_ids[rank >= np.maximum(size * _MAX_FOLD_ROWS / len(classes), _FOLD_COUNT)] = _NEVER
    return fold_ids[np.argsort(order)]


def _build_folds(
    texts: list[str], classes: Indices, fold_ids: Indices, encoders: Encoders, progress: Progress
) -> list[_Fold]:
    folds = []
    for fold in np.unique(fold_ids[fold_ids >= 0]):
        progress("Reading the folds", fold, _FOLD_COUNT)
        masks = (fold_ids != fold) & (fold_ids != _NEVER), fold_ids == fold
        splits = [list(compress(texts, mask)) for mask in masks]
        training, held_out = map(FeatureExtractor.fit(splits[0], encoders).transform, splits)
        folds.append(_Fold(training, classes[masks[0]], held_out, classes[masks[1]]))
    return folds


def _select_trial(
    folds: list[_Fold], fractions: Sequence[float], sizes: Indices, seed: int, progress: Progress
) -> _Trial:
    if not folds:
        no_margins = np.zeros((0, len(sizes)), dtype=np.float32)
        return _Trial(fractions[0], fit_calibration(no_margins, sizes[:0], sizes), None)
    classes = np.concatenate([fold.held_out_classes for fold in folds])
    trials: list[_Trial] = []
    for fraction in fractions:
        progress("Weighing the spaces", len(trials), len(fractions))
        margins = np.vstack([fold.compute_margins(fraction, seed) for fold in folds])
        calibration = fit_calibration(margins, classes, sizes)
        if trials and trials[-1].calibration.loss <= calibration.loss:
            break
        f1 = float(f1_score(classes, calibration.predict_classes(margins), average="weighted"))
        trials.append(_Trial(fraction, calibration, f1))
    return trials[-1]


def _warn_about_labels(counts: Counter[str], progress: Progress) -> None:
    if singletons := sorted(name for name, count in counts.items() if count == 1):
        message = f"Too small to split, with one example each: {_format_labels(singletons)}."
        report_warning(progress, f"{message} They are learned, but never tested.")
    normalize = TextRules().normalize
    key_counts = Counter(map(normalize, counts))
    if similar := sorted(name for name in counts if key_counts[normalize(name)] > 1):
        message = f"These labels look alike, but are separate classes: {_format_labels(similar)}."
        report_warning(progress, message)


def _format_labels(names: Sequence[str]) -> str:
    return format_list([f"{name!r:.60}" for name in names]) or "none"
