"""Pairs or groups in CSV, TSV, Parquet or xlsx, with an optional relation and weight."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from graphstore.errors import InputError
from ingest.dictionaries import column_roles
from ingest.dictionaries.annotations import parse_term
from ingest.dictionaries.builder import Builder
from ingest.dictionaries.column_roles import TABLE_SPEC, ColumnRoles, find_column_roles
from ingest.dictionaries.dictionary_file import DictionaryFile
from ingest.dictionaries.relations import RELATION_NAMES, Relation, parse_relation
from ingest.formats.files import get_content_suffix
from ingest.formats.parquet_files import is_parquet
from ingest.formats.rows import Row, parse_number
from ingest.formats.table_detection import read_tables, split_table
from ingest.formats.workbooks import is_zip

NAMES_RELATIONS = False

# A cell of sentence length indicates a table of other data, such as documents.
MAX_TERM_WORDS = 20

_SEPARATOR = re.compile(r"[;|\n]")
_LIST_SEPARATOR = re.compile(r"[;|\n]|,(?!\d)")
_QUOTED_ROW = re.compile(r'"[^"]*"(?:[,;] *"[^"]*")*[,;]*')
_MAX_WEIGHT = float(np.finfo(np.float32).max)


def recognizes(file: DictionaryFile) -> bool:
    if is_zip(file.prefix) or is_parquet(file.prefix):
        return True
    if not file.sample or any("=>" in line for line in file.sample):
        return False
    if get_content_suffix(file.path) in (".csv", ".tsv") or file.is_term_list("\t"):
        return True
    # Only a CSV writer quotes every cell.
    if file.has_majority(_QUOTED_ROW.fullmatch) and file.is_term_list("[,;]"):
        return True
    table = split_table((f"{line}\n" for line in file.sample), TABLE_SPEC)
    try:
        roles = find_column_roles(table, list(table.rows))
    except InputError:
        return False
    relation = None if roles.may_be_terms else roles.relation
    return (roles.header, relation, roles.weight) != (None, None, None)


def read(file: DictionaryFile, builder: Builder) -> None:
    tables = read_tables(file.stream, TABLE_SPEC, file.encoding)
    has_header = any(table.header for table in tables)
    for table in tables:
        rows = [row for row in table.rows if not column_roles.is_comment(row)]
        if has_header and table.header is None and parse_relation(table.sheet) is None:
            builder.skipped["rows on sheets with no header"] += len(rows)
        else:
            _TableReader(file, table.sheet, find_column_roles(table, rows), builder).read_rows(rows)


@dataclass(frozen=True)
class _TableReader:
    file: DictionaryFile
    sheet: str
    roles: ColumnRoles
    builder: Builder

    def read_rows(self, rows: list[Row]) -> None:
        roles, builder = self.roles, self.builder
        if roles.header and not roles.terms:
            titles = ", ".join(repr(title[:40]) for title in roles.header.cells)
            message = f"the header {titles} lacks a column of words. Give each row two words."
            raise self._make_error(message, roles.header)
        used = (roles.headword, roles.relation, roles.weight, roles.group, *roles.terms)
        for index, title in enumerate(roles.header.cells if roles.header else ()):
            if index not in used:
                cell_count = sum(bool(row.get_cell(index)) for row in rows)
                builder.skipped[f"cells of the column {title!r}"] += cell_count
        builder.entries += len(rows)
        groups: dict[str, list[int]] = defaultdict(list)
        for row in rows:
            if roles.group is None:
                self._read_row(row)
            elif name := row.get_cell(roles.group):
                groups[name] += builder.add_words(term for term, _ in self._parse_terms(row))
            else:
                raise self._make_error("the group cell is empty. Fill it in.", row)
        for members in groups.values():
            relation = self.file.get_default_relation(self.sheet)
            builder.add_group(list(dict.fromkeys(members)), relation)

    def _read_row(self, row: Row) -> None:
        builder, terms = self.builder, self._parse_terms(row)
        row_relation, weight = self._parse_relation(row), self._parse_weight(row)
        if row_relation is None and self.roles.header is None and len(terms) > 2:
            # Groups vary in length, so their relation names may be in different columns.
            names = [term for term, _ in terms if column_roles.is_relation_term(term)]
            if len(names) == 1:
                row_relation = parse_relation(names[0])
                terms = [term for term in terms if term[0] != names[0]]
        if weight == 0:
            builder.skipped["rows of weight zero"] += 1
            return
        by_relation: dict[Relation, list[str]] = defaultdict(list)
        headword = row.get_cell(self.roles.headword)
        if self.roles.headword is None and terms:
            headword = terms.pop(0)[0]
        elif terms and not headword:
            raise self._make_error(f"{terms[0][0]!r} has no headword. Fill it in.", row)
        for term, term_relation in terms:
            by_relation[self._resolve_relation(row_relation, term_relation)].append(term)
        head = builder.add_words([_strip_annotation(headword)[0]])
        if not terms:
            builder.skipped["rows with one term"] += 1
        for relation, targets in by_relation.items():
            if self.roles.headword is None and len(by_relation) == 1 and head:
                members = list(dict.fromkeys(head + builder.add_words(targets)))
                builder.add_group(members, relation, weight=weight)
            else:
                builder.add_links(relation, head, builder.add_words(targets), weight=weight)

    def _resolve_relation(
        self, row_relation: Relation | None, term_relation: Relation | None
    ) -> Relation:
        """A row's relation and the user's override a column titled "synonym"."""
        explicit = None if term_relation is Relation.SYNONYM else term_relation
        for relation in (explicit, row_relation, self.file.relation, term_relation):
            if relation is not None:
                return relation
        return self.file.get_default_relation(self.sheet)

    def _parse_terms(self, row: Row) -> list[tuple[str, Relation | None]]:
        roles = self.roles
        indices = {index: index for index in roles.terms}
        if roles.header and any(row.cells[(width := len(roles.header.cells)) :]):
            # An unquoted list extends past the last column.
            if width - 1 not in roles.terms or roles.relation is not None:
                problem = f"has {len(row.cells)} cells where the header has {width}"
                raise self._make_error(f"{problem}. Quote a cell that contains the delimiter.", row)
            indices |= dict.fromkeys(range(width, len(row.cells)), width - 1)
        terms = []
        for index, column in indices.items():
            separator = _LIST_SEPARATOR if column in roles.lists else _SEPARATOR
            for field in filter(None, map(str.strip, separator.split(row.get_cell(index)))):
                term, relation = _strip_annotation(field)
                if len(term.split()) > MAX_TERM_WORDS:
                    problem = f"the term {term[:60]!r} has over {MAX_TERM_WORDS} words"
                    raise self._make_error(f"{problem}. Add a header such as word,synonym.", row)
                terms.append((term, roles.terms[column] if relation is None else relation))
        return terms

    def _parse_relation(self, row: Row) -> Relation | None:
        cell = row.get_cell(self.roles.relation)
        relation = parse_relation(cell) if cell else None
        if cell and relation is None:
            hint = "if the column has other data, rename it"
            if self.roles.header is None:
                hint = "if it is a term, add a header such as word1,word2,word3"
            message = f"{cell[:60]!r} is not a relation. Use {RELATION_NAMES}; {hint}."
            raise self._make_error(message, row)
        return relation

    def _parse_weight(self, row: Row) -> float:
        cell = row.get_cell(self.roles.weight)
        weight = parse_number(cell) if cell else 1.0
        if weight is None or not 0 <= weight <= _MAX_WEIGHT:
            problem = f"the weight {cell[:60]!r} is not a finite number, zero or more"
            raise self._make_error(f"{problem}. For opposites, use the relation antonym.", row)
        return float(np.float32(weight))

    def _make_error(self, message: str, row: Row) -> InputError:
        sheet = f"on the sheet {self.sheet!r}, " if self.sheet else ""
        return self.file.make_error(sheet + message, row.line)


def _strip_annotation(field: str) -> tuple[str, Relation | None]:
    """Remove an annotation, as in "cold (antonym)". Other terms, such as abbreviations, stay."""
    if " (" not in field and ") " not in field:
        return field, None
    term = parse_term(field)
    return term.text, term.relation
