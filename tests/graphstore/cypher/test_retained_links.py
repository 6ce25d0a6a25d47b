"""A relationship with a user property is retained until one of its endpoints is removed."""

import random

import pytest
from reference_model import (
    compute_expected_graph,
    compute_pair_weights,
    generate_topic_texts,
    write_lines,
)

from embedders import remove_source, stack
from graphstore.cypher import retained_links
from graphstore.transaction.writer import Writer
from ingest import configure, enhance, ingest_corpus, ingest_dictionary
from ingest.backups import backup, restore
from ingest.integrity import check, repair

VOCABULARY = [f"w{letter}" for letter in "abcdefghijklmnopqrst"]


def generate_texts(seed, words=VOCABULARY, count=40):
    rng = random.Random(seed)
    return [" ".join(rng.choices(words, k=3)) for _ in range(count)]


def annotate_links(store, kind):
    store.cypher(
        f"MATCH (a:Word)-[r:{kind}]->(b) SET r.note = a.text + coalesce(b.text, b.name)", write=True
    )
    return read_notes(store, kind)


def read_notes(store, kind):
    rows = store.cypher(f"MATCH (:Word)-[r:{kind}]->() WHERE r.note IS NOT NULL RETURN r.note AS n")
    return sorted(row["n"] for row in rows)


def read_links(store, kind="CO_OCCURS"):
    rows = store.cypher(f"""
        MATCH (a:Word)-[r:{kind}]->(b:Word)
        RETURN a.text, b.text, r.weight, r.lexistack_retained IS NOT NULL""")
    return sorted(tuple(row.values()) for row in rows)


def compute_links(sources, annotated_pairs, link_count):
    """Compute the strongest links plus `annotated_pairs`, with exact weights."""
    model = compute_expected_graph(sources, min_count=1, links=link_count)
    strongest = {(a, b) for a, b, _ in model["links"]}
    weights = compute_pair_weights([text for texts in sources.values() for text in texts])
    return sorted(
        (*pair, float(weights[pair]), pair not in strongest) for pair in strongest | annotated_pairs
    )


@pytest.mark.parametrize("seed", [0, 1])
def test_annotated_links_keep_exact_weights_across_jobs(store, seed):
    rng, link_count = random.Random(seed), 2
    configure(store, min_count=1, links=link_count, on_duplicate="count")
    sources = {"base": generate_texts(seed, count=80), "first": generate_texts(seed + 10)}
    for name, texts in sources.items():
        ingest_corpus(store, texts, name=name)
    notes = annotate_links(store, "CO_OCCURS")
    annotated_pairs = {link[:2] for link in read_links(store)}
    retained_counts = []
    for step in range(7):
        if step % 3 == 1:
            name = rng.choice(sorted(sources.keys() - {"base"}))
            remove_source(store, name)
            del sources[name]
        elif step % 3 == 2:
            link_count = rng.choice([1, 3, 6])
            configure(store, links=link_count)
        else:
            sources[f"s{step}"] = generate_texts(100 * (seed + 1) + step)
            ingest_corpus(store, sources[f"s{step}"], name=f"s{step}")
        actual = read_links(store)
        assert actual == compute_links(sources, annotated_pairs, link_count)
        retained_counts.append(sum(link[3] for link in actual))
    assert max(retained_counts) > 3
    assert read_notes(store, "CO_OCCURS") == notes
    assert check(store).ok

    store.cypher("MATCH ()-[r:CO_OCCURS]->() REMOVE r.note", write=True)
    configure(store, links=4)
    assert read_links(store) == compute_links(sources, set(), 4)


def test_annotated_links_are_deleted_with_word_or_source(store):
    ingest_corpus(store, generate_topic_texts("birds", documents=20), name="birds")
    before = {kind: annotate_links(store, kind) for kind in ("CO_OCCURS", "OCCURS_IN")}
    ingest_corpus(
        store, generate_topic_texts("birds", documents=9, seed=1, extra=["secret"] * 3), name="more"
    )
    store.cypher("MATCH (:Word {text: 'secret'})-[r]-() SET r.note = 'secret'", write=True)
    store.cypher("MATCH (:Source {name: 'more'})<-[r:OCCURS_IN]-() SET r.note = 'x'", write=True)
    remove_source(store, "more")
    assert {kind: read_notes(store, kind) for kind in before} == before
    assert not store.cypher("MATCH (n) WHERE n.text = 'secret' OR labels(n) = [] RETURN 1")
    assert check(store).ok


