"""Nodes, relationships and paths, as `WordStore.cypher` returns them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any


class Node(dict[str, Any]):
    """A dict of the node's properties, with its sorted `labels` and its `element_id`."""

    def __init__(
        self, properties: Mapping[str, Any], labels: Iterable[str], element_id: str
    ) -> None:
        super().__init__(properties)
        self.labels = sorted(labels)
        self.element_id = element_id

    def __repr__(self) -> str:
        return f"Node({super().__repr__()}, labels={self.labels!r})"


class Relationship(dict[str, Any]):
    """A dict of the relationship's properties, with its `type`, its `element_id` and its nodes.

    Neo4j sends only the `element_id` of `start` and `end`, unless the result also has those nodes.
    """

    def __init__(
        self, properties: Mapping[str, Any], type: str, element_id: str, start: Node, end: Node
    ) -> None:
        super().__init__(properties)
        self.type = type
        self.element_id = element_id
        self.start = start
        self.end = end

    def __repr__(self) -> str:
        return f"Relationship({super().__repr__()}, type={self.type!r})"


@dataclass(frozen=True)
class Path:
    """`relationships[i]` joins `nodes[i]` and `nodes[i + 1]`, in either direction."""

    nodes: list[Node]
    relationships: list[Relationship]

    def is_forward(self, index: int) -> bool:
        """Return whether `relationships[index]` points from `nodes[index]` to the next node."""
        return self.relationships[index].start.element_id == self.nodes[index].element_id
