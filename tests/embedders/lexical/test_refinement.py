import os
import pickle
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.sparse import csr_array

from benchmarks.lexicon_controls import (
    rank_synonyms,
    remove_pairs,
    retrofit_vectors,
    sample_synonyms,
    shuffle_lexicon,
)
from embedders.lexical import refine
from graphstore.errors import InputError
from graphstore.lexicon import RELATIONS, Lexicon
from graphstore.vectors import Vectors
from graphstore.wordgraph import WordGraph

DIMENSIONS = 48
EMPTY_VECTORS = Vectors([], np.zeros((0, DIMENSIONS), dtype=np.float32))


def build_lexicon(*, one_way=(), **pairs):
    """Build from `synonym=[(a, b), (a, b, weight)]` etc.; `one_way` are synonym rules a => b."""
    cells = {name: {} for name in RELATIONS}
    for name, rows in pairs.items():
        for a, b, *weight in rows:
            for pair in [(a, b)] if name == "broader" else [(a, b), (b, a)]:
                cells[name.upper()][pair] = weight[0] if weight else 1
    cells["SYNONYM"].update(dict.fromkeys(one_way, 1))
    words = sorted({word for links in cells.values() for pair in links for word in pair})
    index = {word: i for i, word in enumerate(words)}
    relations = {}
    for name, links in cells.items():
        pair = np.array([[index[a], index[b]] for a, b in links], dtype=np.int32).reshape(-1, 2)
        weights = np.array(list(links.values()), dtype=np.float32)
        relations[name] = csr_array((weights, pair.T), shape=(len(words), len(words)))
    return Lexicon(words, relations)


def build_vectors(**words):
    """Build vectors from `{axis: weight}` for each word, plus 200 random words."""
    matrix = np.random.default_rng(0).standard_normal((len(words) + 200, DIMENSIONS))
    for row, weights in enumerate(words.values()):
        matrix[row] = 0
        matrix[row, list(weights)] = list(weights.values())
    return Vectors([*words, *(f"filler{i}" for i in range(200))], matrix.astype(np.float32))


def build_graph(words, counts=None):
    words = sorted(words)
    values = np.array([(counts or {}).get(word, 100) for word in words], dtype=float)
    empty = csr_array((len(words), len(words)), dtype=np.int64)
    return WordGraph(words, values, values, empty, empty)


def run_refine(corpus, lexicon, *, counts=None, language="und", **options):
    return refine(corpus, build_graph(corpus.words, counts), lexicon, language=language, **options)


def compute_cosine(left, right):
    return left @ right / np.linalg.norm(left) / np.linalg.norm(right)


@pytest.fixture(scope="module")
def planted():
    """600 senses of 5 words each, as noisy corpus vectors and as a dictionary."""
    rng = np.random.default_rng(1)
    groups = [[f"w{sense}x{k}" for k in range(5)] for sense in range(600)]
    senses = np.repeat(rng.standard_normal((len(groups), DIMENSIONS)), 5, axis=0)
    matrix = (senses + 1.5 * rng.standard_normal(senses.shape)).astype(np.float32)
    pairs = [pair for group in groups for pair in combinations(group, 2)]
    return Vectors([word for group in groups for word in group], matrix), build_lexicon(
        synonym=pairs
    )


def test_short_dictionary_attracts_dissimilar_synonyms():
    corpus = build_vectors(laptop={0: 1}, notebook={1: 1}, sofa={2: 1}, couch={3: 1}, tv={4: 1})
    lexicon = build_lexicon(synonym=[("laptop", "notebook"), ("sofa", "couch"), ("tv", "telly")])
    result = run_refine(corpus, lexicon, counts={"laptop": 500, "notebook": 40})
    assert result.words == [*corpus.words, "telly"]
    for word, synonym in [("laptop", "notebook"), ("sofa", "couch"), ("tv", "telly")]:
        assert result.similarity(word, synonym) > 0.6
        assert result.neighbors(word, 1)[0].word == synonym
    assert abs(result.similarity("laptop", "sofa")) < 0.1


def test_antonyms_repel_together_with_their_synonyms():
    corpus = build_vectors(
        hot={0: 3, 1: 1}, cold={0: 3, 2: 1}, warm={0: 3, 3: 1}, cool={0: 3, 4: 1}
    )
    synonyms = [("hot", "warm"), ("cold", "cool")]
    antonyms_only = run_refine(corpus, build_lexicon(antonym=[("hot", "cold")]))
    assert 0 < antonyms_only.similarity("hot", "cold") < corpus.similarity("hot", "cold") - 0.15
    baseline = run_refine(corpus, build_lexicon(synonym=synonyms))
    combined = run_refine(corpus, build_lexicon(synonym=synonyms, antonym=[("hot", "cold")]))
    assert combined.similarity("warm", "cool") < baseline.similarity("warm", "cool") - 0.05


