"""The repair job, which rebuilds all data that is derived from a store's blocks."""

from dataclasses import replace

from graphstore.cypher.blocks import delete_duplicate_blocks
from graphstore.cypher.graph_writes import Stage
from graphstore.cypher.indexes import drop_index
from graphstore.cypher.store_node import INITIAL_CHECKPOINT, Lease, create_store, read_head
from graphstore.cypher.write_lock import acquire_lock
from graphstore.progress import Progress, ignore_progress
from graphstore.store import WordStore
from graphstore.transaction import retention
from graphstore.transaction.graph_sync import await_indexes, run_stage
from graphstore.transaction.job import Job
from graphstore.transaction.writer import Writer
from ingest.integrity.blocks import BlockStatus, find_intact_blocks
from ingest.integrity.check_job import compute_projection, verify_store
from ingest.integrity.graph import GraphVerifier
from ingest.integrity.report import Report
from ingest.integrity.schema import check_schema
from ingest.jobs.sources import add_parts, put_source


def repair(store: WordStore, *, progress: Progress = ignore_progress) -> Report:
    """Check the store, rebuild what can be derived, and check it again.

    User data added in Cypher stays. If blocks are lost (`needs_restore`), nothing is changed. An
    interrupted repair leaves the store no worse, and the next one completes it.
    """
    database = store.database
    with acquire_lock(database, "repair", store.wait, progress):
        before, blocks = verify_store(database, progress)
        if before.needs_restore or (before.ok and not blocks.orphaned):
            return before
        lease = Lease(database)
        writer = _open_writer(lease, blocks, progress)
        try:
            if before.ok:
                return replace(before, notes=["Deleted the payloads that were in no catalog."])
            _rebuild_graph(lease, Job(writer, progress), blocks)
        finally:
            writer.close(skip_rollback=True)
        after, _ = verify_store(database, progress)
    store.refresh()
    remaining = {(problem.subject, problem.fault) for problem in after.problems}
    repaired = [old for old in before.problems if (old.subject, old.fault) not in remaining]
    return replace(after, repaired=repaired)


def _open_writer(lease: Lease, blocks: BlockStatus, progress: Progress) -> Writer:
    for key in blocks.surplus:
        if intact := find_intact_blocks(lease.database, key):
            delete_duplicate_blocks(lease, key, intact)
    head = read_head(lease.database)
    if head and head.updating:
        # The interrupted job's plan cannot be executed, and the repair compares every node.
        lease.write(None, head=INITIAL_CHECKPOINT | {"derived": head.catalog, "updating": False})
    return Writer(lease, progress)


def _rebuild_graph(lease: Lease, job: Job, blocks: BlockStatus) -> None:
    writer, progress = job.writer, job.progress

    def apply_repair(stage: Stage) -> None:
        run_stage(lease, stage, 0, 0, progress)

    for name in check_schema(lease.database, job.catalog, Report()):
        apply_repair(drop_index(name))
    writer.discard_staged(blocks.damaged)
    _derive_payloads(job, blocks)
    projection = compute_projection(writer, job.catalog, progress)
    if job.catalog.projection:
        job.update_catalog(projection=writer.put_payload(projection.to_payload()))
        writer.commit(job.catalog, derived=job.catalog)

    lease.write(None, head=INITIAL_CHECKPOINT)
    verifier = GraphVerifier(writer, job.catalog, projection, Report(), progress, apply_repair)
    verifier.verify_graph(on_words_unique=lambda: create_store(lease.database))
    for stage in retention.plan_reinstatement(lease.database, job.catalog):
        apply_repair(stage)
    for stage in retention.plan_cleanup(writer, job.catalog):
        apply_repair(stage)
    await_indexes(lease, job.catalog, progress)
    lease.write(None, head=INITIAL_CHECKPOINT | {"updating": False})
    if job.catalog.is_enhancement_stale:
        job.commit()


def _derive_payloads(job: Job, blocks: BlockStatus) -> None:
    """Sum the counts again, and mark damaged inferred links as stale."""
    old = job.catalog
    if not blocks.is_intact:
        job.update_catalog(sources=dict(old.dictionaries), total_graphs=())
        for name, source in old.corpora.items():
            add_parts(job, name, source.kind, source.parts)
            summed = replace(job.catalog.corpora[name], skipped=source.skipped)
            put_source(job, replace(summed, shared_parts=source.shared_parts))
        job.update_catalog(sources={name: job.catalog.sources[name] for name in old.sources})
    if old.enhancement and old.enhancement.links in blocks.damaged:
        stale = replace(old.enhancement, links=None, link_count=0, link_inputs="")
        job.update_catalog(enhancement=stale)
