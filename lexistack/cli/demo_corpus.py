"""The demo's text: the prose in the docstrings of an installed package."""

import inspect
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

_EXCLUDED_DIRECTORIES = {"tests", "externals", "_external", "_lib"}
# Doctests, directives such as formulas and citations, and tables.
_NOT_PROSE = re.compile(r"^\s*(>>>|\.\. |===)", re.MULTILINE)
_MARKUP = re.compile(
    r"""
    ^.*\n\s*-{3,}$            # a section heading
    | ^\S.*\ :\ .*$           # a parameter and its type
    | (:[\w:]+:)?`+[^`]*`+    # inline code and formulas
    | (?<!\S)\S*[_\d/\\=]\S*  # identifiers, numbers and URLs
    """,
    re.MULTILINE | re.VERBOSE,
)
_MIN_PARAGRAPH_WORDS = 5


def read_paragraphs(package: str) -> list[str]:
    """Return the distinct docstring paragraphs of `package`, without importing it."""
    root = Path(find_spec(package).origin).parent  # type: ignore[union-attr, arg-type]
    paragraphs = (
        paragraph
        for path in sorted(root.rglob("*.py"))
        if _EXCLUDED_DIRECTORIES.isdisjoint(path.relative_to(root).parts)
        # Splitting at the quotes takes a fraction of the time that parsing would.
        for docstring in path.read_text("utf-8", errors="replace").split('"""')[1::2]
        for paragraph in _extract_prose(docstring)
    )
    return list(dict.fromkeys(paragraphs))


def _extract_prose(docstring: str) -> Iterator[str]:
    for block in inspect.cleandoc(docstring).split("\n\n"):
        if not _NOT_PROSE.search(block):
            words = _MARKUP.sub(" ", block).split()
            if len(words) >= _MIN_PARAGRAPH_WORDS:
                yield " ".join(words)
