"""A small corpus that shares no word with the main corpus keeps its structure."""

import numpy as np

from embedders.methods import spectral
from graphstore import TextRules, WordGraph
from ingest.cooccurrence import count_corpus


def generate_documents(prefix, *, groups, documents, rng):
    return [
        [f"{prefix}{group}x{word}" for word in rng.integers(6, size=12)] + [prefix] * 3
        for group in range(groups)
        for _ in range(documents)
    ]


def test_disconnected_corpus_gets_separate_axes(monkeypatch):
    monkeypatch.setattr(spectral, "CORE", (0.9, 100))
    rng = np.random.default_rng(0)
    texts = generate_documents("main", groups=60, documents=60, rng=rng)
    texts += generate_documents("isle", groups=5, documents=6, rng=rng)
    graph = WordGraph.from_counts(count_corpus(texts, TextRules()))
    vectors = spectral.Spectral(dimensions=30).fit(graph)
    for group in range(5):
        word = f"isle{group}x0"
        assert all(neighbor.startswith(word[:-1]) for neighbor, _ in vectors.neighbors(word, 5))
        assert vectors.similarity(word, f"isle{(group + 1) % 5}x0") < 0.7
