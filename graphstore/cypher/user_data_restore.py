"""Replacing a store's user data with a backup's."""

from collections.abc import Iterable
from typing import Any

from graphstore.catalog import ManualDictionary, Source
from graphstore.cypher import user_data
from graphstore.cypher.graph_writes import drop_sources, write_sources
from graphstore.cypher.node_matching import match_user_nodes
from graphstore.cypher.store_node import Lease
from graphstore.cypher.user_data import LinkRecord, NodeRecord, StoreNames, UserData, encode_record
from graphstore.cypher.values import build_property_write, decode_properties

_CLEAR = f"""
    CALL () {{
        {user_data.ANNOTATED_LINKS}
        FOREACH (key IN CASE WHEN is_managed THEN keys ELSE [] END | SET r[key] = null)
        WITH r WHERE NOT is_managed DELETE r
    }}
    CALL () {{
        {user_data.ANNOTATED_NODES} FOREACH (key IN keys | SET n[key] = null) REMOVE n:$(labels)
    }}
    CALL () {{
        MATCH (:Space)-[r:TRAINED_ON]->(:Source {{name: '{ManualDictionary.NAME}'}}) DELETE r
    }}"""
_FIND_NODE = """
    WITH node WHERE node.kind = 'Word' MERGE (n:Word {text: node.key[0]}) RETURN n
    UNION ALL
    WITH node WHERE node.kind = 'Source' MERGE (n:Source {name: node.key[0]}) RETURN n
    UNION ALL
    WITH node WHERE node.kind = 'Space' MERGE (n:Space {name: node.key[0]}) RETURN n
    UNION ALL
    WITH node WHERE node.kind = 'Block'
    MATCH (n:Block {key: node.key[0], index: node.key[1]}) RETURN n
    UNION ALL
    WITH node WHERE node.kind = 'Lexistack' MATCH (n:Lexistack) RETURN n
    UNION ALL
    WITH node WHERE node.kind = 'matched' MATCH (n) WHERE elementId(n) = node.key[0] RETURN n
    UNION ALL
    WITH node WHERE node.kind IS NULL CREATE (n) RETURN n"""
_ENDS = """
    WITH link, nodes[link.start] AS a, nodes[link.end] AS b WHERE a IS NOT NULL AND b IS NOT NULL"""
_PUT = f"""
    UNWIND range(0, size($nodes) - 1) AS i
    WITH i, $nodes[i] AS node
    CALL (node) {{ CALL (node) {{ {_FIND_NODE} }} RETURN head(collect(n)) AS n }}
    SET n:$(node.labels) {build_property_write("n", "node.properties")}
    WITH i, n ORDER BY i
    // In lists of one, since `collect` would skip a deleted node, and shift the later ones.
    WITH [item IN collect([n]) | item[0]] AS nodes
    CALL (nodes) {{
        UNWIND $managed_rows AS link {_ENDS}
        CALL (link, a, b) {{
            WITH * WHERE NOT EXISTS {{ (a)-[old]->(b) WHERE type(old) = link.type }}
            CREATE (a)-[:$(link.type)]->(b)
        }}
        MATCH (a)-[r]->(b) WHERE type(r) = link.type
        {build_property_write("r", "link.properties")}
    }}
    CALL (nodes) {{
        UNWIND $user_rows AS link {_ENDS}
        CREATE (a)-[r:$(link.type)]->(b) {build_property_write("r", "link.properties")}
    }}"""


def replace_user_data(
    lease: Lease,
    head: dict[str, Any],
    old: StoreNames,
    current: UserData,
    new: UserData,
    manual: Source | None,
) -> None:
    """Atomically set `head`, replace the user data with `new`, and write `manual`'s node.

    Managed nodes and relationships that `new` needs are created if they are missing. A user's node
    is never changed or deleted, since it may belong to other data.
    """
    matches = match_user_nodes(lease.database, old, current, new)
    nodes = [
        NodeRecord("matched", [matches[index]], [], {}) if index in matches else node
        for index, node in enumerate(new.nodes)
    ]
    source = write_sources([manual]) if manual else drop_sources([ManualDictionary.NAME])
    lease.write(
        f"{_CLEAR} CALL () {{ {source.statement} }} CALL () {{ {_PUT} }}",
        head=head,
        nodes=_encode_rows(nodes),
        managed_rows=_encode_rows(link for link in new.links if link.is_managed),
        user_rows=_encode_rows(link for link in new.links if not link.is_managed),
        **old.to_parameters(),
        **source.parameters(slice(None)),
    )


def _encode_rows(records: Iterable[NodeRecord | LinkRecord]) -> list[dict[str, Any]]:
    return [encode_record(r) | {"properties": decode_properties(r.properties)} for r in records]
