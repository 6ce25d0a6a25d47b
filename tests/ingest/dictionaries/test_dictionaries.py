import gzip
import json
import random
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from openpyxl import Workbook
from reader_samples import DICTIONARIES, GROUP, LMF, PAIRS, TYPED, WORDNET
from scipy.sparse.csgraph import connected_components

from graphstore.errors import InputError
from graphstore.text import TextRules
from ingest.dictionaries import FORMATS, read_dictionary
from ingest.dictionaries.builder import MAX_LINKS
from ingest.formats.tables import read_table

SIGNS = {"SYNONYM": "=", "ANTONYM": "!", "RELATED": "~", "BROADER": "<"}


def read_content(tmp_path, content, name="words.txt", rules=None, **options):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_dictionary(path, rules or TextRules(), **options)


def format_links(dictionary):
    """Format symmetric links as "a = b" with a before b, and directed links as "a => b"."""
    links = set()
    for name, matrix in dictionary.relations.items():
        for row, column in zip(*matrix.nonzero(), strict=True):
            source, target = dictionary.words[row], dictionary.words[column]
            if name == "BROADER":
                links.add(f"{source} < {target}")
            elif not matrix[column, row]:
                links.add(f"{source} {SIGNS[name]}> {target}")
            elif source < target:
                links.add(f"{source} {SIGNS[name]} {target}")
    return links


def save_workbook(path, **sheets):
    workbook = Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "save",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_format_is_detected_from_content(tmp_path, format, save):
    content, expected = DICTIONARIES[format]
    dictionary = read_content(tmp_path, save(content))
    assert (dictionary.format, format_links(dictionary)) == (format, expected)
    assert dictionary.words == sorted(set(dictionary.words))
    for matrix in dictionary.relations.values():
        assert (matrix.dtype, matrix.indices.dtype) == (np.float32, np.int32)
        assert matrix.has_canonical_format and matrix.data.all() and not matrix.diagonal().any()


def test_wordnet_directory_combines_data_files(tmp_path):
    lines = WORDNET.splitlines(keepends=True)
    (tmp_path / "data.adj").write_text("".join(lines[:4]))
    (tmp_path / "data.noun").write_text("".join(lines[4:]))
    dictionary = read_dictionary(tmp_path, TextRules())
    assert format_links(dictionary) == TYPED
    assert (dictionary.entries, dictionary.skipped["pointers that lead out of the file"]) == (5, 1)


@pytest.mark.parametrize(
    ("sense", "expected"),
    [
        *(
            (f"-|b ({mark})", "a ! b")
            for mark in ("antònim", "Antï¿½nimo", "Antonym", "antonim", "andheiti", "protipomenka")
        ),
        ("(антоним)|b", "a ! b"),
        ("[ant]|b", "a ! b"),
        ("ant]|b", "a ! b"),
        ("-|b (pot.) (antonim)", "a ! b"),
        ("-|b (ugs., fig.) (Oberbegriff)", "a < b"),
        ("-|b [hiperònim]", "a < b"),
        ("|b (kat.)", "a < b"),
        ("-|b (pojęcie podrzędne)", "b < a"),
        ("|b (underbegreb)", "b < a"),
        ("(про дитину)|(див.) b", "a ~ b"),
        ("(сходный термин)|b", "a ~ b"),
        ("(Sinônimo)c|b", "a = b"),
        ("(agg. Contrario)|b|", "a = b"),
        ("-|b (opp)", "a = b"),
        ("-|(sich) hau(t) rein!", "a = hau rein"),
        ("-|st. louis", "a = st. louis"),
        ("|ст. b", "a = b"),
        ("(adj)|b|(O fire \\~.)|usw.|USD (röv.)|вібро-|♜|one, or the other", "a = b"),
        ("(subst)|b|a phrase =|its meaning", "a = b"),
    ],
)
def test_annotations_are_parsed_in_each_language(tmp_path, sense, expected):
    assert format_links(read_content(tmp_path, f"UTF-8\na|1\n{sense}\n")) == {expected}


