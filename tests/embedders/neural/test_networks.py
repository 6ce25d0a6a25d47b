"""The networks' components compared with dense references, and their training results."""

import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings, strategies as st
from scipy.sparse import csr_array, triu
from torch_geometric.nn import GatedGraphConv

from embedders.methods.ggnn import GGNN
from embedders.methods.sdne import SDNE
from embedders.neural import autoencoder
from embedders.neural.adjacency import build_adjacency_rows
from embedders.neural.autoencoder import Autoencoder
from embedders.neural.devices import TrainingContext, select_device
from embedders.neural.ggnn_model import GatedNetwork, NodeStates, compute_contrastive_loss
from embedders.neural.inflection_links import build_inflection_links
from embedders.neural.sampling import sample_links, sample_neighborhood
from embedders.neural.sparse import SparseRows
from embedders.neural.trainer import minimize_loss
from graphstore import WordGraph
from graphstore.counts import UNIT
from graphstore.errors import InputError, UnavailableError
from graphstore.progress import LossMessage, ignore_progress
from graphstore.vectors import normalize_rows

CPU = torch.device("cpu")
SUFFIXES = ("", "ed", "ing", "s")


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("LEXISTACK_THREADS", "1")


def generate_sparse(shape, density=0.4, seed=0):
    """Return a random CSR matrix whose first row is empty."""
    rng = np.random.default_rng(seed)
    dense = (0.1 + rng.random(shape)) * (rng.random(shape) < density)
    dense[0] = 0
    return csr_array(dense, dtype=np.float32)


def generate_noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def randomize_weights(network):
    with torch.no_grad():
        for seed, layer in enumerate(network.parameters()):
            layer.copy_(torch.from_numpy(0.4 * generate_noise(*layer.shape, seed=seed)))
    return network


def build_graph(words, weights):
    pairs = csr_array(triu(csr_array(weights * UNIT), 1), dtype=np.int64)
    strengths = weights.sum(axis=1).astype(float)
    return WordGraph(words, np.ceil(strengths / 2), strengths, pairs, pairs)


def generate_inflected_graph(stems=80, topics=8, rate=0.09):
    """Return a sparse graph in which each stem has a topic and four forms, and the topics."""
    rng = np.random.default_rng(0)
    roots = {"".join(rng.choice(list("bcfhjklmpqtvwxz"), 6)) for _ in range(stems)}
    forms = sorted(
        (root + suffix, index % topics)
        for (index, root), suffix in product(enumerate(sorted(roots)), SUFFIXES)
    )
    groups = np.array([topic for _, topic in forms])
    upper = np.triu(rng.poisson(np.where(groups[:, None] == groups, 2 * rate, rate / 10)), 1)
    return build_graph([word for word, _ in forms], upper + upper.T), groups


def compute_purity(matrix, groups):
    nearest = np.argsort(3 * np.eye(len(groups)) - matrix @ matrix.T, axis=1)[:, :10]
    return np.mean(groups[nearest] == groups[:, None])


def collect_losses(method, graph):
    messages = []
    method.fit(graph, lambda message, *_: messages.append(message))
    return [message.loss for message in messages if isinstance(message, LossMessage)]


def test_autoencoder_loss_and_gradients_match_dense_formula():
    rows, partners = generate_sparse((7, 12)), generate_sparse((7, 12), seed=1)
    weights = torch.linspace(0.5, 2, 7)
    network = randomize_weights(Autoencoder(generate_noise(12, 5), 3))
    alpha, beta, nu, gain = 0.7, 3.0, 0.01, autoencoder._GAIN
    outer, inward, outward = layers = list(network.parameters())

    def encode_row(row):
        return torch.tanh(torch.tanh(gain * row @ outer) @ inward)

    expected = nu * sum((layer**2).sum() for layer in layers) / 2
    for x, other, weight in zip(
        torch.tensor(rows.toarray()), torch.tensor(partners.toarray()), weights, strict=True
    ):
        decoded = outer @ torch.tanh(encode_row(x) @ outward) / gain
        second_order = (((decoded - x) * torch.where(x > 0, beta, 1.0)) ** 2).sum()
        expected = expected + weight * (
            second_order + alpha * ((encode_row(x) - encode_row(other)) ** 2).sum()
        )

    method = SDNE(alpha=alpha, beta=beta, nu=nu)
    actual = network.compute_loss(SparseRows(rows, CPU), SparseRows(partners, CPU), weights, method)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        torch.autograd.grad(actual, layers),
        torch.autograd.grad(expected, layers),
        rtol=1e-4,
        atol=1e-4,
    )


