"""Corpus input: a stream of documents from files, data frames or Python values."""

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, Protocol, TypedDict, Unpack

from graphstore.errors import InputError
from graphstore.progress import Progress, ignore_progress
from graphstore.text.document_inputs import parse_document, select_documents
from ingest.corpus.file_listing import FileList, list_files
from ingest.corpus.file_reader import Document, read_files
from ingest.formats.documents import DocumentLayout, parse_content
from ingest.urls import Url, is_url


class Table(Protocol):
    """A pandas or Polars data frame, or a PyArrow table."""

    @property
    def columns(self) -> Any: ...


# A path, a glob or a URL; a table; or an iterable of `Path`s and `Url`s, or of documents.
Corpus = str | os.PathLike[str] | Url | Table | Iterable[Any]
ResolvedCorpus = FileList | Iterator[Any]


class ReaderOptions(TypedDict, total=False):
    """The options that locate the documents in a corpus. See docs/corpora.md."""

    text_column: str | None
    tokenized: bool
    documents: str
    encoding: str | None
    format: str | None


def read_corpus(
    corpus: Corpus, *, progress: Progress = ignore_progress, **options: Unpack[ReaderOptions]
) -> Iterator[Document]:
    """Read the nonblank documents of `corpus`. Paths and options are validated eagerly."""
    layout = DocumentLayout(**options)
    return read_documents(resolve_corpus(corpus, layout, progress), layout, progress)


def resolve_corpus(corpus: Corpus, layout: DocumentLayout, progress: Progress) -> ResolvedCorpus:
    """Return the files that `corpus` names, or else its texts, token lists or rows.

    A lone string is a path (`-` is standard input), a glob or a URL; one in an iterable is a text.
    """
    if isinstance(corpus, FileList):
        return corpus
    if isinstance(corpus, str | os.PathLike | Url):
        return list_files([corpus], progress)
    items = iter(select_documents(corpus, text_column=layout.text_column))
    head = list(islice(items, 1))
    if head and isinstance(head[0], os.PathLike | Url):
        return list_files(chain(head, items), progress)
    if head and isinstance(corpus, Sequence):
        _check_texts(corpus)
    return chain(head, items)


def read_documents(
    corpus: ResolvedCorpus, layout: DocumentLayout, progress: Progress, terms: Container[str] = ()
) -> Iterator[Document]:
    """Yield the nonblank documents of `corpus`. `terms` are strings known to be single tokens."""
    if isinstance(corpus, FileList):
        yield from read_files(corpus.files, layout, progress)
        return
    column, tokenized = layout.text_column, layout.tokenized
    for number, item in enumerate(corpus, 1):
        try:
            value = parse_document(
                item, text_column=column, tokenized=tokenized, terms=terms, subject=""
            )
            content = parse_content(value, tokenized=tokenized) if isinstance(value, str) else value
        except InputError as error:
            raise InputError(f"Document {number} {error}") from None
        if number % 1000 == 0:
            progress("Reading documents", number)
        if content:
            yield Document("", content)


def _check_texts(items: Sequence[Any]) -> None:
    """Reject a list of strings that are all URLs or all existing paths."""
    if all(isinstance(item, str) and is_url(item) and len(item.split()) == 1 for item in items):
        problem, path_type = f"{Url(items[0])} is a URL", "ingest.urls.Url"
    # Unlike Path.exists, this accepts an empty string and one too long for a filename.
    elif all(isinstance(item, str) and os.path.exists(item) for item in items):  # noqa: PTH110
        problem, path_type = f"{items[0]!r} names a file", "pathlib.Path"
    else:
        return
    hint = f"Pass {path_type} objects to read files, or iter(texts) if these are texts."
    raise InputError(f"{problem}, but strings in a list are read as texts. {hint}")
