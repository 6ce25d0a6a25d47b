"""From text to neighbors, through the command line, Python and Cypher."""

import socket
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from reference_model import (
    TOPICS,
    assert_matches_model,
    clear_store,
    compute_pair_weights,
    dump_store,
    generate_topic_texts,
    get_graph_weights,
    get_neighbor_set,
    write_lines,
)

from embedders import stack, train
from graphstore import UnknownWordError, WordStore
from graphstore.errors import InputError, ServerError, StoreError
from graphstore.server import ManagedServer
from ingest import configure, ingest_corpus, ingest_vectors, init
from lexistack.cli.root import main

TEXTS = generate_topic_texts(*TOPICS)


@pytest.fixture
def corpus(tmp_path):
    return write_lines(tmp_path / "topics.txt", TEXTS)


def test_stack_recovers_synthetic_topics(cli, store, corpus):
    cli("stack", corpus)
    assert_matches_model(store, {"topics": TEXTS})
    for words in TOPICS.values():
        rows = cli("neighbors", words[0].upper(), "-k", 7, "--json")
        assert {row["word"] for row in rows} == set(words[1:])
        assert list(rows[0]) == ["word", "similarity"]
    info = cli("info", "--json")
    assert (info["tokens"], info["word_nodes"]) == (12 * len(TEXTS), 34)
    assert "topics" in cli("info").stdout


def test_vector_index_matches_exact_search(store):
    stack(store, TEXTS, name="topics")
    rows = store.cypher(
        """MATCH (w:Word {text: $word})
        CALL db.index.vector.queryNodes('embedding', 50, w.embedding) YIELD node, score
        WHERE node <> w RETURN node.text AS word, 2 * score - 1 AS similarity LIMIT 7""",
        word="owl",
    )
    exact = dict(store.neighbors("owl", 7))
    assert {row["word"]: row["similarity"] for row in rows} == pytest.approx(exact, abs=1e-5)


def test_subgraph_has_full_and_near_weights(store):
    init(store, window=4)
    ingest_corpus(store, (text.split() for text in TEXTS), name="topics")
    assert_matches_model(store, {"topics": TEXTS}, window=4)
    graph = store.subgraph(sources=["topics"], min_count=1)
    assert (graph.adjacency != graph.adjacency.T).nnz == 0
    assert get_graph_weights(graph, graph.near) == compute_pair_weights(TEXTS, window=2)


@pytest.mark.parametrize("links", [0, 1, 3, "all"])
def test_links_setting_determines_relationships(cli, store, corpus, links):
    cli("ingest", "corpus", corpus)
    assert cli("config", "--links", links, "--json")["links"] == links
    assert_matches_model(store, {"topics": TEXTS}, links=None if links == "all" else links)


def test_vectors_are_deterministic_across_processes(store, store_directory, corpus):
    stack(store, corpus)
    expected = store.vectors()
    clear_store(store)
    program = "from lexistack.cli.root import main; main()"
    command = [sys.executable, "-c", program, "--store", store_directory, "stack", corpus]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEXISTACK_THREADS", "1")
        subprocess.run(command, check=True, capture_output=True)
    with WordStore.open(store_directory) as reopened:
        assert reopened.vectors().words == expected.words
        np.testing.assert_array_equal(reopened.vectors().matrix, expected.matrix)


