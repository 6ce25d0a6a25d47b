"""Solr and Elasticsearch synonym files: `a, b, c` is a group, and `a, b => c` is directed."""

import re

from ingest.dictionaries.builder import Builder
from ingest.dictionaries.dictionary_file import DictionaryFile

NAMES_RELATIONS = False

_SIDE = re.compile(r"((?:\\.|(?!=>).)*+)(=>)?")
_TERM = re.compile(r"(?:\\.|[^,])++")
_BOOST = re.compile(r"\|(?:\d*\.)?\d+\s*$")
_ESCAPE = re.compile(r"\\(.)")


def recognizes(file: DictionaryFile) -> bool:
    return file.is_term_list(",|=>")


def read(file: DictionaryFile, builder: Builder) -> None:
    relation = file.get_default_relation()
    for line_number, line in file.read_entries():
        builder.entries += 1
        matches = _SIDE.findall(line)
        arrow_count = sum(bool(arrow) for _, arrow in matches)
        sides = [_parse_terms(side) for side, _ in matches[: arrow_count + 1]]
        if arrow_count == 0:
            builder.add_group(builder.add_words(sides[0]), relation)
        elif arrow_count == 1 and all(sides):
            sources, targets = map(builder.add_words, sides)
            builder.add_links(relation, sources, targets, directed=True)
        else:
            expected = "a rule with a single =>, and terms on both sides of it"
            raise file.make_entry_error(line, expected, line_number)


def _parse_terms(side: str) -> list[str]:
    terms = filter(str.strip, _TERM.findall(side))
    return [_ESCAPE.sub(r"\1", _BOOST.sub("", term)) for term in terms]
