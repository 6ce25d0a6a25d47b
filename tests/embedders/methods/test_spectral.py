"""The spectral method recovers planted structure, for any graph shape and word spelling."""

import dataclasses
import hashlib
import itertools
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.sparse import block_diag, coo_array, csr_array, triu

from embedders.methods import spectral
from embedders.methods.spectral import Spectral
from graphstore.counts import UNIT
from graphstore.errors import InputError
from graphstore.wordgraph import WordGraph

SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]


def generate_words(size, syllables=3, seed=0):
    shape = (len(SYLLABLES),) * syllables
    indices = np.random.default_rng(seed).choice(np.prod(shape), size, replace=False)
    return ["".join(SYLLABLES[i] for i in np.unravel_index(index, shape)) for index in indices]


def generate_ids(size):
    return [f"w{i}" for i in range(size)]


def to_upper_triangle(matrix):
    return csr_array(triu(matrix + matrix.T, k=1) * UNIT).astype(np.int64)


def build_link_graph(words, links, *, near=True):
    pairs = to_upper_triangle(csr_array(links))
    strengths = (pairs.sum(axis=0) + pairs.sum(axis=1)) / UNIT
    near_pairs = pairs if near else csr_array(pairs.shape, dtype=np.int64)
    return WordGraph(words, np.ceil(strengths), strengths, pairs, near_pairs)


def build_corpus_graph(words, documents):
    """Build a graph from `documents`, a matrix with one row of word indices per document."""
    shape = (len(words),) * 2
    bands = []
    for distance in range(1, min(11, documents.shape[1])):
        endpoints = documents[:, :-distance].ravel(), documents[:, distance:].ravel()
        bands.append(csr_array((np.full(len(endpoints[0]), 1 / distance), endpoints), shape=shape))
    graph = build_link_graph(words, sum(bands))
    counts = np.bincount(documents.ravel(), minlength=len(words)).astype(float)
    return dataclasses.replace(graph, counts=counts, near_pairs=to_upper_triangle(sum(bands[:2])))


