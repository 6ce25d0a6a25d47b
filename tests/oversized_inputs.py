"""Files at and beyond the readers' limits. The script reads each and prints the outcome."""

import bz2
import gzip
import io
import json
import lzma
import random
import sys
import zipfile
from functools import partial
from pathlib import Path

import pyarrow
from openpyxl import Workbook
from pyarrow.parquet import write_table
from resource_limits import CpuTimeout, limit_resources

from embedders.classification.dataset import read_texts
from embedders.evaluation.reading import read_tests
from graphstore.errors import LexistackError
from graphstore.text import TextRules
from ingest.corpus.corpora import read_corpus
from ingest.dictionaries import read_dictionary
from ingest.graph_files import read_graph
from ingest.vector_files import read_vectors

MEGABYTE = 1_000_000
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
LAUGHS = f'<!DOCTYPE x [<!ENTITY e0 "laugh">{ENTITIES}]>'


def summarize_corpus(path):
    lengths = [len(content) for _, content in read_corpus(path)]
    return f"{len(lengths)} document(s) of {round(sum(lengths) / MEGABYTE)} million characters"


def tokenize_file(path):
    return " ".join(TextRules().tokenize(path.read_text(encoding="utf-8")))


def load_texts(path):
    return read_texts(path).texts


def load_dictionary(path):
    return read_dictionary(path, TextRules())


def load_graph(path):
    return read_graph(path, TextRules())


def make_long_line(megabytes, prefix=""):
    """Return gzip members with enough random content to stay within MAX_EXPANSION."""
    block = random.Random(0).randbytes(2500).hex().ljust(MEGABYTE - 1, "a") + " "
    return gzip.compress(prefix.encode()) + gzip.compress(block.encode()) * megabytes


def make_workbook(rows, prolog=""):
    template, result = io.BytesIO(), io.BytesIO()
    Workbook().save(template)
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    sheet = f'{prolog}<worksheet xmlns="{namespace}"><sheetData>{rows}</sheetData></worksheet>'
    with (
        zipfile.ZipFile(template) as source,
        zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            target.writestr(name, sheet if name.endswith("sheet1.xml") else source.read(name))
    return result.getvalue()


def make_repetitive_parquet():
    result, table = io.BytesIO(), pyarrow.table({"text": ["a" * 10 * MEGABYTE]})
    write_table(pyarrow.concat_tables([table] * 14), result, 1, compression="zstd")
    return result.getvalue()


def make_bomb_factory(compress):
    return lambda: compress(b"\n" * MEGABYTE) * 10_000


# By file name: the reader, a factory of the content, and a pattern for the result or error.
CASES = {
    "text8": (summarize_corpus, lambda: make_long_line(100), "^1 document.* 100 million"),
    "fil9": (summarize_corpus, lambda: make_long_line(140), "^2 document.* 140 million"),
    "predict.txt": (load_texts, lambda: make_long_line(9000), "line 1: is longer than 134,217,728"),
    "line.jsonl": (
        summarize_corpus,
        lambda: make_long_line(9000, '"a"\n"b"\n"'),
        "line 3: is longer than",
    ),
    "record.json": (
        summarize_corpus,
        lambda: make_long_line(9000, '[\n"a",\n"'),
        "line 3: has a record of",
    ),
    "deep.jsonl": (summarize_corpus, lambda: "[" * MEGABYTE, "line 1: is not valid JSON"),
    "wide.csv": (
        summarize_corpus,
        lambda: "id,text\n" + "," * 20 * MEGABYTE,
        "line 2: .*65,536 cells",
    ),
    "marks.txt": (tokenize_file, lambda: ("a" + "\u0f73" * 60_000 + " b ") * 9, "^(b ){8}b$"),
    "endless.gz": (summarize_corpus, make_bomb_factory(gzip.compress), "500 times its size"),
    "endless.xz": (summarize_corpus, make_bomb_factory(lzma.compress), "500 times its size"),
    "endless.zst": (
        summarize_corpus,
        make_bomb_factory(partial(pyarrow.compress, codec="zstd", asbytes=True)),
        "500",
    ),
    "endless.bz2": (load_dictionary, make_bomb_factory(bz2.compress), "500 times its size"),
    "packed.parquet": (summarize_corpus, make_repetitive_parquet, "500 times its size"),
    "packed.xlsx": (
        summarize_corpus,
        lambda: make_workbook(" " * 140 * MEGABYTE),
        "500 times its size",
    ),
    "tall.xlsx": (
        summarize_corpus,
        lambda: make_workbook('<row r="2000000000"/>'),
        "1,048,576 rows",
    ),
    "sparse.xlsx": (
        summarize_corpus,
        lambda: make_workbook('<row><c r="XFD1"/></row>' * 100_000),
        "50,000,000 cells",
    ),
    "laughs.xlsx": (
        summarize_corpus,
        lambda: make_workbook("<row>&e10;</row>", LAUGHS),
        "not an .xlsx",
    ),
    "laughs.graphml": (
        load_graph,
        lambda: LAUGHS + "<graphml>&e10;</graphml>",
        "declares the entity",
    ),
    "deep.graphml": (load_graph, lambda: "<graphml><node>" + "<a>" * MEGABYTE, "262,144 elements"),
    "long.xml": (
        load_dictionary,
        lambda: make_long_line(9000, '<LexicalResource a="'),
        "16,777,216 bytes",
    ),
    "synonyms.txt": (
        load_dictionary,
        lambda: make_long_line(9000, "a, b\n" * 3),
        "line 4: .*4,194,304",
    ),
    "edges.csv": (load_graph, lambda: make_long_line(9000, "a,b\n"), "line 2: .*4,194,304"),
    "pairs.tsv": (read_tests, lambda: make_long_line(5, "a\tb\t1\n"), "line 2: .*4,194,304"),
    "row.vec": (
        read_vectors,
        lambda: make_long_line(9000, "9 1\na 1\nb 2\n"),
        "line 4: .*4,194,304",
    ),
    "wide.vec": (read_vectors, lambda: "a" + " 1" * 4097, "4,097 dimensions"),
    "many.vec": (read_vectors, lambda: "99999999999 300\n", "GB of memory"),
    "memo.kv": (read_vectors, lambda: b"\x80\x04Nr\0\0\0\x70.", r"pickle .*\('NoneType'"),
}


def run_case(name, directory):
    read, make_content, _ = CASES[name]
    content = make_content()
    (path := directory / name).write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    try:
        with limit_resources(megabytes=1024, seconds=10):
            return str(read(path))
    except LexistackError as error:
        return str(error)
    except (MemoryError, CpuTimeout) as error:
        return repr(error)
    finally:
        path.unlink()


if __name__ == "__main__":
    print(json.dumps({name: run_case(name, Path(sys.argv[1])) for name in CASES}))
