"""Review sheets: writing suggestions as CSV and reading the decisions back."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from embedders.synonyms.decisions import Decision, Verdict
from graphstore.errors import InputError
from graphstore.exports.spreadsheet import unescape_cell, write_rows
from graphstore.files.output import open_output
from graphstore.progress import Confirm
from ingest.formats.files import PathName, format_path
from ingest.formats.tables import read_table

_WORD_COLUMNS = [("word", "word1"), ("candidate", "word2", "synonym")]
_MARKS: dict[Verdict, tuple[str, ...]] = {
    "accepted": ("yes", "y", "1", "true", "accept", "accepted"),
    "one-way": ("one-way", "one way", "oneway"),
    "rejected": ("no", "n", "0", "false", "reject", "rejected"),
}
_VERDICTS = {mark: verdict for verdict, marks in _MARKS.items() for mark in marks}


class Suggestion(NamedTuple):
    """A candidate pair. `score`, from 0 to 1, is a ranking score; `similarity` is the cosine.

    `contexts` co-occur with both words, and dictionaries relate both to the words in `via`. `known`
    is whether a dictionary relates the pair directly.
    """

    word: str
    candidate: str
    kind: str
    score: float
    similarity: float
    word_count: int
    candidate_count: int
    contexts: list[str]
    via: list[str]
    known: bool


def check_review_path(path: PathName) -> None:
    if Path(path).suffix.lower() != ".csv":
        raise InputError("the sheet to review is CSV. End its name with .csv.", path=path)


def write_review(
    suggestions: Iterable[Suggestion],
    path: PathName,
    *,
    overwrite: bool = False,
    confirm: Confirm | None = None,
) -> None:
    """Write a CSV with an empty `decision` column. Replacing needs `overwrite` or `confirm`."""
    check_review_path(path)
    rows = (["", *map(_format_cell, suggestion)] for suggestion in suggestions)
    with open_output(path, overwrite=overwrite, confirm=confirm) as output:
        write_rows([["decision", *Suggestion._fields], *rows], output)


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    return ", ".join(value) if isinstance(value, list) else str(value)


def read_review(
    path: PathName, *, unmarked: Verdict | None = None, encoding: str | None = None
) -> list[Decision]:
    """Read decisions from a table with the columns `word`, `candidate` and `decision`.

    Unmarked rows are skipped, unless `unmarked` gives their decision; the column is then optional.
    """
    required, optional = ([], ["decision"]) if unmarked else (["decision"], [])
    rows = read_table(path, [*_WORD_COLUMNS, *required], optional=optional, encoding=encoding)
    decisions = []
    for line, (word, candidate, mark) in rows:
        verdict = _VERDICTS.get(mark.casefold()) if mark else unmarked
        if mark and not verdict:
            message = f"{mark[:40]!r} is not a decision. Write yes, no, one-way or nothing."
            raise InputError(message, path=format_path(path), line=line)
        if verdict and not (word and candidate):
            message = "lacks a word or its candidate. Fill it in, or delete the row."
            raise InputError(message, path=format_path(path), line=line)
        if verdict:
            decisions.append(Decision(unescape_cell(word), unescape_cell(candidate), verdict))
    return decisions
