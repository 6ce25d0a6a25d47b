"""The records of JSON Lines and of JSON arrays, streamed.

ijson rejects NaN, raw tabs in strings, unpaired surrogates and unsigned 64-bit ids, which real
exports contain, and reports no line numbers. So arrays are streamed through `json`'s decoder.
"""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from graphstore.errors import InputError
from graphstore.text.document_inputs import mark_tokens
from ingest.formats.extractors.base import CorpusFile, CorpusFormat, Records, format_location
from ingest.formats.files import get_content_suffix, is_overlong
from ingest.formats.limits import MAX_RECORD_LENGTH
from ingest.formats.tables import MissingColumnError, describe_missing, find_column

# Not strict, since a raw tab inside a string is unambiguous.
_DECODER = json.JSONDecoder(strict=False)
_RECORD_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:|\s*\[\s*"[^"]*"\s*(,\s*".*)?\]\s*$')
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*(?:\{|$)")
# The text before the next value, outside and inside an array. A group matches if that value is an
# array's item.
_OUTSIDE_ARRAY = re.compile(r"(?:\s*+\[\s*+\])*+\s*+(\[)?\s*+", re.ASCII)
_INSIDE_ARRAY = re.compile(rf"\s*+(?:(,)\s*+|\]{_OUTSIDE_ARRAY.pattern}|(?P<invalid>))", re.ASCII)
_BLOCK_LENGTH = 1 << 20
# A number, constant or escape that ends this close to a block's end may continue in the next.
_MARGIN = 32


def _is_json(file: CorpusFile) -> bool:
    return any(map(_RECORD_START.match, file.peek_lines(1)))


def _read_records(file: CorpusFile, *, is_jsonl: bool) -> Records:
    """Yield None for a field that a record lacks. Some record must have each required column.

    Without `all_rows`, every record must have the text column.
    """
    all_rows = file.columns.all_rows
    text_column, *other_required = file.columns.required
    columns = [*file.columns.required, *file.columns.optional]
    seen_names: dict[str, None] = {}
    for record_number, (line, record) in enumerate(_read_values(file, is_jsonl), 1):
        if not isinstance(record, dict) or not record:
            yield line, (None if record == {} else record, *[None] * (len(columns) - 1))
            continue
        names = list(record)
        indices = [find_column(column, names) for column in columns]
        if indices[0] is None and not all_rows:
            location = format_location(file.stream.name, line, record_number)
            raise MissingColumnError(describe_missing(text_column, names), path=location, line=line)
        keys = [None if index is None else names[index] for index in indices]
        if other_required or all_rows:
            seen_names.update(dict.fromkeys(names))
            # A pattern must select the same field in every record.
            columns = [
                key if key and isinstance(column, re.Pattern) else column
                for column, key in zip(columns, keys, strict=True)
            ]
        yield line, tuple(mark_tokens(key, record.get(key)) for key in keys)
    if seen_names:
        file.columns.check_names(list(seen_names))
    elif other_required:
        raise MissingColumnError(describe_missing(other_required[0], []))


def _read_values(file: CorpusFile, is_jsonl: bool) -> Iterator[tuple[int | None, Any]]:
    """Yield (line number, value) for JSON Lines, or (None, item) for the items of an array."""
    if _is_json_document(file, is_jsonl):
        yield from ((None, item) for item in _read_items(file.parts))
        return
    for line_number, line in enumerate(file.read_lines(), 1):
        if line and not line.isspace():
            try:
                value = _DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                raise _make_syntax_error(error, line_number) from None
            yield line_number, value


def _is_json_document(file: CorpusFile, is_jsonl: bool) -> bool:
    """Whether `file` is general JSON rather than JSON Lines."""
    sample = file.peek_lines(2)
    is_json = not is_jsonl and get_content_suffix(file.stream.name) == ".json"
    if not sample or _ARRAY_OF_OBJECTS.match(sample[0]):
        return True
    if is_overlong(sample[0], MAX_RECORD_LENGTH):
        return is_json and sample[0].startswith("[")
    try:
        first = _DECODER.decode(sample[0])
    except (ValueError, RecursionError):
        return not is_jsonl and not "".join(sample[1:]).startswith('{"')
    if not isinstance(first, list) or len(sample) > 1:
        return False
    # A single line of strings is one document's tokens in JSON Lines, but documents in JSON.
    return is_json or not all(isinstance(item, str) for item in first)


def _read_items(parts: Iterator[str]) -> Iterator[Any]:
    """Yield the items of each top-level array, and other top-level values, as `jq` writes them."""
    buffer, offset, first_line, is_final, separator = "", 0, 1, False, _OUTSIDE_ARRAY
    while match := separator.match(buffer, offset):
        start, is_item = match.end(), match.lastindex is not None
        if is_final and start == len(buffer) and not is_item:
            return
        try:
            if match.lastgroup == "invalid":
                raise json.JSONDecodeError("Expecting ','", buffer, start)
            value, end = _DECODER.raw_decode(buffer, start)
        except (ValueError, RecursionError) as error:
            position = getattr(error, "pos", start)
            if is_final or (position <= len(buffer) - _MARGIN and "Unterminated" not in str(error)):
                line = first_line + buffer.rstrip().count("\n", 0, position)
                raise _make_syntax_error(error, line) from None
        else:
            if is_final or end <= len(buffer) - _MARGIN:
                yield value
                offset, separator = end, _INSIDE_ARRAY if is_item else _OUTSIDE_ARRAY
                continue

        # The value may be incomplete. Double the buffer, so that a long one is parsed few times.
        if (length := len(buffer) - offset) > MAX_RECORD_LENGTH:
            message = f"has a record of over {MAX_RECORD_LENGTH:,} characters. Split it."
            raise InputError(message, line=first_line + buffer.count("\n", 0, start))
        blocks, remaining = [], max(min(length, MAX_RECORD_LENGTH + 1 - length), _BLOCK_LENGTH)
        while remaining > 0 and (part := next(parts, None)) is not None:
            blocks.append(part)
            remaining -= len(part)
        first_line += buffer.count("\n", 0, offset)
        buffer, offset, is_final = buffer[offset:] + "".join(blocks), 0, not blocks


def _make_syntax_error(error: Exception, line: int) -> InputError:
    reason = getattr(error, "msg", str(error)).removesuffix(" at").removesuffix(" starting")
    hint = "Write one record per line, or pass `format='text'` for plain text."
    return InputError(f"is not valid JSON ({reason}). {hint}", line=line)


FORMATS = {
    "jsonl": CorpusFormat(partial(_read_records, is_jsonl=True), (".jsonl", ".ndjson")),
    "json": CorpusFormat(partial(_read_records, is_jsonl=False), (".json",), _is_json),
}
