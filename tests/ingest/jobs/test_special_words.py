"""Words that resemble numbers, literals or code round-trip through a store unchanged."""

import json

from reference_model import write_lines

from graphstore.transaction.projection_builder import MAX_WORD_LENGTH
from ingest import ingest_corpus, ingest_dictionary
from ingest.jobs.vector_import import ingest_vectors

WORDS = [
    *("007", "7", "1e5", "-0", "1.0", "nan", "inf", "null", "none", "n/a", "true"),
    *("'})detach-delete(w)//", "$word", "`", "\\u0060", "<script>", "&amp;", "=1+1", "[/bold]"),
    *("हिन्दी", "ภาษา", "北京", "👩\u200d🔧", "𝒳" * 256),
]
ALL_WORDS = "MATCH (w:Word) RETURN w.text AS text"


def read_words(store):
    return sorted(row["text"] for row in store.cypher(ALL_WORDS))


def test_corpus_tokens_round_trip(store, tmp_path):
    lines = [json.dumps([*WORDS, "a\0b", "x" * 257])] * 5
    ingest_corpus(store, write_lines(tmp_path / "odd.jsonl", lines))
    assert read_words(store) == sorted([*WORDS, "a\0b"])


def test_dictionary_terms_round_trip(store, tmp_path):
    lines = ["word\tsynonym", *(f"{word}\towl" for word in [*WORDS, "x" * 20_000])]
    ingest_dictionary(store, write_lines(tmp_path / "odd.tsv", lines))
    assert read_words(store) == sorted([*WORDS, "owl"])


def test_vector_keys_round_trip(store, tmp_path):
    keys = [*WORDS, "a\xa0b", "\u3000", "a\u2028b", "𝒳" * MAX_WORD_LENGTH]
    lines = [f"{key} {n + 1}.25 0.25" for n, key in enumerate([*keys, "x" * 20_000])]
    ingest_vectors(store, write_lines(tmp_path / "odd.txt", lines))
    assert store.vectors().words == keys
    assert read_words(store) == sorted(keys)