def test_alpha_attracts_linked_words_and_beta_upweights_links():
    graph, _ = generate_inflected_graph(stems=30, topics=3)
    rows = build_adjacency_rows(graph, ignore_progress)
    firsts, seconds = graph.pairs.nonzero()

    def fit_codes(**options):
        method = SDNE(dimensions=4, epochs=5, learning_rate=0.01, **options)
        context = TrainingContext(CPU, np.random.default_rng(0), ignore_progress)
        return autoencoder.train_autoencoder(rows, method, context)

    def average_link_cosines(matrix):
        unit = normalize_rows(matrix)
        return np.mean(np.sum(unit[firsts] * unit[seconds], axis=1))

    baseline = fit_codes(alpha=0, beta=1)
    assert average_link_cosines(fit_codes(alpha=10, beta=1)) > average_link_cosines(baseline) + 0.1
    # With zeros down-weighted, the reconstructed rows grow toward the links' full values.
    assert np.linalg.norm(fit_codes(alpha=0, beta=10)) > 1.1 * np.linalg.norm(baseline)


def test_propagation_step_matches_gru_on_weighted_neighbor_sum():
    links, states = generate_sparse((9, 9)), generate_noise(9, 4)
    network = randomize_weights(GatedNetwork(4, 1, CPU))
    weights = {name: layer.detach().numpy() for name, layer in network.named_parameters()}
    messages = links.toarray() @ states @ weights["weight"][0]
    inputs = np.split(messages @ weights["rnn.weight_ih"].T + weights["rnn.bias_ih"], 3, axis=1)
    hidden = np.split(states @ weights["rnn.weight_hh"].T + weights["rnn.bias_hh"], 3, axis=1)
    reset, update = (1 / (1 + np.exp(-inputs[gate] - hidden[gate])) for gate in (0, 1))
    expected = update * states + (1 - update) * np.tanh(inputs[2] + reset * hidden[2])
    np.testing.assert_allclose(
        network.propagate_graph(torch.tensor(states), links), expected, atol=1e-5
    )


@pytest.mark.parametrize("steps", [1, 3])
def test_full_sample_matches_pyg_states_and_gradients(steps, monkeypatch):
    monkeypatch.setattr("embedders.neural.ggnn_model._ROWS_PER_CHUNK", 7)
    links = csr_array(generate_sparse((30, 30), density=0.1) > 0, dtype=np.float32)
    network = randomize_weights(GatedNetwork(4, steps, CPU))
    states = torch.tensor(generate_noise(30, 4), requires_grad=True)
    cells = links.tocoo()
    edges = torch.tensor(np.array([cells.col, cells.row]), dtype=torch.int64)
    reference = GatedGraphConv(4, steps)
    reference.weight, reference.rnn = network.weight, network.rnn
    expected = reference(states, edges, torch.tensor(cells.data))
    torch.testing.assert_close(network.propagate_graph(states, links), expected)

    # With equal weights and a sample size that every degree divides, sampling is deterministic.
    targets, rng = np.array([17, 0, 4]), np.random.default_rng(0)
    sample = sample_neighborhood(links, targets, steps=steps, neighbors=2520, rng=rng)
    actual = network.propagate_sample(states[sample.nodes], sample.blocks)
    torch.testing.assert_close(actual, expected[targets])
    inputs = [states, *network.parameters()]
    torch.testing.assert_close(
        torch.autograd.grad(actual.square().sum(), inputs),
        torch.autograd.grad(expected[targets].square().sum(), inputs),
    )


