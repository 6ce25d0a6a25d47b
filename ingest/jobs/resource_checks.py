"""Resource checks that reject a job that cannot fit in memory or on disk. See docs/scale.md.

Every estimate is a lower bound, so that a job that would fit is not rejected.
"""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from graphstore.catalog import DEFAULT_SPACE, Catalog, Settings
from graphstore.cypher.disk import find_store_directory
from graphstore.memory import NoRoomError, require_disk, require_memory
from graphstore.runtime.disk_spill import require_spill_space
from graphstore.storage.graph_reader import compute_min_links
from graphstore.transaction.job import Job
from ingest.corpus.file_listing import InputFile
from ingest.deduplication.document_records import FileIndex, hash_content
from ingest.formats.documents import DocumentLayout
from ingest.jobs.size_estimator import GraphSize, estimate_graph_size

# Bytes in memory per packed link; per word, with its table entries; per relationship in a commit
# plan; and per dimension of a word's vector, of which a fit or an update holds six copies.
_PACKED_LINK_BYTES = 2.5
_WORD_BYTES = 150
_PLANNED_LINK_BYTES = 50
_DIMENSION_BYTES = 24
# Bytes on disk per node, per relationship, and per dimension (block, property and index).
_NODE_BYTES, _RELATIONSHIP_BYTES, _STORED_DIMENSION_BYTES = 150, 75, 12
# The association matrix, which a spectral fit spills to disk and reads repeatedly.
_SPILLED_LINK_BYTES = 3
_DEFAULT_DIMENSIONS = 100
# An upper bound per input byte, even compressed. A load that fits at this rate is not sampled.
_MAX_SIZE_PER_BYTE = GraphSize(words=0.05, common=0.01, links=4)
# Less than Neo4j's logs take for any job, so not worth a query to the server.
_NEGLIGIBLE_BYTES = 1e6
_DISK_REMEDY = "Free some, or move the store to a larger disk"


class Resources(NamedTuple):
    memory: float
    disk: float
    temporary_disk: float = 0


def check_load(job: Job, files: list[InputFile], layout: DocumentLayout, *, will_fit: bool) -> None:
    """Check the resources for loading `files`, ignoring pipes, URLs and files loaded before."""
    files = [file for file in files if isinstance(file.location, Path) and file.size]
    size = sum(file.size or 0 for file in files)
    upper_bound = GraphSize(*(size * rate for rate in _MAX_SIZE_PER_BYTE))
    with suppress(NoRoomError):
        _require_resources(job, _estimate_load(job, upper_bound, will_fit), "", "")
        return
    loaded = FileIndex(job.writer, job.catalog.corpora.values()).owners
    if files := [file for file in files if hash_content(file.origin) not in loaded]:
        job.progress("Estimating the graph's size", 0)
        graph = estimate_graph_size(files, layout, job.catalog.settings)
        subject = f"This text, with some {graph.words:,.0f} words and {graph.links:,.0f} links,"
        remedy = "Load less text, keep fewer words or links with `store.configure()`"
        _require_resources(job, _estimate_load(job, graph, will_fit), subject, remedy)


def check_settings(job: Job, settings: Settings) -> None:
    """Check the resources for a change of `min_count` or `links`."""
    old = job.catalog.settings
    if (old.min_count, old.links) == (settings.min_count, settings.links):
        return
    (old_nodes, old_links), (nodes, links) = (_count_derived(job, side) for side in (old, settings))
    # The current count may be up to twice its lower bound.
    added = max(0, links - 2 * old_links)
    disk = _NODE_BYTES * max(0, nodes - old_nodes) + _RELATIONSHIP_BYTES * added
    subject = f"Keeping {nodes:,} words with {links:,.0f} or more relationships"
    remedy = "Lower `links=` or raise `min_count=`"
    _require_resources(job, Resources(_PLANNED_LINK_BYTES * links, disk), subject, remedy)


def check_merge(job: Job, other: Catalog) -> None:
    """Check the resources for the graphs of `other`, which stay in memory until written."""
    stored = job.catalog.list_payload_keys()
    graphs = {part.graph for source in other.corpora.values() for part in source.parts}
    links = sum(graph.link_count for graph in graphs if graph.pairs not in stored)
    required = Resources(_PACKED_LINK_BYTES * links, _PACKED_LINK_BYTES * links)
    remedy = "Remove a source from the other store"
    _require_resources(job, required, f"Merging {links:,} links", remedy)


def estimate_fit(graph: GraphSize, dimensions: int) -> Resources:
    """Estimate a spectral fit or an update, which holds the stored graph and its sum, packed."""
    memory = 2 * _PACKED_LINK_BYTES * graph.links + _WORD_BYTES * graph.words
    vectors = dimensions * graph.common
    disk, spill = _STORED_DIMENSION_BYTES * vectors, _SPILLED_LINK_BYTES * graph.links
    return Resources(memory + _DIMENSION_BYTES * vectors, disk, spill)


def _estimate_load(job: Job, graph: GraphSize, will_fit: bool) -> Resources:
    """Estimate for the new text's graph alone; the store may already have nodes for its words."""
    catalog = job.catalog
    space = catalog.spaces.get(DEFAULT_SPACE)
    fits_space = will_fit and not (space and space.current.config.sources)
    dimensions = space.current.dimensions if space else _DEFAULT_DIMENSIONS
    fit = estimate_fit(graph, dimensions if fits_space else 0)
    links = _estimate_relationships(graph.common, graph.links / 2, catalog.settings)
    disk = _PACKED_LINK_BYTES * graph.links
    is_first = not catalog.corpora
    if is_first:
        disk += _NODE_BYTES * graph.common + _RELATIONSHIP_BYTES * links + fit.disk
    memory = max(fit.memory, _PLANNED_LINK_BYTES * links)
    return Resources(memory, disk, fit.temporary_disk if fits_space and is_first else 0)


def _count_derived(job: Job, settings: Settings) -> tuple[int, float]:
    """Return the node count under `settings`, and a lower bound on the relationship count."""
    vocabulary = job.graphs.read_vocabulary(job.catalog.total_graphs)
    common = vocabulary.counts >= settings.min_count
    links = compute_min_links(job.catalog.total_graphs, vocabulary.counts, common)
    word_count = int(common.sum())
    return word_count, _estimate_relationships(word_count, links, settings)


def _estimate_relationships(nodes: float, links: float, settings: Settings) -> float:
    # Two words may select the same link.
    return min(links, nodes * (nodes if settings.links is None else settings.links) / 2)


def _require_resources(job: Job, required: Resources, subject: str, remedy: str) -> None:
    require_memory(required.memory, subject, remedy)
    require_spill_space(required.temporary_disk, subject)
    is_significant = required.disk > _NEGLIGIBLE_BYTES
    if is_significant and (directory := find_store_directory(job.writer.database)):
        require_disk(required.disk, directory, subject, _DISK_REMEDY)
