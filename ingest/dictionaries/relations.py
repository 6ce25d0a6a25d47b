"""Relation types, and their names in the dictionaries of many languages."""

import re
from enum import IntEnum
from unicodedata import normalize


class Relation(IntEnum):
    """The second word's relation to the first. NARROWER is stored as BROADER, reversed."""

    SYNONYM = 0
    ANTONYM = 1
    RELATED = 2
    BROADER = 3
    NARROWER = 4


RELATION_NAMES = "synonym, antonym, related, broader or narrower"
# The Spanish thesaurus has three stray characters in place of the vowel of "Antónimo".
ANTONYM_STEM = r"ant(?:[oôóò]|[^ -~]{1,3})n[iíy]m|антон[иі]м|αντ[ωώ]ν[υύ]μ|opposite"
SYNONYM_STEM = r"s[iy]n[oôóò]n[iíy]m|синон[иі]м|συν[ωώ]ν[υύ]μ"

# Each pattern must match a whole lowercase name, without a trailing dot, "term" or "word".
_NAMES = {
    Relation.SYNONYM: rf"(?:{SYNONYM_STEM})\w*|syn|sin|same|equivalent|samheiti"
    r"|sopomenka|szinonima|eş ?anlamlı\w*|同义词|同義語|類義語|유의어|مرادف",
    Relation.ANTONYM: rf"(?:{ANTONYM_STEM})\w*|ant|ант|opp|andheiti|protipomenka|gegenteil"
    r"|gegensatz|gegenwort|contraire|contr[aá]rio?|opposto|opuesto|oposto|tegenstelling|motsats\w*"
    r"|motsetning|modsætning|vastakohta|ellentét\w*|opak|przeciwieństwo|протилежне"
    r"|(?:zıt|karşıt) anlamlı\w*|lawan kata|反义词|反義詞|対義語|반의어|ضد",
    Relation.RELATED: r"related|rel|similar(?: to)?|see(?: also)?|also(?: see)?|cf|compare"
    r"|associated|coordinate|derived|derivation|(?:mero|holo)nyms?|siehe(?: auch)?|vgl|assoziation"
    r"|voir(?: aussi)?|véase|vedi|див(?:\. (?:ще|також))?|пор|см(?:\. также)?|ср|zob|viz"
    r"|(?:сходный|связанный) термин",
    Relation.BROADER: r"broader|generic|bt|is ?a|parent|h[iy]per[oôóò]?n[iy]m\w*|г[иі]перон[иі]м\w*"
    r"|oberbegriff|overbegre[bp]|yfirheiti|nadpomenka|pojęcie nadrzędne|kategória|kat"
    r"|terme générique",
    Relation.NARROWER: r"narrower|specific term|nt|child|h[iy]p[oôóò]n[iy]m\w*|г[иі]пон[иі]м\w*"
    r"|troponyms?|unterbegriff|underbegre[bp]|undirheiti|podpomenka|pojęcie podrzędne",
}
_GROUPS = "|".join(f"(?P<{relation.name}>{names})" for relation, names in _NAMES.items())
_NAME = re.compile(f"(?:{_GROUPS})(?: (?:terms?|words?))?")


def parse_relation(name: str) -> Relation | None:
    """Return the relation that a mark, column title or cell names, or None."""
    words = re.split(r"[\s_-]+", normalize("NFC", name).lower())
    match = _NAME.fullmatch(" ".join(words).strip(" .:"))
    return Relation[match.lastgroup] if match and match.lastgroup else None
