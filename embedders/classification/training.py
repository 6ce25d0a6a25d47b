"""The job that trains a classifier and saves it in the store."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from embedders.classification.model import parse_texts, select_default_spaces
from embedders.classification.model_selection import fit_classifier, parse_examples
from embedders.classification.storage import put_classifier, put_frequencies
from graphstore.catalog import DEFAULT_SPACE, Catalog, Model
from graphstore.documents import embed_documents, to_space_names
from graphstore.errors import InputError
from graphstore.progress import Confirm, Progress, confirm_always, ignore_progress, report_warning
from graphstore.runtime.validation import require_integer
from graphstore.storage.space_reader import read_vectors
from graphstore.store import WordStore
from graphstore.text.bag_of_words import count_words
from graphstore.transaction.job import run_job
from ingest.jobs.settings import set_rules
from ingest.jobs.sources import MAX_NAME_LENGTH

_MIN_COVERAGE = 0.7


class ClassifierSummary(NamedTuple):
    """`spaces` maps each space to the version used, and `stacked` names any source created.

    `coverage` is the mean fraction of a text's words that have vectors. For `space_share` and
    `held_out_f1`, see `Classifier`.
    """

    model: str
    examples: int
    labels: list[str]
    spaces: dict[str, int]
    stacked: str | None
    coverage: float
    space_share: float
    held_out_f1: float | None


def train_classifier(
    store: WordStore,
    texts: Iterable[str],
    labels: Iterable[str],
    *,
    model: str,
    spaces: Sequence[str] = (),
    unlabelled: Sequence[str] = (),
    source: str | None = None,
    language: str | None = None,
    seed: int = 0,
    confirm: Confirm = confirm_always,
    progress: Progress = ignore_progress,
) -> ClassifierSummary:
    """Fit the default classifier, and save it as `model`.

    `spaces` defaults to `embedding`, or to all if there is none of that name. A store with no
    corpus first stacks `texts` and `unlabelled` as the source `source`, by default `model`.
    """
    texts, labels = parse_examples(texts, labels)
    unlabelled = list(parse_texts(unlabelled))
    spaces = to_space_names(spaces)
    require_integer("seed", seed, 0)
    if not model.strip() or len(model) > MAX_NAME_LENGTH or not model.isprintable():
        raise InputError(
            f"{model!r} cannot name a model: `model=` must have 1 to {MAX_NAME_LENGTH} printable "
            "characters."
        )
    catalog = store.refresh()
    for name in {*spaces} - {DEFAULT_SPACE}:
        catalog.space(name)
    if existing := catalog.models.get(model):
        confirm([f"classifier {model!r}, trained on {existing.examples:,} examples"])
    stacked = _ensure_space(store, [*texts, *unlabelled], source or model, language, progress)

    with run_job(store, "classify train", progress) as job:
        set_rules(job, language=language)
        catalog, rules = job.catalog, job.catalog.settings.rules
        if catalog.models.get(model, existing) != existing:
            confirm([f"classifier {model!r}, which was trained meanwhile"])
        names = spaces or select_default_spaces(catalog.spaces)
        versions = {name: catalog.space(name).current for name in names}
        vectors = {name: read_vectors(job.writer, versions[name], rules) for name in names}
        coverage = embed_documents([*vectors.values()], texts).coverage.mean() if vectors else 0
        if vectors and coverage < _MIN_COVERAGE and not stacked:
            report_warning(
                progress,
                f"Only {coverage:.0%} of these texts' words have vectors. More text of this kind "
                "may help: add it with `store.stack(path)`, with these texts if the store lacks "
                "them, and train again.",
            )
        classifier = fit_classifier(texts, labels, vectors, seed=seed, progress=progress)
        for name, featurizer in classifier.extractor.embeddings.items():
            if vectors[name].relative_frequencies is None:
                versions[name] = put_frequencies(job.writer, versions[name], featurizer)
        record = Model(
            name=model,
            created=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            labels=classifier.labels,
            examples=len(texts),
            parameters=put_classifier(job.writer, classifier, rules),
            spaces=versions,
        )
        job.update_catalog(models=catalog.models | {model: record})
    numbers = {name: version.number for name, version in versions.items()}
    scores = float(coverage), classifier.share, classifier.held_out_f1
    return ClassifierSummary(model, len(texts), classifier.labels, numbers, stacked, *scores)


def _ensure_space(
    store: WordStore, texts: list[str], source: str, language: str | None, progress: Progress
) -> str | None:
    """Create the store's first space if needed. Return the name of any corpus added for it."""
    catalog = store.catalog
    if any(space.current.words > space.current.inferred_count for space in catalog.spaces.values()):
        return None
    if catalog.corpora:
        progress("The store has no vectors yet, so its sources are stacked first.")
    elif not _can_fit_space(catalog, texts, language):
        report_warning(progress, "The store has no text, and these are too few to make vectors of.")
        return None
    else:
        progress(f"The store has no text yet, so these texts are stacked first, as {source!r}.")
    from embedders.jobs.training import stack

    corpus = None if catalog.corpora else iter(texts)
    loaded = stack(store, corpus, name=source, language=language, progress=progress).loaded
    return loaded.source if loaded else None


def _can_fit_space(catalog: Catalog, texts: list[str], language: str | None) -> bool:
    rules = catalog.settings.rules
    counts = count_words(texts, replace(rules, language=language or rules.language)).counts
    return bool((counts.sum(axis=0) >= catalog.settings.min_count).sum() >= 2)
