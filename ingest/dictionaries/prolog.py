"""WordNet's Prolog synonyms, which Solr and Elasticsearch take as their `wordnet` format."""

import re

from ingest.dictionaries.builder import Builder
from ingest.dictionaries.dictionary_file import DictionaryFile
from ingest.dictionaries.synsets import Synsets

NAMES_RELATIONS = True

_FACT_START = re.compile(r'"?s\(\d')
_FACT = re.compile(r"s\((\d+), *\d+, *'(.*)', *[nvasr](?:, *\d+)*\)\.")


def recognizes(file: DictionaryFile) -> bool:
    # Lenient, so that facts corrupted by a spreadsheet are rejected here, not read as a list.
    return file.has_majority(_FACT_START.match)


def read(file: DictionaryFile, builder: Builder) -> None:
    synsets = Synsets(builder)
    for line_number, line in file.read_entries():
        if not (fact := _FACT.fullmatch(line)):
            raise file.make_entry_error(line, "a fact such as s(1,1,'dog',n,1,0)", line_number)
        synsets.add_term(fact[1], fact[2].replace("''", "'"))
    synsets.write_links()
