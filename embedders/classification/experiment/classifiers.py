"""The two classifiers that evaluate each representation, and their cross-validation."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier

from embedders.classification.experiment.preparation import FOLD_COUNT, FeatureMatrix
from embedders.classification.features import Features
from embedders.classification.linear import Calibration, fit_calibration, fit_svm
from graphstore.runtime.array_types import Array, Indices, Matrix

# Fits on (features, classes, seed), and returns a result for each row of the last argument.
type _Learner = Callable[[FeatureMatrix, Indices, int, FeatureMatrix], Array]

PERCEPTRON, DEFAULT = "perceptron", "default"

# With fewer examples, a 10% validation split is too small for early stopping.
_MIN_EARLY_STOP_ROWS = 300


class ClassifierSpec(NamedTuple):
    """`cross_predict` takes (features, classes, seed), and returns out-of-fold predictions."""

    predict: _Learner
    cross_predict: Callable[[FeatureMatrix, Indices, int], Indices]

    def cross_validate(
        self, features: FeatureMatrix, classes: Indices, seed: int
    ) -> tuple[float, float]:
        """Return the cross-validated weighted and macro F1, from 0 to 100."""
        predicted = self.cross_predict(features, classes, seed)
        weighted, macro = (f1_score(classes, predicted, average=a) for a in ("weighted", "macro"))
        return 100 * float(weighted), 100 * float(macro)


def _run_folds(function: _Learner, features: FeatureMatrix, classes: Indices, seed: int) -> Array:
    """Return each row's result from `function` fitted on the other folds."""
    splitter = StratifiedKFold(FOLD_COUNT, shuffle=True, random_state=seed)
    folds = list(splitter.split(classes, classes))
    results = [function(features[fit], classes[fit], seed, features[test]) for fit, test in folds]
    return np.concatenate(results)[np.argsort(np.concatenate([test for _, test in folds]))]


def _predict_mlp(
    features: FeatureMatrix, classes: Indices, seed: int, unlabelled: FeatureMatrix
) -> Indices:
    # The weight initialization assumes inputs of variance 1.
    scale = np.float32(1 if issparse(features) else np.sqrt(features.shape[1]))
    stop_early = len(classes) >= max(_MIN_EARLY_STOP_ROWS, 10 * (int(classes.max()) + 1))
    model = MLPClassifier(
        (100,),
        alpha=0.01,
        batch_size=min(200, max(8, len(classes) // 10), len(classes)),
        learning_rate_init=0.005,
        max_iter=60,
        tol=1e-3,
        early_stopping=bool(stop_early),
        n_iter_no_change=5,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(features * scale, classes).predict(unlabelled * scale)


def _compute_margins(
    features: FeatureMatrix, classes: Indices, seed: int, unlabelled: FeatureMatrix
) -> Matrix:
    training, test = (
        Features(csr_array(matrix), np.zeros((matrix.shape[0], 0), np.float32))
        for matrix in (features, unlabelled)
    )
    return fit_svm(training, classes, fraction=0, seed=seed)(test)


def _calibrate_on_folds(
    features: FeatureMatrix, classes: Indices, seed: int
) -> tuple[Calibration, Matrix]:
    margins = _run_folds(_compute_margins, features, classes, seed)
    return fit_calibration(margins, classes, np.bincount(classes)), margins


def _predict_svm(
    features: FeatureMatrix, classes: Indices, seed: int, unlabelled: FeatureMatrix
) -> Indices:
    calibration, _ = _calibrate_on_folds(features, classes, seed)
    return calibration.predict_classes(_compute_margins(features, classes, seed, unlabelled))


def _cross_predict_svm(features: FeatureMatrix, classes: Indices, seed: int) -> Indices:
    calibration, margins = _calibrate_on_folds(features, classes, seed)
    return calibration.predict_classes(margins)


CLASSIFIERS = {
    PERCEPTRON: ClassifierSpec(_predict_mlp, partial(_run_folds, _predict_mlp)),
    DEFAULT: ClassifierSpec(_predict_svm, _cross_predict_svm),
}
