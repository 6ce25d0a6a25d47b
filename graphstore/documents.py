"""Document vectors: pooling the words of each text, and fusing spaces. See docs/documents.md."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from graphstore.catalog import DEFAULT_SPACE
from graphstore.errors import InputError
from graphstore.runtime.array_types import Indices, Matrix
from graphstore.search.vector_table import VectorTable
from graphstore.text import TextRules
from graphstore.text.bag_of_words import BagOfWords, Document, count_words, iter_batches
from graphstore.text.document_inputs import parse_document, select_documents

POOLINGS = ("mean", "weighted")
FUSIONS = ("concatenate", "sum")

# A word with this relative frequency has weight 1/2 (Arora, Liang and Ma, 2017).
_SIF_SMOOTHING = 1e-3


class DocumentVectors(NamedTuple):
    """`matrix` is (documents, dimensions). `coverage`, (documents,), is the fraction of each
    document's words that have a vector; where it is 0, the row is all zeros.
    """

    matrix: Matrix
    coverage: Matrix


class SpaceProvider(Protocol):
    """Returns a space by name, as `WordStore` does."""

    def vectors(self, space: str, /) -> VectorTable: ...


def embed(
    store: SpaceProvider,
    texts: Iterable[Any],
    *,
    spaces: str | Sequence[str] = DEFAULT_SPACE,
    pooling: str = "mean",
    fusion: str = "concatenate",
    weights: Sequence[float] | None = None,
    tokenized: bool = False,
) -> DocumentVectors:
    """Return a vector for each text or token list, from one or several of the store's spaces."""
    vectors = [store.vectors(name) for name in to_space_names(spaces)]
    return embed_documents(
        vectors, texts, pooling=pooling, fusion=fusion, weights=weights, tokenized=tokenized
    )


def to_space_names(spaces: str | Sequence[str]) -> Sequence[str]:
    return [spaces] if isinstance(spaces, str) else spaces


def pool(
    vectors: VectorTable, texts: Iterable[Any], *, pooling: str = "mean", tokenized: bool = False
) -> DocumentVectors:
    """Return the mean vector of each document's known words.

    A text is split by `vectors.rules`, or by the default rules if it has none. With
    `pooling="weighted"`, frequent words weigh less: see `compute_rarity`. With `tokenized`, a text
    is split on white space only, and every list of strings is a list of tokens.
    """
    return embed_documents([vectors], texts, pooling=pooling, tokenized=tokenized)


def embed_documents(
    spaces: Sequence[VectorTable],
    texts: Iterable[Any],
    *,
    pooling: str = "mean",
    fusion: str = "concatenate",
    weights: Sequence[float] | None = None,
    tokenized: bool = False,
) -> DocumentVectors:
    """Pool in each space, then fuse. A word is covered if any of `spaces` has it."""
    if pooling not in POOLINGS:
        raise InputError(f"`pooling=` must be {' or '.join(POOLINGS)}, not {pooling!r}.")
    values = select_documents(texts)
    matrices = [fuse([space.matrix[:0] for space in spaces], fusion=fusion, weights=weights)]
    coverages = [np.zeros(0, dtype=np.float32)]
    rules = spaces[0].rules or TextRules()
    if any((space.rules or TextRules()) != rules for space in spaces):
        raise InputError("The spaces have different text rules. Pool each by itself, then fuse.")
    for batch in iter_batches(_parse_documents(values, spaces, tokenized)):
        bags = count_words(batch, rules)
        rows = [space.find_rows(bags.words) for space in spaces]
        pooled = [_compute_means(bags, *pair, pooling) for pair in zip(spaces, rows, strict=True)]
        matrices.append(fuse(pooled, fusion=fusion, weights=weights))
        known_counts = bags.counts @ (np.max(rows, axis=0) >= 0).astype(np.float32)
        coverages.append(known_counts / bags.counts.sum(axis=1).clip(min=1))
    return DocumentVectors(np.concatenate(matrices), np.concatenate(coverages))


def fuse(
    matrices: Sequence[Matrix],
    *,
    fusion: str = "concatenate",
    weights: Sequence[float] | None = None,
) -> Matrix:
    """Concatenate (documents, dimensions) matrices, or sum them: αW + βH.

    Each is first multiplied by its weight, which is 1 by default and may be negative.
    """
    if fusion not in FUSIONS:
        raise InputError(f"`fusion=` must be {' or '.join(FUSIONS)}, not {fusion!r}.")
    if not len(matrices):
        raise InputError("Name at least one space.")
    factors = np.array([1] * len(matrices) if weights is None else weights, dtype=np.float32)
    if factors.shape != (len(matrices),) or not np.isfinite(factors).all():
        raise InputError(
            f"The weights are {weights!r}. Give one finite number for each space: {len(matrices)}."
        )
    scaled = [matrix * factor for matrix, factor in zip(matrices, factors, strict=True)]
    if fusion == "concatenate":
        return np.hstack(scaled, dtype=np.float32)
    if len(set(sizes := [matrix.shape[1] for matrix in matrices])) > 1:
        raise InputError(
            f"Spaces of {' and '.join(map(str, sizes))} dimensions cannot be summed. "
            "Concatenate them, or train them with the same `dimensions=`."
        )
    return np.sum(scaled, axis=0, dtype=np.float32)


def compute_rarity(vectors: VectorTable, rows: Indices) -> Matrix:
    """Return a / (a + p) for the words in `rows`, where p is a word's relative frequency."""
    if vectors.relative_frequencies is None:
        raise InputError(
            "Weighted pooling needs the words' frequencies, but these vectors have no counts and "
            "are not in order of frequency. Stack a corpus on the space, pass "
            "Vectors(..., frequencies=counts), or use mean pooling."
        )
    frequencies = vectors.relative_frequencies[rows]
    return (_SIF_SMOOTHING / (_SIF_SMOOTHING + frequencies)).astype(np.float32)


class _Vocabulary:
    """A container of the words of several spaces."""

    def __init__(self, spaces: Sequence[VectorTable]) -> None:
        self._spaces = spaces

    def __contains__(self, term: Any) -> bool:
        return any(space.find_rows([term])[0] >= 0 for space in self._spaces)


def _parse_documents(
    values: Iterable[Any], spaces: Sequence[VectorTable], tokenized: bool
) -> Iterator[Document]:
    # A multi-word string is one token if a space has it as a key.
    terms = _Vocabulary(spaces)
    for number, value in enumerate(values, 1):
        subject = f"Document {number}"
        document = parse_document(value, tokenized=tokenized, terms=terms, subject=subject)
        yield document.split() if tokenized and isinstance(document, str) else document


def _compute_means(bags: BagOfWords, vectors: VectorTable, rows: Indices, pooling: str) -> Matrix:
    counts, rows = bags.counts[:, rows >= 0], rows[rows >= 0]
    is_weighted = pooling == "weighted"
    weights = compute_rarity(vectors, rows) if is_weighted else np.ones(len(rows), np.float32)
    totals = counts @ weights
    sums = counts @ (vectors.matrix[rows] * weights[:, None])
    return sums / np.where(totals > 0, totals, 1)[:, None]
