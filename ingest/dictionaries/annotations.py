"""Separation of a thesaurus term from its marks, notes and examples."""

import re
from functools import lru_cache
from typing import NamedTuple

from ingest.dictionaries.relations import Relation, parse_relation

MAX_TERM_WORDS = 8
# Bounds the quadratic search for notes, which restarts at the field's start.
_MAX_FIELD_LENGTH = 4096

# Arabic puts a last note between hyphens.
_NOTE = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]|(?<=.)-[^-]+-$")
_UNCLOSED_NOTE = re.compile(r"[(\[].*|^.*[)\]]")
# Ukrainian has labels without brackets. In Latin letters the same shape is a name: "st. louis".
_USAGE_LABEL = re.compile(r"(?:[а-яіїєґ]{1,6}|cf|vgl|ant|syn)\. ")
_FRAGMENT = re.compile(r"^-|-$|\.\.\.|…")
_NOT_ONE_TERM = re.compile(r"[,;:] |[/~]")
_PLAIN = re.compile(rf"(\w+(?:[ '-]\w+){{0,{MAX_TERM_WORDS - 1}}})(?: \(([^()]*)\))?")
# In a table these name relations, but in brackets they are part of a phrase: "kvikke (opp)".
_OPTIONAL_WORDS = {"opp", "also", "same", "sin", "parent", "child", "kat", "is a"}
_SKIP_MARKS = {
    "abbreviations": re.compile(r"abbr|abbrev\w*|abreviatura|abkürzung|abk|röv|скор|сокр"),
    "symbols": re.compile(r"u\+[0-9a-f]{4,6}|jel|nagybetű|símbolo"),
    # The Hungarian thesaurus lists the given names that share a day.
    "name days": re.compile("névnap"),
}


class Term(NamedTuple):
    """A parsed field: the `relation` that its marks name, and the reason to `skip` it, if any."""

    text: str
    relation: Relation | None = None
    skip: str | None = None


def parse_term(field: str) -> Term:
    text = field.strip()
    if len(text) > _MAX_FIELD_LENGTH:
        return Term(text, skip="sentences and lists")
    # Most fields are a few plain words, with one mark after them or none.
    if plain_match := _PLAIN.fullmatch(text):
        return Term(plain_match[1], *parse_marks(plain_match[2] or ""))
    notes = []
    while match := _NOTE.search(text):
        notes.append(match[1] or match[2] or "")
        text = text[: match.start()] + text[match.end() :]
    relation, skip = parse_marks(",".join(notes))
    text = _UNCLOSED_NOTE.sub("", text).strip(" ,;*!?¡¿")
    if label := _USAGE_LABEL.match(text):
        label_relation, text = parse_relation(label[0]), text[label.end() :]
        relation = label_relation if relation is None else relation
    return Term(text, relation, skip or _find_skip_reason(text))


@lru_cache(maxsize=4096)
def parse_marks(notes: str) -> tuple[Relation | None, str | None]:
    """Return the relation and the skip reason that comma-separated `notes` specify, if any."""
    raw_marks = [mark.strip(" ()[]") for mark in re.split("[,;]", notes.lower())]
    marks = [mark.rstrip(".") for mark in raw_marks if mark not in _OPTIONAL_WORDS]
    relations = [relation for relation in map(parse_relation, marks) if relation is not None]
    reasons = [name for name, pattern in _SKIP_MARKS.items() if any(map(pattern.fullmatch, marks))]
    relation = Relation.ANTONYM if Relation.ANTONYM in relations else max(relations, default=None)
    return relation, min(reasons, default=None)


def _find_skip_reason(text: str) -> str | None:
    if not text:
        return "notes and examples"
    if not any(map(str.isalnum, text)):
        return "symbols"
    if _FRAGMENT.search(text):
        return "affixes and fragments"
    if text.endswith("."):
        return "abbreviations"
    if _NOT_ONE_TERM.search(text) or len(text.split()) > MAX_TERM_WORDS:
        return "sentences and lists"
    return None