def test_contrastive_loss_matches_cross_entropy():
    outputs, targets = generate_noise(6, 4), generate_noise(6, 4, seed=1)
    odds = np.exp(normalize_rows(outputs) @ normalize_rows(targets).T / 0.2)
    expected = -np.log(odds.diagonal() / odds.sum(axis=1)).mean()
    actual = compute_contrastive_loss(torch.tensor(outputs), torch.tensor(targets), 0.2)
    assert actual.item() == pytest.approx(expected, rel=1e-5)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(0, 10**6), st.floats(0, 1), st.integers(1, 12))
def test_link_sample_is_bounded_and_preserves_row_sums(seed, density, limit):
    links, rng = generate_sparse((8, 20), density, seed), np.random.default_rng(seed)
    rows = rng.integers(8, size=6)
    dense, actual = links[rows].toarray(), sample_links(links, rows, limit, rng).toarray()
    assert (np.count_nonzero(actual, axis=1) <= limit).all()
    assert not actual[dense == 0].any()
    np.testing.assert_allclose(actual.sum(axis=1), dense.sum(axis=1), rtol=1e-5)
    assert (abs(actual - dense) <= dense.sum(axis=1, keepdims=True) / limit + 1e-5).all()


def test_link_sample_is_unbiased():
    links = generate_sparse((2, 30))
    samples = sample_links(links, np.ones(20_000, dtype=int), 3, np.random.default_rng(0))
    np.testing.assert_allclose(samples.mean(axis=0), links.toarray()[1], atol=0.03)


def test_inflection_links_use_only_meaning_preserving_swaps():
    roots = ["".join(letters) for letters in product("бвгдж", "клмнп", "рс")]
    words = sorted(root + suffix for root in roots for suffix in ("а", "ою", "ик"))
    meanings = dict(zip(roots, generate_noise(len(roots), 200), strict=True))
    matrix = generate_noise(len(words), 200, seed=1)
    for row, word in enumerate(words):
        if not word.endswith("ик"):
            matrix[row] += 2 * meanings[word[:3]]
    graph = build_graph(words, np.ones((len(words),) * 2))
    links = build_inflection_links(graph, normalize_rows(matrix))
    to_words, to_swaps = links[:, : len(words)], links[:, len(words) :]
    actual = {(words[i], words[j]) for i, j in zip(*to_words.nonzero(), strict=True)}
    swaps = [("а", "ою"), ("ою", "а")]
    assert actual == {(root + one, root + other) for root in roots for one, other in swaps}
    assert to_swaps.sum(axis=0).astype(bool).tolist() == [True, True]
    np.testing.assert_allclose(to_swaps.sum(axis=1), to_words.sum(axis=1))


def test_ggnn_training_improves_on_initial_vectors():
    graph, groups = generate_inflected_graph(rate=0.06)

    def score_fit(**options):
        return compute_purity(
            GGNN(dimensions=16, hidden=16, spelling=0, **options).fit(graph).matrix, groups
        )

    untrained, without_forms, full = score_fit(epochs=0), score_fit(forms=0), score_fit()
    assert untrained < without_forms < full - 0.03


def test_untrained_ggnn_preserves_directions():
    states = torch.tensor(generate_noise(9, 4))
    actual = GatedNetwork(4, 2, CPU).propagate_graph(states, generate_sparse((9, 9)))
    np.testing.assert_allclose(
        normalize_rows(actual.numpy()), normalize_rows(states.numpy()), atol=1e-6
    )


@pytest.mark.parametrize(
    "method",
    [SDNE(batch_size=40), GGNN(hidden=16), GGNN(hidden=16, steps=2, neighbors=16, epochs=2)],
)
def test_networks_learn_topics_from_random_initialization(method):
    graph, groups = generate_inflected_graph()
    method = replace(method, dimensions=8, start="random", spelling=0)
    untrained = compute_purity(replace(method, epochs=0).fit(graph).matrix, groups)
    assert compute_purity(method.fit(graph).matrix, groups) > max(0.85, untrained + 0.01)


@pytest.mark.parametrize("method", [SDNE, GGNN])
def test_reported_loss_decreases(method):
    losses = collect_losses(
        method(dimensions=8, hidden=16), generate_inflected_graph(stems=40, topics=4)[0]
    )
    assert np.mean(losses[-5:]) < 0.95 * np.mean(losses[:5])


