"""Both engines against reference implementations, and inferred links across all jobs."""

import random
from collections import Counter, defaultdict
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from reference_model import (
    TOPICS,
    assert_spaces_written,
    dump_store,
    generate_topic_texts,
    get_graph_weights,
    write_lines,
)

from embedders import merge, remove_source, stack, train
from embedders.methods.spectral import Spectral
from embedders.postprocess.inflection_smoothing import smooth_inflections
from graphstore import Vectors, WordStore
from graphstore.cypher import gds
from graphstore.errors import InputError, ServerError, StoreError, UnavailableError
from graphstore.transaction import inference_rules as rules
from ingest import configure, enhance, ingest_corpus, ingest_vectors, rollback, undo_enhancement

ENGINES = ("cypher", "gds")
# Letters outside the Basic Multilingual Plane are two UTF-16 code units in Java.
STEMS = ["".join(letters) for letters in product("bд𐐨", "aio", "kmr")]


def generate_inflected_texts(stems, endings=("", "s", "ing", "ed"), seed=0):
    """Give each stem's forms two shared context words, and each suffix one preceding word."""
    rng = random.Random(seed)
    return [
        f"{stem}0 by{ending}0 {stem}{ending} {stem}1 {rng.choice(TOPICS['fruit'])}"
        for stem in stems
        for ending in endings
        for _ in range(rng.randint(5, 9))
    ]


def read_cooccurrence_graph(store):
    rows = store.cypher("MATCH (a)-[:CO_OCCURS]->(b) RETURN a.text AS a, b.text AS b")
    return nx.Graph((row["a"], row["b"]) for row in rows)


def read_inferred_links(store):
    rows = store.cypher("MATCH (a)-[l:INFERRED]->(b) RETURN a.text, b.text, l.weight")
    actual = {(a, b): weight for a, b, weight in map(dict.values, rows)}
    graph = store.subgraph()
    assert len(actual) == len(rows)
    in_blocks = {} if graph.inferred is None else get_graph_weights(graph, graph.inferred)
    assert actual == pytest.approx(in_blocks, rel=1e-12)
    return actual


def compute_thesis_links(graph, threshold, window=10):
    added = Counter()
    for a, b, jaccard in nx.jaccard_coefficient(graph, graph.edges):
        if jaccard > threshold:
            for i, j in ((a, b), (b, a)):
                added.update(tuple(sorted((i, k))) for k in graph[j] if k != i)
    return {pair: count / (window + 1) for pair, count in added.items()}


def compute_inflection_links(graph, threshold=0.02):
    pairs_by_suffixes = defaultdict(list)
    for a, b in combinations(sorted(graph), 2):
        stem_length = max(n for n in range(len(a) + 1) if a[:n] == b[:n])
        short, long = sorted([len(a) - stem_length, len(b) - stem_length])
        if (
            stem_length >= 3
            and short <= 2
            and long <= 5
            and (a[0] + a[stem_length:] + b[stem_length:]).isalpha()
        ):
            pairs_by_suffixes[a[stem_length:], b[stem_length:]].append((a, b))
    links = {}
    for pairs in pairs_by_suffixes.values():
        fraction = np.mean(
            [b in graph[a] or bool(nx.common_neighbors(graph, a, b)) for a, b in pairs]
        )
        if len(pairs) >= 10 and fraction > threshold:
            links |= dict.fromkeys(pairs, fraction)
    return links


@pytest.mark.parametrize("links", [3, "all"])
@pytest.mark.gds
def test_thesis_rule_matches_networkx_in_both_engines(store, links, monkeypatch):
    monkeypatch.setattr(rules, "_WORDS_PER_BATCH", 700)
    monkeypatch.setattr(rules, "_LINKS_PER_BATCH", 200)
    configure(store, links=links)
    ingest_corpus(
        store,
        generate_topic_texts(*TOPICS, documents=6) + generate_inflected_texts(STEMS[:6]),
        name="text",
    )
    # Many pairs have a Jaccard index of exactly 1/3, and the threshold is exclusive.
    for threshold in (0.1, 1 / 3):
        expected = compute_thesis_links(read_cooccurrence_graph(store), threshold)
        assert expected
        actual = []
        for engine in ENGINES:
            result = enhance(store, rule="thesis", engine=engine, threshold=threshold)
            assert result.link_count == len(expected)
            actual.append(read_inferred_links(store))
        assert actual[0] == actual[1] == pytest.approx(expected, rel=1e-12)


