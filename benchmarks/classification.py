"""Benchmarks of the default classifier and document vectors against TF-IDF, MiniLM and gensim."""

import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from benchmarks.bench import THREADS, Bench, print_table
from benchmarks.dictionaries import ENGLISH, UKRAINIAN
from embedders.classification import fit_classifier, read_labelled
from embedders.lexical import refine
from embedders.methods.spectral import Spectral
from graphstore import Vectors, WordGraph
from graphstore.catalog import Settings
from graphstore.counts import PairCounts, sum_counts, sum_vocabularies, take_words
from graphstore.documents import pool
from graphstore.lexicon import Lexicon
from graphstore.text import TextRules
from ingest.cooccurrence import count_corpus
from ingest.corpus.corpora import read_corpus
from ingest.dictionaries import read_dictionary

DATASETS = {"kyiv-petition-titles": "uk", "sib200-uk": "uk", "sib200-en": "en", "banking77": "en"}
BACKGROUNDS = {"en": ("Wikipedia 1", ENGLISH), "uk": ("Ukrainian", UKRAINIAN)}
SPLITS = range(5)
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LEXISTACK, SVM_BASELINE = "Lexistack", "The SVM, with the labels' names"


class DatasetSplit(NamedTuple):
    """A data set and the row indices of its parts. The store has `stored`, and never `test`."""

    texts: Any
    labels: Any
    stored: Any
    subset: Any
    test: Any


def benchmark_quality(bench: Bench) -> None:
    """Print weighted F1 on the held-out quarter, with labels for 10% and for 75% of each set."""
    scores: dict[str, Any] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for name, language in DATASETS.items():
        for seed in SPLITS:
            split = _split_dataset(bench, name, seed)
            space = _build_space(bench, language, split.texts[split.stored])
            for fraction, rows in (("10%", split.subset), ("75%", split.stored)):
                for system, predicted in _predict_labels(bench, name, split, rows, space):
                    score = f1_score(split.labels[split.test], predicted, average="weighted")
                    scores[fraction][system][name].append(100 * score)
    for fraction, systems in scores.items():
        gains = {
            name: np.subtract(systems[LEXISTACK][name], systems[SVM_BASELINE][name])
            for name in DATASETS
        }
        table = {}
        for system, runs in (*systems.items(), ("Lexistack less the SVM with names", gains)):
            means = {name: fmean(values) for name, values in runs.items()}
            table[system] = means | {"mean": fmean(means.values())}
        table["Its standard deviation over splits"] = {
            n: stdev(values) for n, values in gains.items()
        }
        print_table(f"Labels for {fraction}", table)


def benchmark_speed(bench: Bench) -> None:
    """Print texts per second, for in-memory lists and warmed-up models."""
    import torch

    torch.set_num_threads(THREADS)
    predicting, pooling = {}, {}
    for name in ("kyiv-petition-titles", "banking77"):
        split = _split_dataset(bench, name, 0)
        texts, labels = split.texts[split.stored], split.labels[split.stored]
        space, test = _build_space(bench, DATASETS[name], texts), list(split.texts[split.test])
        classifier = fit_classifier(texts, labels, {"embedding": space})
        with threadpool_limits(THREADS):
            rate, minilm_rate = (
                _measure_rate(classifier.predict, test, 5),
                _measure_rate(_load_minilm().encode, test, 1),
            )
        predicting[name] = {
            LEXISTACK: round(rate),
            "MiniLM": round(minilm_rate),
            "ratio": rate / minilm_rate,
        }
        pooling[name] = _measure_pooling(space, list(split.texts))
    posts = [str(document.content) for document in read_corpus(bench.get_paths("20 Newsgroups"))]
    pooling["2,000 newsgroup posts"] = _measure_pooling(space, posts[:2000])
    print_table("Predictions a second", predicting)
    print_table("Document vectors a second, from tokens", pooling)


def _split_dataset(bench: Bench, name: str, seed: int) -> DatasetSplit:
    dataset = read_labelled(bench.data / "labelled" / f"{name}.jsonl")
    labels, rows = np.array(dataset.labels), np.arange(len(dataset.labels))
    stored, test = train_test_split(rows, test_size=0.25, stratify=labels, random_state=seed)
    subset_size = round(len(rows) / 10)
    subset, _ = train_test_split(
        stored, train_size=subset_size, stratify=labels[stored], random_state=seed
    )
    return DatasetSplit(np.array(dataset.texts, dtype=object), labels, stored, subset, test)


