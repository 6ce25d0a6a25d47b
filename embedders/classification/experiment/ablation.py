"""Compare representations of a prepared dataset, independent of any store."""

from collections.abc import Mapping

import numpy as np

from embedders.classification.experiment import metrics, representations
from embedders.classification.experiment.classifiers import CLASSIFIERS, DEFAULT, PERCEPTRON
from embedders.classification.experiment.preparation import (
    FOLD_COUNT,
    FeatureMatrix,
    PreparedDataset,
)
from embedders.classification.experiment.records import Clustering, Confusion, Curve, Grid, Result
from embedders.classification.experiment.representations import Pooled, compute_tf_idf, fuse_by_sum
from embedders.classification.model_selection import fit_classifier
from embedders.evaluation.baselines import format_label
from graphstore.documents import fuse
from graphstore.progress import Progress, ignore_progress
from graphstore.runtime.array_types import Indices
from graphstore.vectors import Vectors

WORDS, CHARACTERS, WORD2VEC = "word TF-IDF", "character TF-IDF", format_label("word2vec")
DICTIONARY, CONCATENATION, SUM = "dictionary", "concatenation", "weighted sum"
MODEL, NGRAM_MODEL = "default model", "default model, no space"

_CURVE_FRACTIONS = (0.1, 0.25, 0.5)
# (representation, classifier, baseline)
_COMPARISONS = ((SUM, PERCEPTRON, WORD2VEC), (MODEL, DEFAULT, CHARACTERS))