def test_unmarked_term_takes_relation_from_reverse_entry(tmp_path):
    danish = "UTF-8\nhund|1\n|dyr\ndyr|1\n|hund (underbegreb)\n"
    assert format_links(read_content(tmp_path, danish)) == {"hund < dyr"}
    english = "UTF-8\nlunar|1\n(adj)|moon|orb (related term)\nmoon|1\n(noun)|luna\n"
    assert format_links(read_content(tmp_path, english)) == {
        "lunar ~ moon",
        "lunar ~ orb",
        "luna = moon",
    }


@pytest.mark.parametrize(("name", "codec"), [("KOI8-R", "koi8-r"), ("microsoft-cp1251", "cp1251")])
def test_mythes_uses_declared_encoding(tmp_path, name, codec):
    assert format_links(read_content(tmp_path, f"{name}\nад|1\n-|пекло\n".encode(codec))) == {
        "ад = пекло"
    }


def test_rare_missing_sense_is_counted_as_skipped(tmp_path):
    entries = "".join(f"w{n}|1\n-|v{n}\n" for n in range(1000))
    dictionary = read_content(tmp_path, "UTF-8\na|2\n-|b\n" + entries)
    assert dictionary.entries == 1001
    assert dictionary.skipped == {"senses that are absent or have no term": 1}


def test_antonyms_are_never_synonyms(tmp_path):
    content = "UTF-8\nhot|1\n-|cold|warm\ncold|1\n-|Hot (antonym)\n"
    assert format_links(read_content(tmp_path, content)) == {"cold ! hot", "hot = warm"}


def test_solr_mapping_rules_are_directed(tmp_path):
    content = "i-pod, i pod => ipod\na\\,b => c, a\\,b\n"
    assert format_links(read_content(tmp_path, content)) == {
        "i-pod => ipod",
        "i pod => ipod",
        "a,b => c",
    }


@pytest.mark.parametrize("content", ["hot cold icy\n", "hot, cold, icy\n", "hot\tcold\ticy\n"])
def test_antonym_relation_is_set_by_file_name_or_option(tmp_path, content):
    expected = {"cold ! hot", "hot ! icy"}
    assert format_links(read_content(tmp_path, content, "My_Antonyms.txt")) == expected
    assert format_links(read_content(tmp_path, content, relation="Antonym")) == expected
    with pytest.raises(InputError, match="relation="):
        read_content(tmp_path, content, "synonyms-and-antonyms.txt")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (PAIRS, TYPED),
        (PAIRS.replace(",", ";"), TYPED),
        ("My words\n\nWord 1,Word 2,Label\n" + PAIRS.replace("\n", "\n,,\n"), TYPED),
        ("big,synonym,large\nbig,antonym,small\n", {"big = large", "big ! small"}),
        (
            "Term,Synonyms,Antonyms,Related,Broader term,Notes\n"
            'big,"large, big",small,huge,,a note\npet dog,,,,animal,\n',
            TYPED,
        ),
        ("Ausdruck;Antonyme\nhot;cold\n", {"cold ! hot"}),
        ("word,synonyms\nbig,large,small (antonym)\n", {"big = large", "big ! small"}),
        ("car,auto,motor car\nbus\n", GROUP),
        ("term1,term2,term3\ncar,auto,motor car\n", GROUP),
        ("group,word\n7,car\n8,bus\n7,auto\n7,motor car\n", GROUP),
        ("7,car\n8,bus\n7,auto\n7,motor car\n", GROUP),
        ("1,one\n2,two\n", {"1 = one", "2 = two"}),
        ("null,nan\nword,term\nant,emmet\n", {"nan = null", "term = word", "ant = emmet"}),
        ("a,b,antonym\nc,d\ne,f\n", {"a ! b", "c = d", "e = f"}),
    ],
)
def test_table_layouts_yield_expected_links(tmp_path, content, expected):
    assert format_links(read_content(tmp_path, content, "words.csv")) == expected


@pytest.mark.parametrize(
    ("name", "extra"), [("a.txt", []), ("a.txt", [["x", "y"]]), ("a.csv", [["x", "y"]])]
)
def test_repeated_last_terms_are_not_read_as_labels(tmp_path, name, extra):
    groups = [[f"a{n}", f"b{n}", "car" if n % 2 else "vehicle"] for n in range(12)] + extra
    pairs = {pair for group in groups for pair in permutations(group, 2)}
    dictionary = read_content(tmp_path, "\n".join(map(", ".join, groups)), name)
    assert format_links(dictionary) == {f"{a} = {b}" for a, b in pairs if a < b}


