"""Payloads, stored as Block nodes."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from graphstore.catalog import Key
from graphstore.cypher.database import Database
from graphstore.cypher.store_node import Lease

# A transaction holds several copies of what it writes, so this bounds the server's heap.
_BLOCK_BYTES = 4 << 20
_DELETE_BATCH_SIZE = 8
# A block that has user data is emptied, and remains as a user's node.
_DELETE = """
    CALL (b) { MATCH (:Source|Space)-[link:HAS_BLOCK]->(b) DELETE link }
    REMOVE b:Block, b.key, b.index, b.data
    WITH b WHERE keys(b) = [] AND labels(b) = [] AND NOT EXISTS { (b)--() }
    DELETE b"""


def read_payloads(database: Database, keys: Collection[Key]) -> dict[Key, bytes]:
    """Return the bytes stored under each of `keys`, unverified."""
    copies = read_blocks(database, keys)
    return {key: b"".join(block[-1] for block in copies[key]) for key in keys}


def read_blocks(database: Database, keys: Collection[Key]) -> dict[Key, list[list[bytes]]]:
    """Return, for each of `keys` and each block index, the data of its nodes: normally one."""
    statement = "UNWIND $keys AS key MATCH (b:Block {key: key}) RETURN key, b.index, b.data"
    blocks: dict[Key, dict[int, list[bytes]]] = defaultdict(lambda: defaultdict(list))
    for key, index, data in database.read(statement, keys=list(keys)):
        if isinstance(index, int) and isinstance(data, bytes | bytearray):
            blocks[key][index].append(bytes(data))
    return {key: [blocks[key][index] for index in sorted(blocks[key])] for key in keys}


def write_payload(lease: Lease, key: Key, payload: bytes) -> None:
    statement = "CREATE (:Block {key: $key, index: $index, data: $data})"
    for index, start in enumerate(range(0, len(payload), _BLOCK_BYTES)):
        data = payload[start : start + _BLOCK_BYTES]
        lease.write(statement, head={}, key=key, index=index, data=data)


def delete_payloads_except(lease: Lease, keys: Collection[Key]) -> None:
    rows = lease.database.read("MATCH (b:Block) WHERE b.key IS NOT NULL RETURN b.key, b.index")
    unused = [list(row) for row in rows if str(row[0]) not in keys]
    match = """
        UNWIND $blocks AS block MATCH (b:Block {key: block[0]})
        WHERE b.index = block[1] OR b.index IS NULL WITH DISTINCT b"""
    for start in range(0, len(unused), _DELETE_BATCH_SIZE):
        lease.write(match + _DELETE, head={}, blocks=unused[start : start + _DELETE_BATCH_SIZE])


def delete_duplicate_blocks(lease: Lease, key: Key, blocks: Sequence[bytes]) -> None:
    """Delete all nodes under `key` except one for each of `blocks`, which must exist."""
    copies = """
        MATCH (b:Block {key: $key, index: $index}) WITH collect(b) AS copies
        WITH copies, head([b IN copies WHERE b.data = $data]) AS original
        UNWIND [b IN copies WHERE b <> original] AS b"""
    for index, data in enumerate(blocks):
        lease.write(copies + _DELETE, head={}, key=key, index=index, data=data)
    invalid = "MATCH (b:Block {key: $key}) WHERE b.index IS NULL OR NOT b.index IN $indexes"
    lease.write(invalid + _DELETE, head={}, key=key, indexes=list(range(len(blocks))))
