"""Parse a Python value as a document: a text or a list of tokens. See docs/corpora.md."""

import math
import re
import reprlib
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np
import regex
from icu4py.breakers import WordBreaker

from graphstore.errors import InputError, format_list
from graphstore.text.phrases import MAX_PHRASE_WORDS

DEFAULT_TEXT_COLUMNS = ("text", "tokens")

_BATCH_ROWS = 1024
_SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’»)」]*\s*$")
# Segmenters disagree on compounds, so a token in a script without spaces may have this many words.
_MAX_COMPOUND_WORDS = 3
_UNSPACED_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{lb=SA}]")
_UNSPACED_CLAUSE_END = re.compile(r"\w[。！？，、]")


class TokenList(list[Any]):
    """A list whose column name declares it to be tokens, regardless of its content."""


def mark_tokens(column: object, value: Any) -> Any:
    """Return `value`, as a `TokenList` if it is a list from a column named `tokens`."""
    is_declared = isinstance(value, list | tuple | np.ndarray) and str(column).lower() == "tokens"
    return TokenList(value) if is_declared else value


def list_columns(documents: Any) -> list[Any] | None:
    """Return the column names of a data frame or a PyArrow table, or None for any other value."""
    if not (isinstance(documents, Sized) and hasattr(documents, "columns")):
        return None
    # PyArrow's `columns` are arrays, not names.
    is_arrow = hasattr(type(documents), "column_names")
    return list(getattr(documents, "column_names" if is_arrow else "columns"))


def select_documents(documents: Any, *, text_column: str | None = None) -> Iterable[Any]:
    """Return the values to pass to `parse_document`: a table's rows, or an iterable's items.

    Raises InputError for a string or a mapping, whose items would be characters or keys.
    """
    type_name = type(documents).__name__
    if (names := list_columns(documents)) is not None:
        name = _find_text_column(names, text_column, f"The {type_name}")
        if names.count(name) > 1:
            raise InputError(f"The {type_name} has two columns named {name!r}. Rename one.")
        return ({name: cell} for cell in _iter_cells(documents[name]))
    if isinstance(documents, str | bytes | Mapping) or not isinstance(documents, Iterable):
        hint = " For its values, pass .values()." if isinstance(documents, Mapping) else ""
        hint = " Call .collect() first." if hasattr(documents, "collect") else hint
        raise InputError(
            f"Pass a list of texts or of token lists, or one column of a table, not a {type_name}."
            f"{hint}"
        )
    name = getattr(documents, "name", None)
    return (mark_tokens(name, cell) for cell in _iter_cells(documents))


def _iter_cells(column: Any) -> Iterator[Any]:
    """Yield Python values: iterating an Arrow or Polars column would yield scalars and series."""
    is_arrow = hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__")
    # A pandas column, or a Polars column of objects, may have values that Arrow rejects.
    if not is_arrow or hasattr(column, "iloc") or str(getattr(column, "dtype", "")) == "Object":
        yield from column
        return
    import pyarrow

    array = pyarrow.chunked_array(column)
    for start in range(0, len(array), _BATCH_ROWS):
        yield from array.slice(start, _BATCH_ROWS).to_pylist()


