"""User data: the labels, properties, nodes and relationships that users add in Cypher.

Their labels, keys and types are always parameters, and never part of a statement.
"""

from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from graphstore.catalog import RELATIONS, ManualDictionary
from graphstore.cypher import schema
from graphstore.cypher.database import Database, Transaction
from graphstore.cypher.schema import INFERRED_SUFFIX, IS_USER_RELATION, RETAINED
from graphstore.cypher.values import build_property_read, encode_properties


class StoreNames(NamedTuple):
    """A store's sources and spaces, which distinguish managed nodes and properties from users'."""

    corpora: list[str]
    dictionaries: list[str]
    spaces: list[str]

    @property
    def loaded(self) -> list[str]:
        return [name for name in self.dictionaries if name != ManualDictionary.NAME]

    def to_parameters(self) -> dict[str, Any]:
        vectors = [space + suffix for space in self.spaces for suffix in ("", INFERRED_SUFFIX)]
        keys = {label: list(properties) for label, properties in schema.NODE_PROPERTIES.items()}
        keys["Word"] += vectors
        return {
            "sources": self.corpora + self.dictionaries,
            "loaded": self.loaded,
            "spaces": self.spaces,
            "relations": list(RELATIONS),
            "managed_links": {kind: list(shape) for kind, shape in schema.MANAGED_LINKS.items()},
            "managed_keys": keys,
        }


@dataclass(frozen=True)
class NodeRecord:
    """The user data on the managed node of this `kind` and `key`, or a user's complete node.

    A user's node has no `kind`, and its `key` is the element id that it had.
    """

    STORED_KEYS = ("kind", "key", "labels", "properties")

    kind: str | None
    key: list[Any]
    labels: list[str]
    properties: dict[str, Any]


@dataclass(frozen=True)
class LinkRecord:
    """A relationship with all its properties. `start` and `end` index the list of nodes."""

    STORED_KEYS = ("start", "type", "end", "is_ours", "properties")

    start: int
    type: str
    end: int
    is_managed: bool
    properties: dict[str, Any]


@dataclass(frozen=True)
class UserData:
    nodes: list[NodeRecord] = field(default_factory=list)
    links: list[LinkRecord] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.nodes)

    def to_json(self) -> bytes:
        nodes, links = (list(map(encode_record, records)) for records in (self.nodes, self.links))
        return orjson.dumps({"nodes": nodes, "links": links})

    @classmethod
    def from_json(cls, data: bytes) -> "UserData":
        stored = orjson.loads(data)
        nodes = map(itemgetter(*NodeRecord.STORED_KEYS), stored["nodes"])
        links = map(itemgetter(*LinkRecord.STORED_KEYS), stored["links"])
        return cls([NodeRecord(*node) for node in nodes], [LinkRecord(*link) for link in links])


def encode_record(record: NodeRecord | LinkRecord) -> dict[str, Any]:
    """Key the fields of `record` as a backup does."""
    return dict(zip(record.STORED_KEYS, vars(record).values(), strict=True))


def build_kind_expression(node: str) -> str:
    """Return Cypher for the label that makes `node` a managed node, or null."""
    return f"""CASE
        WHEN {node}:Word AND {node}.text IS :: STRING NOT NULL THEN 'Word'
        WHEN {node}:Source AND {node}.name IN $sources THEN 'Source'
        WHEN {node}:Space AND {node}.name IN $spaces THEN 'Space'
        WHEN {node}:Block THEN 'Block'
        WHEN {node}:Lexistack THEN 'Lexistack' END"""


_MANAGED_NODES = f"""
    MATCH (n:Word|Source|Space|Block|Lexistack)
    WITH n, {build_kind_expression("n")} AS kind WHERE kind IS NOT NULL"""
_USER_LABELS_AND_KEYS = """
    WITH n, kind, [label IN labels(n) WHERE kind IS NULL OR label <> kind] AS labels,
        [key IN keys(n) WHERE kind IS NULL OR NOT key IN $managed_keys[kind]] AS keys"""
ANNOTATED_NODES = f"{_MANAGED_NODES} {_USER_LABELS_AND_KEYS} WHERE labels <> [] OR keys <> []"
# The lock's node is excluded, since the writer's open transaction has locked it.
ANNOTATED_LINKS = f"""
    {_MANAGED_NODES}
    CALL (n) {{
        MATCH (n)-[r]->(other) RETURN r, other, {build_kind_expression("other")} AS other_kind
        UNION ALL
        MATCH (n)<-[r]-(other) WHERE {build_kind_expression("other")} IS NULL
        RETURN r, other, null AS other_kind
    }}
    WITH r, kind, other_kind, $managed_links[type(r)] AS shape WHERE NOT other:LexistackLock
    WITH r, [key IN keys(r) WHERE NOT key IN shape[2]] AS keys, CASE
        WHEN kind IN shape[0] AND other_kind = shape[1] AND r.{RETAINED} IS NULL
        THEN NOT (type(r) IN $relations AND {IS_USER_RELATION}) ELSE false END AS is_managed
    WHERE NOT is_managed OR keys <> []"""


def read_user_data(database: Database, names: StoreNames) -> UserData:
    def read_records(tx: Transaction) -> UserData:
        parameters = names.to_parameters()
        statement = f"""{ANNOTATED_LINKS} RETURN elementId(startNode(r)), type(r),
            elementId(endNode(r)), is_managed, {build_property_read("r", "keys(r)")}"""
        links = tx.run(statement, parameters).values()
        annotated = tx.run(f"{ANNOTATED_NODES} RETURN elementId(n)", parameters).value()
        statement = f"""
            UNWIND $ids AS id MATCH (n) WHERE elementId(n) = id
            WITH n, {build_kind_expression("n")} AS kind {_USER_LABELS_AND_KEYS}
            RETURN elementId(n), kind, CASE kind WHEN 'Word' THEN [n.text]
                WHEN 'Block' THEN [n.key, n.index]
                WHEN 'Source', 'Space', 'Lexistack' THEN [n.name] ELSE [elementId(n)] END,
                labels, {build_property_read("n", "keys")}"""
        ids = sorted({*annotated, *(link[end] for link in links for end in (0, 2))})
        nodes = {
            element: NodeRecord(kind, key, sorted(labels), encode_properties(properties))
            for element, kind, key, labels, properties in tx.run(statement, parameters, ids=ids)
        }
        indices = {element: index for index, element in enumerate(nodes)}
        link_records = [
            LinkRecord(indices[start], kind, indices[end], is_managed, encode_properties(pairs))
            for start, kind, end, is_managed, pairs in links
            # A user may have deleted a node since its relationships were read.
            if start in indices and end in indices
        ]
        return UserData(list(nodes.values()), link_records)

    # Element ids are valid only within a transaction.
    with database.open_session(write=False) as session:
        return session.execute_read(read_records)