@pytest.mark.parametrize(
    "content",
    [
        '"car"," auto","motor car"\n',
        "car, auto, motor car\n,,\n,,\n",
        f"car, auto, motor car, {'x' * 257}\n",
    ],
    ids=["quoted", "empty rows", "an overlong term"],
)
def test_spreadsheet_artifacts_are_ignored(tmp_path, content):
    assert format_links(read_content(tmp_path, content)) == GROUP


def test_title_and_number_lookalikes_are_terms(tmp_path):
    content = "endless, boundless, infinity\nword, alias, kind\nnone, missing, NaN\n"
    assert read_content(tmp_path, content).words == sorted(content.lower().replace(",", "").split())


@pytest.mark.parametrize("header", ["", "source;target;weight\n"])
def test_repeated_pair_keeps_largest_weight(tmp_path, header):
    dictionary = read_content(tmp_path, header + "a;b;0,25\nb;a;0.5\nb;c;2\nc;d;0\n", "words.csv")
    assert dictionary.relations["SYNONYM"].toarray().tolist() == [
        [0, 0.5, 0],
        [0.5, 0, 2],
        [0, 2, 0],
    ]


def test_workbook_yields_links_from_all_sheets(tmp_path):
    path = save_workbook(
        tmp_path / "words.xlsx",
        About=[["Author", "Ann"]],
        Main=[["A title"], [], [None, "Word", "Synonym"], [None, "year", 365]],
        Antonyms=[["hot", "cold"]],
    )
    assert format_links(read_dictionary(path, TextRules())) == {"365 = year", "cold ! hot"}
    rows = read_table(path, ["synonym", "word"], optional=["weight"])
    assert list(rows) == [(4, ("365", "year", ""))]
    with pytest.raises(InputError, match="has no column 'text'"):
        list(read_table(path, ["text"]))
    with pytest.raises(InputError, match=r"not an \.xlsx workbook"):
        read_content(tmp_path, path.read_bytes()[:500], "cut.xlsx")


def test_wiktextract_filters_by_store_language(tmp_path):
    french = {"word": "big", "lang_code": "fr", "synonyms": [{"word": "grand"}]}
    content = DICTIONARIES["wiktextract"][0] + json.dumps(french)
    assert format_links(read_content(tmp_path, content, rules=TextRules(language="en-GB"))) == TYPED
    with pytest.raises(InputError, match=r"line 4.*language="):
        read_content(tmp_path, content)


def format_mythes(terms):
    entries = (f"{head}|1\n-|{'|'.join(t for t in terms if t != head)}\n" for head in terms)
    return "UTF-8\n" + "".join(entries)


