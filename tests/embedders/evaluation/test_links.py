"""Link hold-out and ranking, compared with reference implementations by sets and sorting."""

from dataclasses import replace
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.sparse import csr_array
from scipy.stats import rankdata

from embedders.evaluation.links import hold_out, predict_links, rank_links
from embedders.methods.node2vec import Node2Vec
from graphstore import Vectors, WordGraph
from graphstore.errors import InputError

seeds = st.integers(0, 2**32)
quick = settings(max_examples=15, derandomize=True, deadline=None)


def make_graph(**relations):
    size = len(next(iter(relations.values())))
    empty = csr_array((size, size), dtype=np.int64)
    matrices = {name: csr_array(matrix, dtype=np.float32) for name, matrix in relations.items()}
    words = [f"{number:03}" for number in range(size)]
    return WordGraph(words, np.zeros(size), np.zeros(size), empty, empty, matrices)


def make_random_graph(seed, size=24):
    """Some pairs have two relations, and some are each other's broader term."""
    rng = np.random.default_rng(seed)
    synonyms = np.triu(rng.random((size, size)) < 0.2, 1) * 0.5
    broader = (rng.random((size, size)) < 0.15) & ~np.eye(size, dtype=bool)
    return make_graph(SYNONYM=synonyms + synonyms.T, BROADER=broader, ANTONYM=0 * synonyms)


def list_triples(graph):
    return {
        (head, name, tail): matrix[head, tail]
        for name, matrix in graph.relations.items()
        for head, tail in np.argwhere(matrix.toarray()).tolist()
    }


def find_components(graph):
    links = nx.Graph((head, tail) for head, _, tail in list_triples(graph))
    return sorted(map(sorted, nx.connected_components(links)))


@quick
@given(seeds, st.sampled_from([0.1, 0.3, 0.99]))
def test_hold_out_removes_all_relations_and_preserves_components(seed, share):
    graph = make_random_graph(seed)
    original = list_triples(graph)
    split = hold_out(graph, share=share, seed=seed)
    hidden = [(h, name, t) for name, links in split.hidden.items() for h, t in links.tolist()]
    pairs = {frozenset(link[::2]) for link in hidden}
    assert list_triples(graph) == original
    assert list_triples(split.rest) == {
        k: w for k, w in original.items() if set(k[::2]) not in pairs
    }
    both_ways = {*hidden, *(link[::-1] for link in hidden if link[::-1] in original)}
    assert both_ways == set(original) - set(list_triples(split.rest))
    assert not any(link[::-1] in hidden for link in hidden)
    assert find_components(split.rest) == find_components(graph)
    total = len({frozenset(link[::2]) for link in original})
    forest = sum(len(component) - 1 for component in find_components(graph))
    assert len(pairs) == min(round(share * total), total - forest)


def test_hold_out_is_deterministic_and_respects_limit():
    first, repeated, other = (
        list_triples(hold_out(make_random_graph(0), seed=s).rest) for s in (1, 1, 2)
    )
    assert first == repeated != other
    hidden = hold_out(make_random_graph(0), share=0.5, most=3).hidden.values()
    assert len({frozenset(link) for links in hidden for link in links.tolist()}) == 3


@quick
@given(seeds, st.sampled_from([1, 2]))
def test_rank_links_matches_brute_force_ranking(seed, norm):
    split, rng = (
        hold_out(make_random_graph(seed), share=0.2, seed=seed),
        np.random.default_rng(seed),
    )
    # Small whole numbers make ties.
    ends = {name: rng.integers(4, size=(2, 24, 3)).astype(np.float32) for name in split.hidden}
    report = rank_links(SimpleNamespace(norm=norm, project_endpoints=ends.get), split)

    true_links, results = list_triples(split.whole), {name: [] for name in split.hidden}
    for name, (heads, tails) in ends.items():
        for h, t in split.hidden[name].tolist():
            for candidates in ([(h, x) for x in range(24)], [(x, t) for x in range(24)]):
                wrong = [(a, b) for a, b in candidates if a != b and (a, name, b) not in true_links]
                distances = [np.linalg.norm(heads[a] - tails[b], norm) for a, b in [(h, t), *wrong]]
                rank = rankdata(distances)[0]
                auc = np.mean(
                    [(np.sign(distance - distances[0]) + 1) / 2 for distance in distances[1:]]
                )
                results[name].append((1 / rank, rank <= 10, auc))
    all_rows = [row for rows in results.values() for row in rows]
    cases = [(report.relations[name], rows) for name, rows in results.items()]
    for actual, rows in [(report.overall, all_rows), *cases]:
        assert actual == pytest.approx((*np.mean(rows, axis=0), len(rows) / 2))


def test_vectors_rank_by_cosine_and_ties_score_chance():
    groups = np.arange(200) % 20
    graph = make_graph(SYNONYM=(groups[:, None] == groups) & ~np.eye(200, dtype=bool))
    split, rng = hold_out(graph), np.random.default_rng(0)
    scaled = np.eye(20, dtype=np.float32)[groups] * rng.uniform(0.01, 100, (200, 1))
    order = rng.permutation(200)
    perfect = Vectors([graph.words[row] for row in order], scaled[order])
    assert rank_links(perfect, split).overall == (1, 1, 1, 90)
    equal = Vectors(graph.words, np.ones((200, 4), dtype=np.float32))
    assert rank_links(equal, split).overall == pytest.approx((1 / 96, 0, 0.5, 90))
    with pytest.raises(InputError, match="'000' has no vector"):
        rank_links(Vectors(graph.words[1:], scaled[1:]), split)


def test_predict_links_finds_structure_but_not_random_links(monkeypatch):
    monkeypatch.setenv("LEXISTACK_THREADS", "1")
    groups, uniform = np.arange(200) % 20, np.random.default_rng(0).random((200, 200))
    aucs = []
    for probabilities in (0.8 * (groups[:, None] == groups), 0.04):
        upper = np.triu(uniform < probabilities, 1)
        report = predict_links(make_graph(SYNONYM=upper + upper.T), Node2Vec(dimensions=32))
        aucs.append(report.overall.auc)
    assert aucs[0] > 0.99
    assert 0.35 < aucs[1] < 0.65


def test_hold_out_rejects_graph_without_removable_links():
    chain = make_graph(BROADER=np.eye(5, k=1))
    with pytest.raises(InputError, match="None of the dictionaries' 4 links"):
        hold_out(chain)
    with pytest.raises(InputError, match="needs a dictionary"):
        hold_out(replace(chain, relations={}))
    with pytest.raises(InputError, match="share is 10"):
        hold_out(chain, share=10)
