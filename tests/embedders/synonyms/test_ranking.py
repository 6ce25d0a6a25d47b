"""Ranking on planted vectors, where the right answer is known."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from benchmarks.held_out_senses import hold_out_senses
from embedders.synonyms.ranking import Ranker
from graphstore import TextRules, Vectors, WordGraph
from graphstore.counts import UNIT
from graphstore.lexicon import Lexicon


def make_ranker(groups, *, counts={}, collocations=(), relations=(), **options):  # noqa: B006
    """Build a ranker in which each of `groups` is a tight, well-separated cluster."""
    rng = np.random.default_rng(0)
    centers = {word: index for index, group in enumerate(groups) for word in group.split()}
    words = sorted(centers)
    matrix = np.eye(64)[[centers[w] for w in words]] + rng.normal(0, 0.01, (len(words), 64))
    near = np.zeros((len(words),) * 2, dtype=np.int64)
    for pair in collocations:
        near[tuple(sorted(map(words.index, pair.split())))] = 100 * UNIT
    sizes = np.array([counts.get(word, 100) for word in words], dtype=float)
    pairs = csr_array(np.triu(near + UNIT, 1))
    graph = WordGraph(words, sizes, sizes, pairs, csr_array(near))
    lexicon = Lexicon.from_triples([(*link.split(), 1) for link in relations])
    vectors = Vectors([w.replace("_", " ") for w in words], matrix.astype(np.float32))
    graph.words[:] = vectors.words
    return Ranker(vectors, graph, lexicon, **options)


def list_candidates(ranker, word, **options):
    candidates = ranker.rank_candidates(ranker.vectors.row(word), 10, **options)
    return {ranker.vectors.words[c.second]: c.kind for c in candidates if c.similarity > 0.5}


@pytest.mark.parametrize(
    ("word", "other", "kind"),
    [
        ("government", "regime", "synonym"),
        ("government", "governments", "inflection"),
        ("government", "goverment", "misspelling"),
        ("government", "govt", "abbreviation"),
        ("receive", "recieve", "misspelling"),
        ("receive", "deceive", "synonym"),
        ("woman", "women", "inflection"),
        ("patients", "patient's", "inflection"),
        ("behavior", "behaviour", "spelling"),
        ("information", "info", "abbreviation"),
        ("central_processing_unit", "cpu", "abbreviation"),
        ("differently", "differ", "derivation"),
        ("eventually", "event", "derivation"),
        ("terrorism", "terrorist", "derivation"),
        ("tumor", "tumorigenic", "derivation"),
        ("rs232", "rs422", "synonym"),
    ],
)
def test_pair_kind_is_classified(word, other, kind):
    ranker = make_ranker([f"{word} {other}", "owl"], counts={other: 10}, language="en")
    assert list_candidates(ranker, word.replace("_", " ")) == {other: kind}


def test_rank_pairs_puts_misspelling_first():
    ranker = make_ranker(["receive recieve", "owl"], counts={"recieve": 10}, language="en")
    (candidate,) = ranker.rank_pairs(5, kinds=["misspelling"])
    assert [ranker.vectors.words[row] for row in candidate[:2]] == ["recieve", "receive"]


def test_suffixes_are_learned_without_language():
    groups = [f"{stem} {stem}lar" for stem in ("kitap", "okul", "masa", "araba", "kapı")]
    ranker = make_ranker([*groups, "kalem kalemxyz"])
    assert list_candidates(ranker, "okul") == {"okullar": "inflection"}
    assert list_candidates(ranker, "kalem") != {"kalemxyz": "inflection"}


def test_antonyms_are_excluded_in_all_forms_and_directions():
    groups = ["increased decreased grew", "owl"]
    assert "decreased" in list_candidates(make_ranker(groups, language="en"), "increased")
    ranker = make_ranker(groups, relations=["increase ANTONYM decrease"], language="en")
    assert set(list_candidates(ranker, "increased", known=True)) == {"grew"}
    assert set(list_candidates(ranker, "decreased", known=True)) == {"grew"}
    assert all({c.first, c.second} != {0, 2} for c in ranker.rank_pairs(10, known=True))


def test_known_includes_dictionary_pairs_but_not_decided_pairs():
    relations, decided = ["car SYNONYM auto", "car SYNONYM truck"], [("car", "truck")]
    ranker = make_ranker(
        ["car auto truck trucks bus"], relations=relations, decided=decided, language="en"
    )
    assert set(list_candidates(ranker, "car")) == {"bus"}
    assert set(list_candidates(ranker, "car", known=True)) == {"auto", "bus"}


def test_function_words_and_stop_word_pairs_are_excluded():
    groups = ["card my", "issue problem", "let allow", "the teh", "owl"]
    counts = {"the": 500, "my": 400, "teh": 10, "owl": 300}
    ranker = make_ranker(groups, counts=counts, language="en")
    assert list_candidates(ranker, "card") == {}
    assert list_candidates(ranker, "let") == {"allow": "synonym"}
    pairs = {
        frozenset(ranker.vectors.words[row] for row in c[:2])
        for c in ranker.rank_pairs(50)
        if c.similarity > 0.5
    }
    assert pairs == {frozenset({"issue", "problem"}), frozenset({"the", "teh"})}
    assert "my" in list_candidates(make_ranker(groups, counts=counts), "card")


def test_candidates_are_deduplicated_by_lemma():
    ranker = make_ranker(["car vehicle vehicles", "owl"], language="en")
    assert set(list_candidates(ranker, "car")) == {"vehicle"}


@pytest.mark.parametrize("partner", ["bike", "ride", "van"])
def test_shared_synonym_raises_score(partner):
    relations = ["car SYNONYM motor", f"{partner} SYNONYM motor"]
    ranker = make_ranker(["car bike ride van", "owl"], relations=relations)
    assert next(iter(list_candidates(ranker, "car"))) == partner
    assert ranker.find_shared_entries(*map(ranker.vectors.row, ("car", partner)), 3) == ["motor"]


def test_dense_clusters_and_collocations_rank_below_synonyms():
    groups = ["monday friday sunday tuesday", "sofa couch", "los angeles", "1993 1994"]
    ranker = make_ranker(groups, collocations=["los angeles"], counts={"couch": 90})
    pairs = [
        (ranker.vectors.words[c.first], ranker.vectors.words[c.second])
        for c in ranker.rank_pairs(50, kinds=["synonym"])
    ]
    assert pairs[0] == ("sofa", "couch")
    assert len(set(map(frozenset, pairs))) == len(pairs)
    assert not any("1993" in pair for pair in pairs)


def test_held_out_sense_leaves_no_links(tmp_path):
    lines = [
        "UTF-8",
        *("car|2", "(noun)|auto|vehicle (generic term)", "(noun)|railcar|auto (similar term)"),
        *("auto|1", "(noun)|car|vehicle (generic term)"),
        *("cab|1", "(noun)|taxi|car (generic term)|auto (generic term)"),
    ]
    path = tmp_path / "th.dat"
    path.write_text("\n".join(lines), encoding="utf-8")
    parts = (hold_out_senses(path, TextRules(), tmp_path, part=part) for part in range(5))
    (lexicon,) = [result.lexicon for result in parts if {"car", "auto"} in result.senses]
    links = {
        frozenset(lexicon.words[end] for end in cell)
        for cell in zip(*lexicon.mark_pairs().nonzero(), strict=True)
    }
    assert links
    assert links <= {frozenset({"car", "railcar"}), frozenset({"cab", "taxi"})}
