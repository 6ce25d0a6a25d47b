"""The store node, which names the catalog and fences off writers that have lost the lock."""

import os
import threading
import time
from itertools import count
from typing import Any, NamedTuple
from uuid import uuid4

from graphstore.catalog import FORMAT_VERSION, Key
from graphstore.cypher.database import Database, Transaction, wrap_bulk_parameters
from graphstore.cypher.schema import HEAD_PROPERTIES
from graphstore.errors import ServerError, StoreBusyError, StoreError

_SCHEMA = (
    "CREATE CONSTRAINT lexistack_store IF NOT EXISTS FOR (s:Lexistack) REQUIRE s.name IS UNIQUE",
    "CREATE CONSTRAINT lexistack_word IF NOT EXISTS FOR (w:Word) REQUIRE w.text IS UNIQUE",
    "CREATE INDEX lexistack_block IF NOT EXISTS FOR (b:Block) ON (b.key)",
)
_READ_HEAD = f"MATCH (s:Lexistack) RETURN s.format, s.{', s.'.join(HEAD_PROPERTIES)}"

INITIAL_CHECKPOINT: dict[str, Any] = {"updating": True, "stage": 0, "done": 0, "draft": None}


class Head(NamedTuple):
    """`catalog` is the store's state, and `derived` the one that nodes and links last matched.

    While `updating`, `stage` and `done` are the checkpoint of the rewrite from one to the other. If
    `draft` is set, the rewrite's target is that catalog of an uncommitted job.
    """

    catalog: Key | None
    derived: Key | None
    updating: bool = True
    stage: int = 0
    done: int = 0
    draft: Key | None = None

    def to_properties(self) -> dict[str, Any]:
        return dict(zip(HEAD_PROPERTIES, self, strict=True))


def read_head(database: Database) -> Head | None:
    """Return the store node's state, or None if the database holds no store."""
    rows = database.read(_READ_HEAD)
    if not rows:
        return None
    version, *head = rows[0]
    if version != FORMAT_VERSION:
        raise StoreError(
            f"The store has format {version}, and this Lexistack reads format {FORMAT_VERSION}. "
            "Upgrade Lexistack; the store was not changed."
        )
    return Head(*head)


def create_store(database: Database) -> None:
    ((conflicts,),) = database.read("""
        RETURN CASE WHEN EXISTS { (:Lexistack) } THEN [] ELSE [used IN [
            ['Word', EXISTS { (:Word) }], ['Source', EXISTS { (:Source) }],
            ['Space', EXISTS { (:Space) }], ['Block', EXISTS { (:Block) }]
        ] WHERE used[1] | used[0]] END""")
    if conflicts:
        raise StoreError(
            f"The database at {database.uri} has nodes labelled {', '.join(conflicts)} that are "
            "not Lexistack's, and Lexistack needs those labels. Use another database."
        )

    def create_schema(tx: Transaction) -> None:
        for statement in _SCHEMA:
            tx.run(statement).consume()

    try:
        database.run_transaction(create_schema)
    except ServerError:
        # IF NOT EXISTS does not cover concurrent creation by another client.
        time.sleep(1)
        database.run_transaction(create_schema)
    statement = """
        MERGE (s:Lexistack {name: 'store'})
        ON CREATE SET s.format = $format, s.updating = false, s.stage = 0, s.done = 0
        MERGE (s)-[:HAS_LOCK]->(:LexistackLock)"""
    database.write(statement, format=FORMAT_VERSION)


class Lease:
    """A fencing token. Each transaction checks it, so a writer that lost the lock stops."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._token = uuid4().hex
        self._owner_pid = os.getpid()
        self._sequence = count()
        self._write_lock = threading.Lock()
        database.write("MATCH (s:Lexistack) SET s.writer = $token", token=self._token)

    def write(self, statement: str | None, /, head: dict[str, Any], **parameters: Any) -> None:
        """Run `statement`, and set the properties `head` on the store node, in one transaction.

        It stores a write id there, so that a retry can tell whether a commit whose response was
        lost succeeded. The node holds one id, so writes are serialized.
        """
        # A forked child that exits through the job's cleanup would delete the parent's blocks.
        if os.getpid() != self._owner_pid:
            raise StoreBusyError(
                f"This job belongs to process {self._owner_pid}; a forked child cannot continue it."
            )

        def run_fenced(tx: Transaction) -> None:
            # The write comes first, to take the node's lock before the token is read.
            rows = tx.run(
                "MATCH (s:Lexistack) SET s.writer = s.writer "
                "WITH s, s.writer AS last SET s += $head RETURN last",
                head=head | {"writer": write_id},
            )
            last_id = str(next(iter(rows.value()), ""))
            if not last_id.startswith(self._token):
                raise StoreBusyError(
                    "This job lost its connection, and another writer took over. Run it again."
                )
            if statement and last_id != write_id:
                tx.run(statement, wrap_bulk_parameters(parameters)).consume()

        with self._write_lock:
            write_id = f"{self._token}/{next(self._sequence)}"
            self.database.run_idempotent(run_fenced)
