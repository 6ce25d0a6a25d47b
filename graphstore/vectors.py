"""Word vectors, and exact search over them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypedDict, Unpack, overload

import numpy as np

from graphstore.errors import InputError, UnknownWordError
from graphstore.files.output import open_output
from graphstore.files.snapshot import read_snapshot, write_snapshot
from graphstore.runtime.array_types import Array, Mask, Matrix
from graphstore.runtime.extras import require_extra, require_gensim
from graphstore.search.fuzzy_match import NgramMatcher, suggest_spellings
from graphstore.search.knn import Searcher, compute_row_norms
from graphstore.search.vector_table import VectorTable

if TYPE_CHECKING:
    from gensim.models import KeyedVectors
    from torch.nn import Embedding

    from graphstore.documents import DocumentVectors

# The words to exclude from the result of each query.
_Exclusions = Sequence[Iterable[str]]
ExclusionFunction = Callable[[list[str]], _Exclusions]
# A single query: a word or a vector.
Query = str | Array | Sequence[float]

# The maximum of a Neo4j vector index.
MAX_DIMENSIONS = 4096
# Estimating a vector scans the vocabulary once for each character.
_MAX_GUESS_LENGTH = 100
# Creates a named tuple in half the time of its constructor.
_new_tuple = tuple.__new__


class Neighbor(NamedTuple):
    word: str
    similarity: float


class _NeighborOptions(TypedDict, total=False):
    guess: bool
    inferred: bool
    among: Mask | None
    exclude: ExclusionFunction | None


@dataclass(frozen=True, eq=False, repr=False)
class Vectors(VectorTable):
    """`matrix[i]`, of shape (dimensions,), is the vector of `words[i]`.

    A word is looked up as written, and then normalized by `rules`. With `guess=True`, an unknown
    word gets the weighted mean of the words with the most similar spelling.

    The last `inferred_words` come from dictionaries only. Searches exclude them, unless
    `inferred=True` or the space has no others. `isolated_words` have no vector, because they have
    no link to another word.

    `frequencies`, of shape (n,), has each word's count or relative frequency.
    """

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Open a snapshot. Its matrix is memory-mapped, so that processes share one copy."""
        return read_snapshot(cls, path)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a snapshot, with the text rules, whatever the path's extension."""
        with open_output(path, overwrite=overwrite) as output:
            write_snapshot(self, output)

    def to_gensim(self) -> "KeyedVectors":
        """Return a copy with the words in this order. gensim looks them up as written."""
        with require_gensim(
            "`export_vectors(vectors, path)` writes word2vec text (.vec) and binary (.bin) files "
            "without it, which gensim's KeyedVectors.load_word2vec_format reads."
        ):
            from gensim.models import KeyedVectors

        keyed_vectors = KeyedVectors(self.matrix.shape[1])
        keyed_vectors.add_vectors(self.words, np.asarray(self.matrix))
        return keyed_vectors

    def to_torch(self, *, freeze: bool = True) -> "Embedding":
        """Return a layer with a copy of the matrix. `row(word)` is a word's index in it."""
        with require_extra("neural"):
            import torch

        weights = torch.tensor(self.matrix, dtype=torch.float32)
        return torch.nn.Embedding.from_pretrained(weights, freeze=freeze)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self):,} words, {self.matrix.shape[1]} dimensions)"

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __getitem__(self, word: str) -> Matrix:
        return self.vector(word)

    def vector(self, word: str, *, guess: bool = False) -> Matrix:
        """Return a copy of the vector of `word`, of shape (dimensions,)."""
        try:
            return self._array[self.row_of[word]].copy()
        except (KeyError, TypeError):
            row = self.row(word)
        if row is not None:
            return self._array[row].copy()
        key = self.rules.normalize(word) if self.rules else word
        if not guess:
            message = f"{word!r} has no vector."
            if not self.isolated_words.isdisjoint((word, key)):
                message = (
                    f"{word!r} has no vector and no neighbors, because it meets no other word: "
                    "it co-occurs with none that reaches the minimum count, and no dictionary "
                    "relates it to one. Stack text that uses it in context."
                )
            raise UnknownWordError(message, suggest_spellings(word, self.words))
        rows, weights = self._ngram_matcher.find_similar(key[:_MAX_GUESS_LENGTH])
        if not len(rows):
            raise UnknownWordError(
                f"{word!r} has no vector, and too little of its spelling is known for a guess.",
                suggest_spellings(word, self.words),
            )
        direction = normalize_rows(weights @ normalize_rows(self.matrix[rows]))
        return (direction * np.linalg.norm(self.matrix[rows], axis=1).mean()).astype(np.float32)

    def similarity(self, first: str, second: str, *, guess: bool = False) -> float:
        """Return the cosine of two words' vectors."""
        left, right = (normalize_rows(self.vector(word, guess=guess)) for word in (first, second))
        return float(np.clip(left @ right, -1, 1))

    @overload
    def neighbors(  # type: ignore[overload-overlap]
        self, query: Query, k: int = 10, **options: Unpack[_NeighborOptions]
    ) -> list[Neighbor]: ...

    @overload
    def neighbors(
        self, query: Sequence[str], k: int = 10, **options: Unpack[_NeighborOptions]
    ) -> list[list[Neighbor]]: ...

    def neighbors(
        self,
        query: Any,
        k: int = 10,
        *,
        guess: bool = False,
        inferred: bool = False,
        among: Mask | None = None,
        exclude: ExclusionFunction | None = None,
    ) -> Any:
        """Return the k nearest words by cosine to a word (itself excluded) or to a vector.

        Many words, or a matrix of shape (m, dimensions), give a list for each. `among`, of shape
        (n,), masks the candidate words. `exclude` takes the query words, and returns further words
        to exclude for each.
        """
        is_single = isinstance(query, str)
        items: list[Any] = [query] if is_single else list(query) if np.iterable(query) else [None]
        if not items or isinstance(items[0], str):
            queries = np.array([self.vector(word, guess=guess) for word in items])
            related = exclude(items) if exclude else [()] * len(items)
            excluded = [[word, *extra] for word, extra in zip(items, related, strict=True)]
        else:
            queries = self._validate_queries(items)
            is_single, queries = queries.ndim == 1, np.atleast_2d(queries)
            excluded = [[]] * len(queries)
        results = self._find_nearest(queries, k, excluded, inferred, among)
        return results[0] if is_single else results

    def analogy(
        self, a: str, b: str, c: str, k: int = 10, *, guess: bool = False
    ) -> list[Neighbor]:
        """Return the k other words nearest to b - a + c: `a` is to `b` as `c` is to each."""
        units = [normalize_rows(self.vector(word, guess=guess)) for word in (a, b, c)]
        query = units[1] - units[0] + units[2]
        return self._find_nearest(query[None], k, [[a, b, c]], inferred=False, among=None)[0]

    def embed(
        self, texts: Iterable[Any], *, pooling: str = "mean", tokenized: bool = False
    ) -> "DocumentVectors":
        """Return each text's mean word vector and coverage. See `graphstore.documents.pool`."""
        # It imports SciPy, which look-ups do not need.
        from graphstore.documents import pool

        return pool(self, texts, pooling=pooling, tokenized=tokenized)

    def _find_nearest(
        self, queries: Matrix, k: int, excluded: _Exclusions, inferred: bool, among: Mask | None
    ) -> list[list[Neighbor]]:
        """Return the k nearest words to `queries[i]` that are not in `excluded[i]`, for each i."""
        check_k(k)
        size = len(self) if inferred else (len(self) - self.inferred_words or len(self))
        mask = None if among is None else self._validate_mask(among)
        excluded_rows = [set(map(self.row, words)) for words in excluded]
        limit = int(k) + max(map(len, excluded_rows), default=0)
        best = self._searcher.find_nearest(normalize_rows(queries), limit, size, mask)
        words = self.words
        return [
            [
                _new_tuple(Neighbor, (words[row], cosine))
                for row, cosine in zip(*matches, strict=True)
                if row not in rows
            ][:k]
            for matches, rows in zip(best, excluded_rows, strict=True)
        ]

    @cached_property
    def _array(self) -> Matrix:
        """`matrix` as a plain array, even if it is mapped."""
        return np.asarray(self.matrix)

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self.matrix)

    @cached_property
    def _ngram_matcher(self) -> NgramMatcher:
        return NgramMatcher(self.words)

    def _validate_queries(self, values: Any) -> Matrix:
        try:
            queries = np.asarray(values, dtype=np.float32)
        except (TypeError, ValueError):
            raise InputError("A query is a word, a list of words or a vector.") from None
        if queries.ndim not in (1, 2) or queries.shape[-1] != self.matrix.shape[1]:
            raise InputError(
                f"The query has shape {queries.shape}, but this space's vectors have "
                f"{self.matrix.shape[1]} dimensions."
            )
        if not (np.isfinite(queries).all() and queries.any(axis=-1).all()):
            raise InputError("A query vector must be finite and not all zeros.")
        return queries

    def _validate_mask(self, among: Any) -> Mask:
        mask = np.asarray(among)
        if (mask.dtype, mask.shape) != (bool, (len(self),)):
            raise InputError(
                f"`among` must hold True or False for each of the {len(self):,} words, "
                f"but it is {mask.dtype} of shape {mask.shape}."
            )
        return mask


def check_k(k: object) -> None:
    if not isinstance(k, int | Integral) or k < 1:
        raise InputError(f"k must be a whole number from 1 up, not {k!r}.")


def normalize_rows(matrix: Array) -> Array:
    """Scale each row, or a single vector, to norm 1; a zero row stays zero."""
    norms = compute_row_norms(matrix)[..., None]
    return matrix / np.where(norms > 0, norms, 1)
