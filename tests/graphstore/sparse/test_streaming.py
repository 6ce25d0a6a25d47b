"""A graph that exceeds the memory budget gives the same bits as one that fits."""

import pickle
import tempfile
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array, triu

from benchmarks.scale_corpus import TOPICS, decode_topic, write_corpus
from embedders import stacking
from embedders.kernels import linalg
from embedders.methods.spectral import Spectral
from graphstore.counts import subtract_counts, sum_counts, sum_packed
from graphstore.runtime import disk_spill
from graphstore.sparse.csr_codec import PackedMatrix, pack_matrices, to_csr
from graphstore.text import TextRules
from graphstore.transaction.link_selection import select_strongest_links
from graphstore.wordgraph import WordGraph
from ingest.cooccurrence import count_corpus, count_packed

RULES = TextRules()
METHOD = Spectral(dimensions=24)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr("graphstore.sparse.array_codec._SEGMENT_ITEMS", 5000)
    monkeypatch.setattr("graphstore.sparse.row_chunks.CHUNK_ENTRIES", 30_000)
    monkeypatch.setattr("ingest.cooccurrence.pairs.TASK_TOKENS", 7000)
    monkeypatch.setattr(linalg, "TILE_ENTRIES", 40_000)


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    """Generated text, with a disconnected component and an isolated pair of words."""
    path = tmp_path_factory.mktemp("generated") / "text.txt"
    write_corpus(path, 100_000)
    rng = np.random.default_rng(0)
    component = [" ".join(f"x{n}" for n in rng.integers(600, size=12)) for _ in range(100)]
    return [*path.read_text().splitlines(), *component, "lone pair", "lone pair"]


def pack_counts(counts):
    vocabulary = counts.vocabulary
    return pack_matrices({"weights": counts.weights, "near": counts.near}, vocabulary.to_fields())


def build_csr_and_packed_graphs(texts, min_count=2):
    counts = count_packed(texts, RULES)
    common = counts.vocabulary.select_words(counts.vocabulary.counts >= min_count)
    return [WordGraph.from_counts(add([counts], common)) for add in (sum_counts, sum_packed)]


def test_chunked_counting_gives_same_payload(texts, monkeypatch):
    expected = count_corpus(texts, RULES)
    monkeypatch.setenv("LEXISTACK_MEMORY", "2MB")
    monkeypatch.setattr("ingest.cooccurrence.token_encoder.BATCH_BYTES", 50_000)
    packed = count_packed(texts, RULES)
    assert isinstance(packed.weights, PackedMatrix)
    assert pack_counts(packed) == pack_counts(expected) == pack_counts(packed.to_unpacked())


def test_packed_graphs_support_pickle_sum_and_difference(texts):
    first, second = (count_packed(part, RULES) for part in (texts[:20], texts[20:]))
    empty = count_packed([], RULES)
    total = sum_packed([pickle.loads(pickle.dumps(first)), empty, second.to_unpacked()])
    assert pack_counts(total) == pack_counts(count_corpus(texts, RULES))
    assert pack_counts(subtract_counts([total], [first])) == pack_counts(
        count_corpus(texts[20:], RULES)
    )
    assert pack_counts(sum_packed([empty])) == pack_counts(count_corpus([], RULES))


def test_strongest_links_of_packed_graph_match_dense_ranking(texts):
    counts = count_packed(texts[:3], RULES)
    strengths, upper = counts.vocabulary.strengths, to_csr(counts.weights).toarray()
    dice = (upper + upper.T) / np.add.outer(strengths, strengths)
    mask = np.zeros(upper.shape, dtype=bool)
    np.put_along_axis(mask, np.argsort(-dice, axis=1, kind="stable")[:, :3], True, axis=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("graphstore.sparse.row_chunks.CHUNK_ENTRIES", 1000)
        actual = select_strongest_links(counts.weights, strengths, 3)
    assert np.array_equal(actual.toarray(), upper * (mask | mask.T))


def test_streamed_fit_and_update_match_in_memory_results(texts, monkeypatch, tmp_path):
    def fit_and_update(before, after):
        old = stacking.SpaceState.from_fit(METHOD.fit(before), before)
        return old.vectors.matrix, stacking.update(old, after, None).vectors.matrix

    before, after = build_csr_and_packed_graphs(texts[1:]), build_csr_and_packed_graphs(texts)
    expected = fit_and_update(before[0], after[0])
    monkeypatch.setenv("LEXISTACK_MEMORY", "8MB")
    monkeypatch.setenv("LEXISTACK_THREADS", "3")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    listings, append = [], disk_spill.SpilledMatrices.append
    monkeypatch.setattr(
        disk_spill.SpilledMatrices,
        "append",
        lambda *arguments: (append(*arguments), listings.append(list(tmp_path.iterdir()))),
    )
    streamed = fit_and_update(before[1], after[1])
    assert len(expected[1]) > len(expected[0])
    assert all(map(np.array_equal, streamed, expected))
    # Tiles were spilled to unlinked files, which a killed process cannot leave behind.
    assert listings and not any(listings)


def test_fit_recovers_generated_topics(texts):
    vectors = Spectral().fit(build_csr_and_packed_graphs(texts, min_count=5)[1])
    words = [word for word in vectors.words if word[0] != "x" and decode_topic(word) is not None]
    nearest = [vectors.neighbors(word, 1)[0].word for word in words[:200]]
    pairs = zip(words, nearest, strict=False)
    matches = [
        other[0] != "x" and decode_topic(other) == decode_topic(word) for word, other in pairs
    ]
    assert np.mean(matches) > 10 / TOPICS


def test_packed_graph_selection_and_enhancement_match_csr(texts):
    graphs = build_csr_and_packed_graphs(texts)
    size, rng = len(graphs[0]), np.random.default_rng(0)
    inferred = csr_array(triu(random_array((size, size), density=1e-4, rng=rng), 1))
    mask = rng.random(size) < 0.5
    expected, actual = (replace(g, inferred=inferred).enhanced().select_words(mask) for g in graphs)
    assert isinstance(actual.pairs, PackedMatrix)
    assert (actual.unpack_matrices().adjacency != expected.adjacency).nnz == 0
    assert (actual.unpack_matrices().near != expected.near).nnz == 0
    weights = graphs[0].adjacency
    total = weights.sum(axis=1)
    fractions = np.divide(weights @ mask, total, np.ones(size), where=total > 0)
    np.testing.assert_allclose(graphs[1].compute_weight_fraction(mask), fractions)


def test_spilled_tile_products_match_dense_products(monkeypatch):
    rng = np.random.default_rng(0)
    density = np.outer(np.linspace(1, 0, 300), np.linspace(1, 0, 200)) ** 2
    dense = (rng.random(density.shape) * (rng.random(density.shape) < density)).astype(np.float32)
    monkeypatch.setenv("LEXISTACK_MEMORY", "1KB")
    with disk_spill.open_buffers(
        linalg.TiledMatrix.BUFFER_COUNT, dense.nbytes, "A test"
    ) as buffers:
        tiles = linalg.TiledMatrix(dense.shape, buffers)
        for column, block in ((0, csr_array(dense[:, :120])), (120, csr_array(dense[:, 120:]))):
            tiles.add_block(block[:100], [(0, 7), (7, 100)], column)
            tiles.add_block(block[100:], [(100, 280), (280, 300)], column)
        right, left = (rng.random((size, 5), dtype=np.float32) for size in (200, 300))
        np.testing.assert_allclose(tiles.multiply_dense(right), dense @ right, rtol=1e-4)
        np.testing.assert_allclose(tiles.multiply_transposed(left), dense.T @ left, rtol=1e-4)