def test_similarity_increases_with_link_weight():
    corpus = build_vectors(a={0: 1}, b={1: 1})
    cosines = [
        run_refine(corpus, build_lexicon(synonym=[("a", "b", weight)])).similarity("a", "b")
        for weight in (0.01, 0.1, 1)
    ]
    assert np.all(np.diff(cosines) > 0.2)


def test_rare_sense_does_not_move_frequent_word():
    corpus = build_vectors(bank={0: 1}, lender={0: 1, 1: 1}, camber={2: 1}, cant={2: 1, 3: 0.5})
    counts = {"bank": 20_000, "lender": 2_000, "camber": 5, "cant": 8}
    rare = list(combinations(["bank", "camber", "cant"], 2))
    for pairs in (rare, [*rare, ("bank", "lender")]):
        result = run_refine(corpus, build_lexicon(synonym=pairs), counts=counts)
        assert compute_cosine(result["bank"], corpus["camber"]) < 0.08
    assert result.similarity("bank", "lender") > corpus.similarity("bank", "lender") + 0.15


def test_corpus_supported_link_outweighs_unsupported_link():
    corpus = build_vectors(word={0: 1}, near={0: 1, 1: 1}, far={2: 1})
    result = run_refine(corpus, build_lexicon(one_way=[("word", "near"), ("word", "far")]))
    assert result["word"][1] > 2 * result["word"][2] > 0


def test_one_way_rule_moves_only_source_word():
    corpus = build_vectors(ipod={0: 1}, player={1: 1}, tv={2: 1})
    result = run_refine(corpus, build_lexicon(one_way=[("ipod", "player"), ("tv", "television")]))
    assert result["player"].tobytes() == corpus["player"].tobytes()
    assert result.similarity("ipod", "player") > 0.5
    assert result.neighbors("television", 1)[0].word == "tv"


def test_hyponym_moves_more_than_hypernym():
    corpus = build_vectors(poodle={0: 1}, dog={1: 1})
    result = run_refine(corpus, build_lexicon(broader=[("poodle", "dog")]))
    assert (
        compute_cosine(result["poodle"], corpus["poodle"])
        < compute_cosine(result["dog"], corpus["dog"])
        < 1
    )


def test_inflected_forms_move_with_lemma_and_keep_offsets():
    plural = {9: 0.6}
    corpus = build_vectors(
        sofa={0: 1},
        sofas={0: 1} | plural,
        couches={1: 1} | plural,
        cat={2: 1},
        cats={2: 1} | plural,
    )
    lexicon = build_lexicon(synonym=[("sofa", "couch")])
    result = run_refine(corpus, lexicon, language="en")
    assert result.similarity("sofas", "couches") > corpus.similarity("sofas", "couches") + 0.4
    assert result.analogy("cat", "cats", "sofa", 1)[0].word == "sofas"
    assert result.neighbors("couch", 1)[0].word == "couches"


def test_forms_match_by_stem_and_similarity_without_lemmatizer():
    similar = {0: 1, 9: 0.3}
    corpus = build_vectors(
        lorry={0: 1}, truck={1: 1}, lorries=similar, lorry2=similar, lorris={2: 1}
    )
    result = run_refine(corpus, build_lexicon(synonym=[("lorry", "truck")]), language="und")
    assert compute_cosine(result["lorries"], corpus["truck"]) > 0.2
    for word in ("lorris", "lorry2"):
        assert result[word].tobytes() == corpus[word].tobytes()


def test_homograph_does_not_move_with_lemma():
    corpus = build_vectors(see={0: 1}, view={1: 1}, saw={2: 1}, blade={3: 1})
    result = run_refine(
        corpus, build_lexicon(synonym=[("see", "view"), ("saw", "blade")]), language="en"
    )
    assert result.similarity("saw", "blade") > 0.6
    assert abs(result.similarity("saw", "view")) < 0.1


def test_phrase_is_near_synonyms_and_content_words():
    corpus = build_vectors(bill={0: 1}, of={1: 1}, sale={2: 1}, receipt={3: 1})
    lexicon = build_lexicon(synonym=[("bill of sale", "receipt"), ("sale price", "zz")])
    result = run_refine(corpus, lexicon, counts={"of": 50_000, "bill": 50, "sale": 50})
    assert [neighbor.word for neighbor in result.neighbors("bill of sale", 1)] == ["receipt"]
    assert result.similarity("bill of sale", "bill") > 0.3 > result.similarity("bill of sale", "of")
    assert result.similarity("zz", "sale") > 0.8
    assert result["sale"].tobytes() == corpus["sale"].tobytes()


