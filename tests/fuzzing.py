"""Fuzzes each reader with seeded mutations of a sample. It must return or raise LexistackError.

For a long run: python tests/fuzzing.py CASES [FIRST_SEED]. The file of each failure is kept.
"""

import gzip
import io
import json
import random
import shutil
import sys
import tempfile
import traceback
import zipfile
from pathlib import Path

import numpy as np
import pyarrow
from openpyxl import Workbook
from pyarrow.parquet import write_table
from reader_samples import DICTIONARIES, GRAPHML
from resource_limits import CpuTimeout, limit_resources
from vector_samples import encode_fasttext, encode_keyed_vectors, encode_word2vec

from embedders.classification.dataset import read_labelled
from embedders.evaluation.reading import read_tests
from graphstore.errors import LexistackError
from graphstore.text import MAX_WORD_LENGTH, TextRules
from graphstore.vectors import Vectors
from ingest.corpus.corpora import read_corpus
from ingest.dictionaries import read_dictionary
from ingest.formats.term_files import read_terms
from ingest.graph_files import read_graph
from ingest.vector_files import read_vectors

RULES = TextRules(protected=("C++",))
NOISE = [
    *(character.encode() for character in "\"',;|\t \n\r\\#:()[]{}<>=-.019e\0\x1a\xa0\u2028²٣"),
    *b"nan inf 1e999 -1 99999999999999999999999 null true [] {} => \\ud83d &#0; \xff \xc3".split(),
    *b"word text label weight relation antonym source target O I-X -DOCSTART- \xef\xbb\xbf".split(),
    b"\xff\xff\xff\x7f",
    "e\u0301\u0323".encode(),
]
TEXTS = [("id", "text", "label"), ("1", 'A "café", in C++', "x"), ("2", "日本語\nnull", "NA")]
PAIRS = [("word1", "word2", "score"), *((f"owl{n}", f"crow{n}", f"{n}.5") for n in range(5))]
GAP = "Text\tPronoun\tPronoun-offset\tA\tA-offset\tA-coref\tB\tB-offset\tB-coref\n"
QUESTION = {"question": "Who?", "answers": [{"text": "owl", "answer_start": 3}]}
BENCHMARKS = {
    "pairs.txt": "# Rated\n" + "".join("\t".join(row) + "\n" for row in PAIRS[1:]),
    "kinds.txt": "owl,bird\ncrow,bird\nfig,fruit\nplum,fruit\nsaw,tool\naxe,tool\n",
    "questions.txt": ": more\nbig bigger old older\nold older big bigger\n",
    "sections.txt": "big bigger old older more\nold older big bigger more\n",
    "GoldRatings-1a.txt": '# Best first\n56.0 "tool:saw"\n-4 "owl:fig"\n',
    "tags.conllu": "# newdoc\n"
    + "1\tAn\t_\tDET\t_\t_\t_\t_\t_\t_\n2\towl\t_\tNOUN\t_\t_\t_\t_\t_\t_\n\n" * 2,
    "names.conll": "-DOCSTART- O\n\nAnn B-PER\nLee I-PER\nran O\n\nBo B-PER\nsat O\n",
    "squad.json": json.dumps(
        {"data": [{"paragraphs": [{"context": "An owl", "qas": [QUESTION]}]}]}
    ),
    "gap.tsv": GAP + "Ann met Bo. She ran\tShe\t12\tAnn\t0\tTRUE\tBo\t8\tFALSE\n",
}


def check_corpus(path):
    for _, content in read_corpus(path):
        check_words(RULES.tokenize(content) if isinstance(content, str) else [])


def check_dictionary(path):
    dictionary = read_dictionary(path, RULES)
    check_words(dictionary.words)
    assert all(np.isfinite(matrix.data).all() for matrix in dictionary.relations.values())


def check_graph(path):
    counts = read_graph(path, RULES)
    check_words(counts.vocabulary.words)
    assert counts.weights.data.min() > 0


def check_vectors(path):
    vectors = read_vectors(path)
    assert len({word.encode() for word in vectors.words}) == len(vectors.matrix)
    assert np.isfinite(vectors.matrix).all()


def check_words(words):
    assert all(0 < len(word) <= MAX_WORD_LENGTH and word.encode() for word in words)


def write_tables(directory, name, rows):
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    quoted = [['"' + cell.replace('"', '""') + '"' for cell in row] for row in rows]
    for suffix, delimiter in {"csv": ",", "tsv": "\t"}.items():
        text = "\n".join(map(delimiter.join, [rows[0], *quoted[1:3], *rows[3:]]))
        (directory / f"{name}.{suffix}").write_bytes(text.encode())
    write_table(pyarrow.Table.from_pylist(records), directory / f"{name}.parquet")
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(directory / f"{name}.xlsx")
    return [f"{name}.{suffix}" for suffix in ("csv", "tsv", "parquet", "xlsx")]


