"""Reader of tagged sentences in CoNLL-U or CoNLL column format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

from embedders.evaluation.probes.probe import Probe
from embedders.evaluation.probes.tagging import OUTSIDE, Entities, PartsOfSpeech, Sentence
from graphstore.errors import InputError

_CONLLU_ID = re.compile(r"\d+(?:[-.]\d+)?")
_ENTITY_TAG = re.compile(r"O|[BIESLU][-_]\S+")
_NEW_DOCUMENT = re.compile(r"# *newdoc\b|-DOCSTART-")


class ConllLayout(NamedTuple):
    """A sentence ends at `gap` blank lines, which is 2 in a double-spaced file."""

    probe: type[Probe[Sentence]]
    word: int
    tag: int
    width: int
    gap: int


class _Token(NamedTuple):
    """`position` is the token's number in its sentence, or "" if the file has none."""

    document: int
    position: str
    word: str
    tag: str
    after_gap: bool


def _split_cells(line: str) -> list[str]:
    """Return [] for a blank line or a comment. A hashtag, or `#` with a tag, is a token."""
    # A no-break space can be a token.
    if "\t" in (stripped := line.strip(" \t\n")) and not line.isspace():
        return [cell.strip() or cell for cell in stripped.split("\t")]
    cells = line.split()
    is_comment = line.startswith("#") and not (len(cells) > 1 and _ENTITY_TAG.fullmatch(cells[-1]))
    return [] if is_comment or _NEW_DOCUMENT.match(line) else cells


def detect_layout(lines: Sequence[str]) -> ConllLayout | None:
    """Infer the layout from a file's first `lines`; return None if they are not tagged text."""
    rows = [cells for line in lines if len(cells := _split_cells(line)) > 1]
    if not rows:
        return None

    def is_majority(column: int, pattern: re.Pattern[str]) -> bool:
        matches = [row for row in rows if len(row) > column and pattern.fullmatch(row[column])]
        return len(matches) >= 0.8 * len(rows)

    width = median_high(map(len, rows))
    numbered = is_majority(0, _CONLLU_ID)
    nonblank = [number for number, line in enumerate(lines) if not line.isspace()]
    blanks = [below - above - 1 for above, below in pairwise(nonblank)]
    gap = 2 if blanks and min(blanks) == 1 < max(blanks) else 1
    if numbered and width == 10 and not is_majority(1, _CONLLU_ID):
        return ConllLayout(PartsOfSpeech, 1, 3, width, gap)
    if tagged := [column for column in range(1, width) if is_majority(column, _ENTITY_TAG)]:
        # CoNLL-2003 has phrase chunks before its entities; numbered files have nested ones after.
        return ConllLayout(Entities, int(numbered), tagged[0 if numbered else -1], width, gap)
    # Unlike a categorization benchmark, tagged text has sentence breaks and repeated words.
    breaks = sum(count >= gap for count in blanks) + lines[-1].isspace()
    words, tags = ({row[column] for row in rows} for column in (0, 1))
    if width == 2 and 1 < breaks < len(rows) / 2 and len(tags) < len(words) < 0.7 * len(rows):
        return ConllLayout(PartsOfSpeech, 0, 1, width, gap)
    return None


def read_sentences(lines: Iterable[str], layout: ConllLayout, path: Path) -> Iterator[Sentence]:
    """Split at blank lines, except where token numbers or BIO tags show a continuation."""
    tokens = list(_read_tokens(lines, layout, path))
    # Under IOB1 an entity starts with I-, even at the start of a sentence.
    starts_inside = any(
        _is_inside(token) and not token.after_gap and not _is_continuation(previous, token)
        for previous, token in pairwise(tokens)
    )
    uses_bio = not starts_inside and any(token.tag[:2] in ("B-", "B_") for token in tokens)

    def is_sentence_start(previous: _Token, token: _Token) -> bool:
        if token.document != previous.document:
            return True
        if token.position and previous.position:
            step = float(token.position) - float(previous.position)
            return step < 0 or (token.after_gap and (step != 1 or token.position == "1"))
        return token.after_gap and not (uses_bio and _is_continuation(previous, token))

    boundaries = [i for i, pair in enumerate(pairwise(tokens), 1) if is_sentence_start(*pair)]
    for start, end in pairwise([0, *boundaries, len(tokens)] if tokens else []):
        documents, _, words, tags, _ = zip(*tokens[start:end], strict=True)
        yield Sentence(f"{path}:{documents[0]}", words, tags)


def _is_inside(token: _Token) -> bool:
    return token.tag[:2] in ("I-", "E-", "L-", "I_", "E_", "L_")


def _is_continuation(previous: _Token, token: _Token) -> bool:
    return _is_inside(token) and previous.tag[0] in "BI" and previous.tag[1:] == token.tag[1:]


def _read_tokens(lines: Iterable[str], layout: ConllLayout, path: Path) -> Iterator[_Token]:
    document = blanks = 0
    after_gap = False
    for line_number, line in enumerate(lines, 1):
        blanks = blanks + 1 if line.isspace() else 0
        after_gap = after_gap or blanks >= layout.gap
        if _NEW_DOCUMENT.match(line):
            document += 1
            continue
        cells = _split_cells(line)
        # A range of words, or an empty node, in CoNLL-U.
        if not cells or (layout.word and re.fullmatch(r"\d+[-.]\d+", cells[0])):
            continue
        tag = cells[layout.tag] if len(cells) == layout.width else ""
        if tag in ("", "_") or (layout.probe is Entities and not _ENTITY_TAG.fullmatch(tag)):
            example = f"{OUTSIDE} or B-PER" if layout.probe is Entities else "NOUN"
            hint = f"with a tag such as {example} in column {layout.tag + 1}"
            message = f"has {line.strip()!r:.80}; write {layout.width} columns, {hint}."
            raise InputError(message, path=path, line=line_number)
        position = cells[0] if layout.word and cells[0].isdecimal() else ""
        yield _Token(document, position, cells[layout.word], tag, after_gap)
        after_gap = False
