"""F1 scores with confidence intervals, confusion matrix differences, and cluster scores."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import DBSCAN
from sklearn.metrics import confusion_matrix, silhouette_score
from sklearn.metrics.pairwise import cosine_distances

from embedders.classification.experiment import records
from embedders.classification.experiment.preparation import FeatureMatrix, PreparedDataset
from embedders.evaluation.intervals import Measurement, Statistic
from graphstore.runtime.array_types import Floats, Indices, Matrix

# The classes predicted for the test texts, by representation and classifier.
Predictions = Mapping[tuple[str, str], Indices]

_EXAMPLE_COUNT = 4
_MAX_CLUSTERED_ROWS = 2000
_CORE_SIZE = 5


def make_f1_statistic(truth: Indices, predicted: Indices, *, macro: bool) -> Statistic:
    """Return the macro or weighted F1 over the classes present in a bootstrap sample."""
    rows, shape = np.arange(len(truth)), (len(truth), max(truth.max(), predicted.max()) + 1)
    actual, positive = (
        csr_array((np.ones(len(rows)), (rows, c)), shape) for c in (truth, predicted)
    )

    def compute_mean_f1(weights: Floats) -> Floats:
        sizes = weights @ actual
        f1 = 2 * (weights @ actual.multiply(positive)) / np.maximum(sizes + weights @ positive, 1)
        return np.average(f1, axis=1, weights=sizes > 0 if macro else sizes)

    return compute_mean_f1


def estimate_f1(
    truth: Indices, predicted: Indices, baseline: Indices | None = None, *, macro: bool = False
) -> tuple[records.Estimate, records.Estimate | None]:
    """Return the F1, and its gain over `baseline` with a paired bootstrap interval."""
    systems = {"baseline": baseline, "system": predicted}
    statistics = {
        name: make_f1_statistic(truth, classes, macro=macro)
        for name, classes in systems.items()
        if classes is not None
    }
    size = len(truth)
    measured = Measurement(metric="F1", covered=size, total=size, units=size, statistics=statistics)
    *_, score = measured.compute_scores("", "")
    assert score.value is not None
    f1 = records.Estimate(score.value, score.low, score.high)
    if score.difference is None:
        return f1, None
    return f1, records.Estimate(score.difference, score.difference_low, score.difference_high)


def build_result(
    truth: Indices, predictions: Predictions, name: str, classifier: str, baseline: str | None
) -> records.Result:
    predicted = predictions[name, classifier]
    baseline_classes = predictions[baseline, classifier] if baseline else None
    weighted, gain = estimate_f1(truth, predicted, baseline_classes)
    macro, _ = estimate_f1(truth, predicted, macro=True)
    return records.Result(name, classifier, weighted, macro, baseline, gain)


def compare_confusions(
    data: PreparedDataset, predictions: Predictions, name: str, classifier: str, baseline: str
) -> records.Confusion:
    truth, labels = data.classes[data.test], data.labels
    before, after = predictions[baseline, classifier], predictions[name, classifier]
    old, new = (confusion_matrix(truth, p, labels=range(len(labels))) for p in (before, after))
    texts = [data.texts[row] for row in data.test]
    examples = [
        records.Example(texts[row], *(labels[c[row]] for c in (truth, before, after)))
        for correct in (after, before)
        for row in np.flatnonzero((before != after) & (correct == truth))[:_EXAMPLE_COUNT]
    ]
    return records.Confusion(name, baseline, classifier, (new - old).tolist(), examples)


def score_clusters(name: str, features: FeatureMatrix, data: PreparedDataset) -> records.Clustering:
    """Run cosine DBSCAN, with the radius at which half of the training texts are core points."""
    rows = data.training[:_MAX_CLUSTERED_ROWS]
    distances = cosine_distances(features[rows])
    radius = np.median(np.partition(distances, _CORE_SIZE - 1)[:, _CORE_SIZE - 1])
    dbscan = DBSCAN(max(float(radius), 1e-6), min_samples=_CORE_SIZE, metric="precomputed")
    clusters = dbscan.fit_predict(distances)
    in_cluster = clusters >= 0
    sizes = np.bincount(clusters[in_cluster])
    noise, largest = float(1 - in_cluster.mean()), float(sizes.max(initial=0) / len(rows))
    silhouette = _compute_silhouette(distances[in_cluster][:, in_cluster], clusters[in_cluster])
    label_silhouette = _compute_silhouette(distances, data.classes[rows])
    return records.Clustering(name, len(sizes), noise, largest, silhouette, label_silhouette)


def _compute_silhouette(distances: Matrix, groups: Indices) -> float | None:
    if not 1 < len(set(groups.tolist())) < len(groups):
        return None
    return float(silhouette_score(distances, groups, metric="precomputed"))
