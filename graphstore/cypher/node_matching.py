"""Matching the user nodes of a backup to a database, where they may have been edited since."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any

import orjson

from graphstore.cypher.database import Database
from graphstore.cypher.user_data import NodeRecord, StoreNames, UserData, build_kind_expression
from graphstore.cypher.values import build_property_read, encode_properties


def match_user_nodes(
    database: Database, names: StoreNames, current: UserData, saved: UserData
) -> dict[int, str]:
    """Map each index in `saved.nodes` whose node the database still has to its element id.

    A node matches if it is equal, or has the same key under a uniqueness constraint. Neo4j reuses
    element ids, so an edited node needs its id and either a relationship to the store or most of
    its values. In another database, it needs a relationship and a value.
    """
    saved_nodes = {index: node for index, node in enumerate(saved.nodes) if node.kind is None}
    if not saved_nodes:
        return {}
    constraints = database.read("""
        SHOW CONSTRAINTS YIELD type, entityType, labelsOrTypes, properties
        WHERE entityType = 'NODE' AND (type CONTAINS 'UNIQUE' OR type CONTAINS 'KEY')
        RETURN labelsOrTypes[0], properties""")

    def list_identities(node: NodeRecord) -> list[bytes]:
        unique_keys = [
            [label, keys, [node.properties[key] for key in keys]]
            for label, keys in constraints
            if label in node.labels and node.properties.keys() >= set(keys)
        ]
        return list(map(orjson.dumps, [*unique_keys, [node.labels, node.properties]]))

    identities = {index: list_identities(node) for index, node in saved_nodes.items()}
    # The inner dictionaries are ordered sets of element ids.
    ids_by_identity: dict[bytes, dict[str, None]] = {
        key: {} for keys in identities.values() for key in keys
    }
    saved_ids = {node.key[0] for node in saved_nodes.values()}
    candidates = {node.key[0]: node for node in current.nodes if node.kind is None}
    for node in _stream_user_nodes(database, names, list(saved_nodes.values())):
        if node.key[0] in saved_ids:
            candidates[node.key[0]] = node
        for identity in ids_by_identity.keys() & list_identities(node):
            ids_by_identity[identity][node.key[0]] = None

    matches = {
        index: node.key[0]
        for index, node in saved_nodes.items()
        if any(node.key[0] in ids_by_identity[identity] for identity in identities[index])
    }
    matched_ids = set(matches.values())
    for index in sorted(saved_nodes.keys() - matches):
        for element_ids in map(ids_by_identity.__getitem__, identities[index]):
            while element_ids and index not in matches:
                if (element_id := element_ids.popitem()[0]) not in matched_ids:
                    matches[index] = element_id
                    matched_ids.add(element_id)

    saved_links, current_links = _group_links(saved), _group_links(current)
    ids_by_link = defaultdict(list)
    for element_id in current_links.keys() - matched_ids:
        for link in current_links[element_id]:
            ids_by_link[link].append(element_id)
    for index in sorted(saved_nodes.keys() - matches):
        node = saved_nodes[index]
        saved_id = node.key[0]
        if saved_id in candidates:
            is_edited = saved_links[saved_id] & current_links[saved_id] or (
                2 * _count_equal_values(node, candidates[saved_id]) > len(node.properties)
            )
            edited_ids = {saved_id} if is_edited else set()
        else:
            edited_ids = {
                element_id
                for link in saved_links[saved_id]
                for element_id in ids_by_link[link]
                if _get_database_id(element_id) != _get_database_id(saved_id)
                and _count_equal_values(node, candidates[element_id])
            }
        edited_ids = {element_id for element_id in edited_ids if element_id not in matched_ids}
        if len(edited_ids) == 1:
            matches[index] = edited_ids.pop()
            matched_ids.add(matches[index])
    return matches


def _stream_user_nodes(
    database: Database, names: StoreNames, saved_nodes: list[NodeRecord]
) -> Iterator[NodeRecord]:
    """Yield the user nodes that have no label, or a label of one of `saved_nodes`."""
    statement = f"""
        MATCH (n) WHERE {build_kind_expression("n")} IS NULL
            AND (labels(n) = [] OR any(label IN labels(n) WHERE label IN $labels))
        RETURN elementId(n), labels(n), {build_property_read("n", "keys(n)")}"""
    saved_labels = sorted({label for node in saved_nodes for label in node.labels})
    with database.open_session(write=False) as session:
        rows = session.run(statement, names.to_parameters(), labels=saved_labels)
        for element_id, labels, properties in rows:
            yield NodeRecord(None, [element_id], sorted(labels), encode_properties(properties))


def _group_links(user_data: UserData) -> dict[Any, set[Hashable]]:
    """Group the type, direction and other end of relationships by a user node's element id."""
    links: dict[Any, set[Hashable]] = defaultdict(set)
    for link in user_data.links:
        start, end = user_data.nodes[link.start], user_data.nodes[link.end]
        for node, other, is_outgoing in ((start, end, True), (end, start, False)):
            if node.kind is None:
                links[node.key[0]].add((link.type, is_outgoing, other.kind, *other.key))
    return links


def _count_equal_values(saved: NodeRecord, candidate: NodeRecord) -> int:
    """Count the equal properties, or return 0 if the nodes have no label in common."""
    if saved.labels != candidate.labels and set(saved.labels).isdisjoint(candidate.labels):
        return 0
    return sum(candidate.properties.get(key) == value for key, value in saved.properties.items())


def _get_database_id(element_id: str) -> str:
    return element_id.rpartition(":")[0]
