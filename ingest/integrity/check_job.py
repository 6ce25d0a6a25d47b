"""Verification of a store: its blocks, and everything that is derived from them."""

from contextlib import suppress

from scipy.sparse import csr_array

from graphstore.catalog import Catalog
from graphstore.cypher.database import Database
from graphstore.cypher.integrity import has_derived_nodes
from graphstore.cypher.store_node import Head, Lease, read_head
from graphstore.cypher.write_lock import acquire_lock
from graphstore.errors import ServerError, StoreBusyError, StoreError
from graphstore.progress import Progress, ignore_progress
from graphstore.storage.graph_reader import GraphReader
from graphstore.storage.payloads import PayloadReader, compute_key
from graphstore.store import WordStore
from graphstore.transaction.link_selection import select_strongest_links
from graphstore.transaction.projection import Projection, ProjectionDiff
from graphstore.transaction.projection_builder import build_projection
from graphstore.transaction.writer import recover_job
from ingest.integrity.blocks import BlockStatus, check_blocks
from ingest.integrity.graph import GraphVerifier
from ingest.integrity.report import Report
from ingest.integrity.schema import check_schema


def check(store: WordStore, *, progress: Progress = ignore_progress) -> Report:
    """Compare the blocks with their checksums, and all derived data with the blocks.

    It writes nothing. It takes the write lock, so readers continue and writers wait.
    """
    with acquire_lock(store.database, "check", store.wait, progress):
        return verify_store(store.database, progress)[0]


def verify_store(database: Database, progress: Progress) -> tuple[Report, BlockStatus]:
    """Verify the store. The caller must hold the write lock."""
    head = _recover_head(database, progress)
    report = Report()
    if (head is None or head.catalog is None) and has_derived_nodes(database):
        report.add_problem("Catalog", "missing", "the Lexistack node names none", repairable=False)
        if head is None:
            report.notes.append("The store's own node is gone, so restore into a new store.")
        return report, BlockStatus()
    if head is None:
        raise StoreError("There is no store to check. Run `store.stack(path)` to create one.")
    try:
        blocks = _compare_state(database, head, report, progress)
    except (StoreError, ServerError):
        _require_unchanged(database, head)
        raise
    _require_unchanged(database, head)
    return report, blocks


def compute_projection(payloads: PayloadReader, catalog: Catalog, progress: Progress) -> Projection:
    """Compute from scratch the projection of the catalog's counts, dictionaries and spaces."""
    if catalog.projection is None:
        return Projection.from_catalog(payloads, catalog)
    progress("Choosing links", 0)
    graphs, settings = GraphReader(payloads, allow_packed=True), catalog.settings

    def select_links() -> csr_array:
        total = graphs.read_total(catalog.total_graphs, settings.min_count)
        return select_strongest_links(total.weights, total.vocabulary.strengths, settings.links)

    return build_projection(Catalog(), catalog, graphs, select_links)


def _recover_head(database: Database, progress: Progress) -> Head | None:
    head = read_head(database)
    if head and head.updating:
        # Recover as opening the store does: the previous lock holder may have died.
        with suppress(StoreError, ServerError):
            recover_job(Lease(database), progress)
        return read_head(database)
    return head


def _compare_state(
    database: Database, head: Head, report: Report, progress: Progress
) -> BlockStatus:
    if head.updating:
        report.add_problem("Jobs", "cut off, with no way to finish", "the last")
    blocks = check_blocks(database, head.catalog, report, progress)
    if blocks.catalog is None:
        return blocks
    if blocks.orphaned:
        report.notes.append(
            f"{len(blocks.orphaned):,} payloads are in no catalog, as after a job that was cut "
            "off. They do no harm, and the next job or `store.repair()` deletes them."
        )
    check_schema(database, blocks.catalog, report)
    if not blocks.is_intact:
        report.notes.append("Nodes and relationships were not compared with faulty blocks.")
        return blocks
    payloads = PayloadReader(database)
    expected = compute_projection(payloads, blocks.catalog, progress)
    # Another release of the compressor may give other bytes for the same contents.
    if blocks.catalog.projection not in (None, compute_key(expected.to_payload())):
        stored = Projection.from_catalog(payloads, blocks.catalog)
        for part in _list_differing_parts(ProjectionDiff.from_projections(stored, expected)):
            report.add_problem("Projection", "parts unlike the counts", part)
    GraphVerifier(payloads, blocks.catalog, expected, report, progress).verify_graph()
    return blocks


def _list_differing_parts(difference: ProjectionDiff) -> list[str]:
    changes = {"CO_OCCURS": difference.links, "INFERRED": difference.inferred}
    changes |= {"OCCURS_IN": difference.occurrences, **difference.relations}
    parts = [name for name, change in changes.items() if any(len(cells.rows) for cells in change)]
    has_words = difference.written_words.words or difference.dropped_words
    return ["words", *parts] if has_words else parts


def _require_unchanged(database: Database, head: Head) -> None:
    """Raise if `head` changed: a writer that lost its connection and lock may still be running."""
    if read_head(database) != head:
        raise StoreBusyError("A job changed the store while it was being checked. Run it again.")
