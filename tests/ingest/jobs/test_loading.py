"""Counts are exact, and no document is counted twice or dropped."""

import shutil

import pytest
from reference_model import (
    TOPICS,
    assert_matches_model,
    clear_store,
    dump_store,
    generate_topic_texts,
    get_graph_weights,
    get_neighbor_set,
    read_actual_graph,
    write_lines,
)

from embedders import remove_source, stack
from graphstore.errors import InputError
from ingest import ingest_corpus, ingest_graph

A, B, C, D = (
    generate_topic_texts("fruit", "tools", documents=8, seed=seed) for seed in (1, 2, 3, 4)
)
BOILERPLATE = ["thanks for the fig"]


def test_counts_are_independent_of_order_and_batching(store):
    graphs = []
    for batches in ([A, B], [B, A], [A + B]):
        clear_store(store)
        for batch in batches:
            ingest_corpus(store, batch, name="all")
        assert_matches_model(store, {"all": A + B})
        graphs.append(read_actual_graph(store))
    assert graphs[0] == graphs[1] == graphs[2]


def test_min_count_applies_to_total_across_batches(store):
    stack(store, generate_topic_texts("fruit", "tools"), name="base")
    for day, text in enumerate(generate_topic_texts("fruit", documents=5, seed=4)):
        assert "quince" not in store
        assert not store.cypher("MATCH (w:Word {text: 'quince'}) RETURN w")
        report = stack(store, [f"{text[:30]} quince {text[30:]}"], name=f"day {day}")
    assert "quince" in report.spaces[0].new_words
    assert get_neighbor_set(store, "quince", 3) <= set(TOPICS["fruit"])
    assert len(store.cypher("MATCH (:Word {text: 'quince'})-[:OCCURS_IN]->(s) RETURN s")) == 5


def test_reloading_same_content_is_no_op_under_any_name(cli, store, tmp_path):
    first, second = write_lines(tmp_path / "a.txt", A), write_lines(tmp_path / "b.txt", B)
    cli("stack", first, second)
    before = dump_store(store)
    for arguments in (
        [first, second],
        [second],
        [first, second, "--name", "again"],
        [first, second, "--replace"],
        [write_lines(tmp_path / "copy.txt", B)],
        [write_lines(tmp_path / "joined.txt", reversed(A + B))],
    ):
        assert "Nothing new" in cli("stack", *arguments).stderr
        assert dump_store(store) == before


def test_reload_adds_new_documents_and_drops_none(store, tmp_path):
    directory = tmp_path / "tickets"
    write_lines(directory / "one.txt", A + BOILERPLATE)
    write_lines(directory / "two.txt", C)
    ingest_corpus(store, directory)
    write_lines(directory / "one.txt", B + A + BOILERPLATE + BOILERPLATE)
    write_lines(directory / "three.txt", BOILERPLATE + D)
    (directory / "two.txt").unlink()
    loaded = ingest_corpus(store, directory)
    assert (loaded.documents, loaded.skipped) == (len(B + D) + 2, len(A) + 1)
    assert_matches_model(store, {"tickets": A + B + C + D + 3 * BOILERPLATE})


def test_few_duplicates_in_later_batch_are_counted(store, tmp_path):
    write_lines(tmp_path / "mail/a.txt", A + BOILERPLATE)
    ingest_corpus(store, tmp_path / "mail")
    write_lines(tmp_path / "mail/b.txt", D + BOILERPLATE)
    ingest_corpus(store, tmp_path / "mail")
    ingest_corpus(store, write_lines(tmp_path / "later/a.txt", B + BOILERPLATE), name="mail")
    ingest_corpus(store, C + BOILERPLATE, name="mail")
    assert_matches_model(store, {"mail": A + B + C + D + 4 * BOILERPLATE})


def test_moved_and_rotated_files_are_recognized(store, tmp_path):
    write_lines(tmp_path / "old/logs/app.txt", A)
    write_lines(tmp_path / "old/logs/note.txt", BOILERPLATE)
    ingest_corpus(store, tmp_path / "old/logs")
    directory = shutil.move(tmp_path / "old", tmp_path / "new") / "logs"
    (directory / "app.txt").rename(directory / "app.1.txt")
    write_lines(directory / "app.txt", B)
    assert ingest_corpus(store, directory).documents == len(B)
    assert not ingest_corpus(store, directory).changed
    assert_matches_model(store, {"logs": A + B + BOILERPLATE})


def test_file_in_other_source_is_not_recounted(store, tmp_path):
    ingest_corpus(store, write_lines(tmp_path / "log.txt", A), name="january")
    ingest_corpus(store, write_lines(tmp_path / "log.txt", A + B), name="february")
    ingest_corpus(store, write_lines(tmp_path / "log.txt", C + D + A[:1]), name="overwritten")
    assert_matches_model(store, {"january": A, "february": B, "overwritten": C + D + A[:1]})


