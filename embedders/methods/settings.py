"""The base class of embedding methods, and settings fields with a range and a description."""

import math
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar

from graphstore.errors import InputError
from graphstore.vectors import MAX_DIMENSIONS
from graphstore.wordgraph import WordGraph


def setting[Number: (int, float)](
    default: Number, least: float, most: float, meaning: str
) -> Number:
    """Declare a numeric field of the type of `default`, in the range `least` to `most`."""
    return field(default=default, metadata={"range": (least, most), "meaning": meaning})


def choice(default: str, others: tuple[str, ...], meaning: str) -> str:
    return field(default=default, metadata={"choices": (default, *others), "meaning": meaning})


@dataclass(frozen=True, kw_only=True)
class Method:
    """Subclasses add settings, and a `fit` from a `WordGraph` to `Vectors` in its word order."""

    # Whether `fit` gets the corpora and the dictionaries together. If not, it gets the corpora, and
    # the dictionaries refine its result.
    reads_relations: ClassVar[bool] = False
    # Whether `fit` gets the dictionaries if there is no corpus. If not, refinement embeds them.
    embeds_lexicon: ClassVar[bool] = True
    # Whether `fit` accepts packed matrices, and so a graph that exceeds the memory budget.
    streams_graph: ClassVar[bool] = False
    # The bytes per link that `fit` allocates in addition to the graph, if it does not stream it.
    copied_link_bytes: ClassVar[int] = 0
    # Whether `fit` runs in Neo4j, and takes the keyword `database`.
    runs_on_server: ClassVar[bool] = False

    dimensions: int = setting(100, 1, MAX_DIMENSIONS, "The length of a vector")
    seed: int = setting(0, 0, 2**32 - 1, "Seeds every random choice")

    def __post_init__(self) -> None:
        for spec in fields(self):
            value = getattr(self, spec.name)
            if bounds := spec.metadata.get("range"):
                value = _validate_number(spec.name, value, type(spec.default), *bounds)
                object.__setattr__(self, spec.name, value)
            elif value not in (choices := spec.metadata.get("choices", [value])):
                raise InputError(f"{spec.name} is {value!r}; choose from {', '.join(choices)}.")


def require_words(graph: WordGraph) -> None:
    if not len(graph):
        raise InputError("The graph has no words. Load more text, or lower the minimum count.")


def _validate_number(name: str, value: Any, number_type: type, low: float, high: float) -> Any:
    base, noun = (Integral, "a whole number") if number_type is int else (Real, "a number")
    if isinstance(value, bool) or not (isinstance(value, base) and low <= float(value) <= high):
        bounds = f"of {low:,} or more" if high == math.inf else f"from {low:,} to {high:,}"
        raise InputError(f"{name} is {value!r}; give {noun} {bounds}.")
    return number_type(value)
