"""Addition of parts to a draft's sources, and removal of sources from it."""

from collections.abc import Sequence
from dataclasses import replace

from graphstore.catalog import CountSource, ManualDictionary, Part, StoredGraph
from graphstore.counts import sum_vocabularies
from graphstore.errors import InputError
from graphstore.transaction.job import Job
from ingest.deduplication import shared_documents
from ingest.deduplication.shared_documents import Transfers, plan_transfers, promote_parts

MAX_NAME_LENGTH = 200
# Each graph of the total is at least this many times the next, so there are few of them, and a
# link is rewritten only a few times however many batches follow it.
_TIER_RATIO = 4


def check_source_name(job: Job, name: str | None, kind: str) -> str:
    """Return `name` if a source of this `kind` may be created or extended under it."""
    if name is None:
        raise InputError("Texts from Python have no path to name their source: pass `name=`.")
    if not name.strip() or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        requirement = f"`name=` needs 1 to {MAX_NAME_LENGTH} printable characters"
        raise InputError(f"{name!r} cannot name a source: {requirement}.")
    if name == ManualDictionary.NAME:
        raise InputError(f"{name!r} is reserved for manual relationships. Pass another `name=`.")
    existing = job.catalog.sources.get(name)
    if existing and existing.kind != kind:
        raise InputError(f"Source {name!r} is a {existing.kind}. Give this {kind} another `name=`.")
    return name


def add_parts(job: Job, name: str, kind: str, parts: Sequence[Part]) -> None:
    """Add `parts` to the source `name`, creating it if needed."""
    empty = CountSource(name=name, kind=kind, parts=(), vocabulary="", words=0, tokens=0)
    old = job.catalog.corpora.get(name, empty)
    _add_vocabularies(job, replace(old, parts=(*old.parts, *parts)), parts)
    _set_total(job, [*job.catalog.total_graphs, *(part.graph for part in parts)])


def put_source(job: Job, source: CountSource) -> None:
    """Put `source` in the draft under its name. The total does not change."""
    job.update_catalog(sources=job.catalog.sources | {source.name: source})


def drop_source(job: Job, name: str, transfers: Transfers | None = None) -> list[str]:
    """Remove the source `name`. Other sources inherit the documents that they share with it.

    `transfers` are the inherited parts, if already planned. Returns a line for each loss of another
    source, for the confirmation. Raises StoreError if such a loss can be avoided.
    """
    corpora, sources = job.catalog.corpora, job.catalog.sources
    job.update_catalog(sources={key: sources[key] for key in sources if key != name})
    if name not in corpora:
        return []
    losses = shared_documents.check_unrecorded_dependents(corpora, name)
    if transfers is None:
        transfers = plan_transfers(job.writer, corpora, name)
    for recipient, parts in transfers.items():
        _add_vocabularies(job, promote_parts(corpora[recipient], parts), parts)
        count = sum(part.document_count for part in parts)
        message = f"Source {recipient!r} keeps {count:,} documents that it shared with {name!r}."
        job.progress(message)
    _set_total(job, [part.graph for other in job.catalog.corpora.values() for part in other.parts])
    return losses


def _add_vocabularies(job: Job, source: CountSource, parts: Sequence[Part]) -> None:
    """Put `source` in the draft, with the words of `parts` added to its vocabulary."""
    keys = [*filter(None, [source.vocabulary]), *(part.graph.vocabulary for part in parts)]
    vocabulary = sum_vocabularies(job.graphs.read_vocabularies(keys))
    key = keys[0] if len(keys) == 1 else job.put_vocabulary(vocabulary)
    word_count, token_count = len(vocabulary.words), int(vocabulary.counts.sum())
    put_source(job, replace(source, vocabulary=key, words=word_count, tokens=token_count))


def _set_total(job: Job, graphs: Sequence[StoredGraph]) -> None:
    """Make `graphs` the draft's total, summing those of similar size."""
    tiers: list[tuple[int, list[StoredGraph]]] = []
    for graph in sorted(graphs, key=lambda graph: -graph.link_count):
        size, group = graph.link_count, [graph]
        while tiers and tiers[-1][0] <= _TIER_RATIO * size:
            previous_size, previous = tiers.pop()
            size, group = previous_size + size, previous + group
        tiers.append((size, group))
    job.update_catalog(total_graphs=tuple(_stage_sum(job, group) for _, group in tiers))


def _stage_sum(job: Job, graphs: Sequence[StoredGraph]) -> StoredGraph:
    if len(graphs) == 1:
        return graphs[0]
    job.progress("Adding up the counts", 0)
    return job.put_counts(job.graphs.read_total(graphs))