def generate_documents(groups, size, *, uses, noise=0.0, seed=0):
    """Sample each document from one group of `size` words, or any word with probability `noise`."""
    rng = np.random.default_rng(seed)
    shape = (groups * size * uses // 10, 10)
    documents = (np.arange(shape[0]) % groups)[:, None] * size + rng.integers(size, size=shape)
    return np.where(rng.random(shape) < noise, rng.integers(groups * size, size=shape), documents)


def build_cliques(count, size):
    return block_diag([np.ones((size, size))] * count)


def compute_precision(matrix, size):
    """Return the fraction of each word's `size` - 1 nearest neighbors that are in its group."""
    cosines = matrix @ matrix.T
    np.fill_diagonal(cosines, -2)
    nearest = np.argpartition(-cosines, size - 2, axis=1)[:, : size - 1]
    return (nearest // size == np.arange(len(matrix))[:, None] // size).mean()


def assert_valid_vectors(vectors, graph, dimensions=100):
    assert vectors.words == graph.words
    assert vectors.matrix.shape == (len(graph), dimensions)
    assert vectors.matrix.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors.matrix, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("groups", "size", "uses", "noise"),
    [(2, 3, 10, 0), (2, 5, 10, 0), (3, 10, 8, 0), (4, 15, 40, 0.3), (40, 25, 30, 0.3)],
)
@pytest.mark.parametrize("naming", ["numbered", "random", "across"])
def test_spectral_recovers_planted_topics(groups, size, uses, noise, naming):
    stems, suffixes = generate_words(size), generate_words(groups, syllables=1)
    words = {
        "numbered": generate_ids(groups * size),
        "random": generate_words(groups * size),
        # All similarly spelled words are in different groups.
        "across": [stem + "ation" + suffix for suffix in suffixes for stem in stems],
    }[naming]
    graph = build_corpus_graph(words, generate_documents(groups, size, uses=uses, noise=noise))
    vectors = Spectral().fit(graph)
    assert_valid_vectors(vectors, graph)
    assert compute_precision(vectors.matrix, size) > 0.99
    cosines = vectors.matrix @ vectors.matrix.T
    same_group = build_cliques(groups, size).toarray() > 0
    assert cosines[same_group & ~np.eye(len(words), dtype=bool)].mean() > 0.5
    assert cosines[~same_group].mean() < 0.1


def test_words_with_shared_contexts_are_similar():
    rng = np.random.default_rng(0)
    group = rng.integers(4, size=2000)
    targets = group * 5 + rng.integers(5, size=2000)
    left, right = (20 + group * 6 + rng.integers(6, size=2000) for _ in range(2))
    graph = build_corpus_graph(generate_words(44), np.column_stack([left, targets, right]))
    assert compute_precision(Spectral().fit(graph).matrix[:20], 5) == 1


def generate_inflected_corpus():
    """Generate 30 topics of 12 stems in 4 forms, and a rare form of stem 0 in two topics."""
    stems = generate_words(360)
    words = [stem + suffix for stem in stems for suffix in ("a", "om", "ish", "ul")]
    documents = generate_documents(30, 48, uses=20, noise=0.5)
    documents[[0, 1], 5] = len(words)
    return [*words, stems[0] + "ek"], documents


def test_subwords_move_rare_form_toward_stem():
    graph = build_corpus_graph(*generate_inflected_corpus())
    smoothed, baseline = (Spectral(spelling=s).fit(graph).matrix for s in (1, 0))
    assert (smoothed[:4] @ smoothed[-1]).mean() > (baseline[:4] @ baseline[-1]).mean() + 0.2


def test_similarly_spelled_word_keeps_own_topic():
    words, documents = generate_inflected_corpus()
    words[100] = words[0] + "n"
    matrix = Spectral().fit(build_corpus_graph(words, documents)).matrix
    nearest = np.argsort(-(matrix @ matrix[100]))[1:11]
    assert set(nearest // 48) == {100 // 48}


def test_correlated_spelling_does_not_shift_group_boundaries():
    words = ["w" + "".join(letters) for letters in itertools.product("abcdefghij", repeat=3)]
    graph = build_corpus_graph(words[:994], generate_documents(142, 7, uses=20))
    assert compute_precision(Spectral(dimensions=16).fit(graph).matrix, 7) > 0.99


@pytest.mark.parametrize("naming", [generate_ids, generate_words])
@pytest.mark.parametrize("near", [True, False])
def test_spectral_separates_more_components_than_dimensions(naming, near):
    graph = build_link_graph(naming(1500), build_cliques(300, 5), near=near)
    vectors = Spectral(dimensions=32).fit(graph)
    assert_valid_vectors(vectors, graph, 32)
    assert compute_precision(vectors.matrix, 5) > 0.99


def test_spectral_separates_components_outside_contexts(monkeypatch):
    monkeypatch.setattr(spectral, "CONTEXTS", (0.5, 50))
    monkeypatch.setattr(spectral, "CORE", (0.5, 50))
    graph = build_link_graph(
        generate_words(300), block_diag([1000 * build_cliques(10, 5), build_cliques(50, 5)])
    )
    assert compute_precision(Spectral().fit(graph).matrix, 5) == 1


def test_hub_does_not_merge_groups():
    links = block_diag([build_cliques(20, 6), [[0]]]).tolil()
    links[:120, 120] = 1000
    graph = build_link_graph(generate_words(121), links)
    assert compute_precision(Spectral().fit(graph).matrix[:120], 6) == 1


def test_isolated_words_have_low_similarities():
    graph = build_link_graph(
        generate_ids(30), block_diag([build_cliques(4, 5), np.zeros((10, 10))])
    )
    matrix = Spectral().fit(graph).matrix
    assert compute_precision(matrix[:20], 5) == 1
    assert np.abs(matrix[20:] @ matrix.T - np.eye(30)[20:]).max() < 0.45


def test_spectral_accepts_partial_near_band():
    graph = build_link_graph(generate_words(60), build_cliques(10, 6))
    half = to_upper_triangle(block_diag([build_cliques(5, 6), np.zeros((30, 30))]))
    assert (
        compute_precision(Spectral().fit(dataclasses.replace(graph, near_pairs=half)).matrix, 6)
        == 1
    )


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e12])
def test_spectral_is_invariant_to_weight_scale(scale):
    graph = build_corpus_graph(generate_ids(60), generate_documents(4, 15, uses=40, noise=0.3))
    scaled = WordGraph(
        graph.words,
        graph.counts,
        graph.strengths * scale,
        graph.pairs * scale,
        graph.near_pairs * scale,
    )
    first, second = (Spectral().fit(g).matrix for g in (graph, scaled))
    np.testing.assert_allclose(first @ first.T, second @ second.T, atol=1e-3)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    words=st.lists(st.text("abя1😀", max_size=5), min_size=1, max_size=9, unique=True),
    links=st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8), st.integers(1, 10**6))),
    dimensions=st.sampled_from([1, 2, 100]),
    near=st.booleans(),
)
@pytest.mark.filterwarnings("error")
def test_spectral_returns_unit_vectors_for_any_graph(words, links, dimensions, near):
    rows, columns, weights = np.array(links, dtype=np.int64).reshape(-1, 3).T
    size = len(words)
    matrix = coo_array((weights, (rows % size, columns % size)), shape=(size, size))
    graph = build_link_graph(words, matrix, near=near)
    assert_valid_vectors(Spectral(dimensions=dimensions).fit(graph), graph, dimensions)


