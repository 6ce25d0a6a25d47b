"""Princeton WordNet's database: a directory of data.noun, data.verb, data.adj and data.adv."""

import re
from dataclasses import replace
from pathlib import Path

from ingest.dictionaries.builder import Builder
from ingest.dictionaries.dictionary_file import DictionaryFile
from ingest.dictionaries.relations import Relation
from ingest.dictionaries.synsets import Synsets

NAMES_RELATIONS = True

_PARTS_OF_SPEECH = ("noun", "verb", "adj", "adv")
_SYNSET = re.compile(r"\d{8} \d\d [nvasr] [0-9a-f]{2} ")
_ADJECTIVE_POSITION = re.compile(r"\((?:a|p|ip)\)$")
_POINTERS = {
    "!": Relation.ANTONYM,
    "@": Relation.BROADER,
    "~": Relation.NARROWER,
    # Similar, see also, verb group, derived, pertains, attribute, participle, entails, causes,
    # wholes and parts.
    **dict.fromkeys("&^$+\\=<*>#%", Relation.RELATED),
}


def recognizes(file: DictionaryFile) -> bool:
    return bool(_list_data_files(file.path)) or any(map(_SYNSET.match, file.first_lines[:50]))


def read(file: DictionaryFile, builder: Builder) -> None:
    synsets = Synsets(builder)
    for data_file in [replace(file, path=path) for path in _list_data_files(file.path)] or [file]:
        for line_number, line in data_file.read_lines():
            if not line[:1].strip():
                continue  # The lines of the license are indented.
            try:
                _read_synset(line, synsets)
            except (ValueError, IndexError) as error:
                raise data_file.make_entry_error(line, "a complete synset", line_number) from error
    synsets.write_links()


def _list_data_files(directory: Path) -> list[Path]:
    roots = (directory, directory / "dict")
    paths = [root / f"data.{part}" for root in roots for part in _PARTS_OF_SPEECH]
    return [path for path in paths if path.is_file()]


def _read_synset(line: str, synsets: Synsets) -> None:
    offset, _, part, size, *fields = line.partition(" | ")[0].split()
    synset, end = _make_synset_id(offset, part), 2 * int(size, 16)
    for number, term in enumerate(fields[:end:2], 1):
        synsets.add_term(synset, _ADJECTIVE_POSITION.sub("", term), sense=(synset, number))
    for start in range(end + 1, end + 1 + 4 * int(fields[end]), 4):
        symbol, offset, part, senses = fields[start : start + 4]
        relation, target = _POINTERS.get(symbol[0]), _make_synset_id(offset, part)
        if senses == "0000":
            synsets.add_pointer(relation, synset, target)
        else:
            source_sense, target_sense = int(senses[:2], 16), int(senses[2:], 16)
            synsets.add_pointer(relation, (synset, source_sense), (target, target_sense))


def _make_synset_id(offset: str, part: str) -> str:
    """Map satellite adjectives (s) to adjectives (a), as their data file and pointers do."""
    return offset + part.replace("s", "a")
