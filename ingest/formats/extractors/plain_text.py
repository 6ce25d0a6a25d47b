"""Plain text, as one document per line, paragraph or file."""

import io
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, repeat

from graphstore.text import CHUNK_LENGTH, split_text
from ingest.formats.extractors.base import CorpusFile, CorpusFormat, Records
from ingest.formats.limits import MAX_RECORD_LENGTH


def _read_text(file: CorpusFile) -> Records:
    lines = _split_long_lines(file.parts, file.on_split) if file.on_split else file.read_lines()
    if file.unit == "line":
        return enumerate(zip(lines, *[repeat(None)] * len(file.columns.optional), strict=False), 1)
    groups: Iterable[Iterator[str]] = [lines]
    if file.unit == "paragraph":
        groups = (group for is_blank, group in groupby(lines, str.isspace) if not is_blank)
    return ((None, (text,)) for group in groups for text in _join_lines(group, file.on_split))


def _split_long_lines(parts: Iterator[str], on_split: Callable[[], None]) -> Iterator[str]:
    """Yield lines, splitting overlong ones between words. fastText's `fil9` is one line."""
    remainder = ""
    for part in parts:
        if remainder:
            part, remainder = remainder + part, ""
        if len(part) > MAX_RECORD_LENGTH and part[-1] != "\n":
            on_split()
            *_, remainder = split_text(part[-CHUNK_LENGTH - 1 :])
            part = part[: -len(remainder)]
        yield part
    if remainder:
        yield remainder


def _join_lines(lines: Iterator[str], on_split: Callable[[], None] | None) -> Iterator[str]:
    """Yield `lines` as one text, or as several if they exceed MAX_RECORD_LENGTH."""
    text, length = io.StringIO(), 0
    for line in lines:
        if on_split and length and length + len(line) > MAX_RECORD_LENGTH:
            on_split()
            yield text.getvalue()
            text, length = io.StringIO(), 0
        length += text.write(line)
    yield text.getvalue()


FORMATS = {"text": CorpusFormat(_read_text, (".text",), lambda file: True, has_columns=False)}
