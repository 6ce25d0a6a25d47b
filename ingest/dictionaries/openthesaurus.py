"""OpenThesaurus text: one sense per line, terms separated by semicolons, notes in brackets."""

import re

from ingest.dictionaries.annotations import parse_term
from ingest.dictionaries.builder import Builder
from ingest.dictionaries.dictionary_file import DictionaryFile

NAMES_RELATIONS = False

# A note can hold a semicolon.
_FIELD = re.compile(r"(?:\([^()]*\)|[^;])++")


def recognizes(file: DictionaryFile) -> bool:
    return file.is_term_list(";")


def read(file: DictionaryFile, builder: Builder) -> None:
    relation = file.get_default_relation()
    for _, line in file.read_entries():
        builder.entries += 1
        terms = [parse_term(field) for field in _FIELD.findall(line) if field.strip()]
        builder.skipped.update(term.skip for term in terms if term.skip)
        terms = [term for term in terms if not term.skip]
        unmarked = [term.text for term in terms if term.relation in (None, relation)]
        members = builder.add_words(unmarked)
        builder.add_group(members, relation)
        for term in terms:
            if term.relation is not None and term.relation is not relation:
                builder.add_links(term.relation, members, builder.add_words([term.text]))
