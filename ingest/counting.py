"""Counting of a corpus into a graph, with no database. The loading job uses the same code."""

from typing import TYPE_CHECKING, Unpack

from graphstore.catalog import Settings
from graphstore.counts import MAX_WINDOW, UNPACKED_LINK_BYTES, PairCounts, sum_counts, sum_packed
from graphstore.errors import InputError
from graphstore.memory import get_array_limit
from graphstore.progress import Progress, ignore_progress
from graphstore.runtime.validation import require_integer
from graphstore.text import TextRules
from graphstore.wordgraph import WordGraph
from ingest.cooccurrence import count_packed
from ingest.corpus import corpora
from ingest.corpus.corpora import Corpus, ReaderOptions, ResolvedCorpus
from ingest.corpus.file_listing import FileList
from ingest.deduplication.document_filter import DocumentFilter
from ingest.deduplication.overlap_rule import OverlapDetector
from ingest.formats.documents import DocumentLayout

if TYPE_CHECKING:
    from distributed import Client

type Scheduler = str | Client


def count_graph(
    corpus: Corpus,
    *,
    rules: TextRules | None = None,
    window: int = Settings.window,
    min_count: int = Settings.min_count,
    on_duplicate: str = Settings.on_duplicate,
    scheduler: Scheduler | None = None,
    progress: Progress = ignore_progress,
    **options: Unpack[ReaderOptions],
) -> WordGraph:
    """Return the graph that `stack` would fit for `corpus` on a new store with these settings.

    As in a job, the matrices of a graph that exceeds the memory budget stay packed.
    """
    min_count = require_integer("min_count", min_count, 1)
    window = require_integer("window", window, 1, MAX_WINDOW)
    settings = Settings(window=window, rules=rules or TextRules())
    settings.rules.check_usable()
    layout = DocumentLayout(**options)
    document_filter = DocumentFilter(OverlapDetector(None, {}, "", on_duplicate), layout)
    resolved = corpora.resolve_corpus(corpus, layout, progress)
    (counts,) = count_batches(resolved, document_filter, settings, scheduler, progress)
    document_filter.decision.report_duplicates(progress)
    vocabulary = counts.vocabulary.select_words(counts.vocabulary.counts >= min_count)
    is_large = UNPACKED_LINK_BYTES * counts.weights.nnz > get_array_limit()
    return WordGraph.from_counts((sum_packed if is_large else sum_counts)([counts], vocabulary))


def count_batches(
    corpus: ResolvedCorpus,
    document_filter: DocumentFilter,
    settings: Settings,
    scheduler: Scheduler | None,
    progress: Progress,
) -> list[PairCounts]:
    """Return the packed graph of each batch of `corpus` that `document_filter` yields.

    Raises InputError if every document is new and none has a word.
    """
    phrases = frozenset(settings.rules.phrase_keys.values())
    documents = corpora.read_documents(corpus, document_filter.layout, progress, phrases)
    batches = document_filter.split_documents(documents)
    if scheduler is None:
        rules, window = settings.rules, settings.window
        graphs = [count_packed(batch, rules, window=window, progress=progress) for batch in batches]
    else:
        from ingest import cluster

        with cluster.open_session(scheduler, progress) as session:
            files = corpus.files if isinstance(corpus, FileList) else []
            # A pipe has no origin, and only this machine can read it.
            if files and all(file.origin for file in files):
                graphs = cluster.count_files(session, files, document_filter, settings)
            else:
                graphs = [cluster.count_texts(session, batch, settings) for batch in batches]
    read_count, name = document_filter.read_count, document_filter.detector.name
    if not graphs[0].vocabulary.words and read_count == document_filter.new_count:
        subject = f"{repr(name) if name else 'the corpus'} ({read_count:,} documents)"
        hint = "it contains text, that `text_column=` names the right column, and the stop words"
        raise InputError(f"No words were found in {subject}. Check that {hint}.")
    return graphs
