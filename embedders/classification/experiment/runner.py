"""The experiment on a store's spaces and dictionaries. It only reads the store."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from embedders.classification.experiment.ablation import Ablation
from embedders.classification.experiment.preparation import PreparedDataset, prepare_dataset
from embedders.classification.experiment.records import Experiment
from embedders.classification.model import select_default_spaces
from embedders.classification.model_selection import parse_examples
from embedders.methods.node2vec import Node2Vec
from graphstore.catalog import Catalog
from graphstore.errors import InputError
from graphstore.progress import Progress, ignore_progress
from graphstore.runtime.validation import require_integer
from graphstore.store import WordStore
from graphstore.text import TextRules
from graphstore.text.lemmas import load_lemmatizer
from graphstore.vectors import Vectors
from graphstore.wordgraph import WordGraph
from ingest.deduplication.document_records import count_documents, hash_content


def run_experiment(
    store: WordStore,
    texts: Sequence[str],
    labels: Sequence[str],
    *,
    spaces: Sequence[str] = (),
    dictionaries: Sequence[str] = (),
    language: str | None = None,
    stop_words: Collection[str] | None = None,
    sample: int = 10_000,
    seed: int = 0,
    progress: Progress = ignore_progress,
) -> Experiment:
    """Prepare the texts, hold out a quarter, and test each representation on it.

    `spaces` and `dictionaries` default to all, `language` to the store's or else the majority's,
    and `stop_words` to the language's. At most `sample` texts are used, drawn at random.
    """
    texts, labels = parse_examples(texts, labels)
    notes: list[str] = []

    def add_note(message: str, done: float | None = None, total: float | None = None) -> None:
        notes.append(message)
        progress(message)

    catalog = store.refresh()
    spaces, dictionaries = ([x] if isinstance(x, str) else x for x in (spaces, dictionaries))
    vectors = {name: store.vectors(name) for name in spaces or catalog.spaces}
    for name in dictionaries:
        if catalog.get_source(name).has_counts:
            raise InputError(f"Source {name!r} is not a dictionary. See `store_overview(store)`.")
    rules = catalog.settings.rules
    progress("Preparing the texts", 0)
    data = prepare_dataset(
        texts,
        labels,
        rules,
        language=TextRules(language=language or rules.language).language,
        stop_words=stop_words,
        max_texts=require_integer("sample", sample, 1),
        seed=require_integer("seed", seed, 0),
        note=add_note,
    )
    warnings = store.read_blocks(lambda current: list(_find_leaks(store, current, vectors, data)))
    for warning in warnings:
        progress(f"Warning: {warning}")
    if not vectors:
        add_note(
            "The store has no space, so none is tested, and the default model has only its "
            "n-grams. Make one with `store.stack(path)`."
        )
    graph = _read_dictionary_graph(store, dictionaries, data.language, add_note)
    dictionary = None if graph is None else Node2Vec(seed=seed).fit(graph, progress)
    model_spaces = {name: vectors[name] for name in spaces or select_default_spaces(vectors)}
    # The matrices are small, so more BLAS threads only add contention.
    with threadpool_limits(1, user_api="blas"):
        ablation = Ablation(
            data, vectors, model_spaces, dictionary, seed=seed, note=add_note, progress=progress
        )
        return Experiment(
            language=data.language,
            seed=seed,
            labels=dict(zip(data.labels, np.bincount(data.classes).tolist(), strict=True)),
            training=len(data.training),
            test=len(data.test),
            dropped=data.dropped,
            notes=notes,
            warnings=warnings,
            coverage=ablation.coverage,
            results=ablation.compute_results(),
            grids=ablation.grids,
            confusions=ablation.compute_confusions(),
            clusterings=ablation.compute_clusterings(),
            curves=ablation.compute_curves(),
        )


def _find_leaks(
    store: WordStore, catalog: Catalog, spaces: Mapping[str, Vectors], data: PreparedDataset
) -> Iterator[str]:
    hashes = [hash_content(data.texts[row]) for row in data.test]
    for space in spaces:
        fingerprints = catalog.space(space).current.source_fingerprints
        parts = [
            part
            for name, corpus in catalog.corpora.items()
            for part in corpus.parts
            if part.fingerprint in fingerprints.get(name, ())
        ]
        documents = count_documents(store.payloads, parts)
        if leak_count := sum(digest in documents for digest in hashes):
            yield (
                f"Space {space!r} has seen {leak_count:,} of the {len(hashes):,} test texts, "
                "though not their labels, so its scores and the default model's may be higher than "
                "on new text. For a clean test, use a space that is trained without them."
            )


def _read_dictionary_graph(
    store: WordStore, names: Sequence[str], language: str, note: Progress
) -> WordGraph | None:
    names = names or list(store.catalog.dictionaries)
    graph = store.subgraph(names) if names else None
    if graph is None or not graph.alike.nnz:
        note(
            "The store has no dictionary of synonyms, so the dictionary's vectors, both fusions, "
            "their controls and the α–β map are skipped. Load one with "
            "`store.add_dictionary(path)`."
        )
        return None
    if load_lemmatizer(language) is None:
        note(
            f"There are no lemmas for the language {language!r}, so only words that are "
            "spelled as their entries reach the dictionary. Name the language with `language=`."
        )
    return graph
