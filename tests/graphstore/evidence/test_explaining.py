import gc
import random
import subprocess
import sys
import weakref
from collections import Counter

import pytest
from reference_model import TOPICS, compute_pair_weights, generate_topic_texts, write_lines

from embedders import block, remove_source, stack, train
from graphstore import UnknownWordError, WordStore
from graphstore.errors import InputError, NotFoundError
from graphstore.evidence.cache import get_cache
from graphstore.evidence.explaining import explain_words, warm
from ingest import ingest_corpus, ingest_dictionary, ingest_graph, ingest_vectors

GARDEN = generate_topic_texts("fruit", "birds")
YARD = generate_topic_texts("tools", "boats", seed=1) + generate_topic_texts(
    "fruit", documents=15, seed=2
)


def list_words(contexts):
    return [context.word for context in contexts]


def load_corpora(store):
    # Two loads, so that one source has two parts.
    ingest_corpus(store, GARDEN[:50], name="garden", language="en")
    ingest_corpus(store, GARDEN[50:], name="garden")
    stack(store, YARD, name="yard")


def test_explanation_matches_reference_counts(store):
    load_corpora(store)
    result = explain_words(store, "Apple", "pear", k=6)
    weights, counts = compute_pair_weights(GARDEN + YARD), Counter(" ".join(GARDEN + YARD).split())

    assert (result.first, result.second) == ("apple", "pear")
    assert (result.first_count, result.second_count) == (counts["apple"], counts["pear"])
    assert result.similarity == store.similarity("apple", "pear")
    assert set(list_words(result.shared)) == set(TOPICS["fruit"]) - {"apple", "pear"}
    for context in result.shared:
        exact = [weights[tuple(sorted([word, context.word]))] for word in ("apple", "pear")]
        assert context[2:] == pytest.approx(exact)
    strength = {w: sum(x for pair, x in weights.items() if w in pair) for w in ("apple", "pear")}
    expected_weight = strength["apple"] * strength["pear"] / (2 * sum(weights.values()))
    link, near = weights["apple", "pear"], compute_pair_weights(GARDEN + YARD, 2)["apple", "pear"]
    assert result.link == pytest.approx((link, near, link / expected_weight))
    assert [source.name for source in result.sources] == ["garden", "yard"]
    assert [source.share for source in result.sources] == pytest.approx([0.8, 0.2], abs=0.1)
    assert sum(source.share for source in result.sources) == pytest.approx(1)
    assert result.sources[1].link == pytest.approx(compute_pair_weights(YARD)["apple", "pear"])
    assert result.notes == []

    unrelated = explain_words(store, "apple", "hammer", k=7)
    assert set(list_words(unrelated.first_only)) == set(TOPICS["fruit"]) - {"apple"}
    assert set(list_words(unrelated.second_only)) == set(TOPICS["tools"]) - {"hammer"}
    assert unrelated.link is None

    train(store, space="mine", sources={"yard": 3}, dimensions=8)
    weighted = explain_words(store, "apple", "pear", space="mine")
    assert [source.name for source in weighted.sources] == ["yard"]
    assert weighted.link.weight == pytest.approx(3 * compute_pair_weights(YARD)["apple", "pear"])
    assert weighted.first_count == " ".join(YARD).split().count("apple")
    with pytest.raises(UnknownWordError, match="'crow' is neither in space 'mine'"):
        explain_words(store, "apple", "crow", space="mine")


def test_top_contexts_exclude_stop_words_typos_and_boilerplate(store):
    rng = random.Random(0)
    filler = [f"w{number}" for number in range(400)]
    drinks = ["cup", "brew", "sip", "mug"]

    def make_text(*extra):
        tokens = [*rng.choices(filler, k=12), *rng.choices(["the", "of"], k=6), *extra]
        return " ".join(rng.sample(tokens, len(tokens)))

    texts = [make_text() for _ in range(1500)]
    for word in ("tea", "coffee"):
        texts += [make_text(word, rng.choice(drinks), "the") for _ in range(60)]
        texts += [make_text(word, "cupp") for _ in range(2)]
        texts += [make_text(word, "mail.example.org") for _ in range(20)]
        texts += [f"{number} regards {word} acme widgets limited" for number in range(200)]
    stack(store, texts, name="mail")
    assert set(list_words(explain_words(store, "tea", "coffee", k=4).shared)) == set(drinks)


