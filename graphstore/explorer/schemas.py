"""The API's request schemas and limits. An unknown parameter is an error."""

from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from fastapi import Depends, Query, Request
from pydantic import BaseModel, ConfigDict, Field, model_validator

from graphstore.catalog import DEFAULT_SPACE
from graphstore.evidence.semantic_shift import MIN_CONFIDENCE, MIN_COUNT
from graphstore.store import WordStore
from graphstore.text import MAX_WORD_LENGTH

MAX_BODY_BYTES = 1 << 20
MAX_WORDS = 1000
MAX_K = 1000
# For one request: the number of words times k.
MAX_NEIGHBORS = 100_000
MAX_VIEW_K = 100
MAX_OPEN_WORDS = 50

LinkType = Literal["CO_OCCURS", "SYNONYM", "ANTONYM", "RELATED", "BROADER", "INFERRED"]
Name = Annotated[str, Field(min_length=1, max_length=MAX_WORD_LENGTH)]
Names = Annotated[list[Name], Field(max_length=MAX_WORDS)]
K = Annotated[int, Field(ge=1, le=MAX_K)]
ViewK = Annotated[int, Field(ge=1, le=MAX_VIEW_K)]


async def _get_store(request: Request) -> WordStore:
    return request.app.state.store


StoreDependency = Annotated[WordStore, Depends(_get_store)]
Schema = TypeVar("Schema")
FromUrl = Annotated[Schema, Query()]


class BaseQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")


class SpaceQuery(BaseQuery):
    space: Name = DEFAULT_SPACE


class VersionQuery(SpaceQuery):
    version: int | None = None


class FilteredQuery(VersionQuery):
    """The filters of `WordStore.neighbors`."""

    k: K = 10
    within: Names = []
    absent_from: Names = []
    not_in_dictionary: bool = False
    min_count: Annotated[int, Field(ge=0, lt=1 << 53)] = 0
    inferred: bool = False
    antonyms: bool = True
    linked: bool = True


class VectorQuery(VersionQuery):
    word: Name
    guess: bool = False


class VectorBatchQuery(VersionQuery):
    words: Names


class NeighborsQuery(FilteredQuery):
    word: Name
    guess: bool = False


class NeighborsBatchQuery(FilteredQuery):
    words: Names | None = None
    vectors: Annotated[list[list[float]], Field(max_length=MAX_WORDS)] | None = None

    @model_validator(mode="after")
    def _validate_batch(self) -> Self:
        if (self.words is None) == (self.vectors is None):
            raise ValueError("give either words or vectors")
        if (total := len(self.words or self.vectors or ()) * self.k) > MAX_NEIGHBORS:
            raise ValueError(f"it asks for {total:,} neighbors; the limit is {MAX_NEIGHBORS:,}")
        return self


class SimilarityQuery(VersionQuery):
    first: Name
    second: Name
    guess: bool = False


class SimilarityBatchQuery(VersionQuery):
    pairs: Annotated[list[tuple[Name, Name]], Field(max_length=MAX_WORDS)]


class AnalogyQuery(VersionQuery):
    a: Name
    b: Name
    c: Name
    k: K = 10
    guess: bool = False


class SearchQuery(BaseQuery):
    text: Annotated[str, Field(max_length=MAX_WORD_LENGTH)] = ""
    k: ViewK = 8


class LinksQuery(BaseQuery):
    word: Annotated[list[Name], Field(min_length=1, max_length=MAX_OPEN_WORDS)]
    without: list[LinkType] = []
    k: ViewK = 10

    @property
    def types(self) -> list[str]:
        return [name for name in get_args(LinkType) if name not in self.without]


class MapQuery(SpaceQuery):
    word: Name | None = None


class ExplainQuery(SpaceQuery):
    first: Name
    second: Name
    k: ViewK = 10


class CompareQuery(BaseQuery):
    first: Name
    second: Name
    word: Annotated[list[Name], Field(max_length=MAX_VIEW_K)] = []
    k: ViewK = 20
    min_confidence: Annotated[float, Field(ge=0, le=1)] = MIN_CONFIDENCE
    min_count: Annotated[int, Field(ge=1, lt=1 << 53)] = MIN_COUNT

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments of `compare` that differ from its defaults."""
        overrides = self.model_dump(exclude_defaults=True, exclude={"first", "second", "word"})
        return overrides | {"words": self.word} if self.word else overrides
