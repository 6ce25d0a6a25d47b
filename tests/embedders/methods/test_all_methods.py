"""Tests that every method must pass: recovery of planted structure, and degenerate graphs."""

import numpy as np
import pytest
from scipy.sparse import csr_array, triu

from embedders.registry import METHODS, create_embedder
from graphstore import WordGraph
from graphstore.counts import UNIT
from graphstore.errors import InputError
from graphstore.lexicon import RELATIONS, Lexicon
from graphstore.progress import LossMessage, ignore_progress

DIMENSIONS = 8
ON_SERVER = {"gds-fastrp", "gds-node2vec"}
NOT_ITERATIVE = {"spectral", "gds-fastrp"}
NOT_REPEATABLE = {"gds-node2vec"}

pytestmark = pytest.mark.gds


@pytest.fixture(
    params=[
        pytest.param(name, marks=[pytest.mark.server] * (name in ON_SERVER)) for name in METHODS
    ]
)
def method(request):
    return request.param


@pytest.fixture
def fit(method, request, monkeypatch):
    monkeypatch.setenv("LEXISTACK_THREADS", "1")
    server = {"database": request.getfixturevalue("store").database} if method in ON_SERVER else {}

    def fit_graph(graph, progress=ignore_progress, **settings):
        embedder = create_embedder(method, {"dimensions": DIMENSIONS, **settings})
        vectors = embedder.fit(graph, progress, **server)
        assert vectors.words == graph.words
        assert vectors.matrix.shape == (len(graph), embedder.dimensions)
        assert vectors.matrix.dtype == np.float32
        assert np.isfinite(vectors.matrix).all()
        assert vectors.matrix.any(axis=1).all(), "Neo4j cannot index a zero vector"
        return vectors.matrix

    return fit_graph


def generate_words(size):
    """Return words without shared n-grams, so that only the graph determines similarity."""
    return [chr(0x4E00 + index) for index in range(size)]


def generate_communities(count, size, *, noise=0.03, seed=0):
    """Return symmetric weights, and each word's community, in shuffled order."""
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(count), size))
    same_group = groups[:, None] == groups
    mask = rng.random(same_group.shape) < np.where(same_group, 0.8, noise)
    upper = np.triu(mask * np.where(same_group, rng.integers(4, 12, same_group.shape), 1), 1)
    return (upper + upper.T).astype(float), groups


def build_graph(weights):
    pairs = csr_array(triu(csr_array(weights * UNIT), 1), dtype=np.int64)
    strengths = weights.sum(axis=1)
    return WordGraph(
        generate_words(len(weights)), np.ceil(strengths / 5) + 5, strengths, pairs, pairs
    )


def build_lexicon(weights):
    relations = dict.fromkeys(RELATIONS, csr_array(weights.shape, dtype=np.float32))
    synonyms = csr_array(weights > 1, dtype=np.float32)
    return Lexicon(generate_words(len(weights)), relations | {"SYNONYM": synonyms})


def build_empty_graph():
    empty = csr_array((0, 0), dtype=np.int64)
    return WordGraph([], np.zeros(0), np.zeros(0), empty, empty)


def compute_purity(matrix, groups, k=3):
    """Return the fraction of the k nearest neighbors that are in the word's group."""
    unit = matrix[: len(groups)] / np.linalg.norm(matrix[: len(groups)], axis=1, keepdims=True)
    cosines = unit @ unit.T - 3 * np.eye(len(groups))
    return np.mean(groups[np.argsort(-cosines, axis=1)[:, :k]] == groups[:, None])


def test_method_recovers_communities_reproducibly(method, fit):
    weights, groups = generate_communities(4, 15)
    messages = []
    first = fit(build_graph(weights), lambda message, *_: messages.append(message), seed=1)
    assert compute_purity(first, groups) > 0.9
    assert messages
    assert method in NOT_ITERATIVE or any(isinstance(message, LossMessage) for message in messages)
    if method not in NOT_REPEATABLE:
        np.testing.assert_array_equal(first, fit(build_graph(weights), seed=1))
    assert not np.array_equal(first, fit(build_graph(weights), seed=2))


def test_method_embeds_dictionary_with_or_without_corpus(method, fit):
    if method == "spectral":
        pytest.skip("Dictionaries reach it through refinement alone.")
    weights, groups = generate_communities(4, 15)
    assert (
        compute_purity(fit(build_empty_graph().with_lexicon(build_lexicon(weights))), groups) > 0.9
    )
    combined = build_graph(weights[:40, :40]).with_lexicon(build_lexicon(weights))
    assert compute_purity(fit(combined), groups) > 0.9


def test_method_tolerates_isolated_words_zero_weights_and_hubs(fit):
    weights, groups = generate_communities(4, 15)
    weights = np.pad(weights, (0, 6))
    weights[60:62, :60], weights[:60, 60:62] = 200, 200
    # Word 62 has a stored link of weight zero, and words 63 to 65 have none.
    weights[0, 62] = weights[62, 0] = 1
    graph = build_graph(weights)
    graph.pairs.data[graph.pairs.indices == 62] = 0
    graph.strengths[62] = 0
    matrix = fit(graph)
    assert compute_purity(matrix, groups) > 0.9
    assert len(np.unique(matrix[62:], axis=0)) == 4


def test_method_separates_more_components_than_dimensions(fit):
    weights, groups = generate_communities(3 * DIMENSIONS, 6, noise=0)
    assert compute_purity(fit(build_graph(weights)), groups, k=1) > 0.8


@pytest.mark.parametrize("weight", [0.0, 1.0])
def test_method_fits_two_word_graph(fit, weight):
    assert len(fit(build_graph(weight * (1 - np.eye(2))), dimensions=20)) == 2


def test_method_rejects_empty_graph_and_invalid_settings(method, fit):
    with pytest.raises(InputError, match="no words"):
        fit(build_empty_graph())
    with pytest.raises(InputError, match="dimensions is 0"):
        create_embedder(method, {"dimensions": 0})
