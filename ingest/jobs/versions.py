"""Versions of a draft's spaces: staging, appending and pruning."""

import re
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from graphstore.catalog import Catalog, Space, StoredVectors, TrainingConfig, Version
from graphstore.cypher.indexes import is_name_in_use
from graphstore.cypher.schema import INFERRED_SUFFIX, WORD_PROPERTIES
from graphstore.errors import InputError
from graphstore.runtime.array_types import Floats
from graphstore.sparse.array_codec import Fields, pack_fields
from graphstore.storage.graph_reader import select_graphs
from graphstore.storage.space_reader import ISOLATED, find_unchanged_rows, read_stored_space
from graphstore.transaction import fingerprints
from graphstore.transaction.job import Job
from graphstore.vectors import MAX_DIMENSIONS, Vectors

_SPACE_NAME = re.compile(r"\w[\w.-]{0,63}")
# A version is rewritten whole once it has too many layers or too many unreferenced rows.
_MAX_LAYERS = 32
_MAX_ROWS_PER_WORD = 1.5


def check_space_name(job: Job, name: str) -> None:
    if not _SPACE_NAME.fullmatch(name):
        hint = "use up to 64 letters, digits, '_', '-' and '.'"
        raise InputError(f"{name!r} cannot name a space: {hint}.")
    is_new = name not in job.writer.committed.spaces
    reserved = name in WORD_PROPERTIES or name.endswith(INFERRED_SUFFIX)
    conflicts = (is_name_in_use(job.writer.database, key) for key in (name, name + INFERRED_SUFFIX))
    if reserved or (is_new and any(conflicts)):
        reason = "since a property of Word nodes or an index has that name"
        raise InputError(f"{name!r} cannot name a space, {reason}. Choose another with `space=`.")


def find_corpus_error(job: Job, config: TrainingConfig) -> str | None:
    """Return why the corpora of `config` cannot be fitted, or None if they can."""
    vocabulary = job.graphs.read_vocabulary(select_graphs(job.catalog, config.sources))
    min_count = fingerprints.get_min_count(job.catalog, config)
    if len(vocabulary.words) < 2:
        return "There is too little text to train on: load some with `store.stack(path)`."
    counts = vocabulary.counts[vocabulary.strengths > 0]
    if not len(counts):
        return "No document has two different words, so no words co-occur. Load running text."
    if (counts >= min_count).sum() >= 2:
        return None
    remedy = "`min_count=1`" if config.min_count else "`store.configure(min_count=1)`"
    rule = f"reach the minimum count of {min_count} and co-occur with another"
    return f"Fewer than two words {rule}. Add text, or lower the minimum with {remedy}."


def find_fit_error(job: Job, config: TrainingConfig) -> str | None:
    """Return why the sources of `config` cannot be fitted, or None if they can."""
    has_dictionary = fingerprints.compute_dictionary_digest(job.catalog, config)
    return None if has_dictionary else find_corpus_error(job, config)


def put_vectors(
    job: Job, vectors: Vectors, base: StoredVectors | None, **arrays: Floats
) -> StoredVectors:
    """Stage the rows of `vectors` that `base` lacks, and an index with `arrays` in it."""
    matrix = vectors.matrix
    if (dimensions := matrix.shape[1]) > MAX_DIMENSIONS:
        raise InputError(f"{dimensions} dimensions exceed Neo4j's maximum of {MAX_DIMENSIONS}.")
    if not (is_valid := np.isfinite(matrix).all(axis=1) & matrix.any(axis=1)).all():
        word = vectors.words[is_valid.argmin()]
        raise InputError(f"The vector of {word!r} is zero or not finite, so Neo4j cannot index it.")
    job.progress("Packing the vectors", 0)
    rows, layers = np.arange(len(matrix), dtype=np.int32), []
    if base and len(base.layers) < _MAX_LAYERS:
        old = read_stored_space(job.writer, base)
        old_rows = find_unchanged_rows(vectors, old.vectors)
        changed = np.flatnonzero(old_rows < 0)
        size = old.layer_rows + len(changed)
        if len(changed) < len(matrix) and size <= _MAX_ROWS_PER_WORD * len(matrix):
            rows, layers, matrix = old.rows[old_rows], list(base.layers), matrix[changed]
            rows[changed] = np.arange(old.layer_rows, size)
    if len(matrix) or not layers:
        layers.append(job.writer.put_payload(pack_fields({"matrix": matrix})))
    index: Fields = {"words": vectors.words, "rows": rows, **arrays}
    if vectors.isolated_words:
        index = {**index, ISOLATED: sorted(vectors.isolated_words)}
    key = job.writer.put_payload(pack_fields(index, ascending=["rows"]))
    return StoredVectors(key, tuple(layers))


def append_version(job: Job, space: str, version: Version) -> Version:
    """Append `version`, whose blocks are staged, under the space's next number.

    A provisional version is dropped as soon as another succeeds it.
    """
    catalog = job.catalog
    number = catalog.last_versions.get(space, 0) + 1
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    version = replace(version, number=number, created=now)
    job.update_catalog(last_versions=catalog.last_versions | {space: number})
    set_versions(job, space, [*list_permanent_versions(catalog, space), version])
    prune_versions(job)
    return version


def list_permanent_versions(catalog: Catalog, space: str) -> list[Version]:
    """List the versions of `space` that are not provisional, oldest first."""
    versions = catalog.spaces[space].versions if space in catalog.spaces else ()
    return [version for version in versions if not fingerprints.is_provisional(version)]


def set_versions(job: Job, space: str, versions: list[Version]) -> None:
    """Set the versions of `space`, and drop it if there are none."""
    spaces = job.catalog.spaces | {space: Space(space, tuple(versions))}
    job.update_catalog(spaces={name: value for name, value in spaces.items() if value.versions})


def prune_versions(job: Job) -> list[str]:
    """Keep each space's newest `keep_versions` and its `kept` versions; describe the others."""
    losses = []
    for name, space in job.catalog.spaces.items():
        older = space.versions[: -job.catalog.settings.keep_versions]
        if pruned := [version for version in older if not version.is_kept]:
            set_versions(job, name, [v for v in space.versions if v not in pruned])
            losses.append(describe_versions(name, pruned))
    return losses


def drop_models(job: Job, names: list[str]) -> list[str]:
    """Drop classifiers that hold removed content; return a line for each, for the confirmation."""
    models = job.catalog.models
    job.update_catalog(models={name: models[name] for name in models if name not in names})
    return [f"classifier {name!r}, which holds vectors that learned from it" for name in names]


def describe_versions(space: str, versions: list[Version]) -> str:
    numbers = ", ".join(f"{v.number}{' (kept)' if v.is_kept else ''}" for v in versions)
    return f"version{'s' if len(versions) > 1 else ''} {numbers} of space {space!r}"