def test_result_is_independent_of_process_and_threads(tmp_path):
    graph = build_corpus_graph(*generate_inflected_corpus())
    (tmp_path / "graph").write_bytes(pickle.dumps(graph))
    script = (
        "import hashlib, pickle, sys; from embedders.methods.spectral import Spectral\n"
        "matrix = Spectral().fit(pickle.load(open(sys.argv[1], 'rb'))).matrix\n"
        "print(hashlib.sha256(matrix.tobytes()).hexdigest())"
    )
    expected = hashlib.sha256(Spectral().fit(graph).matrix.tobytes()).hexdigest()
    for threads in ("1", "5"):
        variables = ("LEXISTACK_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONHASHSEED")
        output = subprocess.check_output(
            [sys.executable, "-c", script, tmp_path / "graph"],
            env=os.environ | dict.fromkeys(variables, threads),
            text=True,
        )
        assert output.strip() == expected
    assert hashlib.sha256(Spectral(seed=1).fit(graph).matrix.tobytes()).hexdigest() != expected


def test_fit_does_not_mutate_graph():
    graph = build_corpus_graph(*generate_inflected_corpus())
    before = pickle.loads(pickle.dumps(graph))
    Spectral().fit(graph)
    assert (graph.pairs != before.pairs).nnz == (graph.near_pairs != before.near_pairs).nnz == 0
    assert (graph.counts == before.counts).all()
    assert (graph.strengths == before.strengths).all()


def test_settings_round_trip_through_json():
    method = Spectral(dimensions=7, seed=3, spelling=0.5)
    assert Spectral(**json.loads(json.dumps(dataclasses.asdict(method)))) == method


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("dimensions", 0),
        ("dimensions", 2.5),
        ("dimensions", True),
        ("seed", -1),
        ("spelling", -1),
        ("spelling", float("nan")),
        ("spelling", "1"),
    ],
)
def test_invalid_setting_error_names_setting(name, value):
    with pytest.raises(InputError, match=f"{name} is {value!r}"):
        Spectral(**{name: value})


def test_empty_graph_error_names_minimum_count():
    with pytest.raises(InputError, match="minimum count"):
        Spectral().fit(build_link_graph([], np.zeros((0, 0))))
