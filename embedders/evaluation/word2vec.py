"""word2vec (Mikolov et al., 2013) and fastText (Bojanowski et al., 2017), for the baselines.

It keeps to their published updates and to gensim's defaults, so that it scores as they do.
`embedders.kernels.skipgram` departs from both to suit walks on a graph.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, product, repeat
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array, eye_array, hstack

from embedders.kernels.simd import allocate_aligned, dot_rows, mix_rows, prefetch_row
from embedders.kernels.walks import AliasTable, sample_column
from graphstore.errors import InputError
from graphstore.progress import Progress, ignore_progress
from graphstore.runtime.array_types import Indices, Indices32, Matrix
from graphstore.runtime.jit import compile_kernel
from graphstore.runtime.threads import stream_threads
from graphstore.vectors import Vectors
from ingest.formats.subword_hashing import SubwordHasher

_WINDOW, _NEGATIVES, _NOISE_POWER = 5, 5, 0.75
_FINAL_LEARNING_RATE = 1e-4
_BATCH_TOKENS = 10_000
_NGRAM_LENGTHS = (3, 6)
# fastText's two million buckets would take 800 MB even for a small corpus.
_MAX_BUCKETS, _BUCKETS_PER_WORD = 2_000_000, 50


class _Model(NamedTuple):
    """Word i is the mean of `inputs[rows[indptr[i]:indptr[i + 1]]]`."""

    inputs: Matrix
    outputs: Matrix
    indptr: Indices32
    rows: Indices32
    noise: AliasTable
    skip_gram: bool


def count_frequent_words(texts: Iterable[Sequence[str]], min_count: int) -> dict[str, int]:
    """Return the counts that reach `min_count`, in descending order."""
    counts = Counter(chain.from_iterable(texts)).most_common()
    frequent = {word: count for word, count in counts if count >= min_count}
    if len(frequent) < 2:
        raise InputError(f"A baseline needs more text: under two words occur {min_count} times.")
    return frequent


def train_word2vec(
    texts: Iterable[Sequence[str]],
    *,
    dimensions: int = 100,
    min_count: int = 5,
    skip_gram: bool = False,
    subwords: bool = False,
    learning_rate: float = 0.025,
    sample: float = 1e-3,
    epochs: int = 5,
    seed: int = 0,
    parallel: bool = True,
    progress: Progress = ignore_progress,
) -> Vectors:
    """Train word2vec, or fastText if `subwords`, by SGD with negative sampling.

    `sample` is the frequency above which a word's tokens are randomly discarded. With `parallel`,
    threads update rows without locks, so results are not deterministic.
    """
    stage = f"Training {'fastText' if subwords else 'word2vec'}"
    progress(stage, 0)
    texts = list(texts)
    indices = {word: index for index, word in enumerate(count_frequent_words(texts, min_count))}
    tokens = np.fromiter(map(indices.get, chain.from_iterable(texts), repeat(-1)), np.int32)
    documents = np.repeat(np.arange(len(texts), dtype=np.int32), list(map(len, texts)))
    tokens, documents = tokens[tokens >= 0], documents[tokens >= 0]
    # features[w, r] is the multiplicity of input row r in the mean that forms word w's vector.
    features = eye_array(len(indices), dtype=np.float32, format="csr")
    if subwords:
        buckets = min(_MAX_BUCKETS, _BUCKETS_PER_WORD * len(set().union(*texts)))
        hasher = SubwordHasher(*_NGRAM_LENGTHS, buckets)
        ngrams = hasher.count_ngrams([word.encode() for word in indices])
        # A bucket that no n-gram hashes to needs no row.
        features = hstack([features, ngrams[:, np.unique(ngrams.indices)]], format="csr")
    word_count, input_count = features.shape
    counts = np.bincount(tokens, minlength=word_count)
    ratios = sample * len(tokens) / counts
    keep_probabilities = np.sqrt(ratios) + ratios
    model = _Model(
        allocate_aligned(input_count, dimensions),
        allocate_aligned(word_count, dimensions),
        np.append(0, features.sum(axis=1).astype(np.int32).cumsum()).astype(np.int32),
        np.repeat(features.indices, features.data.astype(np.int32)).astype(np.int32),
        AliasTable.from_weights(csr_array(counts[None].astype(np.float32) ** _NOISE_POWER)),
        skip_gram,
    )
    np.random.default_rng(seed).random(dtype=np.float32, out=model.inputs)
    model.inputs[:] -= 0.5
    model.inputs[:] *= 2 / dimensions
    model.inputs[:, dimensions:] = 0

    def train_batch(batch: tuple[int, int]) -> None:
        epoch, start = batch
        rng = np.random.default_rng([seed, epoch + 1, start])
        words = tokens[start : start + _BATCH_TOKENS]
        retained = start + np.flatnonzero(rng.random(len(words)) < keep_probabilities[words])
        fraction = (epoch + start / len(tokens)) / epochs
        rate = np.interp(fraction, [0, 1], [learning_rate, _FINAL_LEARNING_RATE])
        scratch = allocate_aligned(2, dimensions)
        _train_batch(model, tokens[retained], documents[retained], rate, scratch, rng)

    batches = list(product(range(epochs), range(0, len(tokens), _BATCH_TOKENS)))
    results: Iterator[None] = (stream_threads if parallel else map)(train_batch, batches)
    for batch_count, _ in enumerate(results, 1):
        progress(stage, batch_count, len(batches))
    matrix = (features @ model.inputs)[:, :dimensions] / features.sum(axis=1)[:, None]
    return Vectors(list(indices), matrix)


@compile_kernel(error_model="numpy")
def _train_batch(
    model: _Model, tokens: Indices, texts: Indices, rate: float, scratch: Matrix, rng: Generator
) -> None:
    inputs, outputs, indptr, rows, noise, skip_gram = model
    hidden, gradient = 0, 1
    context = np.empty(2 * _WINDOW, dtype=np.int32)
    targets = np.empty(1 + _NEGATIVES, dtype=np.int32)
    for center in range(len(tokens)):
        radius, context_size = 1 + int(rng.random() * _WINDOW), 0
        for index in range(max(center - radius, 0), min(center + radius + 1, len(tokens))):
            if index != center and texts[index] == texts[center]:
                context[context_size] = tokens[index]
                context_size += 1
        # Skip-gram predicts the center from each context word, and CBOW from all at once.
        group_size = 1 if skip_gram else 2 * _WINDOW
        for start in range(0, context_size, group_size):
            stop = min(start + group_size, context_size)
            targets[0] = tokens[center]
            for k in range(1, len(targets)):
                targets[k] = sample_column(noise, 0, rng)
                prefetch_row(outputs, targets[k])
            row_count = 0
            for index in range(start, stop):
                for entry in range(indptr[context[index]], indptr[context[index] + 1]):
                    mix_rows(scratch, hidden, row_count > 0, inputs, rows[entry], 1)
                    row_count += 1
            mix_rows(scratch, hidden, 1 / row_count, scratch, hidden, 0)
            for k in range(len(targets)):
                if k and targets[k] == targets[0]:
                    continue
                probability = 1 / (1 + math.exp(-dot_rows(scratch, hidden, outputs, targets[k])))
                step = rate * ((k == 0) - probability)
                mix_rows(scratch, gradient, k > 0, outputs, targets[k], step)
                mix_rows(outputs, targets[k], 1, scratch, hidden, step)
            # As in both programs, each row of the mean takes the whole gradient.
            for index in range(start, stop):
                for entry in range(indptr[context[index]], indptr[context[index] + 1]):
                    mix_rows(inputs, rows[entry], 1, scratch, gradient, 1)
