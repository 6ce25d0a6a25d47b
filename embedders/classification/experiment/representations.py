"""Text representations for the experiment. Each is fitted on the training texts only."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer

from embedders.classification.experiment.classifiers import CLASSIFIERS, DEFAULT
from embedders.classification.experiment.preparation import FeatureMatrix, PreparedDataset
from embedders.classification.experiment.records import Grid
from embedders.evaluation.word2vec import train_word2vec
from graphstore.documents import fuse
from graphstore.errors import InputError
from graphstore.progress import Progress
from graphstore.runtime.array_types import Matrix
from graphstore.text.lemmas import load_lemmatizer
from graphstore.vectors import Vectors

# The paper's range. Its best pair, (1.4, 0.14), is close to a grid point.
_BETAS = (-1.5, -0.5, -0.15, 0.0, 0.15, 0.5, 1.5)
_ALPHAS = (-1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5)
# 20 is the paper's value, which leaves a small dataset almost no vocabulary.
_MIN_COUNTS = (20, 2)
_TRAINING_TOKENS = 1_000_000
_EPOCHS = (5, 100)
_MAX_FEATURES = 30_000


class Pooled(NamedTuple):
    """One row per text, and the mean fraction of a test text's words that have vectors."""

    features: Matrix
    coverage: float


def compute_tf_idf(texts: Sequence[object], data: PreparedDataset, **options: Any) -> FeatureMatrix:
    vectorizer = TfidfVectorizer(**options)
    vectorizer.set_params(sublinear_tf=True, max_features=_MAX_FEATURES, dtype=np.float32)
    return csr_array(vectorizer.fit([texts[row] for row in data.training]).transform(texts))


def pool_vectors(
    vectors: Vectors, data: PreparedDataset, words: list[list[str]] | None = None
) -> Pooled:
    matrix, coverage = vectors.embed(data.words if words is None else words, tokenized=True)
    return Pooled(_standardize_rows(matrix, data), float(coverage[data.test].mean()))


def _standardize_rows(matrix: Matrix, data: PreparedDataset) -> Matrix:
    """Center the rows and scale them by one factor, so that α and β are comparable."""
    centered = matrix - matrix[data.training].mean(axis=0)
    rms_norm = np.sqrt(np.square(centered[data.training]).sum(axis=1).mean())
    return (centered / max(rms_norm, 1e-6)).astype(np.float32)


def fit_word2vec(data: PreparedDataset, seed: int, progress: Progress) -> tuple[Pooled, int] | None:
    """Return the paper's W and its cross-validated min_count, or None if no word repeats."""
    texts = [data.words[row] for row in data.training]
    epochs = int(np.clip(_TRAINING_TOKENS / max(1, sum(map(len, texts))), *_EPOCHS))
    train_vectors = partial(train_word2vec, skip_gram=True, parallel=False, progress=progress)
    trials = []
    for min_count in _MIN_COUNTS:
        try:
            vectors = train_vectors(texts, min_count=min_count, epochs=epochs, seed=seed)
        except InputError:
            continue
        pooled = pool_vectors(vectors, data)
        features, classes = pooled.features[data.training], data.classes[data.training]
        scores = CLASSIFIERS[DEFAULT].cross_validate(features, classes, seed)
        trials.append((scores, pooled, min_count))
    return max(trials, key=lambda trial: trial[0])[1:] if trials else None


def pool_dictionary(
    vectors: Vectors, data: PreparedDataset, seed: int
) -> tuple[Pooled, Matrix, Matrix]:
    """Return the paper's H and its two controls: H with shuffled words, and Gaussian noise."""
    lemmatize = load_lemmatizer(data.language) or str
    vocabulary = set().union(*data.words)
    entries = {word: word if word in vectors else lemmatize(word) for word in vocabulary}
    words = [[entries[word] for word in text] for text in data.words]
    rng = np.random.default_rng(seed)
    # Equivalent to training on the graph with its words randomly assigned to nodes.
    shuffled = Vectors(vectors.words, rng.permutation(vectors.matrix))
    noise = rng.standard_normal((len(words), vectors.matrix.shape[1]), dtype=np.float32)
    pooled, control = (pool_vectors(space, data, words) for space in (vectors, shuffled))
    return pooled, control.features, _standardize_rows(noise, data)


def fuse_by_sum(pair: Sequence[Matrix], alpha: float, beta: float) -> Matrix:
    return fuse(pair, fusion="sum", weights=[alpha, beta])


def search_weights(
    pair: Sequence[Matrix], data: PreparedDataset, classifier: str, seed: int, progress: Progress
) -> Grid:
    """Cross-validate αW + βH for `pair` = (W, H). (-α, -β) is equivalent, and is not run."""
    pair, classes = [matrix[data.training] for matrix in pair], data.classes[data.training]
    cells = [cell for cell in product(_ALPHAS, _BETAS) if cell > (0, 0)]
    # Ties go to the cell closest to W alone.
    cells.sort(key=lambda cell: (abs(cell[1]), abs(cell[0] - 1)))
    f1: dict[tuple[float, float], tuple[float, float]] = {}
    for cell in cells:
        progress(f"Choosing α and β for the {classifier} classifier", len(f1), len(cells))
        f1[cell] = CLASSIFIERS[classifier].cross_validate(fuse_by_sum(pair, *cell), classes, seed)
    best = max(cells, key=lambda cell: f1[cell][0])
    f1 |= {(-alpha, -beta): scores for (alpha, beta), scores in f1.items()}
    weighted, macro = (
        [[f1[a, b][metric] if a or b else None for b in _BETAS] for a in _ALPHAS]
        for metric in (0, 1)
    )
    return Grid(classifier, list(_ALPHAS), list(_BETAS), weighted, macro, *best)
