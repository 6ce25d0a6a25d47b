"""An isolated word has no vector and is no word's neighbor; its look-up error gives the reason."""

import numpy as np
import pytest
from reference_model import (
    TOPICS,
    assert_matches_model,
    generate_topic_texts,
    get_neighbor_set,
    write_lines,
)

from embedders import block, stack, train
from embedders.methods.spectral import Spectral
from graphstore.errors import StoreError, UnknownWordError
from ingest import ingest_dictionary

BASE_TEXTS = generate_topic_texts("fruit", "tools", "birds", documents=40)
# `hermit` co-occurs only with words below the minimum count.
ISOLATED_TEXTS = ["lonely"] * 6 + [f"hermit rare{letter}" for letter in "abcdef"]
ERROR_MESSAGE = "meets no other word"


def assert_isolated(store, word, space="embedding"):
    with pytest.raises(UnknownWordError, match=ERROR_MESSAGE):
        store.neighbors(word, space=space)
    assert word not in get_neighbor_set(store, "owl", 1000, space=space, inferred=True)
    query = "MATCH (w:Word {text: $word}) RETURN w[$space] AS vector"
    assert store.cypher(query, word=word, space=space) == [{"vector": None}]


def test_isolated_word_has_no_vector_until_it_cooccurs(cli, store):
    stack(store, BASE_TEXTS + ISOLATED_TEXTS, name="base")
    assert_isolated(store, "lonely")
    assert_isolated(store, "hermit")
    assert ERROR_MESSAGE in cli("neighbors", "Lonely", expect=1).stderr
    assert_matches_model(store, {"base": BASE_TEXTS + ISOLATED_TEXTS})
    fitted, stored = Spectral().fit(store.subgraph()), store.vectors()
    assert set(fitted.words) - set(stored.words) == {"lonely", "hermit"}
    np.testing.assert_array_equal(stored.matrix, [fitted[word] for word in stored.words])
    assert not stack(store).spaces

    stack(store, generate_topic_texts("birds", documents=8, extra=["lonely"], seed=2), name="more")
    assert get_neighbor_set(store, "lonely", 3) <= set(TOPICS["birds"])
    assert_isolated(store, "hermit")


@pytest.mark.parametrize("method", ["node2vec", "transe"])
def test_other_methods_drop_isolated_words(store, tmp_path, method):
    stack(store, BASE_TEXTS + ISOLATED_TEXTS, name="base")
    ingest_dictionary(store, write_lines(tmp_path / "terms.csv", ["hermit,crow,synonym"]))
    train(store, method=method, space="other", dimensions=8)
    assert_isolated(store, "lonely", "other")
    assert "hermit" in store.vectors("other")


def test_blocking_only_pair_isolates_entry(store, tmp_path):
    rows = ["crow,raven,synonym", "fig,date,synonym"]
    ingest_dictionary(store, write_lines(tmp_path / "terms.csv", rows))
    stack(store, BASE_TEXTS, name="base")
    assert get_neighbor_set(store, "raven", 1) == {"crow"}
    block(store, "crow", "raven")
    assert_isolated(store, "raven")
    assert store.vectors().inferred_words == 0


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        (["lonely", "alone"] * 6, "no words co-occur"),
        (
            [f"{word} {word}{n}" for word in ("hermit", "monk") for n in "abcdef"],
            "co-occurs with another",
        ),
    ],
)
def test_corpus_of_isolated_words_is_rejected(store, texts, reason):
    with pytest.raises(StoreError, match=reason):
        stack(store, texts, name="words")
    assert not store.refresh().sources
