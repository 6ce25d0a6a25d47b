"""Reader of word lists, such as stop words."""

import re
from pathlib import Path

from graphstore.errors import InputError
from ingest.formats.files import read_lines

# A bar starts a comment in Snowball's lists. So does a lone `#`, but `C#` is a term.
_COMMENT = re.compile(r"(^|\s)(\||#(\s|$)).*")


def read_terms(path: Path, *, phrases: bool = False) -> tuple[str, ...]:
    """Read the terms of `path`, separated by commas, semicolons or white space.

    With `phrases`, a space or an underscore joins two words of a term.
    """
    pattern = re.compile(r"[^\t\r\n,;]+" if phrases else r"[^\s,;]+")
    lines = (_COMMENT.sub("", line) for line in read_lines(path))
    terms = [match.strip(' "') for line in lines for match in pattern.findall(line)]
    if phrases:
        terms = [phrase.replace("_", " ") for phrase in terms]
    if not any(terms):
        raise InputError("it lists no words. Put one on each line.", path=path)
    return tuple(filter(None, terms))
