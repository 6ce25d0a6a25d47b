"""A slow reference implementation of a store, and assertions that compare a real store with it."""

import random
from collections import Counter
from fractions import Fraction

import numpy as np

TOPICS = {
    "fruit": ["apple", "pear", "plum", "fig", "lime", "date", "kiwi", "mango"],
    "tools": ["hammer", "saw", "drill", "wrench", "chisel", "vise", "rasp", "awl"],
    "birds": ["crow", "finch", "owl", "swan", "heron", "dove", "kite", "lark"],
    "boats": ["canoe", "yacht", "ferry", "barge", "sloop", "raft", "tug", "skiff"],
}


def generate_topic_texts(*topics, documents=60, seed=0, extra=()):
    """Generate `documents` texts for each topic, so that the words of a topic are neighbors."""
    rng = random.Random(seed)
    return [
        " ".join(rng.choices([*TOPICS[topic], *extra, "the", "of"], k=12))
        for topic in topics
        for _ in range(documents)
    ]


def read_index_states(store):
    """Return the state of each vector index by name, except that of `unrelated_data`."""
    rows = store.cypher("SHOW VECTOR INDEXES YIELD name, state WHERE name <> 'unrelated_vectors'")
    return {row["name"]: row["state"] for row in rows}


def clear_store(store):
    for name in read_index_states(store):
        store.cypher(f"DROP INDEX `{name}`", write=True)
    store.cypher("MATCH (n WHERE n.unrelated IS NULL) DETACH DELETE n", write=True)
    store.refresh()


def compute_pair_weights(texts, window=10):
    weights = Counter()
    for words in map(str.split, texts):
        for i, word in enumerate(words):
            for distance, other in enumerate(words[i + 1 : i + 1 + window], start=1):
                if word != other:
                    weights[min(word, other), max(word, other)] += Fraction(1, distance)
    return weights


def compute_expected_graph(sources, *, min_count=5, links=10, window=10, extra_words=()):
    """Compute the nodes and relationships for `sources`, a dict from name to texts."""
    texts = [text for source in sources.values() for text in source]
    counts = Counter(" ".join(texts).split())
    weights = compute_pair_weights(texts, window)
    strengths = Counter()
    for pair, weight in weights.items():
        for word in pair:
            strengths[word] += weight
    frequent_words = {word for word, count in counts.items() if count >= min_count}
    nodes = frequent_words | set(extra_words)
    selected_pairs = set()
    for word in frequent_words:
        word_pairs = sorted(
            pair for pair in weights if word in pair and frequent_words.issuperset(pair)
        )
        word_pairs.sort(key=lambda pair: -weights[pair] / (strengths[pair[0]] + strengths[pair[1]]))
        selected_pairs.update(word_pairs[:links])
    return {
        "sources": sorted(sources),
        "words": sorted((word, counts[word], float(strengths[word])) for word in nodes),
        "links": sorted((*pair, float(weights[pair])) for pair in selected_pairs),
        "occurrences": sorted(
            (word, name, count)
            for name, source in sources.items()
            for word, count in Counter(" ".join(source).split()).items()
            if word in nodes
        ),
    }


def read_actual_graph(store):
    def read_rows(query):
        return sorted(tuple(row.values()) for row in store.cypher(query))

    store_filter = "WHERE a.unrelated IS NULL"
    return {
        "sources": [name for (name,) in read_rows("MATCH (s:Source) RETURN s.name")],
        "words": read_rows("MATCH (w:Word) RETURN w.text, w.count, w.strength"),
        "links": read_rows(
            f"MATCH (a {store_filter})-[l:CO_OCCURS]->(b) RETURN a.text, b.text, l.weight"
        ),
        "occurrences": read_rows(
            f"MATCH (a {store_filter})-[o:OCCURS_IN]->(s) RETURN a.text, s.name, o.count"
        ),
    }


def get_graph_weights(graph, matrix=None):
    cells = (graph.adjacency if matrix is None else matrix).tocoo()
    return {
        (graph.words[i], graph.words[j]): weight
        for i, j, weight in zip(*cells.coords, cells.data, strict=True)
        if i < j
    }


def assert_matches_model(store, sources, **settings):
    """Assert that blocks, nodes, relationships, vectors and indexes match `sources`."""
    catalog = store.refresh()
    texts = [text for source in sources.values() for text in source]
    exact = compute_pair_weights(texts, settings.get("window", 10))
    assert get_graph_weights(store.subgraph(min_count=1)) == {p: float(w) for p, w in exact.items()}
    embedded_words = {word for space in catalog.spaces for word in store.vectors(space).words}
    assert read_actual_graph(store) == compute_expected_graph(
        sources, extra_words=embedded_words, **settings
    )
    assert_spaces_written(store)


def assert_spaces_written(store):
    catalog = store.refresh()
    for space in catalog.spaces:
        vectors = store.vectors(space)
        rows = store.cypher(
            "MATCH (w:Word) WHERE w[$space] IS NOT NULL RETURN w.text AS word, w[$space] AS vector",
            space=space,
        )
        assert sorted(row["word"] for row in rows) == sorted(vectors.words)
        for row in rows:
            np.testing.assert_array_equal(np.float32(row["vector"]), vectors[row["word"]])
    assert read_index_states(store) == dict.fromkeys(catalog.spaces, "ONLINE")
    assert {row["n"] for row in store.cypher("MATCH (s:Space) RETURN s.name AS n")} == {
        *catalog.spaces
    }
    assert not store.cypher("MATCH (s:Lexistack {updating: true}) RETURN s")


def dump_store(store):
    """Return all nodes and relationships, without the writer token, to detect any change."""
    nodes = store.cypher(
        "MATCH (n WHERE n.unrelated IS NULL) "
        "RETURN labels(n) AS labels, properties(n) AS properties"
    )
    for node in nodes:
        node["properties"].pop("writer", None)
    node_reprs = (repr((node["labels"], sorted(node["properties"].items()))) for node in nodes)
    return sorted(node_reprs), read_actual_graph(store)


def get_neighbor_set(store, word, k=5, **options):
    return {neighbor.word for neighbor in store.neighbors(word, k, **options)}


def list_version_numbers(store, space="embedding"):
    return [version.number for version in store.refresh().space(space).versions]


def write_lines(path, texts):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
    return path
