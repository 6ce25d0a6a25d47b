"""The types of source. Callers ask a source for its behavior, and never test its name or class."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

# The checksum of a payload, and its address.
Key = str


@dataclass(frozen=True)
class StoredGraph:
    """The payload keys of a `PairCounts`."""

    vocabulary: Key
    pairs: Key
    link_count: int


@dataclass(frozen=True, kw_only=True)
class Part:
    """What one load added to a source."""

    graph: StoredGraph
    # The payloads with the documents' hashes, and with their files.
    documents: Key
    files: Key
    # The sum of the documents' hashes, modulo 2**64.
    fingerprint: int
    document_count: int
    # The fingerprints of other sources' parts that count documents of these files, where this
    # source has no shared part for those documents and so cannot inherit them.
    dependencies: list[int] = field(default_factory=list)

    def list_payload_keys(self) -> tuple[Key, ...]:
        return self.graph.vocabulary, self.graph.pairs, self.documents, self.files


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """A named input of a store, which is loaded, weighted, merged and removed as a whole."""

    # Whether it adds to the co-occurrence counts, so that its removal needs a refit.
    has_counts: ClassVar[bool] = False
    # Whether it mirrors relationships that users create in Cypher, instead of defining any.
    is_manual: ClassVar[bool] = False

    name: str
    kind: str
    words: int

    @property
    @abstractmethod
    def word_list(self) -> Key:
        """The payload whose field `words` lists its words."""

    @property
    def is_text(self) -> bool:
        """Whether it was counted from documents."""
        return False

    @property
    def fingerprints(self) -> list[int]:
        """The fingerprints of its parts, which a version records to detect removed content."""
        return []

    @property
    def merged_name(self) -> str:
        """The name that it prefers when it is merged into another store."""
        return self.name

    @abstractmethod
    def list_payload_keys(self) -> Iterator[Key]: ...

    def to_summary(self) -> dict[str, Any]:
        names = ("name", "kind", "words", "documents", "tokens", "relations")
        return {name: getattr(self, name, None) for name in names}


@dataclass(frozen=True, kw_only=True)
class CountSource(Source):
    """A source of co-occurrence counts. `kind` is "corpus", or "graph" if they were imported."""

    has_counts = True

    parts: tuple[Part, ...]
    vocabulary: Key
    tokens: int
    # Documents that were loaded into it, but that another source counts. They are in no total.
    shared_parts: tuple[Part, ...] = ()
    # The files and hashes of duplicate documents, which it counts from another file.
    skipped: Key | None = None

    @property
    def word_list(self) -> Key:
        return self.vocabulary

    @property
    def is_text(self) -> bool:
        return self.kind == "corpus"

    @property
    def fingerprints(self) -> list[int]:
        return [part.fingerprint for part in self.parts]

    @property
    def documents(self) -> int:
        return sum(part.document_count for part in self.parts)

    def list_payload_keys(self) -> Iterator[Key]:
        yield self.vocabulary
        for part in (*self.parts, *self.shared_parts):
            yield from part.list_payload_keys()
        if self.skipped:
            yield self.skipped


@dataclass(frozen=True, kw_only=True)
class Dictionary(Source):
    """A source that relates words. `relations` counts its pairs, of all types."""

    kind: str = "dictionary"
    lexicon: Key
    relations: int
    # The lexicon of each file that was loaded into it, by a hash of the file's path.
    files: dict[str, Key] = field(default_factory=dict)

    @property
    def word_list(self) -> Key:
        return self.lexicon

    def list_payload_keys(self) -> Iterator[Key]:
        yield from dict.fromkeys([self.lexicon, *self.files.values()])


class ManualDictionary(Dictionary):
    """The relationships that users have created in Cypher, as the last job found them."""

    NAME = "manual"
    is_manual = True

    @property
    def merged_name(self) -> str:
        # In another store, its pairs have no user's relationships and form an ordinary dictionary.
        return f"{self.name}-merged"


def get_dictionary_type(name: str) -> type[Dictionary]:
    """Format 1 marks the manual dictionary by its name only."""
    return ManualDictionary if name == ManualDictionary.NAME else Dictionary
