"""`fit`: from a corpus to word vectors, in memory."""

from dataclasses import replace
from typing import Any

from embedders.pipeline import fit_vectors
from embedders.registry import Embedder, build_config
from graphstore.catalog import Settings
from graphstore.errors import InputError
from graphstore.progress import Progress, ignore_progress
from graphstore.text import TextRules
from graphstore.vectors import Vectors
from ingest.corpus.corpora import Corpus
from ingest.counting import count_graph


def fit(
    corpus: Corpus,
    *,
    text_column: str | None = None,
    tokenized: bool = False,
    documents: str = "line",
    encoding: str | None = None,
    format: str | None = None,
    on_duplicate: str = Settings.on_duplicate,
    language: str | None = None,
    rules: TextRules | None = None,
    window: int = Settings.window,
    min_count: int = Settings.min_count,
    method: str | Embedder | None = None,
    preset: str | None = None,
    progress: Progress = ignore_progress,
    **settings: Any,
) -> Vectors:
    """Return the vectors that `Store.stack` gives on a new store, with no Java and no directory.

    `corpus` is a path, a glob or a URL; a list of `Path`s; a data frame or a series; or an iterable
    of texts or token lists. The options up to `language` are those of `Store.stack`, and `language`
    overrides that of `rules`. `method`, `preset` and the method's `settings`, such as `dimensions`
    and `seed`, are those of `Store.train`.
    """
    config = build_config(method, preset, settings, progress=progress)
    if not isinstance(rules := rules or TextRules(), TextRules):
        raise InputError(f"rules must be a TextRules, not {rules!r}.")
    rules = replace(rules, language=language or rules.language)
    graph = count_graph(
        corpus,
        text_column=text_column,
        tokenized=tokenized,
        documents=documents,
        encoding=encoding,
        format=format,
        on_duplicate=on_duplicate,
        rules=rules,
        window=window,
        min_count=min_count,
        progress=progress,
    )
    return fit_vectors(graph, None, config, rules=rules, progress=progress)