@pytest.mark.parametrize(
    "write",
    [
        ", ".join,
        format_mythes,
        lambda terms: f"{','.join(sorted(terms)[:150])} => {','.join(sorted(terms)[150:])}",
    ],
)
def test_large_sense_is_bounded_connected_and_order_independent(tmp_path, write):
    terms = [f"w{n}" for n in range(300)]
    first = read_content(tmp_path, write(terms)).relations["SYNONYM"]
    random.Random(0).shuffle(terms)
    assert (first != read_content(tmp_path, write(terms)).relations["SYNONYM"]).nnz == 0
    assert first.shape == (300, 300) and np.diff(first.indptr).max() == MAX_LINKS
    assert connected_components(first, directed=False)[0] == 1


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("It was late, and we left. Nobody spoke.\nThen it rained.\n", "a.txt", "line 1.*known"),
        ("".join(f"and then the {n}th day came\n" for n in range(9)), "a.txt", "known format"),
        ("cat 0.1 0.2\ndog 0.3 0.4\n", "a.txt", "known format"),
        ('{"a": "b", "c": "d"}\n', "a.json", "known format"),
        ("<html>\n<p>a, b</p>\n</html>\n", "a.txt", "known format"),
        (b"\x89PNG\r\n\0\0", "a.txt", "binary"),
        ("", "a.txt", "no entries"),
        ("00000001-n,eng:lemma,car\n", "a.csv", "line 1.*separated by tabs"),
        ("UTF-8\na|2\n-|b\nc|1\n-|d\n", "a.dat", "line 2.*'a' has 1 fewer"),
        ("UTF-8\na|1\n-|b\nc|2\n-|d\n", "a.dat", "line 4.*truncated"),
        ("UTF-8\na|1\n-|b\n-|c\n", "a.dat", "line 4.*should be an entry"),
        ("UTF-8\na|1\nb\n", "a.dat", "line 3.*should be a sense"),
        ("UTF-8\n1\na|6\n", "a.idx", r"line 2.*\.idx"),
        ("KLINGON\na|1\n-|b\n", "a.dat", "line 1.*encoding"),
        (b"UTF-8\na|1\n-|\xe9\n", "a.dat", "line 3.*not utf-8"),
        ("a, b\nc => d => e\n", "a.txt", "line 2.*single =>"),
        ("a, b\nc =>\n", "a.txt", "line 2.*both sides"),
        (WORDNET + "00000060 05 n 02 cat 0\n", "a.txt", "line 7.*complete synset"),
        (LMF.replace(' synset="2"', ""), "a.xml", "line 7.*'synset'"),
        (LMF[:-10], "a.xml", "line 12.*not XML"),
        (DICTIONARIES["omw"][0] + "00000003-n\n", "a.tab", "line 8"),
        (DICTIONARIES["wiktextract"][0] + '{"word": \n', "a.jsonl", "line 4"),
        (PAIRS + "a,b,cousin\n", "a.csv", "line 5.*'cousin' is not a relation"),
        ("".join(f"a{n},b{n},yes\n" for n in range(10)), "a.csv", "line 1.*not a relation"),
        ("".join(f"a{n},b{n},yes\n" for n in range(10)), "a.txt", "line 1.*not a relation"),
        ("".join(f"a{n},b{n},kin\n" for n in range(10)), "a.csv", "line 1.*word1,word2,word3"),
        ("synonym,weight\na,0.5\nb,1\n", "a.csv", "line 1.*lacks a column of words"),
        ("s(1;1;'car';n;1;0).\ns(1;2;'auto';n;1;0).\n", "a.txt", "line 1.*should be a fact"),
        ("word,synonym,weight\na,b,-1\n", "a.csv", "line 2.*'-1'"),
        ("word,synonym\na,b\n,c\n", "a.csv", "line 3.*no headword"),
        ("word,synonym\n", "a.csv", "relates no two words"),
    ],
)
def test_invalid_dictionary_error_names_cause(tmp_path, content, name, message):
    with pytest.raises(InputError, match=message):
        read_content(tmp_path, content, name)


@pytest.mark.parametrize("options", [{"format": "x"}, {"relation": "x"}, {"relation": "antonym"}])
def test_inapplicable_option_is_rejected(tmp_path, options):
    with pytest.raises(InputError, match=r"format|relation"):
        read_content(tmp_path, WORDNET, **options)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(st.sampled_from("abcdeABя"), min_size=2, max_size=5)), st.randoms())
def test_groups_match_pairs_in_any_order(tmp_path_factory, groups, generator):
    groups = [*groups, ["y", "z"]]
    pairs = {pair for group in groups for pair in permutations("".join(group).lower(), 2)}
    generator.shuffle(groups)
    dictionary = read_content(tmp_path_factory.mktemp("d"), "\n".join(map(", ".join, groups)))
    assert format_links(dictionary) == {f"{a} = {b}" for a, b in pairs if a < b}


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.sampled_from(sorted(DICTIONARIES)),
    st.floats(0, 1),
    st.integers(0, 30),
    st.text('|,;()\t\n"\\=>1a {', max_size=4),
    st.booleans(),
)
def test_corrupt_file_parses_or_raises_input_error(
    tmp_path_factory, format, at, length, noise, told
):
    content, directory = DICTIONARIES[format][0], tmp_path_factory.mktemp("d")
    start = int(at * len(content))
    corrupted = content[:start] + noise + content[start + length :]
    try:
        dictionary = read_content(directory, corrupted, format=format if told else None)
    except InputError as error:
        assert str(directory) in str(error)
    else:
        assert all(dictionary.words) and format_links(dictionary)
