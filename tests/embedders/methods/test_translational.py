"""TransE, TransH and TransR compared with their papers' formulas, and on a planted hierarchy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.optimize import approx_fprime
from scipy.sparse import csr_array

from embedders.evaluation.links import predict_links
from embedders.kernels.simd import allocate_aligned
from embedders.kernels.translational_model import (
    HYPERPLANE,
    IDENTITY,
    LINEAR,
    TranslationalModel,
    TripleBatch,
)
from embedders.kernels.triples import CO_OCCURS, Triples
from embedders.methods.transe import TransE
from embedders.methods.transh import TransH
from embedders.methods.transr import TransR
from graphstore import WordGraph
from graphstore.counts import UNIT
from graphstore.lexicon import Lexicon
from graphstore.progress import LossMessage
from graphstore.vectors import normalize_rows

METHODS = [TransE, TransH, TransR]
all_methods = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("LEXISTACK_THREADS", "1")


def build_graph(triples):
    no_pairs = csr_array((0, 0), dtype=np.int64)
    empty = WordGraph([], np.zeros(0), np.zeros(0), no_pairs, no_pairs)
    return empty.with_lexicon(Lexicon.from_triples(triples))


def build_hierarchy():
    """Build 4 categories of 5 senses, each with 4 synonyms linked to the category's 2 words."""
    triples = []
    for category, sense, word in np.ndindex(4, 5, 4):
        name = f"{category}.{sense}.{word}"
        triples += [(name, "SYNONYM", f"{category}.{sense}.{w}", 1) for w in range(4) if w != word]
        triples += [(name, "BROADER", f"{category}{letter}", 1) for letter in "ab"]
    return build_graph(triples)


def compute_distance(projection, norm, words, shift, matrix, head, tail):
    project = {
        IDENTITY: lambda x: x,
        HYPERPLANE: lambda x: x - (matrix[0] @ x) * matrix[0],
        LINEAR: lambda x: matrix @ x,
    }[projection]
    return np.linalg.norm(project(words[head]) + shift - project(words[tail]), norm)


@pytest.mark.parametrize("for_head", [False, True])
@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize("projection", [IDENTITY, HYPERPLANE, LINEAR])
def test_sgd_step_matches_numerical_gradient(projection, norm, for_head):
    rng, size, rate, scale = np.random.default_rng(projection), 19, 1e-3, 0.5
    inner, rows = (7, 7) if projection == LINEAR else (size, 1)
    shapes = [(3, size), (2, inner), (2 * rows, size)]
    before = [normalize_rows(rng.standard_normal(shape)) for shape in shapes]
    arrays = [allocate_aligned(*shape) for shape in shapes]
    for array, values in zip(arrays, before, strict=True):
        array[:, : values.shape[1]] = values
    model = TranslationalModel(("other", "this"), *arrays, projection, norm)

    def compute_loss(words, shifts, maps):
        parts = (projection, norm, words, shifts[1], maps[rows:])
        return (
            9
            + compute_distance(*parts, 0, 1)
            - compute_distance(*parts, *((2, 1) if for_head else (0, 2)))
        )

    heads, tails = model.project_endpoints("this")
    expected = compute_distance(projection, norm, before[0], before[1][1], before[2][rows:], 0, 1)
    assert np.linalg.norm(heads[0] - tails[1], norm) == pytest.approx(expected, rel=1e-5)

    example = TripleBatch(np.int32([[0, 1, 1]]), np.int32([[2]]), np.array([[for_head]]))
    step = {"rate": rate, "scales": np.float64([0, scale]), "fraction": 1.0}
    actual = model.train_batch(example, margins=np.float64([0, 9]), **step)
    assert actual == pytest.approx(compute_loss(*before), rel=1e-5)
    for k, (old, new) in enumerate(zip(before, arrays, strict=True)):

        def evaluate_loss(values, k=k, shape=old.shape):
            return compute_loss(*before[:k], values.reshape(shape), *before[k + 1 :])

        gradient = approx_fprime(old.ravel(), evaluate_loss).reshape(old.shape)
        moved = old - rate * (scale if k else 1) * gradient
        moved = normalize_rows(moved) if k == 0 or (k, projection) == (2, HYPERPLANE) else moved
        np.testing.assert_allclose(new[:, : old.shape[1]], moved, atol=0.03 * rate)
        assert not new[:, old.shape[1] :].any()

    snapshot = [array.copy() for array in arrays]
    assert model.train_batch(example, margins=np.float64([0, -99]), **step) == 0
    assert all(map(np.array_equal, snapshot, arrays))