def parse_document(
    value: Any,
    *,
    text_column: str | None = None,
    tokenized: bool = False,
    terms: Container[str] = (),
    is_field: bool = False,
    subject: str = "A document",
) -> str | tuple[str, ...]:
    """Return `value` as a text or as tokens. A missing value is the empty text.

    A mapping or a named tuple is a row, whose text column is read. A sequence of strings is a list
    of tokens, unless `tokenized` is false and it holds texts (see `_contains_texts`): sentences are
    then joined into one text, and anything else raises InputError. `terms` are strings known to be
    single tokens, such as a store's phrases. `is_field` says that `value` is one field of a
    record, so it cannot be an (id, text) row. `subject`, which may be empty, starts each
    error message.
    """
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping) and not is_field:
        column = _find_text_column(list(value.keys()), text_column, subject)
        field = mark_tokens(column, value[column])
        return parse_document(
            field, tokenized=tokenized, terms=terms, is_field=True, subject=subject
        )
    is_sequence = isinstance(value, Iterable) and not isinstance(value, bytes | Mapping)
    items = tuple(value) if is_sequence else ()
    if not is_sequence or not all(issubclass(kind, str) for kind in set(map(type, items))):
        may_be_row = len(items) > 1 and not is_field
        hint = " If it is a row, such as (id, text), pass only its text." if may_be_row else ""
        raise InputError(
            f"{subject} has {reprlib.repr(value):.60} where a text or a list of tokens should "
            f"be.{hint}".lstrip()
        )
    is_row = isinstance(value, tuple) and not is_field
    is_declared = tokenized or isinstance(value, TokenList)
    if is_declared or not _contains_texts(items, terms, is_row=is_row):
        return items
    # Outside a field, a string that is no sentence may be a row's id or label.
    if not is_row and (any if is_field else all)(map(_is_sentence, filter(str.strip, items))):
        return "\n".join(items)
    raise InputError(
        f"{subject} has {reprlib.repr(value):.80}, whose strings have several words and so are "
        "not tokens. If it is a row, such as (id, text), pass only its text; if the strings are "
        "parts of one text, join them. To load each as one token, pass `tokenized=True`.".lstrip()
    )


def is_missing(value: object) -> bool:
    """Return whether `value` is None, NaN or pandas' NA."""
    is_nan = isinstance(value, float | np.floating) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ == "NAType"


def _find_text_column(names: Sequence[Any], text_column: str | None, subject: str) -> Any:
    """Return `text_column`, or else a default column in any letter case, or else the only one."""
    for expected in [text_column] if text_column else DEFAULT_TEXT_COLUMNS:
        if expected in names:
            return expected
        for name in names:
            if str(name).strip().casefold() == expected.strip().casefold():
                return name
    if len(names) == 1 and not text_column:
        return names[0]
    raise InputError(
        f"{subject} has no column {text_column or 'text'!r}. It has: "
        f"{format_list([f'{name!r:.40}' for name in names]) or 'none'}. Pass only the column that "
        "holds the text, or name it 'text'. For a corpus, `text_column=` selects it.".lstrip()
    )


def _contains_texts(items: Sequence[str], terms: Container[str], *, is_row: bool) -> bool:
    """Return whether the multi-word strings in `items` are texts, and not phrase tokens.

    They are if they have most of the words, exceed the phrase length, are all sentences, or belong
    to a row.
    """
    joined = "".join(items)
    # Tests on the joined string are much faster than counting, and decide most token lists.
    if not any(map(joined.__contains__, " \n\t")) and not _has_unspaced_script(joined):
        return False
    word_counts = [1 if item in terms else _count_words(item) for item in items]
    texts = [item for item, count in zip(items, word_counts, strict=True) if count > 1]
    return bool(texts) and (
        is_row
        or 2 * word_counts.count(1) < sum(word_counts)
        or any(map(_is_long, texts))
        or all(map(_is_sentence, filter(str.strip, items)))
    )


def _count_words(text: str) -> int:
    """Return the number of words in `text`, which is 1 for anything that may be a single token."""
    word_count = max(1, len(text.split()))
    if _UNSPACED_CLAUSE_END.search(text):
        word_count += 1
    if len(text) > _MAX_COMPOUND_WORDS and _has_unspaced_script(text):
        segment_count = sum(segment[0].isalnum() for segment in WordBreaker(text, "und"))
        if segment_count > _MAX_COMPOUND_WORDS:
            return max(word_count, segment_count)
    return word_count


def _has_unspaced_script(text: str) -> bool:
    return not text.isascii() and bool(_UNSPACED_SCRIPT.search(text))


def _is_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-20:])) or _is_long(text)


def _is_long(text: str) -> bool:
    return len(text.split(maxsplit=MAX_PHRASE_WORDS)) > MAX_PHRASE_WORDS
