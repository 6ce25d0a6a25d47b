"""Benchmark files yield the same items in every supported layout."""

import gzip
import json

import pytest
from hypothesis import given, strategies as st
from openpyxl import Workbook
from reference_model import write_lines

from embedders.evaluation import word_files
from embedders.evaluation.reading import read_tests
from graphstore.errors import InputError

PAIRS = [("owl", "crow", 7.5), ("null", "nan", 1.25), ("word", "type", 4.0), ("fig", "plum", 8.0)]
KINDS = [("owl", "bird"), ("crow", "bird"), ("fig", "fruit"), ("plum", "fruit"), ("lime", "fruit")]
QUADS = [("big", "bigger", "old", "older"), ("bigger", "big", "older", "old")] * 2
GAP = "ID Text Pronoun Pronoun-offset A A-offset A-coref B B-offset B-coref URL".replace(" ", "\t")


def read_benchmark(path, lines, **options):
    (test,) = read_tests(write_lines(path, lines), **options)
    return test


def render_lines(layout, records):
    """Repeat the last line of `layout` for each of `records`, with `{n}` as its index."""
    *header, line = layout.split("\n")
    return header + [line.format(*record, n=n) for n, record in enumerate(records)]


@pytest.mark.parametrize(
    "layout",
    [
        "{0}\t{1}\t{2}",
        "{0} {1} {2}",
        "{0}-n {1}-n {2}",
        "Word 1,Word 2,Human (mean)\n{0},{1},{2}",
        "Word 1,Word 2,Human (mean),1,2\n{0},{1},{2},3,{n}",
        "Word 1,Word 2,1,2,Average Score\n{0},{1},3,{n},{2}",
        "# A collection\n# Word 1\tWord 2\tHuman (mean)\n{0}\t{1}\t{2}",
        "word1\tword2\tPOS\tSD(SimLex)\tSimLex999\tconc(w1)\n{0}\t{1}\tN\t0.{n}\t{2}\t2.7",
        "{0}\t{1}\tV\t{2}\tNONE",
        "{0}\t{1}\t{2}\t7\t{n}",
        "s\t{0}\t{1}\t{2}",
        ",word1,word2,sim\n{n},{0},{1},{2}",
        "score,word2,word1\n{2},{1},{0}",
        '\ufeffMeine Liste;;\n;;\nWort A;Wort B;Nähe\n"{0}"; "{1}";{2};;',
    ],
)
def test_similarity_layouts_yield_same_items(tmp_path, layout):
    test = read_benchmark(tmp_path / "file", render_lines(layout, PAIRS))
    assert test.kind == "similarity"
    assert [(*item.words, item.rating) for item in test.items] == PAIRS


@pytest.mark.parametrize(
    "layout",
    [
        "{0}\t{1}",
        "{1},{0}",
        ",category,word\n9,bird,\n{n},{1},{0}",
        "NOUN\tCLASS\tNote\n{0}-n\t{1}\tchecked",
        "Wort;Gruppe\n{0};{1}",
        "слово;категорія\n{0};{1}",
        "Sana;Luokka\n{0};{1}",
        "word,category,\n{0},{1},{n}",
        "word category\n{n} {0} {1}",
        "owl-n\tbird\tmero\twing-n\n{0}-n\t{1}\tattri\tsmall-j",
    ],
)
def test_categorization_layouts_yield_same_items(tmp_path, layout):
    test = read_benchmark(tmp_path / "file", render_lines(layout, KINDS))
    assert test.kind == "categorization"
    assert [(*item.words, item.group) for item in test.items] == KINDS


@pytest.mark.parametrize(
    "layout",
    [
        ": more\n{0} {1} {2} {3}",
        ": more\t\t\t\n{0}\t{1}\t{2}\t{3}",
        "{0}\t{1}\t{2}\t{3}\tMORE",
        "section a b c d\nmore {0} {1} {2} {3}",
        "kind,D,C,B,A\nmore,{3},{2},{1},{0}",
        "target,word3,word2,word1,type,\n{3},{2},{1},{0},more,{n}",
        ",type,word1,word2,word3,target\n{n},more,{0},{1},{2},{3}",
        "a,b,c,d,section\n{0},{1},{2},{3},more",
    ],
)
def test_analogy_layouts_yield_same_items(tmp_path, layout):
    test = read_benchmark(tmp_path / "file", render_lines(layout, QUADS))
    assert test.kind == "analogy"
    assert [(item.words, item.group) for item in test.items] == [(q, "more") for q in QUADS]


