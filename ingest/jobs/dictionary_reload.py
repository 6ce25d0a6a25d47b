"""Loading a file into an existing dictionary.

A dictionary records the pairs of each of its files. Reloading a file deletes the pairs that it no
longer has; a different file adds its pairs.
"""

from functools import reduce
from itertools import compress
from os import fsencode, fspath
from pathlib import Path
from typing import NamedTuple

from graphstore.catalog import Dictionary, Key
from graphstore.lexicon import Lexicon, align_lexicons
from graphstore.storage.payloads import compute_key
from graphstore.transaction.job import Job
from ingest.corpus.file_listing import derive_source_name
from ingest.formats.files import STDIN, PathName


class Reload(NamedTuple):
    """The dictionary's new content, and the records of its other files."""

    lexicon: Lexicon
    other_files: dict[str, Key]


def compute_file_key(path: PathName, lexicon: Lexicon) -> str:
    """Hash `path`, or `lexicon` if `path` is a stream and so identifies no file."""
    return compute_key(lexicon.pack() if _is_stream(path) else fsencode(Path(path).resolve()))


def count_absent_pairs(old: Lexicon, new: Lexicon) -> int:
    """Count the pairs of `old` that have no relation in `new`."""
    before, after = (lexicon.mark_pairs() for lexicon in align_lexicons([old, new]))
    return (before > after).nnz // 2


def reload_file(job: Job, dictionary: Dictionary, path: PathName, new: Lexicon) -> Reload:
    """Replace the pairs that the file `path` contributed to `dictionary`, if any, with `new`."""

    def read_lexicon(key: Key) -> Lexicon:
        return Lexicon.from_fields(*job.writer.read_fields([key]))

    file_key = compute_file_key(path, new)
    # A dictionary from a merge or from an earlier release counts as one file: this one if it is
    # named after it, or else one of unknown path.
    is_named_after_file = dictionary.name == derive_source_name(path) and not _is_stream(path)
    assumed_key = file_key if is_named_after_file else ""
    keys = dict(dictionary.files or {assumed_key: dictionary.lexicon})
    files = {name: read_lexicon(key) for name, key in keys.items()}
    if file_key not in files:
        renamed = (name for name, previous in files.items() if _is_revision(previous, new))
        file_key = next(renamed, file_key)
    if keys.pop(file_key, None) == dictionary.lexicon and not keys:
        return Reload(new, keys)
    merged = read_lexicon(dictionary.lexicon).merge_newer(new)
    if previous := files.pop(file_key, None):
        merged = _subtract_file(merged, previous, [*files.values(), new])
    return Reload(merged, keys)


def _is_stream(path: PathName) -> bool:
    return fspath(path) == STDIN or Path(path).is_fifo() or Path(path).is_char_device()


def _is_revision(previous: Lexicon, new: Lexicon) -> bool:
    """Whether `new` has most of the pairs of `previous`, and so is that file under a new path."""
    pair_count = previous.mark_pairs().nnz // 2
    return count_absent_pairs(previous, new) < pair_count / 2


def _subtract_file(merged: Lexicon, previous: Lexicon, remaining: list[Lexicon]) -> Lexicon:
    """Return `merged` without the words and pairs that only `previous` contributed.

    Each pair of `previous` takes its relation from the last of `remaining` that has it, if any.
    """
    deleted_words = set(previous.words).difference(*(lexicon.words for lexicon in remaining))
    previous_pairs = previous.reindex_words(merged.words).mark_pairs()
    restored = reduce(Lexicon.merge_newer, remaining).reindex_words(merged.words)
    restored = restored.drop_pairs(restored.mark_pairs() > previous_pairs)
    merged = merged.drop_pairs(previous_pairs).merge_newer(restored)
    keep_mask = merged.mark_related() | [word not in deleted_words for word in merged.words]
    return merged.reindex_words(list(compress(merged.words, keep_mask)))