@pytest.mark.parametrize("options", [{}, {"norm": 1, "margin": 2.5, "sampling": "uniform"}])
@all_methods
def test_held_out_hierarchy_links_are_predicted(method, options):
    report = predict_links(build_hierarchy(), method(dimensions=16, **options))
    assert report.relations["SYNONYM"].mrr > 0.8
    assert report.relations["BROADER"].mrr > 0.8


@all_methods
def test_only_asymmetric_relation_has_direction(method):
    graph = build_hierarchy()
    model = method(dimensions=16).fit_links(graph)
    narrower, broader = graph.relations["BROADER"].nonzero()
    heads, tails = model.project_endpoints("BROADER")
    forward = np.linalg.norm(heads[narrower] - tails[broader], axis=1)
    assert (forward < np.linalg.norm(heads[broader] - tails[narrower], axis=1)).all()
    shifts = dict(zip(model.relations, np.linalg.norm(model.shifts, axis=1), strict=True))
    assert shifts["SYNONYM"] < shifts["BROADER"] / 5


def test_normals_and_maps_satisfy_constraints():
    plane = TransH(dimensions=16).fit_links(build_hierarchy())
    np.testing.assert_allclose(np.linalg.norm(plane.maps, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose((plane.maps * plane.shifts).sum(axis=1), 0, atol=1e-5)
    linear = TransR(dimensions=16, relation_dimensions=5).fit_links(build_hierarchy())
    assert linear.project_endpoints("BROADER")[0].shape == (88, 5)
    maps = linear.maps.reshape(-1, 5, 16)
    assert np.linalg.norm(maps, 2, axis=(1, 2)).max() < 1 + 1e-5
    assert np.abs(maps - np.eye(5, 16)).max() > 0.05


def test_epoch_samples_links_in_proportion_to_weight():
    links = [("a", "BROADER", "z", 1), ("b", "BROADER", "z", 2), ("c", "BROADER", "z", 6)]
    triples, rng = Triples.from_graph(build_graph(links), links=5), np.random.default_rng(0)
    assert triples.rows.tolist() == [[n, triples.relations.index("BROADER"), 3] for n in range(3)]
    rates = np.bincount(np.concatenate([triples.sample_epoch(rng) for _ in range(2000)])) / 2000
    np.testing.assert_allclose(rates, [1 / 3, 2 / 3, 2], atol=0.03)
    # Three heads share one tail, so a corrupted tail is less often a false negative.
    assert triples.compute_head_rates()[triples.rows[0, 1]] == 1 / 4


@pytest.mark.parametrize(("links", "pairs"), [(0, []), (1, [(0, 1), (2, 3)])])
def test_strongest_corpus_links_become_symmetric_triples(links, pairs):
    upper = np.array([[0, 9, 1, 0], [0, 0, 0, 1], [0, 0, 0, 9], [0, 0, 0, 0]])
    weights = csr_array(upper * UNIT)
    graph = WordGraph(list("abcd"), np.ones(4), np.full(4, 10.0), weights, weights)
    triples = Triples.from_graph(graph, links=links)
    assert triples.relations == [CO_OCCURS]
    assert {(h, t) for h, _, t in triples.rows} == {*pairs, *(pair[::-1] for pair in pairs)}


@all_methods
def test_multithreaded_training_decreases_loss(method, monkeypatch):
    monkeypatch.setenv("LEXISTACK_THREADS", "4")
    monkeypatch.setattr("embedders.methods.transe._EXAMPLES_PER_TASK", 300)
    messages = []
    report = predict_links(
        build_hierarchy(), method(dimensions=16), progress=lambda text, *_: messages.append(text)
    )
    losses = [text.loss for text in messages if isinstance(text, LossMessage)]
    assert losses[-1] < losses[0] / 3
    assert report.overall.hits_at_10 > 0.9


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.sampled_from(METHODS),
    st.sampled_from([{}, {"relation_dimensions": 1}, {"relation_dimensions": 40}]),
    st.fixed_dictionaries(
        {
            "dimensions": st.sampled_from([1, 17]),
            "margin": st.sampled_from([0.001, 100.0]),
            "norm": st.sampled_from([1, 2]),
            "learning_rate": st.sampled_from([0.00001, 1.0]),
            "negatives": st.sampled_from([1, 100]),
        }
    ),
)
def test_extreme_settings_give_unit_vectors(method, inner, options):
    embedder = method(epochs=2, **options)
    if method is TransR:
        embedder = replace(embedder, transe_epochs=len(inner), **inner)
    graph = build_graph([(a, "BROADER", b, 1) for a, b in ("ab", "ac", "cd", "ed", "da")])
    np.testing.assert_allclose(np.linalg.norm(embedder.fit(graph).matrix, axis=1), 1, atol=1e-4)
