"""The catalog's records of spaces, their versions, and the classifiers that are trained on them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from graphstore.catalog.sources import Key
from graphstore.errors import NotFoundError

# The `change` of the version that holds a file's vectors.
IMPORT_CHANGE = "import"
_IMPORTED_METHOD = "imported"


@dataclass(frozen=True)
class StoredVectors:
    """`index` maps each word to a row of the concatenated `layers`, which versions share."""

    index: Key
    layers: tuple[Key, ...]

    def list_payload_keys(self) -> tuple[Key, ...]:
        return self.index, *self.layers


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """How a space is trained. None selects the store's default: all sources, its `min_count`."""

    method: str
    settings: dict[str, Any]
    sources: dict[str, float] | None = None
    min_count: int | None = None
    # Whether it uses the inferred links. None: only if `sources` is None.
    inferred_links: bool | None = None

    @classmethod
    def for_import(cls, dimensions: int) -> "TrainingConfig":
        return cls(method=_IMPORTED_METHOD, settings={"dimensions": dimensions})

    @property
    def is_imported(self) -> bool:
        """Whether the vectors came from a file, so that no method can fit them again."""
        return self.method == _IMPORTED_METHOD


@dataclass(frozen=True, kw_only=True)
class Version:
    """One state of a space. `change` is the job that created it. `is_kept` prevents pruning."""

    number: int = 0
    created: str = ""
    change: str
    config: TrainingConfig
    words: int
    dimensions: int
    is_kept: bool = False
    # For a rollback, the number of the version that it is a copy of.
    restored_version: int | None = None
    # For a rollback, a digest of its sources at that time. Only a later change updates it.
    rollback_digest: str = ""
    # Each source that the vectors depend on, with the fingerprints of its parts at that time.
    source_fingerprints: dict[str, list[int]]
    # A digest of the counts at the last fit or update.
    count_digest: str
    fitted_token_count: float
    vectors: StoredVectors
    # If dictionaries or inflections refined `vectors`: the method's output, which updates need.
    unrefined: StoredVectors | None = None
    # Digests of its dictionaries and enhancement rule: of all, and of those that were inputs of the
    # method, which only a refit can change.
    refinement_digest: str = ""
    fit_input_digest: str = ""
    # The corpora that its inferred links were derived from.
    inferred_link_sources: list[str] = field(default_factory=list)
    # The number of words that only dictionaries contain.
    inferred_count: int = 0

    def is_trained_on(self, source: str) -> bool:
        return source in self.source_fingerprints or source in self.inferred_link_sources

    @property
    def is_original_import(self) -> bool:
        """Whether it holds a file's vectors as they were imported, before any update."""
        return self.change == IMPORT_CHANGE

    @property
    def raw_vectors(self) -> StoredVectors:
        return self.unrefined or self.vectors

    def list_payload_keys(self) -> Iterator[Key]:
        for stored in filter(None, (self.vectors, self.unrefined)):
            yield from stored.list_payload_keys()

    def to_summary(self) -> dict[str, Any]:
        return {
            "version": self.number,
            "created": self.created,
            "change": self.change,
            "method": self.config.method,
            "words": self.words,
            "dimensions": self.dimensions,
            "sources": sorted(self.source_fingerprints),
            "kept": self.is_kept,
        }


@dataclass(frozen=True)
class Space:
    """A named set of vectors with its versions, oldest first."""

    name: str
    versions: tuple[Version, ...]

    @property
    def current(self) -> Version:
        return self.versions[-1]

    def get_version(self, number: int | None = None) -> Version:
        for version in reversed(self.versions):
            if number in (None, version.number):
                return version
        numbers = ", ".join(str(version.number) for version in self.versions)
        cause = " It was pruned, or learned from content that was removed or replaced."
        raise NotFoundError(
            f"Space {self.name!r} has no version {number}."
            f"{cause if number and 0 < number < self.current.number else ''} It has: {numbers}."
        )

    def list_payload_keys(self) -> Iterator[Key]:
        for version in self.versions:
            yield from version.list_payload_keys()

    def to_summary(self) -> dict[str, Any]:
        current = self.current
        return {
            "name": self.name,
            "method": current.config.method,
            "version": current.number,
            "words": current.words,
            "inferred": current.inferred_count,
            "dimensions": current.dimensions,
            "follows": current.config.sources or "all",
        }


@dataclass(frozen=True, kw_only=True)
class Model:
    """A classifier. It keeps the versions that it was trained on, even after they are pruned."""

    name: str
    created: str
    labels: list[str]
    examples: int
    parameters: Key
    spaces: dict[str, Version]

    def list_payload_keys(self) -> Iterator[Key]:
        yield self.parameters
        for version in self.spaces.values():
            yield from version.vectors.list_payload_keys()

    def is_trained_on(self, source: str) -> bool:
        return any(version.is_trained_on(source) for version in self.spaces.values())

    def to_summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "created": self.created,
            "labels": len(self.labels),
            "examples": self.examples,
            "spaces": {name: version.number for name, version in self.spaces.items()},
        }
