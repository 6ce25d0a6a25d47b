"""Random walks and skip-gram compared with their definitions; node2vec on planted structure."""

from dataclasses import replace

import numba
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.sparse import csr_array
from scipy.stats import chi2

from embedders.kernels import simd
from embedders.kernels.skipgram import SkipGram
from embedders.kernels.walks import AliasTable, sample_walks
from embedders.methods.node2vec import Node2Vec
from embedders.registry import PRESETS
from graphstore import WordGraph
from graphstore.counts import UNIT
from graphstore.errors import InputError
from graphstore.progress import LossMessage

quick_settings = settings(max_examples=40, derandomize=True, deadline=None)


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("LEXISTACK_THREADS", "1")


def build_alias_table(weights):
    return AliasTable.from_weights(csr_array(np.array(weights, dtype=np.float32)))


def build_graph(weights, words=None):
    pairs = csr_array((np.triu(weights, 1) * UNIT).astype(np.int64))
    words = words or [chr(0x4E00 + index) for index in range(len(weights))]
    strengths = (pairs + pairs.T).sum(axis=1) / UNIT
    return WordGraph(words, np.full(len(words), 5.0), strengths, pairs, pairs)


def generate_links(groups, seed=0):
    probabilities = np.where(groups[:, None] == groups, 0.5, 0.01)
    return np.random.default_rng(seed).random(probabilities.shape) < probabilities


def compute_purity(matrix, groups):
    return np.mean(groups[(matrix @ matrix.T - 3 * np.eye(len(groups))).argmax(axis=1)] == groups)


@pytest.fixture
def batches(monkeypatch):
    """The model and the walks of each training call."""
    calls, train_batch = [], SkipGram.train_batch

    def record_call(model, walks, *args):
        calls.append((model, walks))
        return train_batch(model, walks, *args)

    monkeypatch.setattr(SkipGram, "train_batch", record_call)
    return calls


@numba.njit
def call_simd_operations(matrix):
    simd.prefetch_row(matrix, 1)
    simd.mix_rows(matrix, 0, 0.5, matrix, 1, -2)
    simd.copy_signs(matrix, 3, matrix, 2)
    return simd.dot_rows(matrix, 1, matrix, 2)


@pytest.mark.parametrize("width", [1, 16, 17, 100])
def test_simd_operations_match_numpy(width):
    matrix = simd.allocate_aligned(5, width)
    matrix[:, :width] = np.random.default_rng(width).standard_normal((5, width))
    a, b, c, _, untouched = matrix.copy()
    assert call_simd_operations(matrix) == pytest.approx(b @ c, abs=1e-5)
    np.testing.assert_allclose(matrix, [a / 2 - 2 * b, b, c, np.sign(c), untouched], atol=1e-6)


@quick_settings
@given(st.lists(st.sampled_from([1, 2, 3]) | st.floats(1e-6, 1e6), min_size=1, max_size=40))
def test_alias_table_preserves_weights(weights):
    table = build_alias_table([weights])
    threshold = table.threshold.clip(max=1)
    actual = threshold + np.bincount(table.alias, 1 - threshold, len(weights))
    expected = np.array(weights) / sum(weights) * len(weights)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (4, 0.25), (2, 1), (0.5, 0.2), (100, 3)])
def test_transition_frequencies_match_paper(p, q):
    rng = np.random.default_rng(1)
    weights = np.triu(rng.integers(1, 9, (9, 9)) * (rng.random((9, 9)) < 0.55), 1)
    weights[:, 8] = np.eye(9)[0]
    weights += weights.T
    # The column indices are unsorted, which SciPy allows.
    links = csr_array(weights[:, ::-1].astype(np.float32))
    links = csr_array((links.data, 8 - links.indices, links.indptr))
    starts = np.tile(np.arange(9, dtype=np.int32), 3000)
    walks = sample_walks(AliasTable.from_weights(links), starts, length=12, p=p, q=q, rng=rng)
    np.testing.assert_array_equal(walks[:, 0], starts)

    first, later = np.zeros((9, 9)), np.zeros((9, 9, 9))
    np.add.at(first, (walks[:, 0], walks[:, 1]), 1)
    np.add.at(later, (walks[:, :-2], walks[:, 1:-1], walks[:, 2:]), 1)
    cases = list(zip(first, weights, strict=True))
    for t, v in np.argwhere(weights):
        bias = [1 / p if x == t else 1 if weights[t, x] else 1 / q for x in range(9)]
        cases.append((later[t, v], weights[v] * bias))
    statistic = degrees = 0
    for observed, odds in cases:
        assert not observed[odds == 0].any()
        expected = observed.sum() * odds[odds > 0] / odds.sum()
        statistic += ((observed[odds > 0] - expected) ** 2 / expected).sum()
        degrees += len(expected) - 1
    assert statistic < chi2.ppf(0.999, degrees)


@pytest.mark.parametrize(
    ("window", "negatives", "smoothing"), [(1, 1, 0.0), (3, 5, 0.0), (1, 3, 0.1)]
)
def test_skip_gram_converges_to_loss_optimum(window, negatives, smoothing):
    """With enough dimensions, the optimum has a closed form (Levy and Goldberg, 2014)."""
    rng = np.random.default_rng(0)
    weights = np.triu(rng.integers(1, 10, (6, 6)) ** 2, 1)
    starts = rng.integers(6, size=3000, dtype=np.int32)
    walks = sample_walks(
        build_alias_table(weights + weights.T), starts, length=8, p=1, q=1, rng=rng
    )
    vectors = simd.allocate_aligned(6, 16)
    vectors[:] = rng.standard_normal((6, 16)) / 4
    model = SkipGram.from_walks(
        vectors, walks, window=window, negatives=negatives, smoothing=smoothing
    )
    for rate in np.geomspace(0.05, 0.0005, 12):
        model.train_batch(walks, rate, rng)

    observed = np.zeros((6, 6))
    for gap in range(1, window + 1):
        np.add.at(observed, (walks[:, gap:], walks[:, :-gap]), window + 1 - gap)
    observed = (observed + observed.T) / (observed + observed.T).sum(axis=1, keepdims=True)
    noise = np.bincount(walks.ravel()) ** 0.75
    noise *= negatives / noise.sum()
    actual = 1 / (1 + negatives * np.exp(-vectors @ model.contexts.T))
    np.testing.assert_allclose(
        actual, (observed + smoothing * noise) / (observed + noise), atol=0.035
    )


