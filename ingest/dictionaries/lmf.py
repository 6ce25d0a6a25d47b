"""WN-LMF, the Global WordNet Association's XML.

The `wn` package requires a DOCTYPE that published files lack, and reports no line numbers.
"""

from ingest.dictionaries.builder import Builder
from ingest.dictionaries.dictionary_file import DictionaryFile
from ingest.dictionaries.relations import Relation
from ingest.dictionaries.synsets import Synsets
from ingest.formats.xml_files import Element, read_elements

NAMES_RELATIONS = True

# Keyed by the first word of a relType, so "mero" covers mero_part, mero_member and others.
_RELATED = (
    "similar also derivation pertainym participle attribute entails causes mero meronym holo "
    "holonym feminine masculine young diminutive augmentative ir"
)
_RELATIONS = {
    "eq_synonym": Relation.SYNONYM,
    **dict.fromkeys(("antonym", "anto"), Relation.ANTONYM),
    **dict.fromkeys(("hypernym", "instance_hypernym"), Relation.BROADER),
    **dict.fromkeys(("hyponym", "instance_hyponym"), Relation.NARROWER),
    **dict.fromkeys(_RELATED.split(), Relation.RELATED),
}


def recognizes(file: DictionaryFile) -> bool:
    return any("<LexicalResource" in line for line in file.first_lines)


def read(file: DictionaryFile, builder: Builder) -> None:
    synsets = Synsets(builder)
    for element in read_elements(file.stream, {"LexicalEntry", "Synset"}):
        if element.tag == "Synset":
            _read_pointers(element, synsets)
            continue
        if not (lemmas := element.find_all("Lemma")):
            raise element.make_error("has no <Lemma>. Add one.")
        term = lemmas[0]["writtenForm"]
        for sense in element.find_all("Sense"):
            synsets.add_term(sense["synset"], term, sense=sense["id"])
            _read_pointers(sense, synsets)
    synsets.write_links()


def _read_pointers(element: Element, synsets: Synsets) -> None:
    for pointer in element.find_all("SenseRelation", "SynsetRelation"):
        kind = pointer["relType"]
        relation = _RELATIONS.get(kind, _RELATIONS.get(kind.partition("_")[0]))
        synsets.add_pointer(relation, element["id"], pointer["target"])
