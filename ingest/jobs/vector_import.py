"""The job that imports pretrained vectors as a space."""

import math
from os import PathLike

import numpy as np

from graphstore.catalog import DEFAULT_SPACE, IMPORT_CHANGE, TrainingConfig, Version
from graphstore.errors import InputError
from graphstore.progress import Progress, ignore_progress
from graphstore.store import WordStore
from graphstore.transaction.job import run_job
from ingest.jobs.versions import append_version, check_space_name, put_vectors
from ingest.vector_files import read_vectors

DEFAULT_PRIOR = 1000.0


def ingest_vectors(
    store: WordStore,
    path: str | PathLike[str],
    *,
    space: str = DEFAULT_SPACE,
    prior: float = DEFAULT_PRIOR,
    allow_pickle: bool = False,
    encoding: str | None = None,
    progress: Progress = ignore_progress,
) -> Version:
    """Import a file of vectors as a version that is never pruned.

    `stack` then adapts them, weighting each as if it had `prior` occurrences. `allow_pickle`
    permits gensim files, which can run code. `encoding` is that of the file's keys.
    """
    if not 0 < prior < math.inf:
        raise InputError(f"prior must be a number of occurrences above 0, not {prior!r}.")
    with run_job(store, "ingest vectors", progress) as job:
        check_space_name(job, space)
        if space in job.catalog.spaces:
            hint = f"with `space=`, or drop it first with `store.remove_space({space!r})`"
            raise InputError(f"The store has a space named {space!r}. Choose another {hint}.")
        vectors = read_vectors(
            path, allow_pickle=allow_pickle, encoding=encoding, progress=progress
        )
        word_count, dimensions = vectors.matrix.shape
        priors = np.full(word_count, float(prior))
        version = Version(
            change=IMPORT_CHANGE,
            config=TrainingConfig.for_import(dimensions),
            words=word_count,
            dimensions=dimensions,
            is_kept=True,
            source_fingerprints={},
            count_digest="",
            fitted_token_count=0.0,
            vectors=put_vectors(job, vectors, None, seen=np.zeros(word_count), prior=priors),
        )
        return append_version(job, space, version)
