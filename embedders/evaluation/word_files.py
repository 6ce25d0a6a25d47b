"""Readers of word benchmarks in their published formats."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from embedders.evaluation import benchmark_columns as layout
from embedders.evaluation.benchmark_columns import PROTOTYPES, UnknownLayoutError, is_annotation
from embedders.evaluation.word_tests import Analogy, Categorization, Item, Relations, Similarity
from graphstore.errors import InputError
from ingest.formats.files import decode_lines, open_bytes, read_lines
from ingest.formats.rows import Row, find_modal_width, is_number, parse_finite, parse_number
from ingest.formats.table_detection import Table, TableSpec, read_tables, split_table
from ingest.formats.workbooks import is_zip

MAX_CATEGORIZED = 5000
SAMPLE_LINES = 200
_MAX_NOTE_ROWS = 10
_SPEC = TableSpec(layout.is_header, allows_any_titles=True, allows_spaces=True)

_FIELDS = {
    Similarity.kind: "two words and a number",
    Categorization.kind: "a word and its category",
    Analogy.kind: "four words",
    Relations.kind: "a relation, two words and a number",
    PROTOTYPES: "a relation and two words",
}
_GOLD_RATING = re.compile(r'\s*(-?[\d.]+)\s+"([^":]+):([^":]+)"\s*')
_PARADIGMS = re.compile(r"\s*(\d+), *([a-z]),[^:]*,([^,:]+:.*)\s*")
_PART_OF_SPEECH = re.compile(r".+-[nvjar]")


class WordFile(NamedTuple):
    kind: str
    items: list[Item]


def read_word_file(path: Path, *, encoding: str | None = None) -> WordFile:
    """Read rated pairs, categories, analogies, or SemEval's ratings or prototypes from `path`."""
    with open_bytes(path) as stream:
        if is_zip(stream.peek()):
            return _read_table(_concatenate_sheets(read_tables(stream, _SPEC)))
        lines = decode_lines(stream, encoding=encoding)
        sample = list(islice(lines, SAMPLE_LINES))
        # Blank out comments, so that line numbers are preserved.
        uncommented: Iterable[str] = (
            "\n" if line.startswith("# ") else line for line in chain(sample, lines)
        )
        if any(map(_GOLD_RATING.fullmatch, sample)):
            return WordFile(Relations.kind, list(_read_gold_ratings(uncommented, path.stem)))
        if any(map(_PARADIGMS.fullmatch, sample)):
            return WordFile(PROTOTYPES, list(_read_paradigms(uncommented)))
        if path.suffix == ".answers" and path.with_suffix(".questions").exists():
            raise UnknownLayoutError("holds the answers of the .questions beside it.")
        if path.suffix == ".questions" and path.with_suffix(".answers").exists():
            uncommented = _join_answers(list(uncommented), path.with_suffix(".answers"), encoding)
        return _read_table(split_table(uncommented, _SPEC))


def _concatenate_sheets(sheets: Sequence[Table]) -> Table:
    """Join a table that may span several `sheets`, skipping sheets of notes."""
    samples = [sheet.sample for sheet in sheets]
    largest = max(samples, key=lambda rows: sum(row.width - 1 for row in rows), default=[])
    selected = []
    for sheet in sheets:
        width = find_modal_width(sheet.sample)
        if width == find_modal_width(largest) or (width > 1 and len(sheet.sample) > _MAX_NOTE_ROWS):
            selected.append(sheet)
    header = selected[0].header if selected else None
    return Table(header, chain.from_iterable(sheet.rows for sheet in selected), largest)


def _read_gold_ratings(lines: Iterable[str], name: str) -> Iterator[Item]:
    relation = layout.RELATION.findall(name.lower())
    if not relation:
        raise UnknownLayoutError("lacks its relation's name, as in GoldRatings-1a.txt.")
    for line_number, line in enumerate(lines, 1):
        if (match := _GOLD_RATING.fullmatch(line)) and parse_number(match[1]) is not None:
            yield Item((match[2], match[3]), relation[-1], float(match[1]))
        elif line.strip() and not line.startswith("#"):
            message = f'has {line.strip()!r:.80}; write a rating and a pair: 56.0 "tool:saw".'
            raise InputError(message, line=line_number)


def _read_paradigms(lines: Iterable[str]) -> Iterator[Item]:
    for match in filter(None, map(_PARADIGMS.fullmatch, lines)):
        for first, second in re.findall(r"([^,:]+):([^,:]+)", match[3]):
            yield Item((first.strip(), second.strip()), match[1] + match[2])


