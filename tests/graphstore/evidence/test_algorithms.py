"""The in-memory algorithms of `explain` and `compare`, against reference implementations."""

import threading
from typing import NamedTuple

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.sparse import csr_array
from scipy.stats import false_discovery_control

from graphstore.catalog import Catalog
from graphstore.counts import UNIT
from graphstore.evidence import adjacency_index, cache
from graphstore.evidence.boilerplate import cap_repeated_links
from graphstore.evidence.explaining import find_shared_substrings
from graphstore.evidence.frequency_baseline import compute_local_medians
from graphstore.evidence.paths import find_shortest_path
from graphstore.evidence.significance import adjust_p_values
from graphstore.sparse.array_codec import open_packed
from graphstore.sparse.csr_codec import PackedMatrix, pack_matrices

# Both sides of the edges between pages, and columns that are equal in their low 16 bits.
WORDS = [0, 1, 2, 7, 65_535, 65_536, 65_537, 65_543, 131_072, 131_079]
WEIGHTS = st.sampled_from([UNIT // 10, UNIT, UNIT // 13, 26 * UNIT, 27 * UNIT, 2**61, 1])


@settings(max_examples=40)
@given(
    st.dictionaries(
        st.lists(st.sampled_from(WORDS), min_size=2, max_size=2, unique=True).map(
            lambda pair: tuple(sorted(pair))
        ),
        WEIGHTS,
    ),
    st.sampled_from([1, 3, 1000]),
    st.booleans(),
)
def test_adjacency_index_returns_exact_weights(links, chunk_size, is_packed):
    cells = np.array(list(links), dtype=np.int32).reshape(-1, 2)
    weights = np.array(list(links.values()), dtype=np.int64)
    matrix = csr_array((weights, tuple(cells.T)), shape=(WORDS[-1] + 1,) * 2)
    if is_packed:
        matrix = PackedMatrix.from_fields(open_packed(pack_matrices({"m": matrix})), "m")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(adjacency_index, "_CHUNK_ENTRIES", chunk_size)
        index = adjacency_index.AdjacencyIndex(matrix)
    for word in WORDS:
        expected = [links.get((min(word, other), max(word, other)), 0) for other in WORDS]
        assert index.get_weights(word, np.array(WORDS, np.int32)).tolist() == expected
        assert index.degrees[word] == np.count_nonzero(expected)


@given(st.integers(0, 1000), st.integers(0, 45), st.integers(0, 24), st.integers(0, 24))
def test_shortest_path_length_matches_networkx(seed, links, start, end):
    graph = nx.gnm_random_graph(25, links, seed)
    path = find_shortest_path(nx.to_scipy_sparse_array(graph), start, end, lambda rows: rows % 3)
    if nx.has_path(graph, start, end):
        assert (path[0], path[-1]) == (start, end)
        assert nx.is_path(graph, path)
        assert len(path) - 1 == nx.shortest_path_length(graph, start, end)
    else:
        assert path == []


def test_shortest_path_breaks_ties_by_score():
    links = nx.to_scipy_sparse_array(nx.cycle_graph(6))
    assert find_shortest_path(links, 0, 3, lambda rows: rows) == [0, 5, 4, 3]
    assert find_shortest_path(links, 0, 3, lambda rows: -rows) == [0, 1, 2, 3]


@given(st.lists(st.floats(0, 1), min_size=1))
def test_adjusted_p_values_match_scipy(p_values):
    actual = adjust_p_values(np.array(p_values))
    np.testing.assert_allclose(actual, false_discovery_control(p_values), atol=1e-12)


def test_local_medians_follow_trend_and_ignore_outliers():
    rng = np.random.default_rng(0)
    keys = rng.uniform(0, 10, 5000)
    values = 2 * keys + np.where(rng.random(5000) < 0.03, 1000, rng.normal(0, 0.1, 5000))
    np.testing.assert_allclose(compute_local_medians(values, keys), 2 * keys, atol=0.3)


@pytest.mark.parametrize(
    ("distances", "is_repeat"),
    [([1] * 9, True), ([7] * 30, True), ([1, 1, 5], False), ([3, 4, 7, 3, 3], False)],
)
def test_single_distance_links_are_capped(distances, is_repeat):
    weight = sum(UNIT // distance for distance in distances)
    near = sum(UNIT // distance for distance in distances if distance <= 2)
    assert cap_repeated_links(np.array([weight]), np.array([near]), 10) == (
        UNIT if is_repeat else weight
    )
    assert cap_repeated_links(np.array([weight]), np.array([weight]), 2) == weight


@pytest.mark.parametrize(
    ("first", "second", "runs"),
    [
        ("computer", "computing", ["comput-"]),
        ("walking", "sing", ["-ing"]),
        ("disk", "disks", ["disk-"]),
        ("unreadable", "reading", ["-read-"]),
        ("книжка", "книжковий", ["книжк-"]),
        ("disk", "drive", []),
    ],
)
def test_shared_substrings_mark_continuations(first, second, runs):
    assert find_shared_substrings(first, second) == runs


class Sized(NamedTuple):
    nbytes: int


def test_cache_evicts_least_recently_used(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 100)
    lru, builds = cache.PayloadCache(), []
    for name in "abacab":
        lru.get_or_build(name, [], lambda name=name: builds.append(name) or Sized(40))
    assert builds == list("abcb")
    assert lru.get_or_build("huge", [], lambda: Sized(101)) == Sized(101)
    assert lru.nbytes <= 100


def test_cache_builds_once_across_threads_and_retries_failures():
    lru, builds, barrier = cache.PayloadCache(), [], threading.Barrier(4)
    with pytest.raises(ZeroDivisionError):
        lru.get_or_build("a", [], lambda: Sized(1 // 0))

    def build_value():
        builds.append(1)
        threading.Event().wait(0.05)
        return Sized(1)

    def get_value():
        barrier.wait()
        lru.get_or_build("a", [], build_value)

    threads = [threading.Thread(target=get_value) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert builds == [1]


def test_cache_evicts_values_whose_payloads_left_the_catalog():
    lru = cache.PayloadCache()
    lru.get_or_build("value", ["live"], lambda: Sized(1))
    lru.get_or_build("value", ["live", "removed"], lambda: Sized(10))
    lru.evict_stale(Catalog(projection="live"))
    assert lru.nbytes == 1
