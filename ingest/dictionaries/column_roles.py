"""The role of each column in a dictionary table, with or without a header."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ingest.dictionaries.relations import Relation, parse_relation
from ingest.formats.rows import Row, is_number, normalize_title, parse_finite
from ingest.formats.table_detection import Table, TableSpec

# In order of priority: a "source" column beside a "word" column is its provenance.
_HEADWORDS = (
    "word words term terms headword lemma entry canonical preferred preferredterm keyword concept "
    "wort begriff mot palabra palavra parola słowo слово термін термин source from src left"
)
_TERMS = re.compile(
    r"(?:word|term|lemma)(?:\d+|[ab])|target|to|dst|right|(?:variant|alternative)s?\d*|alias(?:es)?"
)
_RELATION = re.compile(r"(?:rel|relation|relationship|link)(?:type)?|type|kind")
_WEIGHT = re.compile(r"weight|score|strength|confidence|similarity")
_GROUP = re.compile(r"(?:group|synset|sense|set|cluster|concept)(?:id)?|id")
# Relation names that are unlikely to be terms, unlike "same", "parent" or "ant".
_TECHNICAL_NAME = re.compile(r"(?i)n[iíy]m|н[иі]м|^(?:related|broader|narrower)")
# Flags and parts of speech, which do not recur in a column of synonyms.
_LABEL = re.compile(r"(?i)[!-~]|yes|no|true|false|noun|verb|adj(?:ective)?|adv(?:erb)?|nn|vb|jj")
_MIN_SAMPLE_ROWS = 10
_MAX_LABELS = 10


@dataclass
class ColumnRoles:
    """Column indices by role. `terms` maps an index to the relation that its title names, if any.

    With no `headword`, the terms of a row, or of the rows that share a `group`, are one sense.
    `may_be_terms` is set if the `relation` column was inferred only from its low cardinality.
    """

    header: Row | None = None
    headword: int | None = None
    terms: dict[int, Relation | None] = field(default_factory=dict)
    lists: set[int] = field(default_factory=set)
    relation: int | None = None
    weight: int | None = None
    group: int | None = None
    may_be_terms: bool = False


class _ColumnSample:
    """The nonempty cells of each column. `row_count` counts the rows that have several."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.cells: dict[int, list[str]] = defaultdict(list)
        self.row_count = 0
        for row in rows:
            filled = [(index, cell) for index, cell in enumerate(row.cells) if cell]
            self.row_count += len(filled) > 1
            for index, cell in filled:
                self.cells[index].append(cell)

    def has_majority(self, index: int, predicate: Callable[[str], object], total: int = 0) -> bool:
        """Whether most of a column's nonempty cells, and of `total`, satisfy `predicate`."""
        cells = self.cells[index]
        return 2 * sum(bool(predicate(cell)) for cell in cells) > max(len(cells), total)

    def has_numbers(self, index: int) -> bool:
        return self.has_majority(index, lambda cell: parse_finite(cell) is not None, self.row_count)

    def has_relations(self, index: int) -> bool:
        """A single "ant" or "parent" is a term, but a column of such names holds relations."""
        predicate = is_relation_term if self.row_count < 3 else _is_relation
        return self.has_majority(index, predicate, self.row_count)

    def is_categorical(self, index: int) -> bool:
        """Whether a long column has few distinct values, which may be unknown labels."""
        cells = self.cells[index]
        is_long = len(cells) >= _MIN_SAMPLE_ROWS
        return is_long and len(set(cells)) <= min(len(cells) / 4, _MAX_LABELS)

    def has_labels(self, index: int) -> bool:
        has_relation = any(map(is_relation_term, self.cells[index]))
        return has_relation or self.has_majority(index, _LABEL.fullmatch)


def find_column_roles(table: Table, rows: Sequence[Row]) -> ColumnRoles:
    """Assign roles by the header of `table`, or else by the content of its data `rows`."""
    columns = _ColumnSample(rows)
    roles = (table.header and _match_titles(table.header, table.sample)) or _infer_roles(columns)
    for index in roles.terms:
        is_plural = roles.header and roles.header.cells[index].lower().endswith("s")
        if is_plural or columns.has_majority(index, lambda cell: "," in cell):
            roles.lists.add(index)
    return roles


