"""The systems under comparison, restricted to their common vocabulary."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphstore.errors import InputError
from graphstore.runtime.array_types import Indices, Matrix
from graphstore.text import TextRules
from graphstore.vectors import Vectors, normalize_rows

# As in gensim's evaluators.
MAX_WORDS = 300_000
RANDOM = "random vectors"


@dataclass(frozen=True, eq=False)
class Lineup:
    """`units[system][i]` is the unit vector of `words[i]`, in order of descending frequency.

    Analogy answers come from the first `candidates` words.
    """

    words: Sequence[str]
    units: Mapping[str, Matrix]
    normalize_word: Callable[[str], str]
    candidates: int

    @classmethod
    def of(
        cls,
        systems: Mapping[str, Vectors],
        rules: TextRules,
        *,
        max_words: int = MAX_WORDS,
        inferred: bool = False,
    ) -> "Lineup":
        """Keep the first `max_words` words of the first system that all other systems have."""
        if max_words < 1:
            raise InputError(f"max_words must be 1 or more, not {max_words!r}.")
        keys = {name: index_words(vectors, rules, inferred) for name, vectors in systems.items()}
        first, *others = keys.values()
        words = [word for word in first if all(word in other for other in others)][:max_words]
        if not words:
            raise InputError(f"{', '.join(systems)} have no word in common. Score each alone.")
        units = {
            name: normalize_rows(systems[name].matrix[[rows[w] for w in words]].astype(np.float32))
            for name, rows in keys.items()
        }
        return cls(words, units, rules.normalize, len(words))

    def with_random(self, seed: int) -> "Lineup":
        """Return a copy with random vectors of the first system's dimensions added."""
        shape = next(iter(self.units.values())).shape
        noise = np.random.default_rng(seed).standard_normal(shape, np.float32)
        return replace(self, units={**self.units, RANDOM: normalize_rows(noise)})

    def get_rows(self, words: Iterable[str]) -> Indices:
        """Return each word's row, or -1."""
        words = list(words)
        rows = {word: self._index.get(self.normalize_word(word), -1) for word in set(words)}
        return np.array([rows[word] for word in words], dtype=np.intp)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}


def index_words(vectors: Vectors, rules: TextRules, inferred: bool) -> dict[str, int]:
    """Map normalized words to rows. Of keys such as `Paris` and `paris`, the more frequent wins."""
    size = len(vectors) if inferred else (len(vectors) - vectors.inferred_words or len(vectors))
    rows: dict[str, int] = {}
    for row in vectors.rows_by_frequency[:size].tolist():
        word = vectors.words[row]
        key = rules.normalize(word)
        # A lemma keeps its own vector, even if an inflected form is more frequent.
        if key not in rows or (rules.lemmas and key == word):
            rows[key] = row
    return rows