@cache
def _read_background(bench: Bench, language: str) -> tuple[PairCounts, Lexicon]:
    corpus, thesaurus = BACKGROUNDS[language]
    rules = TextRules(language=language)
    contents = (document.content for document in read_corpus(bench.get_paths(corpus)))
    dictionary = read_dictionary(thesaurus, rules)
    return count_corpus(contents, rules), Lexicon(dictionary.words, dictionary.relations)


def _build_space(bench: Bench, language: str, texts: Any) -> Vectors:
    """Run the steps of a first `stack` on the three sources, in memory."""
    rules = TextRules(language=language)
    background, lexicon = _read_background(bench, language)
    parts = [background, count_corpus(texts, rules)]
    vocabulary = sum_vocabularies([part.vocabulary for part in parts])
    frequent = vocabulary.select_words(vocabulary.counts >= Settings().min_count)
    graph = WordGraph.from_counts(sum_counts(parts, frequent))
    order = np.argsort(-graph.counts, kind="stable")
    corpus = Vectors(take_words(graph.words, order), Spectral().fit(graph).matrix[order])
    refined = refine(corpus, graph, lexicon, language=language)
    return Vectors(refined.words, refined.matrix, rules, len(refined) - len(corpus))


def _predict_labels(
    bench: Bench, name: str, split: DatasetSplit, rows: Any, space: Vectors
) -> Iterator[tuple[str, Any]]:
    texts, labels, test = split.texts[rows], split.labels[rows], split.texts[split.test]
    yield "Character TF-IDF, linear SVM", _predict_with_svm(texts, labels, test)
    yield SVM_BASELINE, _predict_with_svm(*_add_label_names(texts, labels), test)
    yield "Lexistack with no space", fit_classifier(texts, labels, {}).predict(test)
    yield LEXISTACK, fit_classifier(texts, labels, {"embedding": space}).predict(test)
    vectors = _encode_with_minilm(bench, name)
    grid = {"alpha": [1, 0.1, 0.01]}
    linear = _tune_estimator(LogisticRegression(max_iter=300), grid, vectors[rows], labels)
    yield "MiniLM, logistic regression", linear.predict(vectors[split.test])


def _add_label_names(texts: Any, labels: Any) -> tuple[Any, Any]:
    """Add each label's name as an example for the baseline, as the default model does."""
    names = np.unique(labels)
    return np.append(texts, [name.replace("_", " ") for name in names]), np.append(labels, names)


def _predict_with_svm(texts: Any, labels: Any, test: Any) -> Any:
    tfidf = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    svm = LinearSVC(tol=1e-2, random_state=0)
    svm = _tune_estimator(svm, {"C": [0.3, 1, 3]}, tfidf.fit_transform(texts), labels)
    return svm.predict(tfidf.transform(test))


def _tune_estimator(estimator: Any, grid: dict[str, Any], features: Any, labels: Any) -> Any:
    """Fit `estimator` with the settings that score best in three-fold cross-validation."""
    grid = grid | {"class_weight": ["balanced", None]}
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    # With few labels, some classes have fewer rows than there are folds.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return GridSearchCV(estimator, grid, scoring="f1_weighted", cv=folds).fit(features, labels)


@cache
def _load_minilm() -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MINILM, device="cpu")


@cache
def _encode_with_minilm(bench: Bench, name: str) -> Any:
    return _load_minilm().encode(
        list(_split_dataset(bench, name, 0).texts), normalize_embeddings=True
    )


def _measure_pooling(space: Vectors, texts: list[str]) -> dict[str, float]:
    assert space.rules
    keyed = space.to_gensim()
    # gensim refuses an empty list.
    documents = list(filter(None, map(space.rules.tokenize, texts)))

    def pool_with_gensim(batch: list[list[str]]) -> Any:
        return np.array([keyed.get_mean_vector(tokens, pre_normalize=False) for tokens in batch])

    np.testing.assert_allclose(
        pool(space, documents).matrix, pool_with_gensim(documents), atol=1e-4
    )
    rate, gensim_rate = (
        _measure_rate(lambda batch: pool(space, batch), documents, 3),
        _measure_rate(pool_with_gensim, documents, 3),
    )
    return {LEXISTACK: round(rate), "gensim": round(gensim_rate), "ratio": rate / gensim_rate}


def _measure_rate(function: Callable[[Any], object], items: list[Any], runs: int) -> float:
    """Return items per second in the median run."""
    function(items[:32])
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        function(items)
        seconds.append(time.perf_counter() - start)
    return len(items) / float(np.median(seconds))
