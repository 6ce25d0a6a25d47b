"""The registry of dictionary formats, and format detection."""

from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Protocol

from graphstore.errors import InputError
from graphstore.progress import Progress, ignore_progress
from graphstore.text import TextRules
from ingest.dictionaries.builder import Builder, ParsedDictionary
from ingest.dictionaries.dictionary_file import DictionaryFile
from ingest.dictionaries.relations import RELATION_NAMES, parse_relation
from ingest.formats.files import PathName, check_encoding


class DictionaryFormat(Protocol):
    """A module that reads one format."""

    # Whether the file specifies the relation of every entry.
    NAMES_RELATIONS: bool

    def recognizes(self, file: DictionaryFile) -> bool: ...

    def read(self, file: DictionaryFile, builder: Builder) -> None: ...


# Modules of this package in detection order, the most specific format first.
_MODULES = (
    "wordnet",
    "lmf",
    "wiktextract",
    "mythes",
    "omw",
    "prolog",
    "table",
    "openthesaurus",
    "solr",
    "retrofitting",
)
FORMATS: dict[str, DictionaryFormat] = {
    name: import_module(f"{__package__}.{name}") for name in _MODULES
}


def read_dictionary(
    path: PathName,
    rules: TextRules,
    *,
    format: str | None = None,
    relation: str | None = None,
    encoding: str | None = None,
    progress: Progress = ignore_progress,
) -> ParsedDictionary:
    """Read a dictionary in one of FORMATS, by default detected from its content and name.

    `relation` (synonym, antonym, related, broader or narrower) applies to rows that name none. By
    default they are synonyms, or antonyms if the file name says so.
    """
    check_encoding(encoding)
    if format is not None and format.lower() not in FORMATS:
        raise InputError(f"{format!r} is not a dictionary format. Use {', '.join(FORMATS)}.")
    default_relation = None if relation is None else parse_relation(relation)
    if relation is not None and default_relation is None:
        raise InputError(f"{relation!r} is not a relation. Use {RELATION_NAMES}.")
    builder = Builder(rules)
    with ExitStack() as resources:
        file = DictionaryFile(Path(path), default_relation, encoding, progress, resources)
        format = format.lower() if format else _detect_format(file)
        if relation is not None and FORMATS[format].NAMES_RELATIONS:
            raise file.make_error(f"a {format} file specifies its relations. Omit `relation=`.")
        FORMATS[format].read(file, builder)
    dictionary = builder.build_dictionary(format)
    if not dictionary.words:
        skipped = [f"; skipped {reason}: {count:,}" for reason, count in dictionary.skipped.items()]
        problem = f"read as {format}, it relates no two words{''.join(skipped)}"
        raise file.make_error(f"{problem}. If it has another format, pass `format=`.")
    return dictionary


def _detect_format(file: DictionaryFile) -> str:
    for name, format in FORMATS.items():
        if format.recognizes(file):
            return name
    # Reading a binary file raises a more specific error.
    line, text = next(file.read_entries(), (1, ""))
    if not text:
        raise file.make_error("has no entries. Check that it is the correct file, and complete.")
    problem = f"{text[:60]!r} does not start a dictionary in a known format"
    raise file.make_error(f"{problem}. Pass `format=` with one of {', '.join(FORMATS)}.", line)