class Ablation:
    """The constructor builds the representations and tunes them, without the test labels.

    Each of `spaces` is tested alone, and the default model uses `model_spaces`. `dictionary` has
    vectors trained on dictionaries only. `note` receives a message for each skipped step.
    """

    def __init__(
        self,
        data: PreparedDataset,
        spaces: Mapping[str, Vectors],
        model_spaces: Mapping[str, Vectors],
        dictionary: Vectors | None,
        *,
        seed: int = 0,
        note: Progress = ignore_progress,
        progress: Progress = ignore_progress,
    ) -> None:
        self._data, self._model_spaces = data, model_spaces
        self._seed, self._note, self._progress = seed, note, progress
        self.coverage: dict[str, float] = {}
        self.grids: list[Grid] = []
        # Feature matrices by representation and classifier.
        self._features: dict[str, dict[str, FeatureMatrix]] = {}
        # The model has more n-grams than TF-IDF, so the spaces' baseline is the n-gram model.
        self._baselines = {MODEL: CHARACTERS}
        if model_spaces:
            self._baselines = {NGRAM_MODEL: CHARACTERS, MODEL: NGRAM_MODEL}
        models = [(name, DEFAULT) for name in self._baselines]

        progress("Representing the texts", 0)
        if any(data.words[row] for row in data.training):
            self._add_features(WORDS, compute_tf_idf(data.words, data, analyzer=list))
        else:
            note("Word TF-IDF is skipped, since the training texts have only stop words.")
        ngrams = compute_tf_idf(data.texts, data, analyzer="char_wb", ngram_range=(2, 5))
        self._add_features(CHARACTERS, ngrams)
        word2vec = self._add_word2vec()
        for name, vectors in spaces.items():
            self._add_pooled(f"space {name}", representations.pool_vectors(vectors, data))
        if dictionary:
            self._add_dictionary(dictionary, word2vec)

        self.predictions: dict[tuple[str, str], Indices] = {}
        runs = [(name, classifier) for name in self._features for classifier in CLASSIFIERS]
        for done, run in enumerate(runs + models):
            progress("Training classifiers", done, len(runs + models))
            self.predictions[run] = self._predict_classes(*run, data.training)

    def compute_results(self) -> list[Result]:
        truth = self._data.classes[self._data.test]
        baselines = {name: WORD2VEC for name in self._features if name != WORD2VEC}
        baselines = (baselines if WORD2VEC in self._features else {}) | self._baselines
        return [
            metrics.build_result(truth, self.predictions, name, classifier, baselines.get(name))
            for name, classifier in self.predictions
        ]

    def compute_confusions(self) -> list[Confusion]:
        return [
            metrics.compare_confusions(self._data, self.predictions, *comparison)
            for comparison in _COMPARISONS
            if comparison[:2] in self.predictions
        ]

    def compute_clusterings(self) -> list[Clustering]:
        self._progress("Clustering", 0)
        return [
            metrics.score_clusters(name, features[PERCEPTRON], self._data)
            for name, features in self._features.items()
            if name not in self._baselines
        ]

    def compute_curves(self) -> list[Curve]:
        """Score the same representations and test texts with subsets of the training labels."""
        data = self._data
        classes = data.classes[data.training]
        sizes = np.bincount(classes)
        # The training rows are shuffled, so the first rows of a class are a random sample.
        ranks = np.empty_like(classes)
        ranks[np.argsort(classes, kind="stable")] = np.concatenate(list(map(np.arange, sizes)))
        limits = np.maximum(np.outer(_CURVE_FRACTIONS, sizes), FOLD_COUNT)
        masks = ranks < limits[:, classes]
        subsets = {int(mask.sum()): data.training[mask] for mask in masks if not mask.all()}
        runs = [(name, model) for new, model, old in _COMPARISONS for name in (old, new)]
        runs = [run for run in runs if run in self.predictions]
        curves: list[Curve] = []
        for run in runs:
            self._progress("Drawing the learning curve", len(curves), len(runs))
            predictions = [self._predict_classes(*run, rows) for rows in subsets.values()]
            predictions.append(self.predictions[run])
            scores = [metrics.estimate_f1(data.classes[data.test], p)[0] for p in predictions]
            curves.append(Curve(*run, [*subsets, len(classes)], scores))
        return curves

    def _predict_classes(self, name: str, classifier: str, rows: Indices) -> Indices:
        data = self._data
        if name in self._features:
            features, predict = self._features[name][classifier], CLASSIFIERS[classifier].predict
            return predict(features[rows], data.classes[rows], self._seed, features[data.test])
        texts = [data.texts[row] for row in rows]
        labels = [data.labels[index] for index in data.classes[rows]]
        spaces = self._model_spaces if name == MODEL else {}
        model = fit_classifier(texts, labels, spaces, seed=self._seed)
        return model.probabilities([data.texts[row] for row in data.test]).argmax(axis=1)

    def _add_features(self, name: str, features: FeatureMatrix) -> None:
        self._features[name] = dict.fromkeys(CLASSIFIERS, features)

    def _add_pooled(self, name: str, pooled: Pooled) -> bool:
        if not pooled.features[self._data.training].any():
            self._note(f"The {name} is skipped, since it has no word of the training texts.")
            return False
        self._add_features(name, pooled.features)
        self.coverage[name] = pooled.coverage
        return True

    def _add_word2vec(self) -> Pooled | None:
        best = representations.fit_word2vec(self._data, self._seed, self._progress)
        if best is None:
            self._note(f"{WORD2VEC} and the fusions are skipped, since too few words occur twice.")
            return None
        self._note(f"The training folds chose a minimum count of {best[1]} for {WORD2VEC}.")
        return best[0] if self._add_pooled(WORD2VEC, best[0]) else None

    def _add_dictionary(self, vectors: Vectors, word2vec: Pooled | None) -> None:
        data, seed = self._data, self._seed
        pooled, shuffled, noise = representations.pool_dictionary(vectors, data, seed)
        if not self._add_pooled(DICTIONARY, pooled):
            self._note("So are the fusions and their controls. Check the dictionary's language.")
            return
        if word2vec is None:
            return
        first = word2vec.features
        pair = first, pooled.features
        self.grids = [
            representations.search_weights(pair, data, name, seed, self._progress)
            for name in CLASSIFIERS
        ]
        variants = {"": pooled.features, ", shuffled dictionary": shuffled, ", noise": noise}
        for control, second in variants.items():
            concatenated = fuse([first, second], weights=[0.5**0.5] * 2)
            self._add_features(CONCATENATION + control, concatenated)
        # A control reuses the real dictionary's weights; tuning it would just select β = 0.
        for control, second in variants.items():
            self._features[SUM + control] = {
                grid.classifier: fuse_by_sum((first, second), grid.alpha, grid.beta)
                for grid in self.grids
            }
        self._baselines |= {f + c: f for f in (CONCATENATION, SUM) for c in variants if c}