@pytest.mark.parametrize("method", [SDNE, GGNN])
@pytest.mark.parametrize("start", ["spectral", "random"])
def test_fit_separates_isolated_words_and_restores_torch_state(method, start, monkeypatch):
    graph = build_graph(list("abcdef"), np.pad(1 - np.eye(3), (0, 3)))
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    monkeypatch.setenv("LEXISTACK_THREADS", str(threads + 1))
    thread_counts = set()

    def record_threads(message, *_):
        if message != "Postprocessing":
            thread_counts.add(torch.get_num_threads())

    with torch.inference_mode():
        matrix = method(start=start, epochs=1).fit(graph, record_threads).matrix
    assert (matrix[3:] @ matrix.T - np.eye(6)[3:]).max() < 0.6
    assert thread_counts == {threads + 1}
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), state)


def test_non_finite_loss_error_names_learning_rate():
    weight = torch.nn.Parameter(torch.zeros(1))
    with pytest.raises(InputError, match="Lower learning_rate"):
        minimize_loss(
            [weight.log().sum()],
            [{"params": [weight]}],
            updates=1,
            stage="",
            progress=ignore_progress,
        )


def test_all_tensors_use_selected_device():
    # Like a GPU, the meta device rejects operations that mix its tensors with CPU tensors.
    meta = torch.device("meta")
    rows = SparseRows(generate_sparse((7, 12)), meta)
    network = Autoencoder(generate_noise(12, 5), 3).to(meta)
    network.compute_loss(
        rows, rows, torch.ones(7, device=meta), SDNE(alpha=1, beta=2, nu=1)
    ).backward()

    gated = GatedNetwork(4, 2, meta)
    gated.initialize_as_aggregator()
    states, links = (
        NodeStates(generate_noise(9, 4), np.arange(3), generate_noise(3, 4), meta),
        generate_sparse((9, 9)),
    )
    targets, rng = np.arange(4), np.random.default_rng(0)
    sample = sample_neighborhood(links, targets, steps=2, neighbors=2, rng=rng)
    outputs = gated.propagate_sample(states[sample.nodes], sample.blocks)
    compute_contrastive_loss(outputs, states[targets], 0.1).backward()
    assert gated.propagate_graph(states[np.arange(9)], links).is_meta
    layers = [*network.parameters(), *gated.parameters(), states.learned]
    assert all(layer.grad.is_meta for layer in layers)


@pytest.mark.parametrize(
    ("gpus", "has_mps", "requested", "expected"),
    [
        (0, False, "auto", "cpu"),
        (0, True, "auto", "mps"),
        (2, True, "auto", "cuda"),
        (2, False, "CPU", "cpu"),
        (2, False, "cuda:1", "cuda:1"),
        (2, False, "cuda:2", None),
        (0, True, "cuda", None),
        (1, False, "mps", None),
    ],
)
def test_device_selection_prefers_available_gpu(gpus, has_mps, requested, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: has_mps)
    if expected:
        assert select_device(requested) == torch.device(expected)
    else:
        with pytest.raises(UnavailableError, match=f"no device '{requested}'.*cpu"):
            SDNE(device=requested).fit(build_graph(["a", "b"], 1 - np.eye(2)))


@pytest.mark.parametrize("method", [SDNE, GGNN])
def test_constructor_rejects_unknown_device(method):
    with pytest.raises(InputError, match="device is 'tpu'; choose from auto"):
        method(device="tpu")


def test_fit_without_pytorch_names_missing_extra():
    script = """
import sys
sys.modules["torch"] = None
from graphstore import TextRules, WordGraph
from ingest.cooccurrence import count_corpus
graph = WordGraph.from_counts(count_corpus(["two words"], TextRules()))
from embedders.methods.ggnn import GGNN
from embedders.methods.sdne import SDNE
from graphstore.errors import UnavailableError
for method in (SDNE(), GGNN()):
    try:
        method.fit(graph)
    except UnavailableError as error:
        print(error)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.count('pip install ".[neural]"') == 2, result.stderr
