"""Baseline vectors to compare a space with. Trained baselines take tokenized texts."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from embedders.evaluation.word2vec import count_frequent_words, train_word2vec
from graphstore.errors import InputError
from graphstore.progress import Progress, ignore_progress
from graphstore.vectors import Vectors


def train_tfidf(
    texts: Iterable[Sequence[str]],
    *,
    dimensions: int = 100,
    min_count: int = 5,
    seed: int = 0,
    progress: Progress = ignore_progress,
) -> Vectors:
    """Reduce each word's TF-IDF weights to `dimensions` by SVD; most frequent word first."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.utils.extmath import randomized_svd

    progress("Training TF-IDF", 0)
    texts = [text for text in texts if text]
    counts = count_frequent_words(texts, min_count)
    words = sorted(counts, key=lambda word: (-counts[word], word))
    tfidf = TfidfVectorizer(analyzer=list, vocabulary=words, sublinear_tf=True, dtype=np.float32)
    weights = tfidf.set_params(lowercase=False).fit_transform(texts)
    _, singular_values, axes = randomized_svd(weights, dimensions, random_state=seed)
    return Vectors(words, np.ascontiguousarray(axes.T * singular_values, dtype=np.float32))


_FASTTEXT_DEFAULTS: dict[str, Any] = {"learning_rate": 0.05, "sample": 1e-4}
# Each takes texts, and the options `dimensions`, `min_count`, `seed` and `progress`.
TRAINERS: dict[str, Callable[..., Vectors]] = {
    "word2vec": train_word2vec,
    "skip-gram": partial(train_word2vec, skip_gram=True),
    "fasttext": partial(train_word2vec, skip_gram=True, subwords=True, **_FASTTEXT_DEFAULTS),
    "tfidf": train_tfidf,
}


def format_label(name: str) -> str:
    """Return the baseline's name in results, marking reimplementations of other programs."""
    return name if name == "tfidf" else f"{name} (Lexistack)"


def select_trainers(names: list[str], *, has_corpus: bool) -> dict[str, Callable[..., Vectors]]:
    """Return the trainers of the baselines `names` (default: word2vec), by label."""
    if unknown := [name for name in names if name not in TRAINERS]:
        raise InputError(
            f"No baseline is named {unknown[0]!r}. Choose from {', '.join(TRAINERS)} and random, "
            "or give a file of vectors with `vectors=`."
        )
    if not has_corpus:
        raise InputError(
            f"{names[0]} is trained on text, and a store keeps only counts. Name the space's "
            "files with `corpus=`."
        )
    return {format_label(name): TRAINERS[name] for name in names or ["word2vec"]}
