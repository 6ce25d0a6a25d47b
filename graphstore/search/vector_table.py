"""The data of a space, and the look-up of a word's row. `Vectors` adds search and I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphstore.errors import InputError
from graphstore.runtime.array_types import Array, Floats, Indices, Mask, Matrix
from graphstore.text import TextRules
from graphstore.text.frequencies import infer_frequencies


@dataclass(frozen=True, eq=False, repr=False)
class VectorTable:
    """The base class of `Vectors`, which describes the fields."""

    words: list[str]
    matrix: Matrix
    rules: TextRules | None = None
    inferred_words: int = 0
    frequencies: Array | None = None
    isolated_words: frozenset[str] = frozenset()

    @property
    def inferred(self) -> Mask:
        """For each word, whether its vector was inferred from a dictionary alone."""
        return np.arange(len(self)) >= len(self) - self.inferred_words

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: str) -> bool:
        return self.row(word) is not None

    def row(self, word: str) -> int | None:
        """Return the row of `word` in `matrix`, or None."""
        if not isinstance(word, str):
            raise InputError(f"A word must be one string, not {word!r}.")
        row = self.row_of.get(word)
        if row is None and self.rules is not None:
            return self.row_of.get(self.rules.normalize(word))
        return row

    def find_rows(self, words: Sequence[str]) -> Indices:
        """Return the row of each token in `words`, or -1.

        Tokens are lowercased, so here `paris` also matches an imported space's `Paris`.
        """
        rows = (self._cased_rows.get(w, -1) if (row := self.row(w)) is None else row for w in words)
        return np.fromiter(rows, np.intp, len(words))

    @cached_property
    def row_of(self) -> Mapping[str, int]:
        """The row of each word, as it is written."""
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @cached_property
    def relative_frequencies(self) -> Floats | None:
        """Each word's fraction of all tokens, from `frequencies` or the word order, or None."""
        if self.frequencies is None:
            return infer_frequencies(self.words, self.inferred_words)
        values = np.asarray(self.frequencies, dtype=np.float64)
        if values.shape != (len(self),) or not (np.isfinite(values) & (values >= 0)).all():
            raise InputError(
                f"`frequencies` must hold a finite number from 0 up for each of the {len(self):,} "
                f"words; its shape is {values.shape}."
            )
        return values / max(1, values.sum())

    @cached_property
    def rows_by_frequency(self) -> Indices:
        """All rows by descending frequency, or in their own order if frequencies are unknown."""
        if self.frequencies is None or self.relative_frequencies is None:
            return np.arange(len(self))
        return np.argsort(-self.relative_frequencies, kind="stable")

    @cached_property
    def _cased_rows(self) -> dict[str, int]:
        """The row of the most frequent cased spelling of each lowercased key."""
        if self.rules is None or not self.rules.lowercase:
            return {}
        words, rows = self.words, self.rows_by_frequency.tolist()
        cased = [row for row in rows if words[row] != words[row].lower()]
        return {self.rules.normalize(words[row]): row for row in reversed(cased)}