@pytest.mark.gds
def test_default_rule_matches_reference_in_both_engines(store, monkeypatch):
    monkeypatch.setattr(rules, "_WORDS_PER_BATCH", 20)
    rng = random.Random(1)
    # These resemble forms of the stems, but most share no context with them.
    false_forms = [f"{stem}ox" for stem in STEMS]
    unrelated_texts = [" ".join(rng.sample(false_forms, 6)) for _ in range(80)]
    mixed_texts = (
        generate_inflected_texts(STEMS[:5], ["y"])
        + [f"{stem}y {stem}2 {stem}3" for stem in STEMS[5:]] * 5
    )
    ingest_corpus(
        store, generate_inflected_texts(STEMS) + unrelated_texts + mixed_texts, name="text"
    )
    expected = compute_inflection_links(read_cooccurrence_graph(store))
    assert ("bak", "baking") in expected and ("𐐨aked", "𐐨aks") in expected
    assert 0 < expected["bak", "baky"] < 1 and ("bak", "bakox") not in expected
    for engine in ENGINES:
        enhance(store, engine=engine)
        assert read_inferred_links(store) == pytest.approx(expected, rel=1e-7)


@pytest.mark.gds
def test_jobs_update_inferred_links_and_undo_restores_vectors(store, cli):
    stack(store, generate_inflected_texts(STEMS[:15]), name="first")
    train(store, space="fixed", sources=["first"])
    plain, fixed = store.vectors(), store.vectors("fixed")
    assert cli("enhance", "--json")["links"] == len(first := read_inferred_links(store)) == 15 * 6
    before = dump_store(store)
    enhance(store)
    assert dump_store(store) == before
    assert [change.space for change in stack(store).spaces] == ["embedding"]
    assert store.similarity("bak", "baking") > plain.similarity("bak", "baking")
    np.testing.assert_array_equal(store.vector("apple"), plain["apple"])

    cli("enhance", "--undo")
    assert not read_inferred_links(store)
    stack(store)
    np.testing.assert_array_equal(store.vectors().matrix, plain.matrix)

    enhance(store, engine="gds")
    version = store.catalog.space("embedding").current.number
    stack(store, generate_inflected_texts(STEMS[15:]), name="second")
    assert read_inferred_links(store) == pytest.approx(
        compute_inflection_links(read_cooccurrence_graph(store))
    )
    assert len(read_inferred_links(store)) == len(STEMS) * 6
    current = store.catalog.space("embedding").current
    assert current.number == version + 1 and current.unrefined

    remove_source(store, "second")
    assert read_inferred_links(store) == first
    assert not store.cypher("MATCH (w:Word) WHERE w.text STARTS WITH '𐐨' RETURN w")
    assert [v.change for v in store.catalog.space("embedding").versions].count("remove") == 1
    assert store.catalog.space("embedding").current.unrefined and not stack(store).spaces
    np.testing.assert_array_equal(store.vectors("fixed").matrix, fixed.matrix)
    assert_spaces_written(store)


def test_fixed_source_space_is_refitted_when_inferred_links_are_removed(store):
    stack(store, generate_inflected_texts(STEMS[:6]), name="few")
    ingest_corpus(store, generate_inflected_texts(STEMS[6:]), name="rest")
    train(store, space="plain", sources=["few"])
    enhance(store)
    train(store, space="linked", sources=["few"], inferred_links=True)
    assert not np.array_equal(store.vectors("linked").matrix, store.vectors("plain").matrix)
    # Six stems are too few to establish a suffix pair.
    removed = remove_source(store, "rest")
    assert not read_inferred_links(store) and any("'linked'" in loss for loss in removed.destroyed)
    linked, plain = (store.vectors(space).matrix for space in ("linked", "plain"))
    np.testing.assert_allclose(linked @ linked.T, plain @ plain.T, atol=1e-4)


@pytest.mark.parametrize("rule", rules.RULES)
def test_merge_adds_one_version_with_imported_words(store, other, tmp_path, rule):
    stack(store, generate_inflected_texts(STEMS[:15]), name="ours")
    enhance(store, rule=rule, threshold=0.1)
    stack(store)
    before = store.vectors()
    rows = np.random.default_rng(0).normal(size=(3, 100))
    lines = (
        " ".join([word, *map(str, row)])
        for word, row in zip(["zebra", "bak", "owl"], rows, strict=True)
    )
    ingest_vectors(other, write_lines(tmp_path / "theirs.txt", lines))
    stack(other, generate_inflected_texts(STEMS[15:]), name="theirs")
    assert [change.space for change in merge(store, other).spaces] == ["embedding"]
    assert "zebra" in store and "𐐨ok" in store and not stack(store).spaces
    versions = store.catalog.space("embedding").versions
    assert [version.change for version in versions] == ["train", "stack", "import", "merge"]
    rollback(store, 2)
    np.testing.assert_array_equal(store.vectors().matrix, before.matrix)


