"""A job: a draft of the store's next catalog, which is committed atomically."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Protocol

from scipy.sparse import csr_array

from graphstore.catalog import Catalog, Dictionary, ManualDictionary
from graphstore.cypher.manual_relations import read_manual_relations
from graphstore.lexicon import Lexicon
from graphstore.progress import Progress, report_warning
from graphstore.storage.graph_reader import SubgraphCache
from graphstore.transaction.draft import Draft
from graphstore.transaction.fingerprints import is_provisional
from graphstore.transaction.link_inference import rerun_rule
from graphstore.transaction.link_selection import select_strongest_links
from graphstore.transaction.projection_builder import build_projection
from graphstore.transaction.redaction import is_redaction_needed, redact_versions
from graphstore.transaction.writer import Writer
from graphstore.wordgraph import WordGraph


class WritableStore(Protocol):
    def open_writer(self, job: str, progress: Progress) -> AbstractContextManager[Writer]: ...


class Job(Draft):
    """A draft that can be committed, once its inferred links and projection are computed."""

    def __init__(self, writer: Writer, progress: Progress) -> None:
        super().__init__(writer)
        self.progress = progress
        self._subgraphs = SubgraphCache(self.graphs, progress)
        # The running selection of CO_OCCURS links, by the `link_inputs` that it is for.
        self._selections: dict[str, Future[csr_array]] = {}

    def read_subgraph(self, sources: Mapping[str, float] | None, min_count: int) -> WordGraph:
        return self._subgraphs.read(self.catalog, sources, min_count)

    def start_link_selection(self) -> None:
        """Select the commit's links during a fit, if they are stale and their graph is cached."""
        catalog = self.catalog
        is_stale = catalog.link_inputs != self.writer.derived.link_inputs
        if is_stale and self._subgraphs.has_graph(catalog, None, catalog.settings.min_count):
            self._submit_link_selection()

    def update_inferred_links(self) -> None:
        """Run the enhancement rule again if the draft's counts have changed.

        The database infers links from its own words and links, so the draft's are previewed first.
        Nothing else is, since dropping a source or a space could not be rolled back completely.
        """
        draft, derived = self.catalog, self.writer.derived
        if draft.enhancement and draft.is_enhancement_stale:
            if draft.link_inputs != derived.link_inputs:
                counts = replace(derived, settings=draft.settings, total_graphs=draft.total_graphs)
                self.writer.preview_draft(self._attach_projection(counts))
            enhancement = rerun_rule(self.writer, self.graphs, draft.enhancement, self.progress)
            self.update_catalog(enhancement=enhancement)

    def commit(self, adopted: Dictionary | None = None) -> None:
        """Commit the draft. `adopted` is the result of `adopt_manual_relations`."""
        self.update_inferred_links()
        derived = None
        if adopted and not self.catalog.manual_dictionary:
            # Relationships that this job has just adopted must be in `derived` to be removed.
            sources = self.writer.derived.sources | {adopted.name: adopted}
            derived = replace(self.writer.derived, sources=sources)
        elif self.catalog == self.writer.committed and self.catalog.projection:
            return
        self.catalog = self._attach_projection(self.catalog)
        self._subgraphs.clear()
        self.writer.commit(self.catalog, derived=derived)

    def _attach_projection(self, catalog: Catalog) -> Catalog:
        """Return `catalog`, which has the draft's counts, with its projection."""
        self.progress("Choosing links", 0)
        writer = self.writer
        projection = build_projection(writer.derived, catalog, self.graphs, self._select_links)
        return replace(catalog, projection=writer.put_payload(projection.to_payload()))

    def _select_links(self) -> csr_array:
        self._submit_link_selection()
        return self._selections.pop(self.catalog.link_inputs).result()

    def _submit_link_selection(self) -> None:
        """Select the draft's links in a background thread, which uses a fit's idle time."""
        catalog, settings = self.catalog, self.catalog.settings
        if catalog.link_inputs in self._selections:
            return
        total = self.graphs.read_vocabulary(catalog.total_graphs)
        strengths = total.strengths[total.counts >= settings.min_count]
        pairs, pool = self.read_subgraph(None, settings.min_count).pairs, ThreadPoolExecutor(1)
        links = pool.submit(select_strongest_links, pairs, strengths, settings.links)
        self._selections = {catalog.link_inputs: links}
        pool.shutdown(wait=False)


def adopt_manual_relations(draft: Draft) -> Dictionary | None:
    """Make the manual dictionary match the relationships that users have created, and return it."""
    loaded = sorted(draft.catalog.loaded_dictionaries)
    triples = read_manual_relations(draft.writer.database, loaded)
    if triples or draft.catalog.manual_dictionary:
        draft.put_dictionary(ManualDictionary.NAME, Lexicon.from_triples(triples))
    return draft.catalog.manual_dictionary


@contextmanager
def run_job(store: WritableStore, name: str, progress: Progress) -> Iterator[Job]:
    """Yield a job, and commit its draft if the block ends without an error."""
    with store.open_writer(name, progress) as writer:
        job = Job(writer, progress)
        adopted = adopt_manual_relations(job)
        yield job
        if is_redaction_needed(writer.committed, job.catalog):
            job.catalog = redact_versions(job.catalog, writer, progress)
        job.commit(adopted)
    for space in job.catalog.spaces.values():
        if is_provisional(space.current):
            report_warning(
                progress,
                f"Space {space.name!r} has lost the removed words, but its other vectors still "
                "reflect the removed content. Run `store.stack()` to refit it.",
            )