def is_comment(row: Row) -> bool:
    """Unlike `Row.is_comment`, false if the first cell is the term "#"."""
    return row.cells[0].startswith("# ")


def is_relation_term(cell: str) -> bool:
    return _TECHNICAL_NAME.search(cell) is not None and _is_relation(cell)


def _is_relation(cell: str) -> bool:
    return parse_relation(cell) is not None


def _match_titles(header: Row, rows_below: Sequence[Row]) -> ColumnRoles | None:
    """Return the roles that the cells of `header` name, or None if they are not titles."""
    if is_comment(header):
        return None
    body = _ColumnSample([row for row in rows_below if not is_comment(row)])
    keys = list(map(normalize_title, header.cells))
    roles = ColumnRoles(header)
    roles.headword = next((keys.index(key) for key in _HEADWORDS.split() if key in keys), None)
    unknown = []
    for index, key in enumerate(keys):
        relation = parse_relation(header.cells[index].replace("(s)", "s").rstrip("0123456789"))
        if index == roles.headword:
            continue
        if _RELATION.fullmatch(key):
            roles.relation = index
        elif _WEIGHT.fullmatch(key):
            roles.weight = index
        elif _GROUP.fullmatch(key):
            roles.group = index
        elif body.has_relations(index):
            unknown.append(index)
        elif relation is not None or _TERMS.fullmatch(key):
            roles.terms[index] = relation
        elif key:
            unknown.append(index)
    if roles.relation is None:
        roles.relation = next((index for index in unknown if body.has_relations(index)), None)
    unknown = [index for index in unknown if index != roles.relation]
    technical = [index for index in roles.terms if is_relation_term(header.cells[index])]
    if roles.headword is None and technical and technical[0] - 1 in unknown[:1]:
        # A title in any language, before a column of synonyms or antonyms.
        roles.headword = unknown[0] if body.cells[technical[0]] else None
    only_grouped = not roles.terms and roles.relation is None and roles.group is not None
    if roles.headword is not None and only_grouped:
        return ColumnRoles(header, terms={roles.headword: None}, group=roles.group)
    only_related = not roles.terms and roles.relation is not None
    if roles.headword is not None and only_related and unknown:
        roles.terms = {unknown[0]: None}
    roles.group = None
    if roles.headword is None and len(set(roles.terms.values())) > 1:
        roles.headword = min(roles.terms)
        del roles.terms[roles.headword]
    has_words = roles.terms or roles.headword is not None
    has_relations = roles.relation is not None and body.has_relations(roles.relation)
    has_weights = roles.weight is not None and body.has_numbers(roles.weight)
    if len(keys) == 2 and has_words and (has_relations or has_weights):
        # One column of words beside their weights or relations, which the reader rejects.
        return ColumnRoles(header)
    is_complete = len(roles.terms) >= (2 if roles.headword is None else 1)
    return roles if is_complete or (technical and len(keys) == 1) else None


def _infer_roles(columns: _ColumnSample) -> ColumnRoles:
    roles = ColumnRoles()
    filled = sorted(columns.cells)
    # Groups vary in length, unlike the rows of a table.
    is_uniform = all(len(columns.cells[index]) >= columns.row_count for index in filled)
    for order, index in enumerate(filled):
        is_numeric = columns.has_numbers(index)
        is_categorical = order >= 2 and columns.is_categorical(index)
        if is_numeric and order == 0:
            roles.group = index
        elif is_numeric and order >= 2:
            roles.weight = index
        elif len(filled) > 2 and (
            columns.has_relations(index) or (is_categorical and columns.has_labels(index))
        ):
            roles.relation, roles.may_be_terms = index, False
        elif is_categorical and is_uniform:
            roles.may_be_terms = roles.may_be_terms or roles.relation is None
            roles.relation = index
        else:
            roles.terms[index] = None
    if roles.group is not None:
        numbers = columns.cells[roles.group]
        if len(roles.terms) > 1:
            roles.group = None
        elif len(set(numbers)) == len(numbers):
            # Unique numbers are terms, not group ids, as in "1,one".
            roles.terms, roles.group = {roles.group: None, **roles.terms}, None
    return roles


TABLE_SPEC = TableSpec(
    _match_titles, is_ragged=True, is_value=lambda cell: is_number(cell) or _is_relation(cell)
)
