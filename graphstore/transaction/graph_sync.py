"""Synchronizing nodes, relationships and indexes with a committed catalog.

The plan is a function of the two catalogs, and each batch commits its checkpoint in the plan. So
any client can resume an interrupted job from the same plan, without writing anything twice.
"""

import time

from graphstore.catalog import Catalog
from graphstore.cypher import indexes
from graphstore.cypher.blocks import delete_payloads_except
from graphstore.cypher.graph_writes import Stage
from graphstore.cypher.server_limits import is_limit_exceeded
from graphstore.cypher.store_node import Head, Lease
from graphstore.errors import ServerError
from graphstore.progress import Progress
from graphstore.storage.payloads import PayloadReader
from graphstore.transaction import retention
from graphstore.transaction.sync_plan import plan_stages

_INDEX_POLL_SECONDS = 0.05
_MIN_BATCH_SIZE = 100


def sync_graph(lease: Lease, payloads: PayloadReader, head: Head, progress: Progress) -> None:
    new = rewrite_graph(lease, payloads, head, progress)
    # Not in `rewrite_graph`, which also previews drafts: these deletions are irreversible.
    for stage in retention.plan_cleanup(payloads, new):
        run_stage(lease, stage, 0, 0, progress)
    # The old catalog's blocks are deleted once no plan needs them. `updating` stays set until then,
    # so that a removed source does not outlive a job that is interrupted here.
    delete_payloads_except(lease, {*new.list_payload_keys(), head.catalog or ""})
    lease.write(None, head={"updating": False})


def rewrite_graph(lease: Lease, payloads: PayloadReader, head: Head, progress: Progress) -> Catalog:
    """Run the plan from `head`'s checkpoint, and return the catalog that the nodes now match."""
    old, new = payloads.read_catalog(head.derived), payloads.read_catalog(head.catalog)
    plan = plan_stages(payloads, old, new)
    for number, stage in enumerate(plan):
        if number >= head.stage:
            run_stage(lease, stage, number, head.done if number == head.stage else 0, progress)
    for stage in retention.plan_reinstatement(lease.database, new):
        run_stage(lease, stage, len(plan), 0, progress)
    await_indexes(lease, new, progress)
    lease.write(None, head={"derived": head.catalog, "stage": 0, "done": 0})
    return new


def run_stage(lease: Lease, stage: Stage, number: int, done: int, progress: Progress) -> None:
    start, batch_size = done, stage.batch_size
    while start < stage.size:
        progress(stage.title, start, stage.size)
        rows = slice(start, start + batch_size)
        checkpoint = {"stage": number, "done": rows.stop}
        if stage.is_schema:
            lease.write(None, head={})
            lease.database.write(stage.statement)
            lease.write(None, head=checkpoint)
        else:
            try:
                lease.write(stage.statement, head=checkpoint, **stage.parameters(rows))
            except ServerError as error:
                # An external server may have lower transaction limits than a managed one.
                batch_size = min(batch_size, stage.size - start) // 2
                if batch_size < _MIN_BATCH_SIZE or not is_limit_exceeded(error):
                    raise
                continue
        start += batch_size


def await_indexes(lease: Lease, catalog: Catalog, progress: Progress) -> None:
    states = indexes.read_index_states(lease.database)
    for name, space in catalog.spaces.items():
        if name not in states:
            lease.database.write(indexes.create_index(name, space.current.dimensions).statement)
            states = indexes.read_index_states(lease.database)
        while name in states and states[name].state == "POPULATING":
            progress("Indexing vectors", states[name].percent, 100)
            time.sleep(_INDEX_POLL_SECONDS)
            states = indexes.read_index_states(lease.database)
        if name in states and states[name].state == "FAILED":
            # The next command rebuilds the missing index.
            lease.database.write(indexes.drop_index(name).statement)
            raise ServerError(f"Neo4j could not index {name!r}: {states[name].failure}")
