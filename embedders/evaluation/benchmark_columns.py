"""Detection of a benchmark table's kind and columns from its first rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from embedders.evaluation.word_tests import Analogy, Categorization, Relations, Similarity
from graphstore.errors import InputError
from ingest.formats.rows import Row, find_modal_width, is_number, normalize_title

# The examples that define SemEval's relations.
PROTOTYPES = "prototypes"
RELATION = re.compile(r"\d+[a-zA-Z]")

_WORD_TITLE = re.compile(r"(?:word|term|noun|verb|concept|member)s?[1-4a-d]?|w[1-4]|target|answer")
_NUMBERED_TITLE = re.compile(r"(?:word|term|noun|verb|concept|member|w)[1-4a-d]")
_LETTERS = "abcd"
_GROUP_TITLE = re.compile(r"category|class|label|type|section|relation|group")
_CATEGORY_TITLE = re.compile(
    r"[ck]at[eé]g[oó]r[iíy]\w*|[ck]lass?e|gr[ou]+pp?[eoa]|категор[іи]я|класс?|групп?а|类别|分類"
)
_RATING_TITLE = re.compile(
    r"sim|simlex\d*|gold|avg|(?!sd|std).*(?:score|similar|rating|mean|avera).*"
)
_INVALID_RATING = re.compile(r"(?i)|nan|-?inf.*|n/?a|null|#.*|.*\d[.,．]\d.*|\W*\d+")
_BLESS_RELATION = re.compile(r"attri|coord|event|hyper|mero|random-[jnv]")
_CONLL_CELL = re.compile(r"_|O|[BI]-.+")


class UnknownLayoutError(InputError):
    """The file is not a benchmark in a known layout."""


class BenchmarkColumns(NamedTuple):
    kind: str
    words: Sequence[int]
    group: int | None = None
    rating: int | None = None


@dataclass
class _Column:
    index: int
    title: str
    cells: list[str]

    def match_fraction(self, pattern: re.Pattern[str]) -> float:
        return sum(bool(pattern.fullmatch(cell)) for cell in self.cells) / len(self.cells)

    @property
    def is_numeric(self) -> bool:
        return 2 * sum(map(is_number, self.cells)) >= len(self.cells)

    @property
    def is_row_index(self) -> bool:
        steps = {int(cell) - row if cell.isdecimal() else -1 for row, cell in enumerate(self.cells)}
        return self.title in ("id", "index") or (steps in ({0}, {1}) and not self.title)

    @property
    def distinct_count(self) -> int:
        return len(set(self.cells))


def is_annotation(row: Row) -> bool:
    """Whether `row` is a section title, as in Google's analogies, or a comment."""
    return row.cells[0].startswith(":") or row.is_comment


def is_header(row: Row, rows_below: Sequence[Row]) -> bool:
    """Whether `row` has known titles, or any titles directly above the first rated row."""
    below = [other for other in rows_below if not is_annotation(other)]
    if is_annotation(row):
        return False
    keys = list(map(normalize_title, row.cells[: row.width]))
    title_count = sum(bool(_WORD_TITLE.fullmatch(k) or _GROUP_TITLE.fullmatch(k)) for k in keys)
    width, is_lettered = find_modal_width(below), {*keys} >= {*_LETTERS}
    if not _has_ratings(below):
        is_named = 2 * title_count >= max(len(keys), 4) and not _is_data(row, below)
        return len(keys) >= width and (is_named or is_lettered)
    # The header may number the raters, or omit the title of the row numbers.
    is_complete = len(keys) >= width or title_count == len(keys) == width - 1
    if (title_count >= 2 or is_lettered) and is_complete:
        return len(keys) > 3 or not _is_rated(row)
    is_above_data = _is_rated(below[0]) and len(keys) >= min(width, below[0].width)
    return is_above_data and not _is_rated(row) and not _is_rating_invalid(row, below[0])


def is_category_header(row: Row, words: Sequence[str]) -> bool:
    if any(_CATEGORY_TITLE.fullmatch(normalize_title(cell)) for cell in row.cells):
        return True
    is_capitalized = all(cell[0].isupper() for cell in row.cells if cell)
    return is_capitalized and not any(word[0].isupper() for word in words)


def find_first_record(rows: Sequence[Row]) -> int:
    """Return the index of the first of `rows` that is data, even if invalid, and not a title."""
    width, has_ratings = find_modal_width(rows), _has_ratings(rows)
    for index, row in enumerate(rows):
        below = rows[index + 1 : index + 3]
        if has_ratings:
            is_data = _is_rated(row) or (below and _is_rating_invalid(row, below[0]))
        else:
            has_same_group = [other.cells[-1] for other in below] == [row.cells[-1]] * 2
            is_data = row.width == width or (row.width > 1 and has_same_group)
        if is_data:
            return index
    return len(rows)


def _is_rated(row: Row) -> bool:
    return row.width > 2 and any(map(is_number, row.cells))