@pytest.mark.parametrize(
    "rows",
    [
        [("noun", "class"), ("verb", "class"), *KINDS],
        [("saw", "tool"), *KINDS, ("tug", "boat")],
        [("noun", "nouns", "verb", "verbs"), *QUADS],
    ],
    ids=["like titles", "alone in its category", "an analogy of titles"],
)
def test_first_data_row_is_not_treated_as_header(tmp_path, rows):
    test = read_benchmark(tmp_path / "file", map("\t".join, rows))
    assert [tuple(filter(None, (*item.words, item.group))) for item in test.items] == rows


def test_question_and_answer_files_are_joined(tmp_path):
    write_lines(tmp_path / "set.questions", render_lines("{0} {1} {2}", QUADS))
    write_lines(tmp_path / "set.answers", render_lines("JJ_JJR {3}", QUADS))
    (test,) = read_tests(tmp_path)
    assert [item.words for item in test.items] == QUADS


@given(
    st.lists(st.integers(-9999, 9999).map(lambda n: n / 100), min_size=4, max_size=4),
    st.sampled_from(["\t", ";", "|", " "]),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_ratings_parse_with_any_delimiter_and_encoding(
    tmp_path_factory, ratings, delimiter, point, end, encoding
):
    point = "." if delimiter == " " else point
    rows = [(f"їжак{n}", "owl", str(r).replace(".", point)) for n, r in enumerate(ratings)]
    path = tmp_path_factory.getbasetemp() / "ratings.gz"
    path.write_bytes(gzip.compress(end.join(map(delimiter.join, rows)).encode(encoding)))
    (test,) = read_tests(path)
    assert [(item.words, item.rating) for item in test.items] == [
        (row[:2], rating) for row, rating in zip(rows, ratings, strict=True)
    ]


def test_workbook_note_sheets_are_skipped(tmp_path):
    book = Workbook()
    for row in [("My ratings",), (), ("first", "second", "how alike"), *PAIRS]:
        book.active.append(row)
    book.create_sheet("About", 0).append(["Made in May"])
    book.create_sheet("Notes").append(["Author", "Ann"])
    book.save(tmp_path / "pairs.xlsx")
    (test,) = read_tests(tmp_path)
    assert [(*item.words, item.rating) for item in test.items] == PAIRS


def test_semeval_tables_match_original_package(tmp_path):
    gold = [(relation, *pair) for relation in ("1a", "10b") for pair in PAIRS]
    write_lines(tmp_path / "tables/gold.tsv", render_lines("{0}\t{1}\t{2}\t{3}\ttrain", gold))
    write_lines(tmp_path / "tables/prototypes.tsv", ["1a\ttool\tsaw", "1a\tboat\ttug", "10b\ta\tb"])
    for relation in ("1a", "10b"):
        lines = render_lines('#\n# Ratings, best first\n  {2} "{0}:{1}"', PAIRS)
        write_lines(tmp_path / f"package/gold/GoldRatings-{relation}.txt", lines)
    write_lines(
        tmp_path / "package/subcategories-paradigms.txt",
        ["1, a, CLASS, Kind, tool:saw, boat:tug", "10, b, SIGN, Other, a:b"],
    )
    write_lines(tmp_path / "package/Phase2Questions-1a.txt", ['"a:b","c:d","e:f","g:h"'] * 3)
    (tables,), (package,) = (read_tests(tmp_path / p) for p in ("tables/gold.tsv", "package"))
    assert sorted(tables.items) == sorted(package.items)
    assert tables.prototypes == package.prototypes
    assert (len(tables.items), len(tables.prototypes)) == (8, 3)
    with pytest.raises(InputError, match="prototypes too"):
        read_tests(tmp_path / "package/gold")
    with pytest.raises(InputError, match="ratings too"):
        read_tests(tmp_path / "tables/prototypes.tsv")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["a\tb\tn/a", "a\tc\t1", "a\td\t2"], "line 1: .*two words and a number"),
        (["a,b,1", "a,c,high", "a,d,2", "a,e,3"], "line 2: .*two words and a number"),
        ([",type,word1,word2,word3,target"], "no rows"),
        (["a,b,1", "a,c,2", "a,d,2,5"], "line 3: .*two words and a number"),
        (["a;b;1,234", "a;c;2", "a;d;3"], "line 1: .*1,234"),
        (["a b c d", "e f g h", "new york a b c", "i j k l"], "line 3: .*four words"),
        (["word1,word2,x,y", "a,b,1,2", "a,c,3,4"], "several columns of numbers: 'x', 'y'"),
        (
            render_lines("more {3} {2} {1} {0}", QUADS),
            "order of the words is not known.*section a b c d",
        ),
        (["saw,tool", *render_lines("{0},{1}", KINDS)], "line 1: 'saw' .* may be a header"),
        (["barn owl bird", "tit bird", *render_lines("{0} {1}", KINDS)], "line 1: .*barn"),
        (["word1,word2,POS,score", *render_lines("{0},,N,{2}", PAIRS)], "no benchmark"),
        (["owl,hooter", "fig,date", "saw,blade"], "several words each"),
        (["Ann,B-PER", "left,O", "early,O"], "looks like tagged text"),
        (["Some plain text and no more than that."], "no benchmark"),
        ([], "no rows"),
        (["a O"] * 9 + ["b PERSON"], "line 10: .*B-PER"),
        ([GAP], "no example"),
        ([GAP, "1\tAnn met Bo. She ran\tShe\t12\tAnn\t0\tTRUE\tCy\t8\tFALSE\t"], "line 2: .*'Cy'"),
        ([GAP, "1\tAnn met Bo. She ran\tShe\t12\tAnn\t0\t?\tBo\t8\tFALSE\t"], "TRUE or FALSE"),
        (['{"data": [{"paragraphs": [{"qas": [{"answers": [1]}]}]}]}'], "SQuAD's layout.*context"),
        (['{"data": [{"paragraphs": [{"qas": [', "oops"], "line 2: is not valid JSON"),
    ],
)
def test_invalid_benchmark_error_names_cause(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        read_benchmark(tmp_path / "file", lines)


def test_oversized_categorization_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(word_files, "MAX_CATEGORIZED", 4)
    with pytest.raises(InputError, match="5 words to categorize; keep at most 4"):
        read_benchmark(tmp_path / "file", render_lines("{0},{1}", KINDS))


def test_directory_skips_other_files_but_rejects_corrupt_benchmark(tmp_path):
    for name in ("a/pairs.csv", "b/pairs.csv", ".hidden/pairs.csv", "README.txt"):
        write_lines(tmp_path / name, render_lines("{0},{1},{2}", PAIRS))
    write_lines(tmp_path / "notes.txt", ["Nothing to see in this file at all."])
    (tmp_path / "picture.png").write_bytes(b"\x89PNG\0\0")
    notices = []
    tests = read_tests(tmp_path, progress=notices.append)
    assert [test.name for test in tests] == [str(tmp_path / f"{d}/pairs.csv") for d in "ab"]
    assert ["notes.txt" in notices[0], "picture.png" in notices[1], len(notices)] == [True, True, 2]
    write_lines(tmp_path / "a/pairs.csv", [*render_lines("{0},{1},{2}", PAIRS), "a,b,?"])
    with pytest.raises(InputError, match="line 5"):
        read_tests(tmp_path)


def format_conllu(*words):
    return ["\t".join([number, word, "_", tag, *"______"]) for number, word, tag in words]


def test_conllu_keeps_documents_and_skips_ranges_and_empty_nodes(tmp_path):
    first = [("1-2", "don't", "_"), ("1", "do", "AUX"), ("2", "n't", "PART"), ("2.1", "go", "VERB")]
    lines = ["# newdoc id = a", "# text = don't", *format_conllu(*first), "", "# newdoc"]
    test = read_benchmark(
        tmp_path / "file", [*lines, *format_conllu(("1", "#", "SYM"), ("2", "1 000", "NUM"))]
    )
    assert test.kind == "parts of speech"
    assert [sentence[1:] for sentence in test.test] == [
        (("do", "n't"), ("AUX", "PART")),
        (("#", "1 000"), ("SYM", "NUM")),
    ]
    assert test.test[0].document != test.test[1].document


@pytest.mark.parametrize(
    "layout", ["{0}\t{1}", "-DOCSTART- -X- -X- O\n\n{0} NN I-NP {1}", "# id = 1\n{n}\t{0}\t{1}\tO"]
)
def test_entity_column_layouts_yield_same_tags(tmp_path, layout):
    tagged = [("Ann", "B-PER"), ("Lee", "I-PER"), ("#won", "O"), ('"', "O"), ("#", "O")]
    test = read_benchmark(tmp_path / "file", [*render_lines(layout, tagged), "\t"] * 2)
    assert test.kind == "named entities"
    assert [list(zip(sentence.tokens, sentence.tags, strict=True)) for sentence in test.test] == [
        tagged
    ] * 2


NUMBERED = format_conllu(("1", "Ann", "X"), ("2", "Lee", "X"), ("3", "ran", "X"))
BIO = ["Ann B-PER", "Lee I-PER", "ran O"]


@pytest.mark.parametrize(
    "lines",
    [
        [*NUMBERED[:2], "", NUMBERED[2], "", *NUMBERED],
        NUMBERED * 2,
        [BIO[0], "", *BIO[1:], "", *BIO],
        [spaced for line in [*BIO, "", *BIO] for spaced in (line, "")],
    ],
    ids=["stray among numbers", "missing", "stray in an entity", "after every line"],
)
def test_misplaced_blank_lines_do_not_change_sentences(tmp_path, lines):
    test = read_benchmark(tmp_path / "file", lines)
    assert [sentence.tokens for sentence in test.test] == [("Ann", "Lee", "ran")] * 2


def test_iob1_sentence_may_start_with_inside_tag(tmp_path):
    lines = ["met O", "Ann I-PER", "Bo B-PER", "", "Cy I-PER", "\xa0\tO"]
    test = read_benchmark(tmp_path / "file", lines)
    assert [sentence.tokens for sentence in test.test] == [("met", "Ann", "Bo"), ("Cy", "\xa0")]


def test_tagged_sentences_are_not_read_as_categories(tmp_path):
    test = read_benchmark(tmp_path / "file", ["the DT", "old JJ", "owl NN", "tree NN", ""] * 5)
    assert (test.kind, len(test.test)) == ("parts of speech", 5)


def test_squad_skips_unanswered_questions_and_corrects_offsets(tmp_path):
    answers = [{"text": "owl", "answer_start": 13}, {"text": "an owl", "answer_start": 9}]
    questions = [{"question": "Who?", "answers": answers}, {"question": "Why?", "answers": []}]
    data = {"data": [{"paragraphs": [{"context": "owl, and an owl", "qas": questions}]}]}
    (question,) = read_benchmark(tmp_path / "file", [json.dumps(data)]).test
    assert (question.start, question.answers) == (12, ("owl", "an owl"))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("x-train x-dev x-test", ["x-test (trained on x-train)"]),
        ("x-development x-test", ["x-test (trained on x-development)"]),
        ("y17train other.dev other.test", ["other.test (trained on y17train)"]),
        (
            "en.train en.test de.train de.dev",
            ["de.dev (trained on de.train)", "en.test (trained on en.train)"],
        ),
        ("contest x-test y-dev", ["contest (split)", "x-test (split)", "y-dev (split)"]),
    ],
)
def test_train_and_test_files_are_paired_by_name(tmp_path, names, expected):
    for name in names.split():
        write_lines(tmp_path / name, [f"{name}\tO", "Ann\tB-PER"])
    tests = read_tests(tmp_path)
    assert [test.name for test in tests] == expected
    for test in tests:
        assert test.name.startswith(test.test[0].tokens[0])
        assert test.name.endswith(f"{test.train[0].tokens[0]})" if test.train else "(split)")


def test_explicit_training_file_must_match_probe_kind(tmp_path):
    first, second = (write_lines(tmp_path / name, [f"{name}\tB-PER"]) for name in "ab")
    (test,) = read_tests(first, train=second)
    assert (test.test[0].tokens, test.train[0].tokens) == (("a",), ("b",))
    with pytest.raises(InputError, match="is for parts of speech"):
        read_tests(first, train=write_lines(tmp_path / "c", format_conllu(("1", "a", "DET"))))