def test_lookup_imports_no_trainer(store, store_directory):
    stack(store, TEXTS, name="topics")
    program = (
        "import sys; from graphstore import WordStore;"
        f"WordStore.open({str(store_directory)!r}).neighbors('Owl');"
        "print(*{'numba', 'torch', 'gensim', 'sklearn', 'ingest', 'embedders'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b""


def test_unknown_word_gets_suggestions_or_guessed_vector(cli, store):
    stack(store, TEXTS, name="topics")
    with pytest.raises(UnknownWordError) as caught:
        store.vector("hamner")
    assert caught.value.suggestions[0] == "hammer"
    assert get_neighbor_set(store, "hammers", guess=True) <= set(TOPICS["tools"])
    assert "'hammer'" in cli("neighbors", "hamner", expect=1).stderr
    assert "'embedding'" in cli("neighbors", "owl", "--space", "embeding", expect=1).stderr


@pytest.mark.gensim
def test_gensim_reads_export_with_same_results(cli, store, tmp_path):
    from gensim.models import KeyedVectors

    stack(store, TEXTS, name="topics")
    cli("export", "vectors", tmp_path / "out.vec")
    keyed_vectors = KeyedVectors.load_word2vec_format(tmp_path / "out.vec")
    np.testing.assert_array_equal(keyed_vectors.vectors, store.vectors().matrix)
    assert keyed_vectors.index_to_key == store.vectors().words
    assert store.similarity("owl", "saw") == pytest.approx(
        keyed_vectors.similarity("owl", "saw"), abs=1e-6
    )
    expected = dict(keyed_vectors.most_similar(positive=["crow", "saw"], negative=["owl"], topn=7))
    assert dict(store.analogy("owl", "crow", "saw", 7)) == pytest.approx(expected, abs=1e-5)


def test_export_is_sorted_by_count_and_overwrites_nothing(cli, store, tmp_path):
    stack(store, TEXTS, name="topics")
    cli("export", "vectors", tmp_path / "out.vec")
    rows = np.loadtxt(tmp_path / "out.vec", dtype=str, skiprows=1)
    np.testing.assert_array_equal(rows[:, 1:].astype(np.float32), store.vectors().matrix)
    counts = [" ".join(TEXTS).split().count(word) for word in rows[:, 0]]
    assert counts == sorted(counts, reverse=True)
    notes = write_lines(tmp_path / "notes.txt", ["precious"])
    cli("export", "vectors", notes, expect=1)
    assert notes.read_text() == "precious\n"
    assert ".vec" in cli("export", "vectors", tmp_path / "out.docx", expect=1).stderr


def test_tiny_corpus_error_suggests_working_min_count(cli, store, tmp_path):
    path = write_lines(tmp_path / "tiny.txt", ["a cat sat", "a dog sat"])
    assert "config --min-count 1" in cli("stack", path, expect=1).stderr
    assert not store.catalog.sources
    cli("config", "--min-count", 1)
    cli("stack", path)
    assert get_neighbor_set(store, "cat", 1) == {"dog"}


def test_text_rules_apply_to_corpora_and_queries(cli, store, tmp_path):
    stop_words = write_lines(tmp_path / "stop.txt", ["# articles", "THE, of | and more"])
    cli("init", "--language", "tr", "--stop-words", stop_words, "--protect", "C++")
    stack(store, ["The IŞIK of C++ İzmir and"] * 5, name="notes")
    assert sorted(store.vectors().words) == ["and", "c++", "izmir", "ışık"]
    assert "IŞIK" in store
    assert "window 10 against 5" in cli("init", "--window", 5, expect=1).stderr
    with pytest.raises(StoreError, match="language"):
        stack(store, TEXTS, name="topics", language="en")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("missing.txt", None, "missing.txt"),
        ("binary.txt", bytes(range(256)) * 9, "binary.txt"),
        ("blank.txt", b"... !!\n\n", "No words"),
        ("bad.jsonl", b'{"text": "owl crow"}\n{"text": \n', "bad.jsonl, line 2"),
    ],
)
def test_invalid_input_leaves_store_unchanged(cli, store, corpus, name, content, message):
    cli("stack", corpus)
    before = dump_store(store)
    if content is not None:
        corpus.with_name(name).write_bytes(content)
    assert message in cli("stack", corpus.with_name(name), expect=1).stderr
    assert dump_store(store) == before


def test_cypher_syntax_in_words_is_stored_verbatim(store, tmp_path):
    words = ["'})--", "`x`", "$words", "\\u0060", "null", "a\x1b[31m", "two words"]
    stack(store, [words] * 5, name="x'}) DETACH DELETE s //")
    rows = store.cypher("MATCH (w:Word)-[:OCCURS_IN]->(:Source) RETURN w.text AS text")
    assert sorted(row["text"] for row in rows) == sorted(words)
    with pytest.raises(InputError, match="no vector that can be used"):
        ingest_vectors(store, write_lines(tmp_path / "v.txt", ["x" * 9000 + " 1 2"]), space="v")


