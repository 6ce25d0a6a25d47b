"""The jobs `stack` and `train`."""

from dataclasses import replace
from typing import Any, Literal, NamedTuple, Unpack

from embedders.jobs.spaces import fit_space, update_space
from embedders.jobs.version_writer import SpaceChange
from embedders.registry import Embedder, build_config
from graphstore.catalog import DEFAULT_SPACE
from graphstore.progress import Progress, ignore_progress
from graphstore.runtime.validation import require_integer
from graphstore.storage.graph_reader import SourceSelection, resolve_source_weights
from graphstore.store import WordStore
from graphstore.transaction.job import run_job
from ingest.corpus.corpora import Corpus
from ingest.jobs.loading import CorpusOptions, LoadResult, load_corpus
from ingest.jobs.versions import check_space_name, find_fit_error


class StackResult(NamedTuple):
    """`loaded` is None if no corpus was passed; `spaces` are those with a new version."""

    loaded: LoadResult | None
    spaces: list[SpaceChange]


def stack(
    store: WordStore,
    corpus: Corpus | None = None,
    *,
    progress: Progress = ignore_progress,
    **options: Unpack[CorpusOptions],
) -> StackResult:
    """Load `corpus` and update each space that uses it, in one transaction.

    Trains the space `embedding` if it does not exist. Without `corpus`, updates the spaces with the
    sources loaded earlier. `options` are those of `ingest_corpus`: `name`, `language`, `replace`,
    `on_duplicate`, `confirm`, `scheduler`, and reader options such as `text_column`.
    """
    with run_job(store, "stack", progress) as job:
        loaded = None if corpus is None else load_corpus(job, corpus, will_fit=True, **options)
        job.update_inferred_links()
        changes = [
            update_space(job, space, "stack", past_rollback=corpus is None)
            for space in job.catalog.spaces
        ]
        if DEFAULT_SPACE not in job.catalog.spaces:
            config = build_config()
            if not (job.catalog.spaces and find_fit_error(job, config)):
                check_space_name(job, DEFAULT_SPACE)
                changes.append(fit_space(job, DEFAULT_SPACE, config))
    return StackResult(loaded, [change for change in changes if change])


def train(
    store: WordStore,
    *,
    method: str | Embedder | None = None,
    preset: str | None = None,
    space: str = DEFAULT_SPACE,
    sources: SourceSelection | Literal[True] | None = None,
    min_count: int | None = None,
    inferred_links: bool | None = None,
    progress: Progress = ignore_progress,
    **settings: Any,
) -> SpaceChange:
    """Fit `space` from scratch. If it exists, the result is rotated onto its axes.

    `method` is a name or an embedder instance, which may be of a user-defined class. `sources` are
    names, a mapping of names to weights, or True for all current and future sources. `settings` are
    the method's, such as `dimensions` and `seed`, and override `preset`. Omitted arguments keep the
    space's previous values.
    """
    with run_job(store, "train", progress) as job:
        check_space_name(job, space)
        previous = job.catalog.spaces[space].current.config if space in job.catalog.spaces else None
        config = build_config(method, preset, settings, previous=previous, progress=progress)
        if sources is not None:
            weights = None if sources is True else resolve_source_weights(job.catalog, sources)
            config = replace(config, sources=weights)
        if min_count is not None:
            config = replace(config, min_count=require_integer("min_count", min_count, 1))
        if inferred_links is not None:
            config = replace(config, inferred_links=bool(inferred_links))
        job.update_inferred_links()
        return fit_space(job, space, config)
