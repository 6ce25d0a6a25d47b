"""Retrofitting lexicons (Faruqui et al., 2015): a word and its neighbors, separated by spaces."""

import re
from collections import Counter

from ingest.dictionaries.builder import Builder
from ingest.dictionaries.dictionary_file import DictionaryFile
from ingest.formats.rows import parse_number

NAMES_RELATIONS = False

_PUNCTUATION = re.compile(r"[,;:!?](?: |$)|[\"|\t]")
_MAX_WORD_FREQUENCY = 5


def recognizes(file: DictionaryFile) -> bool:
    """Any text is space-separated words, so exclude files with the features of prose."""
    if not file.is_term_list(" +") or file.has_majority(_PUNCTUATION.search):
        return False
    if file.has_majority(lambda line: parse_number(line.split()[-1]) is not None):
        return False
    # In prose, even without punctuation, some word occurs on many lines.
    counts = Counter(word for line in file.sample for word in set(line.lower().split()[1:]))
    has_repeats = file.has_majority(lambda line: len(set(line.split()[1:])) < len(line.split()) - 1)
    max_count = max(len(file.sample) / 4, _MAX_WORD_FREQUENCY)
    return not has_repeats and max(counts.values()) <= max_count


def read(file: DictionaryFile, builder: Builder) -> None:
    relation = file.get_default_relation()
    for _, line in file.read_entries():
        terms = [term.replace("_", " ") for term in line.split()]
        builder.entries += 1
        builder.add_links(relation, builder.add_words(terms[:1]), builder.add_words(terms[1:]))