def _join_answers(questions: list[str], path: Path, encoding: str | None) -> Iterator[str]:
    """Join MSR's `a b c` lines in `questions` with the `section d` lines of the file `path`."""
    prompts = [line.split() for line in questions if line.strip()]
    answers = [line.split() for line in read_lines(path, encoding=encoding) if line.strip()]
    if len(prompts) != len(answers):
        raise InputError(f"has {len(answers):,} answers to {len(prompts):,} questions.", path=path)
    return (" ".join([*q, *a[::-1]]) + "\n" for q, a in zip(prompts, answers, strict=True))


def _read_table(table: Table) -> WordFile:
    rows = (Row(row.line, row.cells[: row.width]) for row in table.rows)
    try:
        sample = list(islice(rows, SAMPLE_LINES))
    except InputError as error:
        raise UnknownLayoutError(str(error), line=error.line) from error
    records = [row for row in sample if not is_annotation(row)]
    header = table.header.cells[: table.header.width] if table.header else ()
    if not header:
        records = records[layout.find_first_record(records) :]
    elif records and len(header) == find_modal_width(records) - 1:
        # The untitled column of row numbers is the first or the last.
        header = ("", *header) if is_number(records[0].cells[0]) else (*header, "")
    columns = layout.find_columns(header, records)
    first = sample.index(records[0])
    body = [*filter(is_annotation, sample[:first]), *sample[first:], *rows]
    items = _parse_items(body, columns, len(header) or find_modal_width(records))
    if all(_PART_OF_SPEECH.fullmatch(word) for item in items for word in item.words):
        items = [item._replace(words=tuple(word[:-2] for word in item.words)) for item in items]
    if columns.kind == Categorization.kind:
        items = _check_categories(items, None if header else sample[first])
    return WordFile(columns.kind, items)


def _parse_items(rows: Sequence[Row], columns: layout.BenchmarkColumns, width: int) -> list[Item]:
    _, words, group, rating = columns
    required = [index for index in (*words, group, rating) if index is not None]
    # Read 1,234 as a fraction only if another rating has an unambiguous decimal comma.
    ratings = [row.cells[rating] for row in rows if rating is not None and rating < len(row.cells)]
    is_decimal = any("," in cell and parse_number(cell) is not None for cell in ratings)
    items, section = [], ""
    for row in rows:
        if is_annotation(row):
            if row.cells[0].startswith(":"):
                section = " ".join(row.cells).lstrip(": ")
            continue
        cells = row.cells + ("",) * width
        # The common distribution of BLESS pads each category with a row that has no word.
        if columns.kind == Categorization.kind and not cells[words[0]]:
            continue
        value = 0.0 if rating is None else parse_finite(cells[rating], decimal_comma=is_decimal)
        # Rare Words lists a variable number of individual ratings after their mean.
        too_long = len(row.cells) > width and rating in (None, width - 1)
        if value is None or too_long or not all(cells[index] for index in required):
            problem = f"has {' | '.join(row.cells)!r:.100} instead of {_FIELDS[columns.kind]}"
            raise InputError(f"{problem}. Correct the row, or delete it.", line=row.line)
        label = section if group is None else normalize("NFKC", cells[group]).lower().rstrip(".")
        items.append(Item(tuple(cells[index] for index in words), label, value))
    return items


def _check_categories(items: list[Item], first: Row | None) -> list[Item]:
    """Deduplicate and validate `items`. `first` is the first row, if no header was detected."""
    items = list(dict.fromkeys(items))
    sizes = Counter(item.group for item in items)
    # An undetected header, in any language, would form a category of one word.
    if first and len(items) > len(sizes) > 2 and sizes[items[0].group] == 1:
        if layout.is_category_header(first, [item.words[0] for item in items[1:]]):
            del sizes[items.pop(0).group]
        elif list(sizes.values()).count(1) == 1:
            problem = f"{items[0].words[0]!r:.60} is the only word of {items[0].group!r:.60}"
            hint = "Start the file with the header word,category."
            raise InputError(f"{problem}, so this row may be a header. {hint}", line=first.line)
    if not 2 <= len(sizes) < len(items):
        hint = "Categorization needs two categories or more, with several words each."
        raise UnknownLayoutError(f"has {len(items):,} word(s) in {len(sizes):,} categories. {hint}")
    if len(items) > MAX_CATEGORIZED:
        limit = f"keep at most {MAX_CATEGORIZED:,}"
        raise InputError(f"has {len(items):,} words to categorize; {limit}.")
    return items
