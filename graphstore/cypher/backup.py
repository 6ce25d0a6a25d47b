"""The statements with which a backup detects writers, and a restore finds conflicting data."""

from graphstore.catalog import Key
from graphstore.cypher.database import Database
from graphstore.cypher.store_node import Lease


def read_writer_token(database: Database) -> str | None:
    """Return the last writer's token, without its write count. It changes when a job begins."""
    return database.read("OPTIONAL MATCH (s:Lexistack) RETURN split(s.writer, '/')[0]")[0][0]


def find_words_with_property(database: Database, key: str) -> list[str]:
    statement = """
        MATCH (w:Word) WHERE w.text IS :: STRING NOT NULL AND w[$key] IS NOT NULL
        RETURN collect(w.text)"""
    return database.read(statement, key=key)[0][0]


def delete_payload(lease: Lease, key: Key) -> None:
    """Delete the blocks of `key` one at a time, since a transaction buffers what it deletes."""
    ((block_count,),) = lease.database.read("MATCH (b:Block {key: $key}) RETURN count(b)", key=key)
    for _ in range(block_count):
        lease.write("MATCH (b:Block {key: $key}) WITH b LIMIT 1 DETACH DELETE b", head={}, key=key)