def test_synonym_graph_preset_matches_paper(batches):
    graph = build_graph(generate_links(np.arange(20) % 2))
    Node2Vec(**PRESETS["synonym-graph"].settings | {"weights": "raw"}).fit(graph)
    assert {(model.window, model.negatives) for model, _ in batches} == {(5, 50)}
    epochs = np.vstack([walks for _, walks in batches]).reshape(5, 100 * 20, 5)
    assert (epochs == epochs[0]).all()
    assert (np.bincount(epochs[0, :, 0]) == 100).all()
    assert len(np.unique(epochs[0], axis=0)) > 1000


def test_raw_weights_follow_counts_and_default_damps_common_words(batches):
    weights = generate_links(np.arange(200) % 4).astype(float)
    weights[0] = 50
    graph = build_graph(weights)
    fractions = {}
    for weighting in ("raw", "association"):
        batches.clear()
        Node2Vec(weights=weighting, walks=20, dimensions=4).fit(graph)
        fractions[weighting] = np.mean(np.vstack([walks[:, 10:] for _, walks in batches]) == 0)
    assert fractions["raw"] == pytest.approx(graph.strengths[0] / graph.strengths.sum(), abs=0.01)
    assert fractions["association"] < fractions["raw"] / 3


def test_p_and_q_change_return_rate(batches):
    graph, returns = build_graph(generate_links(np.arange(40) % 2)), []
    for bias in ({"p": 100}, {"q": 0.01}, {}, {"q": 100}, {"p": 0.01}):
        batches.clear()
        Node2Vec(walks=5, dimensions=4, **bias).fit(graph)
        returns.append(np.mean([walks[:, 2:] == walks[:, :-2] for _, walks in batches]))
    assert max(returns[:2]) < returns[2] / 5 < returns[2] * 1.5 < min(returns[3:])


def test_each_layer_gets_own_walk_count_and_window(batches):
    weights = generate_links(np.arange(400) % 2)
    ring = csr_array(np.roll(np.eye(400, dtype=np.float32), 1, axis=1))
    graph = build_graph(weights).select_words(np.arange(400) < 20)
    extended = build_graph(np.pad(graph.pairs.toarray() / UNIT, (0, 380)))
    Node2Vec(dimensions=4).fit(replace(extended, relations={"SYNONYM": ring + ring.T}))
    starts = {window: [] for window in (1, 5)}
    for model, walks in batches:
        starts[model.window].extend(walks[:, 0])
    assert set(np.bincount(starts[1])) == {2 * 100}
    assert set(np.bincount(starts[5])) == {200_000 // (400 * 20)}


def test_subwords_cluster_inflected_forms():
    rng = np.random.default_rng(0)
    stems = sorted("".join(rng.choice(list("abcdefghijklmnop"), 7)) for _ in range(80))
    graph = build_graph(
        generate_links(np.arange(240) // 3 % 4), [s + e for s in stems for e in ("", "ed", "s")]
    )
    baseline, smoothed = (Node2Vec(dimensions=16, spelling=s).fit(graph).matrix for s in (0, 1.5))
    assert (
        compute_purity(smoothed, np.arange(240) // 3)
        > compute_purity(baseline, np.arange(240) // 3) + 0.3
    )
    assert compute_purity(smoothed, np.arange(240) // 3 % 4) > 0.95


def test_multithreaded_training_decreases_loss(monkeypatch):
    monkeypatch.setenv("LEXISTACK_THREADS", "4")
    monkeypatch.setattr("embedders.methods.node2vec._STEPS_PER_TASK", 1000)
    groups, messages = np.arange(300) % 6, []
    method = Node2Vec(dimensions=16, walks=15)
    matrix = method.fit(
        build_graph(generate_links(groups)), lambda text, *_: messages.append(text)
    ).matrix
    losses = [text.loss for text in messages if isinstance(text, LossMessage)]
    assert losses[-1] < 0.9 * losses[0]
    assert compute_purity(matrix, groups) > 0.95


@quick_settings
@given(
    st.integers(2, 12),
    st.fixed_dictionaries(
        {
            "dimensions": st.sampled_from([1, 17]),
            "walk_length": st.sampled_from([2, 50]),
            "window": st.sampled_from([1, 100]),
            "negatives": st.sampled_from([1, 100]),
            "p": st.sampled_from([0.01, 100.0]),
            "q": st.sampled_from([0.01, 100.0]),
            "learning_rate": st.sampled_from([0.001, 1.0]),
            "smoothing": st.sampled_from([0.0, 10.0]),
        }
    ),
)
def test_extreme_settings_give_unit_vectors(size, options):
    matrix = (
        Node2Vec(walks=10, **options).fit(build_graph(generate_links(np.zeros(size), size))).matrix
    )
    np.testing.assert_allclose(np.linalg.norm(matrix, axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("bad", [{"p": 0}, {"walk_length": 1}, {"weights": "ppmi"}])
def test_invalid_setting_error_names_setting(bad):
    with pytest.raises(InputError, match=f"^{next(iter(bad))} is"):
        Node2Vec(**bad)
