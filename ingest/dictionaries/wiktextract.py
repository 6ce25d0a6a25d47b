"""Wiktextract's JSON Lines: an entry of Wiktionary on each line, with lists of linked words."""

from typing import Any

import orjson

from ingest.dictionaries.annotations import parse_term
from ingest.dictionaries.builder import Builder
from ingest.dictionaries.dictionary_file import DictionaryFile
from ingest.dictionaries.relations import Relation
from ingest.formats.limits import MAX_RECORD_LENGTH

NAMES_RELATIONS = True

_LISTS = {
    "synonyms": Relation.SYNONYM,
    "antonyms": Relation.ANTONYM,
    "hypernyms": Relation.BROADER,
    **dict.fromkeys(("hyponyms", "troponyms", "instances"), Relation.NARROWER),
    **dict.fromkeys(("related", "coordinate_terms", "holonyms", "meronyms"), Relation.RELATED),
}
_ABBREVIATION_TAGS = {"abbreviation", "acronym", "initialism"}
_UNDETERMINED = "und"
# Wiktionary's code for symbols and the names of species, which belong to no one language.
_TRANSLINGUAL = "mul"
# Languages that Wiktionary lists under a different code.
_LANGUAGE_ALIASES = {"hr": "sh", "sr": "sh", "bs": "sh", "no": "nb", "fil": "tl"}


def recognizes(file: DictionaryFile) -> bool:
    return file.has_majority(lambda line: line.startswith("{") and line != "{") and any(
        f'"{key}"' in line for line in file.sample for key in ("lang_code", "senses", *_LISTS)
    )


def read(file: DictionaryFile, builder: Builder) -> None:
    language = builder.rules.language.partition("-")[0]
    accepted = {language, _LANGUAGE_ALIASES.get(language)}
    file_language = None
    for line_number, line in file.read_entries(max_length=MAX_RECORD_LENGTH):
        try:
            entry = orjson.loads(line)
            code = entry.get("lang_code", language)
            if "redirect" in entry:
                builder.skipped["redirects"] += 1
            elif code == _TRANSLINGUAL or (language != _UNDETERMINED and code not in accepted):
                builder.skipped["entries in other languages than the store's"] += 1
            else:
                file_language = file_language if code == _UNDETERMINED else file_language or code
                _read_entry(entry, builder)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            expected = f"a Wiktextract entry ({type(error).__name__}: {error})"
            raise file.make_entry_error(line, expected, line_number) from error
        if language == _UNDETERMINED and code not in (file_language, _TRANSLINGUAL, _UNDETERMINED):
            problem = f"has entries in both {file_language!r} and {code!r}"
            raise file.make_error(f"{problem}. Set the store's `language=`.", line_number)


def _read_entry(entry: dict[str, Any], builder: Builder) -> None:
    head = builder.add_words([entry["word"]])
    builder.entries += 1
    for parent in (entry, *entry.get("senses", ())):
        for name, relation in _LISTS.items():
            for link in parent.get(name, ()):
                text, marked, skip = parse_term(link.get("word", ""))
                if _ABBREVIATION_TAGS.intersection(link.get("tags", ())):
                    skip = "abbreviations"
                if skip:
                    builder.skipped[skip] += 1
                else:
                    targets = builder.add_words([text])
                    builder.add_links(relation if marked is None else marked, head, targets)
