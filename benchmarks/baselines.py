"""gensim and fastText at their defaults, with 100 dimensions, minimum count 5 and two threads.

They get text that Lexistack's rules have already tokenized, and write to no database.
"""

import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gensim.models import Word2Vec

from benchmarks.bench import THREADS, Bench, measure_process
from graphstore import TextRules, Vectors
from ingest.corpus.corpora import read_corpus
from ingest.vector_files import read_vectors


class TrainingResult(NamedTuple):
    vectors: Vectors
    seconds: float


@cache
def write_tokenized(bench: Bench, *corpora: str) -> Path:
    """Write `corpora` to a file with one tokenized document per line, and return its path."""
    path, rules = bench.scratch / f"{'+'.join(corpora)}.txt", TextRules()
    with path.open("w", encoding="utf-8") as file:
        for document in read_corpus(bench.get_paths(*corpora)):
            file.write(" ".join(rules.tokenize(str(document.content))) + "\n")
    return path


def train_word2vec(text: Path, *, skip_gram: bool = False) -> tuple[Word2Vec, float]:
    start = time.perf_counter()
    # Reading from a file is gensim's fastest way, since it then needs no Python iterator.
    model = Word2Vec(corpus_file=str(text), sg=int(skip_gram), workers=THREADS)
    return model, time.perf_counter() - start


def extract_vectors(model: Word2Vec) -> Vectors:
    return Vectors(list(model.wv.index_to_key), model.wv.vectors.copy())


@cache
def run_word2vec(text: Path, *, skip_gram: bool = False) -> TrainingResult:
    model, seconds = train_word2vec(text, skip_gram=skip_gram)
    return TrainingResult(extract_vectors(model), seconds)


def run_fasttext(text: Path) -> TrainingResult:
    output = text.with_name("fasttext")
    cost = measure_process(
        ["fasttext", "skipgram", "-input", text, "-output", output, "-thread", THREADS]
    )
    output.with_suffix(".bin").unlink()
    return TrainingResult(read_vectors(output.with_suffix(".vec")), cost.seconds)