def test_refinement_improves_rank_of_held_out_synonyms(planted):
    corpus, lexicon = planted
    held_out = sample_synonyms(lexicon, corpus.words)
    training = remove_pairs(lexicon, held_out)
    before, after = (
        rank_synonyms(vectors, held_out, vocabulary=corpus.words)
        for vectors in (corpus, run_refine(corpus, training))
    )
    assert before.share_in_top_10 < 0.3 and after.share_in_top_10 > 0.9


def test_shuffled_dictionary_has_small_effect_and_warns(planted):
    corpus, lexicon = planted
    notices = []

    def record_notice(message, done=None, total=None):
        if done is None:
            notices.append(message)

    run_refine(corpus, lexicon, progress=record_notice)
    assert not notices
    result = run_refine(corpus, shuffle_lexicon(lexicon), progress=record_notice)
    assert min(map(compute_cosine, corpus.matrix, result.matrix)) > 0.99
    assert len(notices) == 1 and "usual strength" in notices[0]


def test_dictionary_without_corpus_makes_synonyms_neighbors(planted):
    result = run_refine(EMPTY_VECTORS, planted[1])
    assert result.words == planted[1].words
    for word, neighbors in zip(result.words, result.neighbors(result.words, 4), strict=True):
        assert {neighbor.word[:-1] for neighbor in neighbors} == {word[:-1]}
    pairs = run_refine(
        EMPTY_VECTORS, build_lexicon(synonym=[("a", "b"), ("c", "d")], antonym=[("a", "c")])
    )
    assert pairs.similarity("a", "b") > 0.9 and pairs.similarity("b", "d") < 0


def test_oov_component_depends_only_on_words_and_seed():
    corpus, component = build_vectors(a={0: 1}), [("x", "y")]
    first = run_refine(corpus, build_lexicon(synonym=component))
    grown = run_refine(corpus, build_lexicon(synonym=[*component, ("a", "b")]))
    reseeded = run_refine(corpus, build_lexicon(synonym=component), seed=1)
    assert first.similarity("x", "y") > 0.9
    assert (
        compute_cosine(first["x"], grown["x"]) > 0.99
        and compute_cosine(first["x"], reseeded["x"]) < 0.5
    )


def test_refinement_commutes_with_permutation_rotation_and_scaling(planted):
    corpus, lexicon = planted
    rng = np.random.default_rng(2)
    order = rng.permutation(len(corpus))
    rotation = np.linalg.qr(rng.standard_normal((DIMENSIONS, DIMENSIONS)))[0]
    scales = 10 ** rng.uniform(-25, 25, (len(corpus), 1))
    matrix = (corpus.matrix[order] @ rotation * scales).astype(np.float32)
    result = run_refine(Vectors([corpus.words[i] for i in order], matrix), lexicon)
    expected = run_refine(corpus, lexicon).matrix[order] @ rotation
    np.testing.assert_allclose(result.matrix / scales, expected, atol=1e-3)


def test_refinement_preserves_common_mean(planted):
    corpus, lexicon = planted
    result = run_refine(Vectors(corpus.words, corpus.matrix + 4), lexicon)
    assert abs(result.matrix.mean() - 4) < 0.1
    pairs = sample_synonyms(lexicon, corpus.words)
    assert rank_synonyms(result, pairs, vocabulary=corpus.words).share_in_top_10 > 0.9


def test_refinement_is_stable_under_small_perturbation(planted):
    corpus, lexicon = planted
    subset = Vectors(corpus.words[::2], corpus.matrix[::2])
    noise = 0.02 * np.random.default_rng(3).standard_normal(subset.matrix.shape, dtype=np.float32)
    counts = dict.fromkeys(subset.words[::3], 103)
    after = run_refine(Vectors(subset.words, subset.matrix + noise), lexicon, counts=counts)
    distances = np.linalg.norm(after.matrix - run_refine(subset, lexicon).matrix, axis=1)
    assert distances.max() < 2 * np.linalg.norm(noise, axis=1).max()


def test_result_is_independent_of_process_and_threads(planted, tmp_path, monkeypatch):
    corpus = Vectors(planted[0].words[::2], planted[0].matrix[::2])
    arguments = (corpus, build_graph(corpus.words), planted[1])
    (tmp_path / "arguments").write_bytes(pickle.dumps(arguments))
    script = (
        "import pickle, sys; from embedders.lexical import refine; "
        "result = refine(*pickle.load(open(sys.argv[1], 'rb')), language='en'); "
        "sys.stdout.buffer.write(result.matrix.tobytes())"
    )
    process = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "arguments"],
        env=os.environ | {"LEXISTACK_THREADS": "5", "OMP_NUM_THREADS": "3", "PYTHONHASHSEED": "7"},
        capture_output=True,
        check=True,
    )
    monkeypatch.setenv("LEXISTACK_THREADS", "1")
    assert process.stdout == refine(*arguments, language="en").matrix.tobytes()


