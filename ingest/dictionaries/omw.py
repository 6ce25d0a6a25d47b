"""The Open Multilingual Wordnet's tab files: a synset, `language:lemma` and a word on each line."""

import re

from ingest.dictionaries.builder import Builder
from ingest.dictionaries.dictionary_file import DictionaryFile
from ingest.dictionaries.synsets import Synsets

NAMES_RELATIONS = True

_ROW = re.compile(r"(\d{8}-[a-z])\t(?:([\w-]+):)??(lemma|def|exe)(:[^\t]*)?(?:\t+([^\t]*).*)?")
_SYNSET = re.compile(r"\b\d{8}-[a-z]\b")
_KIND = re.compile(r"\b(?:lemma|def|exe)\b")
# Placeholders for a synset that has no word in a language.
_GAPS = ("GAP!", "PSEUDOGAP!", "")


def recognizes(file: DictionaryFile) -> bool:
    # Lenient, so that a file with other delimiters is rejected here, not read as a table.
    return file.has_majority(lambda line: _SYNSET.search(line) and _KIND.search(line))


def read(file: DictionaryFile, builder: Builder) -> None:
    synsets = Synsets(builder)
    for line_number, line in file.read_entries():
        row = _ROW.fullmatch("\t".join(cell.strip(" ") for cell in line.split("\t")))
        if row is None or row[5] is None:
            expected = "three fields separated by tabs, as in 02084071-n, eng:lemma and dog"
            raise file.make_entry_error(line, expected, line_number)
        synset, language, kind, subkind, term = row.groups()
        if kind != "lemma" or subkind or term in _GAPS:
            builder.skipped["definitions, examples, roots and gaps"] += 1
        else:
            synsets.add_term((language, synset), term)
    synsets.write_links()
