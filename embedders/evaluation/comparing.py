"""The `evaluate` job: score spaces and baselines on the same tests, without writing."""

import sys
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any

from embedders.evaluation.intervals import Score
from embedders.evaluation.lineup import MAX_WORDS, Lineup
from embedders.evaluation.probes.probe import Probe
from embedders.evaluation.reading import Paths, Test, read_tests, to_paths
from graphstore.catalog import DEFAULT_SPACE, Catalog, Version
from graphstore.errors import InputError
from graphstore.progress import Progress, ignore_progress, report_warning
from graphstore.store import WordStore
from graphstore.text import TextRules
from graphstore.transaction.fingerprints import get_min_count
from ingest.corpus.corpora import Corpus, read_corpus
from ingest.corpus.file_reader import Document
from ingest.vector_files import read_vectors


def evaluate_spaces(
    store: WordStore,
    paths: Paths = (),
    *,
    spaces: str | Sequence[str] = DEFAULT_SPACE,
    train: Paths = (),
    baselines: str | Sequence[str] = (),
    corpus: Corpus | None = None,
    vectors: Paths = (),
    sections: bool = False,
    inferred: bool = False,
    max_words: int = MAX_WORDS,
    seed: int = 0,
    encoding: str | None = None,
    progress: Progress = ignore_progress,
    **corpus_options: Any,
) -> list[Score]:
    """Score `spaces` on the benchmarks and probes in `paths`, or on held-out links if it is empty.

    A space is `name` or `name@version`. `baselines` may include `random`, and `word2vec`,
    `skip-gram`, `fasttext` and `tfidf`, which train on `corpus` (default: word2vec). `vectors` are
    vector files. See `read_tests` for `train`, `compare` for `sections`, `Lineup.of` for `inferred`
    and `max_words`, and `read_corpus` for `corpus_options`.
    """
    paths, catalog = to_paths(paths), store.refresh()
    rules = catalog.settings.rules
    versions = {name: _resolve_version(catalog, name) for name in _list_names(spaces)}
    if not versions:
        raise InputError("`spaces=` is empty. Name at least one space.")
    if not paths and any("@" in name for name in versions):
        raise InputError("An earlier version cannot be fitted again. Name a benchmark for it.")
    names = [name.lower().replace("tf-idf", "tfidf") for name in _list_names(baselines)]
    trainers = {}
    if (trained := [name for name in names if name != "random"]) or corpus is not None:
        # Imported here, since it loads Numba.
        from embedders.evaluation.baselines import select_trainers

        trainers = select_trainers(trained, has_corpus=corpus is not None)
    documents = read_corpus([] if corpus is None else corpus, encoding=encoding, **corpus_options)
    tests = read_tests(paths, train=train, encoding=encoding, progress=progress)

    systems = {
        name: store.vectors(name.partition("@")[0], version=version.number)
        for name, version in versions.items()
    }
    others = {
        str(path): read_vectors(path, encoding=encoding, progress=progress)
        for path in to_paths(vectors)
    }
    first = next(iter(versions.values()))
    min_count = get_min_count(catalog, first.config)
    texts = _tokenize_documents(documents, rules, progress)
    settings = {"dimensions": first.dimensions, "min_count": min_count, "seed": seed}
    others |= {label: fit(texts, progress=progress, **settings) for label, fit in trainers.items()}
    systems |= {f"{name} (baseline)" if name in systems else name: others[name] for name in others}

    lineup = Lineup.of(systems, rules, max_words=max_words, inferred=inferred and bool(paths))
    if len(systems) > 1:
        progress(f"Comparing on {len(lineup.words):,} words that all the systems know.")
    if "random" in names:
        lineup = lineup.with_random(seed)
    if not others and any(isinstance(test, Probe) for test in tests):
        progress("To add word2vec to the probes, name the space's texts with `corpus=`.")
    if paths:
        return compare(lineup, tests, sections=sections, seed=seed, progress=progress)

    from embedders.evaluation.held_out import evaluate_held_out

    evaluate = partial(evaluate_held_out, store, versions, lineup, seed=seed, progress=progress)
    return store.read_blocks(evaluate)


def compare(
    lineup: Lineup,
    tests: Iterable[Test],
    *,
    sections: bool = False,
    seed: int = 0,
    progress: Progress = ignore_progress,
) -> list[Score]:
    """Return a score for each test, metric and system. Probes add a random baseline.

    With `sections`, also score each section of an analogy file.
    """
    scores: list[Score] = []
    for test in tests:
        if isinstance(test, Probe):
            results = test.measure_systems(lineup.with_random(seed), seed=seed, progress=progress)
        else:
            progress(f"Scoring {test.name}", 0)
            results = islice(test.measure_systems(lineup), None if sections else 1)
        measurements = list(results)
        if not measurements[0].covered:
            report_warning(
                progress,
                f"The vectors cover nothing of {test.name}. Is it in the store's language? "
                "For a file of labelled texts, use `run_experiment(store, file)`.",
            )
        for measurement in measurements:
            scores += measurement.compute_scores(test.name, test.kind, seed=seed)
    return scores


def _tokenize_documents(
    documents: Iterable[Document], rules: TextRules, progress: Progress
) -> list[list[str]]:
    texts: list[list[str]] = []
    for _, content in documents:
        progress("Reading the baselines' texts", len(texts))
        # Interning makes equal words share one string, to save memory.
        words = rules.tokenize(content) if isinstance(content, str) else content
        texts.append(list(map(sys.intern, words)))
    return texts


def _list_names(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _resolve_version(catalog: Catalog, name: str) -> Version:
    space, separator, number = name.partition("@")
    if separator and not number.isdecimal():
        raise InputError(f"{name!r} names no version. Write a number, as in {space}@2.")
    return catalog.space(space).get_version(int(number) if separator else None)