def test_zero_vector_is_inferred_and_non_finite_vector_is_rejected():
    corpus, lexicon = build_vectors(a={0: 1}, b={}, c={}), build_lexicon(synonym=[("a", "b")])
    result = run_refine(corpus, lexicon)
    assert result.similarity("a", "b") > 0.9 and result["c"].any()
    with pytest.raises(InputError, match="'b' is not finite"):
        run_refine(build_vectors(a={0: 1}, b={0: np.nan}), lexicon)


terms = st.sampled_from(["cat", "cats", "dog", "dogs", "saw", "see", "x cats", "x y", "x", "кіт"])
links = st.lists(
    st.tuples(terms, terms, st.sampled_from([1e-30, 0.5, 1, 3e38])).filter(lambda x: x[0] != x[1]),
    max_size=5,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    words=st.lists(terms, unique=True),
    counted=st.dictionaries(terms, st.sampled_from([0, 1, 10**12])),
    relations=st.fixed_dictionaries({name.lower(): links for name in RELATIONS}),
    dimensions=st.sampled_from([1, 2, 16]),
    alike=st.booleans(),
    language=st.sampled_from(["en", "und"]),
)
def test_refinement_returns_valid_vector_for_every_word(
    words, counted, relations, dimensions, alike, language
):
    matrix = np.random.default_rng(0).standard_normal((len(words), dimensions), dtype=np.float32)
    corpus = Vectors(words, np.ones_like(matrix) if alike else matrix)
    input_bytes, lexicon = corpus.matrix.tobytes(), build_lexicon(**relations)
    with np.errstate(divide="raise", over="raise", invalid="raise"):
        result = refine(corpus, build_graph(counted, counted), lexicon, language=language)
    assert result.words == words + [word for word in lexicon.words if word not in words]
    assert result.matrix.dtype == np.float32 and result.matrix.shape == (len(result), dimensions)
    assert np.isfinite(result.matrix).all() and result.matrix.any(axis=1).all()
    assert corpus.matrix.tobytes() == input_bytes
    lemmas = {"cats": "cat", "dogs": "dog", "saw": "see"}
    for word in words:
        assert np.linalg.norm(result[word]) == pytest.approx(np.linalg.norm(corpus[word]), 1e-4)
        if not {word, lemmas.get(word)} & set(lexicon.words):
            assert result[word].tobytes() == corpus[word].tobytes()


def test_pair_removal_covers_all_relations_and_directions():
    lexicon = build_lexicon(synonym=[("a", "b"), ("b", "c", 2)], broader=[("b", "a")])
    result = remove_pairs(lexicon, [("a", "b"), ("b", "a"), ("a", "unlisted")])
    assert result.relations["SYNONYM"].toarray().tolist() == [[0, 0, 0], [0, 0, 2], [0, 2, 0]]
    assert result.relations["SYNONYM"].nnz == 2 and result.relations["BROADER"].nnz == 0


def test_shuffle_preserves_degrees_and_changes_pairs():
    lexicon = build_lexicon(synonym=[(f"w{i}", f"w{i // 3}") for i in range(1, 300)])
    before, after = lexicon.relations["SYNONYM"], shuffle_lexicon(lexicon).relations["SYNONYM"]
    assert sorted(before.sum(axis=1)) == sorted(after.sum(axis=1))
    assert (after != after.T).nnz == 0 and before.multiply(after).nnz < 0.05 * before.nnz


def test_synonym_ranks_use_both_directions():
    angles = np.radians([0, 10, 30, 100])
    vectors = Vectors(list("abcd"), np.c_[np.cos(angles), np.sin(angles)].astype(np.float32))
    ranks = rank_synonyms(vectors, [("c", "d"), ("a", "z")], vocabulary=vectors.words)
    assert ranks == pytest.approx((2, (1 / 3 + 1) / 2, 1, 1))


def test_retrofitting_converges_to_linear_solution():
    corpus = build_vectors(c={0: 1}, a={1: 1}, b={2: 1})
    result = retrofit_vectors(
        corpus, build_lexicon(synonym=[("a", "b"), ("a", "c"), ("b", "unseen")])
    )
    means = np.array([[0, 1, 0], [0.5, 0, 0.5], [0, 1, 0]])
    expected = np.linalg.solve(2 * np.eye(3) - means, corpus.matrix[:3])
    np.testing.assert_allclose(result.matrix[:3], expected, atol=1e-4)