def _has_ratings(rows: Sequence[Row]) -> bool:
    return 2 * sum(map(_is_rated, rows)) > len(rows)


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether the cells of `row` that could be titles, such as "noun" and "class", are data."""
    keys = list(map(normalize_title, row.cells))
    if any(_NUMBERED_TITLE.fullmatch(key) for key in keys):
        return False
    others = [other for other in below if other.cells != row.cells and other.width == row.width]
    groups = [index for index, key in enumerate(keys) if _GROUP_TITLE.fullmatch(key)]
    if row.width >= 4 and not groups:
        return True
    return any(other.cells[index] == row.cells[index] for other in others for index in groups)


def _is_rating_invalid(row: Row, next_row: Row) -> bool:
    """Whether `row` is data with an invalid rating, rather than a title or a header."""
    numeric = [index for index, cell in enumerate(next_row.cells) if index >= 2 and is_number(cell)]
    if not numeric or row.width < numeric[0] or row.line + 1 != next_row.line:
        return False
    return bool(_INVALID_RATING.fullmatch(row.get_cell(numeric[0])))


def find_columns(header: Sequence[str], rows: Sequence[Row]) -> BenchmarkColumns:
    titles = [*map(normalize_title, header)] or [""] * find_modal_width(rows)
    candidates = [
        _Column(index, title, [cell for row in rows if (cell := row.get_cell(index))])
        for index, title in enumerate(titles)
    ]
    filled = [column for column in candidates if 2 * len(column.cells) >= len(rows) > 0]
    texts = [column for column in filled if not column.is_numeric]
    if not header and any(column.match_fraction(_CONLL_CELL) > 0.7 for column in texts):
        hint = "Save it tab-separated and unquoted, with the tag after the word."
        raise UnknownLayoutError(f"looks like tagged text. {hint}")
    second_word = texts[1].index if len(texts) > 1 else len(titles)
    numbers = [column for column in filled if column.is_numeric]
    ratings = [c for c in numbers if c.index > second_word and not (header and c.is_row_index)]
    ratings += [c for c in numbers if c.index < second_word and _RATING_TITLE.fullmatch(c.title)]
    rating = _select_rating(ratings, header) if ratings and len(texts) > 1 else None
    if columns := _match_titles(texts, rating):
        return columns
    is_regular = ratings or 5 * sum(row.width == len(titles) for row in rows) >= 3 * len(rows)
    # If only word1 is filled, no other column, such as a part of speech, substitutes for word2.
    word_count = sum(bool(_NUMBERED_TITLE.fullmatch(column.title)) for column in texts)
    if is_regular and word_count not in (1, 3) and (columns := _infer_columns(texts, rating)):
        if columns.kind == Analogy.kind and not header and columns.group == texts[0].index:
            # The rows may be reversed.
            raise UnknownLayoutError(
                f"has five columns and no header, and the first ({texts[0].cells[0]!r:.40}) looks "
                "like the section, so the order of the words is not known. Add a header that "
                "names the columns, as in: section a b c d"
            )
        return columns
    summary = f"rows such as {' | '.join(rows[0].cells)!r:.80}" if rows else "no rows of data"
    raise UnknownLayoutError(
        f"has {summary}, so it is no benchmark. Give two words and a number on each line, a word "
        "and its category, or four words; or CoNLL-U, CoNLL columns, SQuAD's JSON or GAP."
    )


def _match_titles(texts: Sequence[_Column], rating: int | None) -> BenchmarkColumns | None:
    named = [column for column in texts if _WORD_TITLE.fullmatch(column.title)]
    named.sort(key=lambda column: (column.title in ("target", "answer"), column.title))
    if {*_LETTERS} <= (lettered := {column.title: column for column in texts}).keys():
        named = [lettered[letter] for letter in _LETTERS]
    words = [column.index for column in named]
    group = next((column for column in texts if _GROUP_TITLE.fullmatch(column.title)), None)
    if len(words) == 2 and group and group.match_fraction(RELATION) == 1:
        kind = PROTOTYPES if rating is None else Relations.kind
        return BenchmarkColumns(kind, words, group.index, rating)
    if len(words) == 2 and rating is not None:
        return BenchmarkColumns(Similarity.kind, words, None, rating)
    if len(words) == 4:
        others = [column for column in texts if column.index not in words]
        group = group or (others[0] if len(others) == 1 else None)
        return BenchmarkColumns(Analogy.kind, words, group.index if group else None)
    if len(words) == 1 and group:
        return BenchmarkColumns(Categorization.kind, words, group.index)
    return None


def _infer_columns(texts: Sequence[_Column], rating: int | None) -> BenchmarkColumns | None:
    indices = [column.index for column in texts]
    if len(texts) >= 3 and 2 * texts[0].match_fraction(RELATION) > 1:
        kind = PROTOTYPES if rating is None else Relations.kind
        return BenchmarkColumns(kind, indices[1:3], indices[0], rating)
    if rating is not None:
        # A word column has more distinct values than a part-of-speech column.
        before = [column for column in texts if column.index < rating]
        ranked = sorted(before if len(before) > 1 else texts, key=lambda c: -c.distinct_count)
        words = sorted(column.index for column in ranked[:2])
        return BenchmarkColumns(Similarity.kind, words, None, rating)
    if len(texts) == 4 and texts[2].match_fraction(_BLESS_RELATION) == 1:
        return BenchmarkColumns(Categorization.kind, indices[:1], indices[1])
    # The pairs in SemEval's other files are not words.
    if len(texts) not in (2, 4, 5) or all(":" in cell for cell in texts[0].cells):
        return None
    if len(texts) == 4:
        return BenchmarkColumns(Analogy.kind, indices)
    first, *_, last = texts
    is_disjoint = len(texts) == 2 or set(first.cells).isdisjoint(texts[1].cells + texts[2].cells)
    group = (first if is_disjoint and first.distinct_count < last.distinct_count else last).index
    kind = Categorization.kind if len(texts) == 2 else Analogy.kind
    return BenchmarkColumns(kind, [index for index in indices if index != group], group)


def _select_rating(numeric: Sequence[_Column], header: Sequence[str]) -> int:
    if not header or len(numeric) == 1:
        return numeric[0].index
    for column in numeric:
        if _RATING_TITLE.fullmatch(column.title):
            return column.index
    titles = ", ".join(repr(header[column.index]) for column in numeric)
    raise InputError(f"has several columns of numbers: {titles}. Name one 'score'.")