def test_raising_min_count_retains_annotated_links(store):
    texts = [*generate_topic_texts("birds", documents=20), *["rare owl"] * 6]
    ingest_corpus(store, texts, name="birds")
    before = annotate_links(store, "CO_OCCURS"), read_links(store)
    configure(store, min_count=7)
    assert ("owl", "rare", 6.0, True) in read_links(store)
    assert check(store).ok
    configure(store, min_count=5)
    assert (read_notes(store, "CO_OCCURS"), read_links(store)) == before

    configure(store, min_count=7)
    store.cypher("MATCH ()-[r:CO_OCCURS]->() REMOVE r.note", write=True)
    configure(store, links=9)
    assert not store.cypher("MATCH (w:Word {text: 'rare'}) RETURN w")


def test_removed_dictionary_retains_annotated_pair_unused(store, tmp_path):
    stack(store, generate_topic_texts("birds", "tools", documents=20), name="text")
    thesaurus = write_lines(tmp_path / "thesaurus.txt", ["owl, saw"])
    ingest_dictionary(store, thesaurus)
    notes, loaded = annotate_links(store, "SYNONYM"), read_links(store, "SYNONYM")
    remove_source(store, "thesaurus")
    stack(store)
    assert list(store.catalog.sources) == ["text"]
    assert read_links(store, "SYNONYM") == [("owl", "saw", 0.0, True)]

    backup(store, tmp_path / "backup.zip")
    restore(store, tmp_path / "backup.zip")
    assert read_links(store, "SYNONYM") == [("owl", "saw", 0.0, True)]
    ingest_dictionary(store, thesaurus)
    assert (read_notes(store, "SYNONYM"), read_links(store, "SYNONYM")) == (notes, loaded)
    assert check(store).ok


def test_repair_and_restore_keep_annotated_links(store, other, tmp_path):
    configure(store, min_count=1, links=3)
    ingest_corpus(store, generate_texts(0), name="text")
    notes = annotate_links(store, "CO_OCCURS")
    configure(store, links=1)
    expected = read_links(store)
    store.cypher(
        """
        MATCH (a)-[r:CO_OCCURS WHERE r.lexistack_retained IS NULL]->(b)
        CREATE (a)-[:CO_OCCURS {weight: 7.0}]->(b)""",
        write=True,
    )
    store.cypher("MATCH ()-[r:CO_OCCURS]->() REMOVE r.lexistack_retained", write=True)
    store.cypher("MATCH (w:Word) REMOVE w.count", write=True)
    assert repair(store).ok
    assert (read_notes(store, "CO_OCCURS"), read_links(store)) == (notes, expected)

    backup(store, tmp_path / "backup.zip")
    restore(other, tmp_path / "backup.zip")
    assert (read_notes(other, "CO_OCCURS"), read_links(other)) == (notes, expected)
    assert check(other).ok


def test_aborted_job_restores_annotated_links(store, monkeypatch):
    configure(store, min_count=1, links=3)
    ingest_corpus(store, generate_texts(0, VOCABULARY[:10]), name="first")
    ingest_corpus(store, generate_texts(1), name="second")
    enhance(store, rule="thesis", threshold=0.1)
    kinds = ("CO_OCCURS", "INFERRED")
    before = [(annotate_links(store, kind), read_links(store, kind)) for kind in kinds]
    assert all(notes for notes, _ in before)

    def fail_commit(*arguments, **options):
        assert retained_links.read_retained_pairs(store.database)
        raise RuntimeError("The job fails after its preview.")

    with monkeypatch.context() as patch:
        patch.setattr(Writer, "commit", fail_commit)
        with pytest.raises(RuntimeError):
            remove_source(store, "second")
    assert [(read_notes(store, kind), read_links(store, kind)) for kind in kinds] == before
    assert check(store).ok


def test_retained_links_do_not_affect_inference(store, other):
    for client in (store, other):
        configure(client, min_count=1, links=6)
        ingest_corpus(client, generate_texts(0, count=80), name="text")
    annotate_links(store, "CO_OCCURS")
    for client in (store, other):
        configure(client, links=3)
        enhance(client, rule="thesis", threshold=0.1)
    assert read_links(store, "INFERRED") == read_links(other, "INFERRED") != []
