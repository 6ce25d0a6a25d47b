"""The job that loads a dictionary as a source."""

from typing import NamedTuple

import numpy as np

from graphstore.catalog import Dictionary
from graphstore.counts import find_indices
from graphstore.lexicon import Lexicon, align_lexicons
from graphstore.progress import Confirm, Progress, confirm_always, ignore_progress, report_warning
from graphstore.store import WordStore
from graphstore.text.lemmas import load_lemmatizer
from graphstore.transaction.job import Job, run_job
from ingest.corpus.file_listing import derive_source_name
from ingest.formats.files import PathName
from ingest.jobs.dictionary_reload import Reload, compute_file_key, count_absent_pairs, reload_file
from ingest.jobs.erasure import erase_versions
from ingest.jobs.settings import set_rules
from ingest.jobs.sources import check_source_name


class Coverage(NamedTuple):
    """The fractions of the corpora's tokens, and of their common words, that have an entry."""

    tokens: float
    words: float
    with_lemmas: bool


class DictionaryResult(NamedTuple):
    """The result of loading a dictionary file.

    Of the source's pairs that the file lacks, the `retained` came from other files and stay, and
    the `dropped` were deleted.
    """

    source: str
    changed: bool
    format: str
    entries: int
    words: int
    relations: dict[str, int]
    skipped: dict[str, int]
    retained: int
    coverage: Coverage | None
    dropped: int = 0


def ingest_dictionary(
    store: WordStore,
    path: PathName,
    *,
    name: str | None = None,
    language: str | None = None,
    replace: bool = False,
    format: str | None = None,
    relation: str | None = None,
    encoding: str | None = None,
    confirm: Confirm = confirm_always,
    progress: Progress = ignore_progress,
) -> DictionaryResult:
    """Add a dictionary's pairs to the source `name`; the next `stack` applies them.

    If the file was loaded before, the pairs that it no longer has are deleted. With `replace`, the
    source ends with exactly these pairs, and what learned from any others is erased. `format`
    overrides the detected format, and `relation` applies to the rows that name none.
    """
    from ingest.dictionaries import read_dictionary

    with run_job(store, "ingest dictionary", progress) as job:
        name = derive_source_name(path) if name is None else name
        name = check_source_name(job, name, Dictionary.kind)
        set_rules(job, language=language)
        rules = job.catalog.settings.rules
        parsed = read_dictionary(
            path, rules, format=format, relation=relation, encoding=encoding, progress=progress
        )
        lexicon, old = Lexicon(parsed.words, parsed.relations), job.catalog.dictionaries.get(name)
        owner = None if old else find_equal_dictionary(job, lexicon)
        retained = dropped = 0
        if old:
            retained, dropped = _reload_dictionary(job, old, path, lexicon, replace, confirm)
        elif owner is None:
            files = {compute_file_key(path, lexicon): job.writer.put_payload(lexicon.pack())}
            job.put_dictionary(name, lexicon, files)
        changed = not (owner or (old and old.lexicon == job.catalog.dictionaries[name].lexicon))
        if not changed:
            progress(f"Nothing new: source {owner or name!r} already holds this content.")
        sizes = (parsed.entries, len(parsed.words), lexicon.count_pairs(), parsed.skipped)
        outcome = (retained, _measure_coverage(job, lexicon), dropped)
        return DictionaryResult(owner or name, changed, parsed.format, *sizes, *outcome)


def _reload_dictionary(
    job: Job, old: Dictionary, path: PathName, new: Lexicon, replace: bool, confirm: Confirm
) -> tuple[int, int]:
    """Load a file into the dictionary `old`; return the counts of retained and dropped pairs."""
    file_key = compute_file_key(path, new)
    merged, files = Reload(new, {}) if replace else reload_file(job, old, path, new)
    job.put_dictionary(old.name, merged, files | {file_key: job.writer.put_payload(new.pack())})
    (previous,) = job.graphs.read_lexicons([old])
    if dropped := count_absent_pairs(previous, merged):
        loss = f"{dropped:,} pairs of dictionary {old.name!r} that the file does not have"
        if replace:
            confirm([loss, *erase_versions(job, old.name, lambda v: v.is_trained_on(old.name))])
        else:
            # An edit to a recorded file needs no confirmation; a match with a new path does.
            if file_key not in old.files:
                confirm([loss])
            report_warning(job.progress, f"Deleting {loss}.")
    return count_absent_pairs(merged, new), dropped


def find_equal_dictionary(job: Job, lexicon: Lexicon) -> str | None:
    """Return the name of a dictionary that has the pairs and weights of `lexicon`, if any."""
    for name, source in job.catalog.dictionaries.items():
        if not source.is_manual and source.words == len(lexicon.words):
            stored, new = align_lexicons([*job.graphs.read_lexicons([source]), lexicon])
            if not any((m != new.relations[kind]).nnz for kind, m in stored.relations.items()):
                return name
    return None


def _measure_coverage(job: Job, lexicon: Lexicon) -> Coverage | None:
    total, settings = job.graphs.read_vocabulary(job.catalog.total_graphs), job.catalog.settings
    if not total.words:
        return None
    job.progress("Measuring coverage", 0)
    covered = find_indices(total.words, lexicon.words) >= 0
    common = total.counts >= settings.min_count
    if lemmatize := load_lemmatizer(settings.rules.language):
        uncovered = np.flatnonzero(~covered)
        lemmas = [lemmatize(total.words[row]) for row in uncovered]
        covered[uncovered] = find_indices(lemmas, lexicon.words) >= 0
    tokens = total.counts[covered].sum() / total.counts.sum()
    words = covered[common].sum() / max(1, int(common.sum()))
    return Coverage(float(tokens), float(words), bool(lemmatize))
