"""Document vectors as a scikit-learn transformer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Number
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from graphstore.catalog import DEFAULT_SPACE
from graphstore.documents import DocumentVectors, embed_documents, to_space_names
from graphstore.errors import InputError
from graphstore.runtime.array_types import Matrix
from graphstore.store import WordStore
from graphstore.text.bag_of_words import Document
from graphstore.text.document_inputs import is_missing
from graphstore.vectors import Vectors
from ingest.formats.tables import ID_COLUMN_PATTERN

VectorSource = WordStore | str | PathLike[str] | Vectors | Mapping[str, Vectors]


class DocumentVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Transforms texts, token lists, or the rows of a table of text columns into vectors.

    `source` is a store, its directory, one `Vectors`, or a mapping of names to `Vectors`. The
    options are those of `graphstore.documents.embed`. `fit` only loads the current spaces, so a
    fitted transformer needs no server, and later jobs do not change it.
    """

    # The default for a pickle that lacks the attribute.
    tokenized = False

    def __init__(
        self,
        source: VectorSource = "lexistack-store",
        *,
        spaces: str | Sequence[str] = DEFAULT_SPACE,
        pooling: str = "mean",
        fusion: str = "concatenate",
        weights: Sequence[float] | None = None,
        tokenized: bool = False,
    ) -> None:
        self.source = source
        self.spaces = spaces
        self.pooling = pooling
        self.fusion = fusion
        self.weights = weights
        self.tokenized = tokenized

    def fit(self, X: Any, y: Any = None) -> Self:
        if not _is_one_column(X):
            self._join_row_cells(X, reset=True)
        self.vectors_ = _read_spaces(self.source, to_space_names(self.spaces))
        self._n_features_out = self._embed_documents([]).matrix.shape[1]
        return self

    def transform(self, X: Any) -> Matrix:
        """Return a float32 matrix of shape (documents, dimensions)."""
        check_is_fitted(self)
        documents = X if _is_one_column(X) else self._join_row_cells(X, reset=False)
        return self._embed_documents(documents).matrix

    def _embed_documents(self, documents: Sequence[Document]) -> DocumentVectors:
        options = {name: getattr(self, name) for name in ("pooling", "fusion", "weights")}
        return embed_documents(self.vectors_, documents, tokenized=self.tokenized, **options)

    def _join_row_cells(self, table: Any, *, reset: bool) -> list[str]:
        """Join each row's cells into one text, omitting numbers and id columns."""
        # NumPy would convert the numbers of a mixed list to strings.
        dtype = None if hasattr(table, "dtype") else object
        cells = validate_data(self, table, reset=reset, dtype=dtype, ensure_all_finite=False)
        if hasattr(table, "columns"):
            cells = cells[:, [not ID_COLUMN_PATTERN.search(str(name)) for name in table.columns]]
        return [
            "\n".join(str(c) for c in row if not (isinstance(c, Number) or is_missing(c)))
            for row in cells
        ]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __sklearn_clone__(self) -> Self:
        # A connection cannot be copied, and vectors are immutable, so both are shared.
        clone = type(self)(**self.get_params(deep=False))
        if hasattr(self, "_sklearn_output_config"):
            clone.set_output(**self._sklearn_output_config)
        return clone

    def __getstate__(self) -> dict[str, Any]:
        """Replace a store connection by its vectors, and drop their caches."""
        state = dict(super().__getstate__())
        source, fitted = self.source, state.get("vectors_", [])
        if isinstance(source, WordStore):
            # A grid search over an unfitted transformer may select any space.
            names = to_space_names(self.spaces) if fitted else list(source.catalog.spaces)
            source = dict(zip(names, fitted or _read_spaces(source, names), strict=True))
        copies: dict[Vectors, Vectors] = {}

        def drop_caches(vectors: Vectors) -> Vectors:
            return copies.setdefault(vectors, replace(vectors))

        if isinstance(source, Vectors):
            state["source"] = drop_caches(source)
        elif isinstance(source, Mapping):
            state["source"] = {name: drop_caches(vectors) for name, vectors in source.items()}
        return state | ({"vectors_": list(map(drop_caches, fitted))} if fitted else {})


def _read_spaces(source: VectorSource, names: Sequence[str]) -> list[Vectors]:
    if isinstance(source, Vectors):
        return [source]
    if isinstance(source, WordStore):
        return [source.vectors(name) for name in names]
    if isinstance(source, Mapping):
        if missing := [name for name in names if name not in source]:
            raise InputError(f"No space is named {missing[0]!r}. There are: {', '.join(source)}.")
        return [source[name] for name in names]
    with WordStore.open(source) as store:
        return _read_spaces(store, names)


def _is_one_column(documents: Any) -> bool:
    """Return whether `documents` holds values for `parse_document`, and is not a 2-D array."""
    if getattr(documents, "ndim", 1) != 1 or not np.iterable(documents):
        return False
    if iter(documents) is documents:
        return True
    return all(
        isinstance(document, str | tuple | Mapping)
        or is_missing(document)
        or (np.iterable(document) and all(isinstance(token, str) for token in document))
        for document in documents
    )
