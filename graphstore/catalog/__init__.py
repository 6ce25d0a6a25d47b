"""The catalog: an immutable record of a store's contents, which names payloads by their keys.

A job builds a new catalog and commits it atomically; readers use one catalog at a time.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from graphstore.catalog.sources import (
    CountSource,
    Dictionary,
    Key,
    ManualDictionary,
    Part as Part,
    Source,
    StoredGraph as StoredGraph,
)
from graphstore.catalog.spaces import (
    IMPORT_CHANGE as IMPORT_CHANGE,
    Model,
    Space,
    StoredVectors as StoredVectors,
    TrainingConfig as TrainingConfig,
    Version as Version,
)
from graphstore.errors import NotFoundError
from graphstore.search.fuzzy_match import suggest_spellings
from graphstore.text import TOKENIZER_VERSION, TextRules

FORMAT_VERSION = 1
DEFAULT_SPACE = "embedding"
# The types of dictionary relationship, in the order in which a job writes them.
RELATIONS = ("SYNONYM", "ANTONYM", "RELATED", "BROADER")
# The rules of enhancement.
INFLECTIONS, THESIS = "inflections", "thesis"

# What a load does with a file that overlaps the store's documents.
DUPLICATE_POLICIES = ("refuse", "skip", "count")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`window`, `rules` and `tokenizer` are fixed once the store has a source."""

    window: int = 10
    rules: TextRules = field(default_factory=TextRules)
    tokenizer: int = TOKENIZER_VERSION
    min_count: int = 5
    # Strongest CO_OCCURS links kept for each word; None keeps them all.
    links: int | None = 10
    keep_versions: int = 5
    on_duplicate: str = "refuse"

    def to_summary(self) -> dict[str, Any]:
        return {
            "window": self.window,
            **asdict(self.rules),
            "tokenizer": self.tokenizer,
            "min_count": self.min_count,
            "links": "all" if self.links is None else self.links,
            "keep_versions": self.keep_versions,
            "on_duplicate": self.on_duplicate,
        }


@dataclass(frozen=True, kw_only=True)
class Enhancement:
    """A rule, and the links that it inferred when the catalog had these `link_inputs`."""

    rule: str
    engine: str
    threshold: float
    max_links: int
    links: Key | None = None
    link_count: int = 0
    link_inputs: str = ""

    def to_summary(self) -> dict[str, Any]:
        names = ("rule", "engine", "threshold")
        return {name: getattr(self, name) for name in names} | {"links": self.link_count}


@dataclass(frozen=True, kw_only=True)
class Catalog:
    settings: Settings = field(default_factory=Settings)
    sources: dict[str, Source] = field(default_factory=dict)
    # Dictionary pairs to ignore, as (word, word, relation), where "" is any relation.
    blocked_pairs: tuple[tuple[str, str, str], ...] = ()
    # A few graphs whose sum equals that of all sources, so that the time to read it does not grow
    # with the number of sources.
    total_graphs: tuple[StoredGraph, ...] = ()
    spaces: dict[str, Space] = field(default_factory=dict)
    # Kept after a space is removed, so that a pinned version number is never reused.
    last_versions: dict[str, int] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)
    enhancement: Enhancement | None = None
    # What the nodes and relationships should hold.
    projection: Key | None = None
    # Whether redaction has covered every version, which earlier releases did not do.
    is_redacted: bool = False

    @property
    def corpora(self) -> dict[str, CountSource]:
        """The sources that have counts, including imported graphs."""
        return self._filter_sources(CountSource)

    @property
    def dictionaries(self) -> dict[str, Dictionary]:
        return self._filter_sources(Dictionary)

    @property
    def loaded_dictionaries(self) -> dict[str, Dictionary]:
        """The dictionaries whose relationships Lexistack writes: all but the manual one."""
        return {name: source for name, source in self.dictionaries.items() if not source.is_manual}

    @property
    def manual_dictionary(self) -> Dictionary | None:
        return self.dictionaries.get(ManualDictionary.NAME)

    @property
    def link_inputs(self) -> str:
        """A string that changes whenever the Word nodes' counts or the CO_OCCURS links may."""
        keys = (key for graph in self.total_graphs for key in (graph.vocabulary, graph.pairs))
        return f"{self.settings.min_count} {self.settings.links} {' '.join(keys)}"

    @property
    def is_enhancement_stale(self) -> bool:
        return self.enhancement is not None and self.enhancement.link_inputs != self.link_inputs

    def get_source(self, name: str) -> Source:
        return _get_record("source", name, self.sources)

    def space(self, name: str) -> Space:
        return _get_record("space", name, self.spaces)

    def get_model(self, name: str) -> Model:
        return _get_record("model", name, self.models, "`store.train_classifier(model=name)`")

    def list_payload_keys(self) -> set[Key]:
        links = self.enhancement.links if self.enhancement else None
        keys = set(filter(None, (self.projection, links)))
        for graph in self.total_graphs:
            keys |= {graph.vocabulary, graph.pairs}
        owners: list[Any] = [*self.sources.values(), *self.spaces.values(), *self.models.values()]
        return keys.union(*(owner.list_payload_keys() for owner in owners))

    def _filter_sources[Type: Source](self, cls: type[Type]) -> dict[str, Type]:
        return {name: source for name, source in self.sources.items() if isinstance(source, cls)}


def _get_record[Record](
    kind: str, name: str, records: Mapping[str, Record], remedy: str = "`store.stack(path)`"
) -> Record:
    if name not in records:
        hint = "" if records else f" The store has no {kind} yet: run {remedy}."
        nearest = suggest_spellings(name, list(records), cutoff=0)
        raise NotFoundError(f"No {kind} is named {name!r}.{hint}", nearest)
    return records[name]