def test_reload_with_other_read_options_is_rejected(store, tmp_path):
    path = write_lines(tmp_path / "a.txt", A)
    ingest_corpus(store, path)
    with pytest.raises(InputError, match="twice"):
        ingest_corpus(store, path, tokenized=True)
    ingest_corpus(store, path, documents="file", replace=True)
    assert_matches_model(store, {"a": [" ".join(A)]})


def test_replace_requires_confirmation_and_matches_input(cli, store, tmp_path):
    birds = generate_topic_texts("birds")
    path = write_lines(tmp_path / "notes.txt", A + birds)
    cli("stack", path)
    write_lines(path, A + B)
    stderr = cli("stack", path, "--replace", expect=1).stderr
    assert f"{len(birds)} of the {len(A + birds)} documents" in stderr
    assert_matches_model(store, {"notes": A + birds})
    cli("stack", path, "--replace", "--yes")
    assert_matches_model(store, {"notes": A + B})
    assert "owl" not in store


def test_many_sources_are_summed_into_few_graphs(store):
    sources = {
        f"s{seed}": generate_topic_texts("birds", documents=1, seed=seed) for seed in range(12)
    }
    for name, texts in sources.items():
        ingest_corpus(store, texts, name=name)
    assert len(store.catalog.total_graphs) <= 2
    assert_matches_model(store, sources)
    assert get_graph_weights(store.subgraph(list(sources))) == get_graph_weights(store.subgraph())


def test_source_weight_scales_counts(store):
    ingest_corpus(store, A, name="a")
    ingest_corpus(store, B, name="b")
    a, b = (get_graph_weights(store.subgraph(name, min_count=1)) for name in "ab")
    mixed = get_graph_weights(store.subgraph({"a": 1, "b": 2.5}, min_count=1))
    assert mixed == pytest.approx({p: a.get(p, 0) + 2.5 * b.get(p, 0) for p in a | b})
    with pytest.raises(InputError, match="from 1e-6"):
        store.subgraph({"a": 0})


def test_edge_list_loads_as_source(cli, store, tmp_path):
    edges = {
        (a, b): 0.25 + len(a) / 8
        for words in TOPICS.values()
        for a in words
        for b in words
        if a < b
    }
    rows = [f"{a},{b},{weight}" for (a, b), weight in edges.items()]
    cli("ingest", "graph", write_lines(tmp_path / "edges.csv", ["source,target,weight", *rows]))
    assert get_graph_weights(store.subgraph()) == edges
    shuffled = write_lines(tmp_path / "again.csv", ["source,target,weight", *reversed(rows)])
    assert not ingest_graph(store, shuffled).changed
    cli("stack")
    assert get_neighbor_set(store, "owl") <= set(TOPICS["birds"])
    with pytest.raises(InputError, match="is a graph"):
        ingest_corpus(store, A, name="edges")


def test_moved_file_is_recognized_after_truncation(store, tmp_path):
    ingest_corpus(store, write_lines(tmp_path / "a.txt", A), name="log")
    assert not ingest_corpus(store, write_lines(tmp_path / "b.txt", A), name="log").changed
    ingest_corpus(store, write_lines(tmp_path / "b.txt", A[12:] + B), name="log")
    ingest_corpus(store, write_lines(tmp_path / "b.txt", A[12:] + B + C), name="later")
    assert_matches_model(store, {"log": A + B, "later": C})
    remove_source(store, "log")
    assert_matches_model(store, {"later": A[12:] + B + C})


def test_extended_copy_at_new_path_requires_name(store, tmp_path):
    ingest_corpus(store, write_lines(tmp_path / "tickets.txt", A))
    copy = write_lines(tmp_path / "tickets (1).txt", A + B)
    with pytest.raises(InputError, match="`name='tickets'` to add only"):
        ingest_corpus(store, copy)
    ingest_corpus(store, copy, name="tickets")
    assert_matches_model(store, {"tickets": A + B})


def test_source_persists_text_column(store, tmp_path):
    def write_table(name, texts, header="text,body"):
        return write_lines(tmp_path / name, [header, *(f"a subject,{text}" for text in texts)])

    ingest_corpus(store, write_table("tickets.csv", A), text_column="body")
    ingest_corpus(
        store, write_table("export.txt", B, "id,body"), text_column="body", name="tickets"
    )
    files = [
        write_table("tickets.csv", A + C),
        tmp_path / "export.txt",
        write_table("new.csv", BOILERPLATE),
    ]
    files += [
        write_table("plain.csv", ["lime"], "id,text"),
        write_lines(tmp_path / "a.txt", ["body", "fig"]),
    ]
    assert ingest_corpus(store, files).skipped == len(A + B)
    assert not ingest_corpus(store, files).changed
    assert_matches_model(store, {"tickets": A + B + C + BOILERPLATE + ["lime", "body", "fig"]})
    ingest_corpus(store, write_table("tickets.csv", C), replace=True)
    ingest_corpus(store, write_table("tickets.csv", C + A))
    assert_matches_model(store, {"tickets": C + A})