def test_path_reports_relations_and_dictionaries(store, tmp_path):
    rows = ["apple,BROADER,fruit", "pear,BROADER,fruit", "fruit,SYNONYM,produce"]
    lines = {"big": [*rows, "pear,ANTONYM,plum", "up,ANTONYM,down"], "small": rows[:1]}
    ingest_corpus(
        store, generate_topic_texts("fruit", "birds", extra=["apples"]), name="text", language="en"
    )
    for name, entries in lines.items():
        path = write_lines(tmp_path / f"{name}.csv", ["source,relation,target", *entries])
        ingest_dictionary(store, path)
    stack(store)

    assert explain_words(store, "apples", "plum").path == [
        ("apples", "FORM", "apple", []),
        ("apple", "BROADER", "fruit", ["big", "small"]),
        ("fruit", "NARROWER", "pear", ["big"]),
        ("pear", "ANTONYM", "plum", ["big"]),
    ]
    unseen = explain_words(store, "produce", "apple")
    assert [step.end for step in unseen.path] == ["fruit", "apple"]
    assert (unseen.first_count, unseen.shared, unseen.first_only) == (0, [], [])
    assert "comes from dictionaries" in unseen.notes[0]
    assert explain_words(store, "crow", "apple").notes == [
        "No dictionary of this space has 'crow'."
    ]
    assert "No path" in explain_words(store, "up", "apple").notes[-1]

    block(store, "pear", "fruit")
    assert explain_words(store, "apples", "plum").path == []


def test_explain_works_without_text_corpus(store, tmp_path):
    ingest_dictionary(store, write_lines(tmp_path / "list.txt", ["sofa, couch", "couch, divan"]))
    stack(store)
    result = explain_words(store, "sofa", "divan")
    assert ([step.end for step in result.path], result.sources) == (["couch", "divan"], [])

    edges = ["paris,seine,90", "lyon,seine,40", "lyon,rhone,70", "up,down,900"]
    ingest_graph(store, write_lines(tmp_path / "map.csv", ["source,target,weight", *edges]))
    vectors = write_lines(tmp_path / "v.vec", ["3 2", "paris 1 0", "lyon 1 1", "oslo 0 1"])
    ingest_vectors(store, vectors, space="given")
    result = explain_words(store, "paris", "lyon", space="given")
    assert (result.shared, list_words(result.second_only)) == ([("seine", 1, 90, 40)], ["rhone"])
    assert "was imported" in result.notes[0]
    result = explain_words(store, "oslo", "rhone", space="given")
    assert result.similarity is None
    assert "'rhone' has no vector in space 'given'." in result.notes
    assert any(note.startswith("'oslo' has no contexts") for note in result.notes)


def test_cache_evicts_stale_entries_and_is_freed_with_store(store, store_directory, monkeypatch):
    stack(store, GARDEN, name="garden")
    warm(store)
    with monkeypatch.context() as patch:
        patch.setattr(
            store.payloads, "read_bytes", lambda keys: pytest.fail("Blocks were read again.")
        )
        before = explain_words(store, "apple", "pear")
    size = get_cache(store, store.catalog).nbytes

    ingest_corpus(store, YARD, name="yard")
    grown = explain_words(store, "apple", "pear")
    assert grown.link.weight > before.link.weight
    assert grown.notes == ["The vectors do not reflect 'yard' as it now is. Run `store.stack()`."]
    remove_source(store, "yard")
    assert explain_words(store, "apple", "pear").link == before.link
    assert get_cache(store, store.catalog).nbytes == size

    with WordStore.open(store_directory) as second:
        explain_words(second, "apple", "pear")
        reference = weakref.ref(get_cache(second, second.catalog))
    del second
    gc.collect()
    assert reference() is None


def test_explain_command_prints_evidence_and_rejects_invalid_input(store, cli, store_directory):
    load_corpora(store)
    store.cypher(
        "MATCH (a:Word {text: 'pear'}), (b:Word {text: 'owl'}) "
        "CREATE (a)-[:INFERRED {weight: 0.25}]->(b)",
        write=True,
    )
    assert cli("explain", "owl", "pear", "--json")["inferred_link"] == 0.25
    result = cli("explain", "apple", "pear", "-k", 2, "--json")
    assert result["shared"] == [
        context._asdict() for context in explain_words(store, "apple", "pear").shared[:2]
    ]
    assert result["inferred_link"] is None
    output = cli("explain", "apple", "pear").stdout
    assert all(text in output for text in ("times chance", result["shared"][0]["word"], "garden"))

    assert "Nearest: 'apple'" in cli("explain", "aple", "pear", expect=1).stderr
    assert "same word" in cli("explain", "Pear", "pear", expect=1).stderr
    with pytest.raises(NotFoundError, match="Nearest: 'embedding'"):
        explain_words(store, "apple", "pear", space="embeding")
    for arguments, k in ((("apple", "pear"), 0), (("apple", ["pear"]), 1)):
        with pytest.raises(InputError):
            explain_words(store, *arguments, k=k)

    script = (
        "import sys; from lexistack.cli.root import main\n"
        "for command in (['explain', 'apple', 'pear'], ['compare', 'garden', 'yard']):\n"
        "    main(['--store', sys.argv[1], *command], standalone_mode=False)\n"
        "assert not {'numba', 'torch', 'sklearn', 'gensim', 'embedders'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, store_directory], check=True)