def write_vectors(directory):
    words = ["owl", "new york", "кіт", "1.5"]
    matrix = np.arange(24, dtype=np.float32).reshape(8, 3) / 8 + 0.1
    space = Vectors(words, matrix[:4], RULES)
    contents = {
        "text.vec": encode_word2vec(space),
        "glove.txt": encode_word2vec(space, write_header=False),
        "binary.bin": encode_word2vec(space, binary=True),
        "saved.kv": encode_keyed_vectors(space),
        "fasttext.bin": encode_fasttext(words, matrix),
        "old-fasttext.bin": encode_fasttext(words, matrix, version=None),
    }
    for name, content in contents.items():
        (directory / name).write_bytes(content)
    space.save(directory / "space.vectors")
    return [*contents, "space.vectors"]


def write_samples(directory):
    """Return (reader, file name, content) for each valid sample file."""
    records = [dict(zip(TEXTS[0], row, strict=True)) for row in TEXTS[1:]]
    texts = {
        "plain.txt": "A café, in C++.\n\nไทยง่าย हिन्दी 👩‍🔧 it’s\n",
        "lines.jsonl": "".join(json.dumps(record) + "\n" for record in records),
        "array.json": json.dumps(records, indent=1),
        "edges.txt": "owl crow 1.5\ncrow fig 2\n",
        "edges.graphml": GRAPHML,
        "terms.txt": "the | an article\nand, or # others\n",
        "subcategories-paradigms.txt": "1, a, CLASS, Kind, tool:saw, boat:tug\n",
        **{format: content for format, (content, _) in DICTIONARIES.items()},
        **BENCHMARKS,
    }
    for name, text in texts.items():
        (directory / name).write_bytes(text.encode())
    labelled = ["lines.jsonl", "array.json", *write_tables(directory, "texts", TEXTS)]
    pairs = write_tables(directory, "pairs", PAIRS)
    readers = {
        check_corpus: ["plain.txt", *labelled],
        read_labelled: labelled,
        check_dictionary: [*DICTIONARIES, *pairs],
        check_graph: ["edges.txt", "edges.graphml", *pairs],
        check_vectors: write_vectors(directory),
        read_tests: [*BENCHMARKS, "pairs.csv", "pairs.xlsx"],
        read_terms: ["terms.txt"],
    }
    cases = [(read, name) for read, names in readers.items() for name in names]
    for read, name in cases:
        read(directory / name)
    return [(read, name, (directory / name).read_bytes()) for read, name in cases]


def mutate_content(content, rng):
    if content.startswith(b"PK") and rng.random() < 0.8:
        return _mutate_zip_member(content, rng)
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randint(0, len(content))
        end = start + rng.choice([0, 1, 1, 2, 4, 20])
        part, noise, lines = content[start:end], rng.choice(NOISE), content.splitlines(True)
        match rng.randrange(20):
            case 0:
                content = content[:start]
            case 1:
                content = b"".join(rng.sample(lines, len(lines)))
            case 2:
                content = b"".join(line for line in lines if rng.random() < 0.7)
            case 3:
                content = content.replace(part[:4] or b"\n", noise, 50)
            case 4 | 5:
                content = content[:start] + rng.randbytes(len(part)) + content[end:]
            case 6:
                # Long enough that a quadratic algorithm exceeds the time limit.
                fragment = rng.choice([part, noise])
                content = (
                    content[:start] + fragment * (40_000 // max(len(fragment), 1)) + content[end:]
                )
            case _:
                content = content[:start] + rng.choice([b"", noise, noise]) + content[end:]
    return gzip.compress(content, mtime=0) if rng.random() < 0.03 else content


def _mutate_zip_member(content, rng):
    result = io.BytesIO()
    suffix = rng.choice(["sheet1.xml", "sheet1.xml", "sharedStrings.xml", "workbook.xml"])
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(result, "w") as target:
        for name in source.namelist():
            member = source.read(name)
            target.writestr(name, mutate_content(member, rng) if name.endswith(suffix) else member)
    return result.getvalue()


def run_fuzzer(case_count, first_seed=0):
    directory = Path(tempfile.mkdtemp())
    samples = write_samples(directory)
    outcomes = {"read": 0, "refused": 0, "failed": 0}
    for seed in range(first_seed, first_seed + case_count):
        read, name, content = samples[seed % len(samples)]
        (path := directory / name).write_bytes(mutate_content(content, random.Random(seed)))
        try:
            with limit_resources(megabytes=1024, seconds=3):
                read(path)
            outcomes["read"] += 1
        except LexistackError:
            outcomes["refused"] += 1
        except (Exception, CpuTimeout):
            outcomes["failed"] += 1
            saved = shutil.copy(path, directory / f"{seed}-{name}")
            print(
                read.__name__, saved, traceback.format_exc(-2)[-900:], file=sys.stderr, flush=True
            )
    if not outcomes["failed"]:
        shutil.rmtree(directory)
    return outcomes


if __name__ == "__main__":
    print(json.dumps(run_fuzzer(*map(int, sys.argv[1:]))))
