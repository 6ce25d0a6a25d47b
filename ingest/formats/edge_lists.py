"""Readers of raw edges from tables and GraphML."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from typing import NamedTuple

from graphstore.errors import InputError, format_list
from graphstore.exports.edges import COLUMNS
from graphstore.exports.spreadsheet import unescape_cell
from ingest.formats.files import decode_prefix
from ingest.formats.rows import SCHEMA_LINE, Row, is_number, normalize_title, parse_number
from ingest.formats.table_detection import MAX_TITLE_LINES, Table, TableSpec, read_tables
from ingest.formats.xml_files import Element, read_elements

_STEMS = ("word", "term", "token", "node", "item", "w")
_ENDPOINT_NAMES = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("start", "end"),
    ("head", "tail"),
    ("left", "right"),
    ("word", "context"),
    ("word", "neighbor"),
    ("u", "v"),
    *((f"{stem}1", f"{stem}2") for stem in _STEMS),
    *((f"{stem}a", f"{stem}b") for stem in _STEMS),
)
_WEIGHT_NAMES = ("weight", "weights", "count", "frequency", "freq", "value", "score", "n", "w")
_NON_WEIGHT_NAMES = ("", "id", "index", "key", "label", "unnamed0")
_WORD_ATTRIBUTES = ("text", "word", "label", "name")


class Edge(NamedTuple):
    """An unparsed edge. `weight` and `relation` are "" if the file has none."""

    line: int
    source: str
    target: str
    weight: str
    relation: str


@dataclass(frozen=True)
class EdgeColumns:
    """The column names that the user specified. `weight=""` means an unweighted graph."""

    source: str | None
    target: str | None
    weight: str | None

    def is_header(self, row: Row, rows_below: Sequence[Row]) -> bool:
        is_edge = not (self.source or self.target) and any(map(is_number, row.cells))
        return not is_edge and self.find_endpoints(row) is not None

    def find_endpoints(self, header: Row) -> tuple[int, int] | None:
        keys = list(map(normalize_title, header.cells))
        for default_source, default_target in _ENDPOINT_NAMES:
            source = normalize_title(self.source or default_source)
            target = normalize_title(self.target or default_target)
            if source in keys and target in keys:
                return keys.index(source), keys.index(target)
        return None

    def select_weight(self, numeric: Sequence[str], names: Sequence[str]) -> str | None:
        """Return the weight column among `names`; raise if a `numeric` one would be ignored."""
        keys = {normalize_title(name): name for name in reversed(names)}
        if self.weight == "":
            return None
        for key in [normalize_title(self.weight)] if self.weight else _WEIGHT_NAMES:
            if key in keys:
                return keys[key]
        if self.weight:
            actual = ", ".join(map(repr, names)) or "none"
            raise InputError(f"has no weight {self.weight!r}. Found: {actual}.")
        for name in numeric:
            if normalize_title(name) not in _NON_WEIGHT_NAMES:
                problem = f"the numeric column {name!r} has no standard name for a weight"
                hint = f"`weight_column={name!r}`, or `weight_column=''` for an unweighted graph"
                raise InputError(f"{problem}. Pass {hint}.")
        return None


def read_edges(
    stream: io.BufferedReader, columns: EdgeColumns, encoding: str | None
) -> Iterator[Edge]:
    """Yield the edges of a table or of a GraphML file."""
    # A table can start with a token such as <unk> or <s>.
    if decode_prefix(stream.peek()).lstrip().startswith(("<?xml", "<graphml", "<!--", "<!DOCTYPE")):
        return _read_graphml(stream, columns)
    requires_header = bool(columns.source or columns.target)
    spec = TableSpec(columns.is_header, requires_header, allows_spaces=True, max_text_cells=2)
    return _read_table(_select_table(read_tables(stream, spec, encoding)), columns)


def _select_table(tables: Sequence[Table]) -> Table:
    """Select the sheet of edges. A workbook may also have a sheet of nodes, or of notes."""
    matches = [table for table in tables if table.header]
    matches = matches or [table for table in tables if any(row.width > 1 for row in table.sample)]
    if len(matches) > 1:
        names = format_list([repr(table.sheet) for table in matches])
        raise InputError(f"may have edges on several sheets: {names}. Hide all but one.")
    return matches[0] if matches else tables[0] if tables else Table(None, iter(()), ())


def _read_table(table: Table, columns: EdgeColumns) -> Iterator[Edge]:
    header, rows, is_escaped = table.header, table.rows, False
    if header and (endpoints := columns.find_endpoints(header)):
        others = {name: index for index, name in enumerate(header.cells) if index not in endpoints}
        numeric = [name for name, index in others.items() if _has_numbers(table.sample, index)]
        name = columns.select_weight(numeric, list(others))
        keys = list(map(normalize_title, header.cells))
        relation = keys.index("relation") if "relation" in keys else None
        indices, width = (*endpoints, None if name is None else others[name], relation), len(keys)
        # The CSV of `export graph` has an apostrophe before a word that looks like a formula.
        is_escaped = header.line != SCHEMA_LINE and {*keys} >= {*map(normalize_title, COLUMNS)}
    else:
        sample = list(dropwhile(_is_title, islice(rows, MAX_TITLE_LINES + 1)))
        if not sample:
            raise InputError("does not start with two words, separated by a delimiter.")
        _check_headerless(header or sample[0], columns)
        rows = chain(sample, rows)
        indices, width = (0, 1, None if columns.weight == "" else 2, None), 3
    for row in rows:
        if any(row.cells[width:]):
            problem = f"has {len(row.cells)} cells instead of {width}"
            message = f"{problem}. Quote a cell that contains the delimiter."
            raise InputError(message, line=row.line)
        cells = map(row.get_cell, indices)
        yield Edge(row.line, *(map(unescape_cell, cells) if is_escaped else cells))


def _is_title(row: Row) -> bool:
    """Whether `row` is a single cell, or a comment rather than a weighted edge from "#"."""
    is_edge = len(row.cells) == 3 and parse_number(row.cells[2]) is not None
    return not is_edge if row.is_comment else row.is_single_cell


def _has_numbers(rows: Sequence[Row], index: int) -> bool:
    return any(parse_number(row.get_cell(index)) is not None for row in rows)


def _check_headerless(first: Row, columns: EdgeColumns) -> None:
    line, cells = first
    has_third_word = line != SCHEMA_LINE and any(cells[2:3]) and parse_number(cells[2]) is None
    is_word_missing = len(cells) == 2 and normalize_title(cells[1]) == "weight"
    is_explicit = columns.source or columns.target or columns.weight
    if is_explicit or any(cells[3:]) or has_third_word or is_word_missing:
        row = ", ".join(repr(cell[:40]) for cell in cells[:12])
        problem = f"{row} is neither a header with the expected columns nor two words and a weight"
        hint = "Correct it, or pass `source_column=`, `target_column=` and `weight_column=`."
        raise InputError(f"{problem}. {hint}", line=line or None)


def _read_graphml(stream: io.BufferedReader, columns: EdgeColumns) -> Iterator[Edge]:
    keys: dict[str, dict[str, Element]] = {"node": {}, "edge": {}}
    words: dict[str, str] = {}
    edges: list[Edge] = []
    for element in read_elements(stream, {"key", "node", "edge", "hyperedge"}):
        if element.tag == "key":
            name = element.attributes.get("attr.name") or element["id"]
            for kind, kind_keys in keys.items():
                if element.attributes.get("for", "all") in (kind, "all"):
                    kind_keys[name] = element
        elif element.tag == "node":
            if not words:
                node_keys = {normalize_title(name): key for name, key in keys["node"].items()}
                word_keys = [node_keys[name] for name in _WORD_ATTRIBUTES if name in node_keys]
            node = element["id"]
            words[node] = next(filter(None, (_get_data(element, key) for key in word_keys)), node)
        elif element.tag == "edge":
            if not edges:
                numeric = [name for name, key in keys["edge"].items() if _is_numeric(key)]
                names = columns.select_weight(numeric, list(keys["edge"])) or "", "relation"
            data = (_get_data(element, keys["edge"].get(name)) for name in names)
            edges.append(Edge(element.line, element["source"], element["target"], *data))
        else:
            raise element.make_error("is not supported. Write it as edges between pairs.")
    for line, source, target, weight, relation in edges:
        for node in (source, target):
            if node not in words:
                raise InputError(f"the edge's node {node!r} is not in the file. Add it.", line=line)
        yield Edge(line, words[source], words[target], weight, relation)


def _is_numeric(key: Element) -> bool:
    return key.attributes.get("attr.type") in ("int", "long", "float", "double")


def _get_data(element: Element, key: Element | None) -> str:
    """Return the value of `element` for `key`, or else the default of `key`."""
    if key is None:
        return ""
    for child in element.children:
        if child.tag == "data" and child.attributes.get("key") == key.attributes.get("id"):
            return child.text.strip()
    return next((child.text.strip() for child in key.find_all("default")), "")
