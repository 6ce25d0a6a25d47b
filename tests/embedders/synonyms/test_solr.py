"""Exported synonym rules, checked with Lucene's parser."""

import json
import os
import random
import subprocess
from itertools import permutations, product

import pytest
from hypothesis import given, strategies as st

from embedders.synonyms import Decision, decide, export_synonyms
from embedders.synonyms.analysis import find_lost_characters
from embedders.synonyms.solr import format_solr_rules
from graphstore.errors import InputError
from graphstore.server.jars import install_jars, read_pinned_jars
from graphstore.server.java import find_java

# Prints, for each line of its input, the terms that a search for it would look for.
PROGRAM = """
import java.io.*;
import java.nio.file.*;
import org.apache.lucene.analysis.core.*;
import org.apache.lucene.analysis.standard.*;
import org.apache.lucene.analysis.synonym.*;
import org.apache.lucene.analysis.tokenattributes.*;

class Expand {
    public static void main(String[] files) throws Exception {
        var analyzer = new ANALYZERAnalyzer();
        var parser = new SolrSynonymParser(true, true, analyzer);
        parser.parse(Files.newBufferedReader(Path.of(files[0])));
        var map = parser.build();
        var out = new PrintStream(new BufferedOutputStream(System.out), false, "UTF-8");
        for (var term : Files.readAllLines(Path.of(files[1]))) {
            var tokens = analyzer.tokenStream("", term);
            var stream = map.fst == null ? tokens : new SynonymGraphFilter(tokens, map, false);
            var text = stream.addAttribute(CharTermAttribute.class);
            stream.reset();
            while (stream.incrementToken()) out.print(text + "\\t");
            stream.close();
            out.println();
        }
        out.flush();
    }
}
"""


def expand_with_lucene(rules, terms, directory, analyzer="Keyword"):
    java = find_java().executable
    if b"jdk.compiler" not in subprocess.check_output([java, "--list-modules"]):
        pytest.skip("This Java cannot run a source file.")
    jars = read_pinned_jars()
    home = install_jars(jars)
    lucene = [f"{jar.get_path(home)}" for jar in jars if "org.apache.lucene" in jar.coordinates]
    files = {
        "Expand.java": [PROGRAM.replace("ANALYZER", analyzer)],
        "rules.txt": rules,
        "terms.txt": terms,
    }
    for name, lines in files.items():
        (directory / name).write_text("\n".join(lines), encoding="utf-8")
    command = [java, "-XX:TieredStopAtLevel=1", "-cp", os.pathsep.join(lucene), *files]
    output = subprocess.check_output(command, cwd=directory, encoding="utf-8").splitlines()
    return {term: set(line.split("\t")[:-1]) for term, line in zip(terms, output, strict=True)}


def test_lucene_expands_exactly_the_exported_links(tmp_path):
    fragments = ["a", "#", ",", "\\", "=>", "=", ">", "ї", "b c"]
    terms = sorted({"".join(parts) for parts in product(fragments, repeat=3)})
    rng = random.Random(0)
    links = {tuple(rng.sample(terms, 2)) for _ in range(300)}
    for _ in range(300):
        links |= set(permutations(rng.sample(terms, rng.choice([2, 3, 4])), 2))
    expected = {term: {term, *(b for a, b in links if a == term)} for term in terms}
    assert expand_with_lucene(list(format_solr_rules(links)), terms, tmp_path) == expected


def test_standard_analyzer_preserves_accepted_words(tmp_path):
    characters = [chr(code) for code in range(0x21, 0x34000) if chr(code).isprintable()]
    rng = random.Random(0)
    fragments = [*"ab1ї_'.-#+%½²日か😀", "\u0301", "א", "ก"]
    words = {"".join(rng.choices(fragments, k=rng.randint(1, 4))) for _ in range(5000)}
    accepted = [word for word in sorted({*characters, *words}) if not find_lost_characters(word)]
    assert len(accepted) > 100_000
    for word, tokens in expand_with_lucene([], accepted, tmp_path, "Standard").items():
        retained = "".join(tokens)
        assert retained, word
        # In one character, only the case may change.
        if len(word) > 1:
            assert set(word) - set(retained) <= set("_'.-"), word


@pytest.mark.parametrize(
    ("terms", "is_kept"),
    [
        (["c#", "c++", ".net", "½", "1½", "x²", "100%", "b-", "in.", "=>", "$5", "__"], False),
        (["c++ developer", "microsoft .net", "grade -5", "a+b", ".net core"], False),
        (["e-mail", "r&d", "u.s.", "o'clock", "tcp/ip", "st. louis", "3.14", "_id"], True),
        (["м'яч", "東京", "हिन्दी", "ภาษาไทย", "😀", "mouse (computer)", "col·legi"], True),
    ],
)
def test_find_lost_characters_detects_altered_terms(terms, is_kept):
    assert [term for term in terms if bool(find_lost_characters(term)) == is_kept] == []


def test_export_omits_terms_altered_by_analyzer(store, cli, tmp_path):
    pairs = [("c#", "csharp"), ("c++", "cpp"), ("½", "half"), ("e-mail", "email")]
    decide(store, [Decision(*pair) for pair in [*pairs, ("sofa", "couch")]])
    path = tmp_path / "synonyms.txt"
    notice = cli("synonyms", "export", path).stderr
    assert "'c#' loses '#' (paired with 'csharp')" in notice
    queries = ["vitamin c", "cpp", "email", "sofa"]
    assert expand_with_lucene(path.read_text().splitlines(), queries, tmp_path, "Standard") == {
        "vitamin c": {"vitamin", "c"},
        "cpp": {"cpp"},
        "email": {"email", "e", "mail"},
        "sofa": {"sofa", "couch"},
    }
    omitted = cli("synonyms", "export", tmp_path / "set.json", "--json")["omitted"]
    assert [entry["term"] for entry in omitted] == ["c#", "c++", "½"]
    assert omitted[2] == {"term": "½", "dropped_characters": "½", "synonyms": ["half"]}
    assert export_synonyms(store, tmp_path / "pairs.csv").pairs == 5

    cli("synonyms", "export", path, "--analyzer", "whitespace", "--yes")
    rules = path.read_text(encoding="utf-8").splitlines()
    assert expand_with_lucene(rules, ["c", "c#", "½"], tmp_path, "Whitespace") == {
        "c": {"c"},
        "c#": {"c#", "csharp"},
        "½": {"½", "half"},
    }


def test_json_export_rejects_more_than_max_rules(store, tmp_path):
    decide(store, [Decision(f"a{number}", f"b{number}") for number in range(3)])
    path = tmp_path / "set.json"
    with pytest.raises(InputError, match=r"3 rules.*holds 2\. .*synonyms_path"):
        export_synonyms(store, path, max_rules=2)
    assert not path.exists()
    assert export_synonyms(store, tmp_path / "synonyms.txt", max_rules=2).rules == 3
    export_synonyms(store, path, max_rules=3)
    assert len(json.loads(path.read_text())["synonyms_set"]) == 3


def test_rules_do_not_merge_transitive_links():
    links = {*permutations("abc", 2), *permutations("cd", 2), ("e", "a")}
    assert list(format_solr_rules(links)) == ["a, b, c", "c, d", "e => e, a"]


@given(st.sets(st.permutations("abcdef").map(lambda terms: tuple(terms[:2]))))
def test_rules_encode_exactly_the_links(links):
    actual = set()
    for rule in format_solr_rules(links):
        sides = [side.split(", ") for side in rule.split(" => ")]
        actual |= {(a, b) for a, b in product(sides[0], sides[-1]) if a != b}
    assert actual == links
