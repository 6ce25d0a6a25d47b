"""Incremental updates on a synthetic corpus in which each word belongs to one topic."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.linalg import orthogonal_procrustes
from scipy.stats import ortho_group

from embedders.methods.spectral import Spectral
from embedders.stacking import SpaceState, merge, refit, update
from embedders.stacking.alignment import align_vectors
from embedders.stacking.interpolation import interpolate_rows
from graphstore.counts import find_indices, sum_counts
from graphstore.text import TextRules
from graphstore.vectors import Vectors, normalize_rows
from graphstore.wordgraph import WordGraph
from ingest.cooccurrence import count_corpus
from ingest.jobs.vector_import import DEFAULT_PRIOR

TOPICS, SIZE, DIMENSIONS = 12, 60, 16
fit = Spectral(dimensions=DIMENSIONS).fit


def import_state(vectors, prior=DEFAULT_PRIOR):
    return SpaceState(vectors, np.zeros(len(vectors)), np.full(len(vectors), float(prior)), 0.0)


def list_topic(index, size=SIZE):
    # Words with digits have no n-grams, so subwords cannot reveal the topic.
    return [f"t{index}w{i}" for i in range(size)]


def generate_texts(seed, count, topics=range(TOPICS), size=SIZE):
    rng = np.random.default_rng(seed)
    weights = 1 / np.arange(3, size + 3)
    return [
        rng.choice(
            list_topic(topics[i % len(topics)], size), 20, p=weights / weights.sum()
        ).tolist()
        for i in range(count)
    ]


def generate_uses(word, topic_index, count):
    return [[*text[:10], word, *text[10:]] for text in generate_texts(99, count, [topic_index])]


def build_graph(*batches):
    parts = [count_corpus(batch, TextRules()) for batch in batches]
    return WordGraph.from_counts(sum_counts(parts))


def fit_state(graph, method=fit):
    return SpaceState.from_fit(method(graph), graph)


@cache
def get_baseline():
    text = generate_texts(0, 1200)
    return text, fit_state(build_graph(text))


def get_rows(state, words):
    indices = find_indices(words, state.vectors.words)
    assert (indices >= 0).all()
    return state.vectors.matrix[indices]


def compute_stability(old, new):
    after = get_rows(new, old.vectors.words)
    return (normalize_rows(old.vectors.matrix) * normalize_rows(after)).sum(axis=1).mean()


def find_changed(old, new):
    differs = (get_rows(new, old.vectors.words) != old.vectors.matrix).any(axis=1)
    return {old.vectors.words[i] for i in np.flatnonzero(differs)}


def find_neighbors(state, word):
    order = np.argsort(-normalize_rows(state.vectors.matrix) @ get_rows(state, [word])[0])
    return {*[state.vectors.words[i] for i in order if state.vectors.words[i] != word][:5]}


def compute_gram(matrix):
    return normalize_rows(matrix) @ normalize_rows(matrix).T


def reject_fit(graph):
    raise AssertionError("Messages should have been enough.")


def fit_rotated(graph):
    """Fit with rotated axes, a reversed word order, and norms that grow with the count."""
    rotation = ortho_group.rvs(DIMENSIONS, random_state=len(graph))
    matrix = fit(graph).matrix @ rotation * (5 + np.log(graph.counts))[:, None]
    return Vectors(graph.words[::-1], matrix[::-1].astype(np.float32))


def test_alignment_matches_scipy_procrustes():
    rng = np.random.default_rng(0)
    source, target = (normalize_rows(m) for m in rng.standard_normal((2, 50, 6), np.float32))
    expected = source @ orthogonal_procrustes(source, target)[0]
    np.testing.assert_allclose(align_vectors(source, target, np.ones(50)), expected, atol=1e-4)


def test_interpolation_of_opposite_vectors_is_non_zero():
    old = np.array([[2, 0]], dtype=np.float32)
    np.testing.assert_allclose(interpolate_rows(old, -2 * old, np.array([0.5])), [[-3, 0]])


def test_update_with_unchanged_graph_is_no_op():
    text, old = get_baseline()
    new = update(old, build_graph(text), reject_fit)
    assert new.vectors.words == old.vectors.words
    assert not find_changed(old, new)


@pytest.mark.parametrize("method", [fit, fit_rotated])
def test_small_batch_embeds_new_word_and_moves_few_others(method):
    text, _ = get_baseline()
    old = fit_state(build_graph(text), method)
    graph = build_graph(text, generate_uses("novel", 3, 6))
    new = update(old, graph, reject_fit)
    assert find_neighbors(new, "novel") <= {*list_topic(3)}
    assert find_changed(old, new) <= {*list_topic(3)}
    lengths = np.linalg.norm(old.vectors.matrix, axis=1)
    assert 0.99 * lengths.min() < np.linalg.norm(get_rows(new, ["novel"])) < 1.01 * lengths.max()
    assert np.array_equal(new.vectors.matrix, update(old, graph, reject_fit).vectors.matrix)


@pytest.mark.parametrize("more", [0, 1200])
def test_word_moves_to_majority_usage(more):
    text = get_baseline()[0] + generate_uses("mouse", 1, 30)
    old = fit_state(build_graph(text))
    new = update(
        old, build_graph(text, generate_texts(1, more) + generate_uses("mouse", 2, 60)), fit
    )
    assert find_neighbors(old, "mouse") <= {*list_topic(1)}
    assert find_neighbors(new, "mouse") <= {*list_topic(2)}


def test_small_count_changes_accumulate():
    text = get_baseline()[0] + generate_uses("mouse", 1, 12)
    state, moves = fit_state(build_graph(text)), []
    for count in (2, 4, 6):
        new = update(state, build_graph(text, generate_uses("mouse", 2, count)), reject_fit)
        moves.append("mouse" in find_changed(state, new))
        state = new
    assert moves == [False, False, True]


@pytest.mark.parametrize("method", [fit, fit_rotated])
def test_large_batch_preserves_axes_and_learns_new_topic(method):
    text, _ = get_baseline()
    old = fit_state(build_graph(text), method)
    graph = build_graph(text, generate_texts(1, 600, range(6, TOPICS + 1)))
    new = update(old, graph, method)
    assert compute_stability(old, new) > 0.95
    assert find_neighbors(new, "t12w5") <= {*list_topic(12)}
    assert not find_changed(old, new) & {*list_topic(0)}
    assert new.fitted_on == graph.counts.sum()


def test_update_of_tiny_space_equals_full_fit():
    tiny = [["t0w0", "t1w0", "t2w0"]]
    graph = build_graph(tiny, get_baseline()[0])
    new = update(fit_state(build_graph(tiny)), graph, fit)
    np.testing.assert_allclose(
        compute_gram(get_rows(new, graph.words)), compute_gram(fit(graph).matrix), atol=1e-4
    )


def test_sequential_batches_converge_to_full_fit():
    batches = [generate_texts(seed, 96) for seed in range(12)]
    first = state = fit_state(build_graph(batches[0]))
    for count in range(2, 13):
        state = update(state, build_graph(*batches[:count]), fit)
    full, words = fit_state(build_graph(*batches)), first.vectors.words
    errors = [
        np.abs(compute_gram(get_rows(s, words)) - compute_gram(get_rows(full, words))).mean()
        for s in (first, state)
    ]
    assert errors[1] < errors[0] / 2


@pytest.mark.parametrize("dimensions", [8, DIMENSIONS, 24])
@pytest.mark.parametrize("topics", [range(1, TOPICS), range(20, 26)])
def test_refit_preserves_cosines_of_full_fit(dimensions, topics):
    graph = build_graph(generate_texts(1, 600, topics))
    method = Spectral(dimensions=dimensions, seed=1).fit
    new = refit(get_baseline()[1], graph, method)
    assert new.vectors.words == graph.words
    assert new.vectors.matrix.shape[1] == dimensions
    np.testing.assert_allclose(
        compute_gram(new.vectors.matrix), compute_gram(method(graph).matrix), atol=1e-4
    )


def test_refit_inverts_rotation_of_axes():
    text, old = get_baseline()
    assert compute_stability(old, refit(old, build_graph(text), fit_rotated)) > 0.9999


def test_imported_space_embeds_new_word_from_small_corpus():
    old = import_state(fit_rotated(build_graph(get_baseline()[0])))
    new = update(old, build_graph(generate_uses("novel", 3, 10)), reject_fit)
    assert not find_changed(old, new)
    assert find_neighbors(new, "novel") <= {*list_topic(3)}


def test_imported_vector_moves_when_count_exceeds_prior():
    old = import_state(get_baseline()[1].vectors, prior=50)
    new = update(
        old, build_graph(generate_texts(1, 600), generate_uses("t1w50", 2, 150)), reject_fit
    )
    assert find_neighbors(new, "t1w50") <= {*list_topic(2)}


def test_disjoint_corpus_leaves_imported_vectors_unchanged():
    old = import_state(get_baseline()[1].vectors)
    new = update(old, build_graph(generate_texts(1, 200, [20, 21, 22])), fit)
    assert not find_changed(old, new)
    assert find_neighbors(new, "t21w3") <= {*list_topic(21)}


@pytest.mark.parametrize("dimensions", [10, 24])
def test_merge_preserves_axes_and_adds_words(dimensions):
    text, local = get_baseline()
    remote_text = generate_texts(1, 400, range(10, 14))
    remote = fit_state(build_graph(remote_text), Spectral(dimensions=dimensions).fit)
    new = merge(local, remote, build_graph(text, remote_text), fit)
    assert compute_stability(local, new) > 0.95
    assert find_neighbors(new, "t13w5") <= {*list_topic(13)}


def test_merge_uses_shared_counts_once():
    text, local = get_baseline()
    graph = build_graph(text)
    assert not find_changed(local, merge(local, fit_state(graph, fit_rotated), graph, reject_fit))


def test_merge_appends_only_words_with_prior():
    text, local = get_baseline()
    remote = import_state(
        fit_rotated(build_graph(text, generate_uses("kept", 4, 9), generate_uses("lost", 5, 9)))
    )
    remote = replace(remote, prior=remote.prior * (np.array(remote.vectors.words) != "lost"))
    new = merge(local, remote, build_graph(text), reject_fit)
    assert set(new.vectors.words) - set(local.vectors.words) == {"kept"}
    assert find_neighbors(new, "kept") <= {*list_topic(4)}
    assert np.linalg.norm(get_rows(new, ["kept"])) == pytest.approx(1, abs=0.3)
    assert not find_changed(new, merge(new, remote, build_graph(text), reject_fit))


texts = st.lists(
    st.lists(st.sampled_from(list_topic(0, 12) + list("abcdef")), min_size=1), min_size=1
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(texts, texts, st.integers(1, 5), st.integers(1, 5), st.booleans(), st.booleans())
def test_update_and_merge_return_valid_vectors(a, b, size, other, prior, merging):
    method = Spectral(dimensions=size).fit
    old, graph = fit_state(build_graph(a), method), build_graph(a, b)
    if prior:
        old = import_state(old.vectors)
    before = old.vectors.matrix.copy()
    remote = fit_state(build_graph(b), Spectral(dimensions=other).fit)
    new = merge(old, remote, graph, method) if merging else update(old, graph, method)
    assert sorted(new.vectors.words) == graph.words
    assert new.vectors.matrix.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(new.vectors.matrix, axis=1), 1, atol=1e-3)
    assert (new.seen <= graph.counts[find_indices(new.vectors.words, graph.words)]).all()
    assert np.array_equal(old.vectors.matrix, before)


def test_imported_spaces_merge_without_corpus():
    local = import_state(get_baseline()[1].vectors)
    remote = import_state(fit_rotated(build_graph(get_baseline()[0], generate_uses("kept", 4, 9))))
    new = merge(local, remote, build_graph(), reject_fit)
    assert not find_changed(local, new)
    assert find_neighbors(new, "kept") <= {*list_topic(4)}


def test_disconnected_new_words_form_clusters():
    text, old = get_baseline()
    new = update(old, build_graph(text, generate_texts(1, 40, [20, 21], size=10)), reject_fit)
    assert find_neighbors(new, "t20w3") <= {*list_topic(20)}
    assert find_neighbors(new, "t21w3") <= {*list_topic(21)}
