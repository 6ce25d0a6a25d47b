"""CSV output, escaped against spreadsheet formula injection."""

import codecs
import csv
import io
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from graphstore.files.output import Output

if TYPE_CHECKING:
    from graphstore.wordgraph import WordGraph

# Where the list separator is a semicolon or a tab, a spreadsheet starts a cell after those too.
_CELL_START = r"(?:\A|(?<=[;\t\r\n]))"
# Skipping apostrophes escapes an already quoted cell again, so `unescape_cell` is exact.
_FORMULA = r"""(?=['" ]*[-=+@\t\r－＝＋＠])"""
_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")
_NEEDS_ESCAPE = re.compile(_CELL_START + _FORMULA)
_ESCAPE = re.compile(f"{_CELL_START}'{_FORMULA}")


def escape_cell(text: str) -> str:
    """Insert an apostrophe wherever a formula would start. Negative numbers are unchanged."""
    return text if _NUMBER.fullmatch(text) else _NEEDS_ESCAPE.sub("'", text)


def unescape_cell(cell: str) -> str:
    return _ESCAPE.sub("", cell)


def write_rows(rows: Iterable[Iterable[str]], output: Output) -> None:
    # Without the byte-order mark, Excel decodes the file in the system code page.
    with io.TextIOWrapper(output.open(), "utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(escape_cell, row) for row in rows)


def write_graph(graph: "WordGraph", output: Output) -> None:
    from pyarrow.csv import CSVWriter, WriteOptions

    from graphstore.exports.edges import build_edge_table

    table = build_edge_table(graph, list(map(escape_cell, graph.words)))
    with output.open() as file:
        # Without the byte-order mark, Excel decodes the file in the system code page.
        file.write(codecs.BOM_UTF8 + ",".join(table.column_names).encode() + b"\n")
        options = WriteOptions(include_header=False)
        with CSVWriter(file, table.schema, write_options=options) as writer:
            for batch in output.iter_batches("Exporting edges", len(table)):
                writer.write(table[batch])