def test_cypher_is_read_only_by_default(cli, store):
    assert "--write" in cli("cypher", "CREATE (:Note)", expect=1).stderr
    cli("cypher", "CREATE (:Note {n: $n, t: $t})", "--param", "n=3", "--param", "t=a=b", "--write")
    (row,) = cli("cypher", "MATCH (x:Note) RETURN x, elementId(x) AS id", "--json")
    assert row["x"] == {"@id": row["id"], "@labels": ["Note"], "n": 3, "t": "a=b"}
    assert "Invalid input" in cli("cypher", "MATCH MATCH MATCH", expect=1).stderr


def test_reserved_or_used_space_name_is_rejected(store):
    stack(store, TEXTS, name="topics")
    store.cypher("MATCH (w:Word {text: 'owl'}) SET w.note = 'mine'", write=True)
    for name in ("text", "note", "lexistack_word", "a`b", ""):
        with pytest.raises(InputError, match="cannot name a space"):
            train(store, space=name)
    train(store, space="мій-простір", dimensions=8)
    assert_matches_model(store, {"topics": TEXTS})


def test_user_data_is_preserved(store):
    stack(store, TEXTS, name="topics")
    store.cypher(
        """MATCH (a:Word {text: 'owl'}), (b:Word {text: 'saw'}), (c:Word {text: 'fig'})
        SET a.note = 'mine', b:Checked CREATE (c)-[:SEEN_IN]->(:Ticket)""",
        write=True,
    )
    configure(store, min_count=200)
    train(store)
    retained_rows = store.cypher("MATCH (w:Word) WHERE w.count IS NULL RETURN w ORDER BY w.text")
    assert [row["w"] for row in retained_rows] == [
        {"text": "fig"},
        {"text": "owl", "note": "mine"},
        {"text": "saw"},
    ]
    configure(store, min_count=5)
    assert_matches_model(store, {"topics": TEXTS})


def test_foreign_nodes_with_store_labels_abort_job(store):
    store.cypher("CREATE (:Source {name: 'theirs'})", write=True)
    before = dump_store(store)
    with pytest.raises(StoreError, match="labelled Source"):
        stack(store, TEXTS, name="topics")
    assert dump_store(store) == before


def test_newer_format_and_corruption_are_reported(store, store_directory):
    ingest_corpus(store, TEXTS, name="topics")
    key = store.catalog.total_graphs[0].pairs
    store.cypher("MATCH (b:Block {key: $k}) SET b.data = $data", write=True, k=key, data=b"x")
    with pytest.raises(StoreError, match="damaged"):
        store.subgraph()
    store.cypher("MATCH (s:Lexistack) SET s.format = 99", write=True)
    with pytest.raises(StoreError, match="format 99"):
        WordStore.open(store_directory)
    store.cypher("MATCH (s:Lexistack) DETACH DELETE s", write=True)


def test_uri_connects_to_same_store(store, store_directory, corpus, tmp_path):
    address = ManagedServer(store_directory).start()
    env = {"NEO4J_PASSWORD": address.password, "LEXISTACK_STORE": str(tmp_path / "unused")}
    assert CliRunner(env=env).invoke(main, ["--uri", address.uri, "stack", str(corpus)]).stdout
    assert_matches_model(store, {"topics": TEXTS})
    assert not (tmp_path / "unused").exists()
    with pytest.raises(ServerError, match="user name or password") as caught:
        WordStore.connect(address.uri, ("neo4j", "not-the-password"))
    assert "not-the-password" not in str(caught.value)


def test_unreachable_server_error_names_uri():
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        uri = f"bolt://127.0.0.1:{unused_socket.getsockname()[1]}"
        result = CliRunner().invoke(main, ["--uri", uri, "info"])
    assert result.exit_code == 1
    assert f"{uri} cannot be reached" in result.stderr


@pytest.mark.parametrize("command", [["neighbors", "owl"], ["info"], ["config"], ["stack", "no"]])
def test_read_command_or_invalid_path_creates_no_store(tmp_path, command):
    result = CliRunner().invoke(main, ["--store", str(tmp_path / "new"), *command])
    assert result.exit_code == 1
    assert not (tmp_path / "new").exists()