@pytest.mark.gds
def test_interrupted_inference_rolls_back_and_stack_works_without_gds(
    store, store_directory, monkeypatch
):
    stack(store, generate_inflected_texts(STEMS[:15]), name="first")
    enhance(store, engine="gds")
    before = dump_store(store)

    def stack_with_failure(failure):
        def raise_failure(message, *_):
            if message == "Finding inflections":
                assert store.cypher("MATCH (w:Word {text: '𐐨ok'}) RETURN w")
                assert "second" not in store.refresh().sources
                raise failure

        with pytest.raises(type(failure)):
            stack(
                store, generate_inflected_texts(STEMS[15:]), name="second", progress=raise_failure
            )

    stack_with_failure(ServerError("The connection dropped."))
    assert dump_store(store) == before
    stack_with_failure(KeyboardInterrupt())
    WordStore.open(store_directory).close()
    assert dump_store(store) == before
    monkeypatch.setattr(gds, "_PROBE_PROCEDURE", "gds.that.no.server.has")
    stack(store, generate_inflected_texts(STEMS[15:]), name="second")
    assert "𐐨ok" in store and len(read_inferred_links(store)) == len(STEMS) * 6
    with pytest.raises(UnavailableError, match="lacks the Graph Data Science plugin"):
        enhance(store, engine="gds")
    with pytest.raises(UnavailableError, match="NEO4J_PLUGINS"):
        train(store, method="gds-fastrp")


def test_fit_uses_thesis_links_unless_disabled(store):
    configure(store, links=3)
    stack(store, generate_topic_texts(*TOPICS), name="text")
    enhance(store, rule="thesis", threshold=0.1)
    graph = store.subgraph()
    added = Counter(get_graph_weights(graph)) + Counter(read_inferred_links(store))
    assert get_graph_weights(graph.enhanced()) == pytest.approx(added)
    assert graph.enhanced().strengths == pytest.approx(graph.enhanced().adjacency.sum(axis=1))

    def is_fit_of(space, training_graph):
        actual = np.array([store.vector(word, space=space) for word in graph.words])
        expected = Spectral().fit(training_graph).matrix
        return np.allclose(actual @ actual.T, expected @ expected.T, atol=1e-5)

    stack(store)
    train(store, space="plain", inferred_links=False)
    assert is_fit_of("embedding", graph.enhanced()) and not is_fit_of("embedding", graph)
    assert is_fit_of("plain", graph)
    undo_enhancement(store)
    stack(store)
    assert is_fit_of("embedding", graph)


def test_exceeding_max_links_fails_without_writing(store):
    with pytest.raises(StoreError, match="no text"):
        enhance(store)
    stack(store, generate_topic_texts("fruit"), name="fruit")
    before = dump_store(store)
    with pytest.raises(InputError, match=r"could add 45 links.*limit is 44"):
        enhance(store, rule="thesis", threshold=0, max_links=44)
    for invalid_options in (
        {"rule": "best"},
        {"engine": "spark"},
        {"threshold": 1},
        {"threshold": np.nan},
    ):
        with pytest.raises(InputError, match=next(iter(invalid_options))):
            enhance(store, **invalid_options)
    assert dump_store(store) == before
    assert enhance(store, rule="thesis", threshold=0, max_links=45).link_count == 45
    before = dump_store(store)
    with pytest.raises(StoreError, match=r"limit is 45.*undo_enhancement"):
        stack(store, generate_topic_texts("birds"), name="birds")
    assert dump_store(store) == before
    undo_enhancement(store)
    stack(store, generate_topic_texts("birds"), name="birds")
    assert not read_inferred_links(store) and "owl" in store


def test_inflection_smoothing_reduces_noise_and_ignores_false_link(store):
    ingest_corpus(store, generate_inflected_texts(STEMS), name="text")
    enhance(store)
    graph, rng = store.subgraph(), np.random.default_rng(0)
    morpheme_vectors = defaultdict(lambda: rng.normal(size=60))
    true_matrix = np.float32(
        [morpheme_vectors[word[:3]] + 0.7 * morpheme_vectors[word[3:]] for word in graph.words]
    )
    noisy = Vectors(graph.words, true_matrix + np.float32(rng.normal(0, 0.7, true_matrix.shape)))
    noisy.matrix[noisy.row("baks")] *= -1
    smoothed = smooth_inflections(noisy, graph)
    forms = [noisy.row(stem + ending) for stem in STEMS[1:] for ending in ("", "s", "ing", "ed")]

    def compute_error(vectors):
        cosines = [np.corrcoef(vectors.matrix[row], true_matrix[row])[0, 1] for row in forms]
        return 1 - np.mean(cosines)

    assert compute_error(smoothed) < 0.7 * compute_error(noisy)
    np.testing.assert_array_equal(smoothed["baks"], noisy["baks"])
    lengths = (np.linalg.norm(vectors.matrix, axis=1) for vectors in (smoothed, noisy))
    np.testing.assert_allclose(*lengths, rtol=1e-5)
