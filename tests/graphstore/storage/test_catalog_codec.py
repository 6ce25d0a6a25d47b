"""The stored keys of format 1. These literals must never change."""

import json
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import xxhash

from graphstore.catalog import Catalog
from graphstore.counts import Vocabulary
from graphstore.storage.catalog_codec import decode_catalog, encode_records
from graphstore.transaction.fingerprints import compute_count_digest

BACKUP = Path(__file__).parents[2] / "ingest" / "backups" / "format-1" / "backup.zip"
GRAPH = {"vocabulary": "v", "pairs": "p", "links": 1}
PART = {
    "graph": GRAPH,
    "documents": "d",
    "files": "f",
    "fingerprint": 2**64 - 1,
    "document_count": 2,
    "relies_on": [3],
}
CORPUS = {
    "name": "news",
    "kind": "corpus",
    "parts": [PART],
    "vocabulary": "sv",
    "words": 4,
    "tokens": 5,
    "shared": [PART | {"fingerprint": 6}],
    "skipped": "s",
}
DICTIONARY = {
    "name": "terms",
    "kind": "dictionary",
    "lexicon": "l",
    "words": 7,
    "relations": 8,
    "files": {"path": "lf"},
}
VERSION = {
    "number": 9,
    "created": "2024-02-29",
    "change": "rollback",
    "recipe": {
        "method": "spectral",
        "settings": {"dimensions": 10},
        "sources": {"news": 2.0},
        "min_count": 11,
        "inferred_links": True,
    },
    "words": 12,
    "dimensions": 10,
    "kept": True,
    "restores": 13,
    "rollback_digest": "rollback",
    "evidence": {"news": [14]},
    "caught_up_with": "counts",
    "fitted_on": 15.0,
    "vectors": {"index": "i", "layers": ["a", "b"]},
    "unrefined": {"index": "ui", "layers": ["c"]},
    "refined_with": "refinement",
    "fitted_with": "inputs",
    "inferred_from": ["news"],
    "inferred": 16,
}
CATALOG = {
    "settings": {
        "window": 17,
        "rules": {
            "language": "en",
            "lowercase": False,
            "stop_words": ["the"],
            "protected": ["C++"],
            "protected_patterns": [],
            "lemmas": False,
            "phrases": ["ice cream"],
        },
        "tokenizer": 1,
        "min_count": 18,
        "links": None,
        "keep_versions": 19,
        "on_duplicate": "skip",
    },
    "sources": {
        "news": CORPUS,
        "edges": CORPUS | {"name": "edges", "kind": "graph"},
        "terms": DICTIONARY,
        "manual": DICTIONARY | {"name": "manual"},
    },
    "blocked": [["cake", "soup", ""]],
    "total": [GRAPH],
    "spaces": {"embedding": {"name": "embedding", "versions": [VERSION]}},
    "last_versions": {"embedding": 9},
    "models": {
        "topic": {
            "name": "topic",
            "created": "2024-03-01",
            "labels": ["x", "y"],
            "examples": 20,
            "parameters": "m",
            "spaces": {"embedding": VERSION | {"unrefined": None}},
        }
    },
    "enhancement": {
        "rule": "thesis",
        "engine": "cypher",
        "threshold": 0.5,
        "max_links": 21,
        "links": "e",
        "count": 22,
        "made_from": "5 10 v p",
    },
    "projection": "j",
    "is_redacted": True,
}


def dump_json(value):
    return json.dumps(value, separators=(",", ":")).encode()


def test_catalog_round_trip_keeps_every_stored_key():
    assert encode_records(decode_catalog(dump_json(CATALOG))) == dump_json(CATALOG)


def test_stored_keys_map_to_their_fields():
    catalog = decode_catalog(dump_json(CATALOG))
    news, version = catalog.sources["news"], catalog.space("embedding").current
    assert (news.parts[0].dependencies, news.shared_parts[0].fingerprint) == ([3], 6)
    assert (catalog.total_graphs[0].link_count, catalog.enhancement.link_count) == (1, 22)
    assert catalog.blocked_pairs == (("cake", "soup", ""),)
    digests = version.count_digest, version.refinement_digest, version.fit_input_digest
    assert digests == ("counts", "refinement", "inputs")
    counts = version.restored_version, version.fitted_token_count, version.inferred_count
    assert counts == (13, 15.0, 16)
    assert (version.vectors.layers, version.config.min_count) == (("a", "b"), 11)


def test_every_field_of_every_record_is_stored():
    def assert_stored(value):
        if is_dataclass(value):
            assert len(json.loads(encode_records(value))) == len(fields(value))
            value = [getattr(value, field.name) for field in fields(value)]
        if isinstance(value, dict | list | tuple):
            for item in value.values() if isinstance(value, dict) else value:
                assert_stored(item)

    assert_stored(decode_catalog(dump_json(CATALOG)))
    assert decode_catalog(encode_records(Catalog())) == Catalog()


def test_sources_decode_to_types_with_their_behavior():
    catalog = decode_catalog(dump_json(CATALOG))
    behavior = {
        name: (s.has_counts, s.is_text, s.is_manual, s.word_list, s.fingerprints, s.merged_name)
        for name, s in catalog.sources.items()
    }
    assert behavior == {
        "news": (True, True, False, "sv", [2**64 - 1], "news"),
        "edges": (True, False, False, "sv", [2**64 - 1], "edges"),
        "terms": (False, False, False, "l", [], "terms"),
        "manual": (False, False, True, "l", [], "manual-merged"),
    }
    assert list(catalog.loaded_dictionaries) == ["terms"]
    assert catalog.manual_dictionary is catalog.sources["manual"]


def test_count_digest_hashes_stored_keys():
    catalog = decode_catalog(dump_json(CATALOG))
    expected = xxhash.xxh3_128_hexdigest(dump_json([{"news": [GRAPH]}, 11]))
    assert compute_count_digest(catalog, catalog.space("embedding").current.config) == expected


def test_released_catalog_decodes_with_defaults_and_current_digest():
    with zipfile.ZipFile(BACKUP) as archive:
        key = json.loads(archive.read("manifest.json"))["catalog"]
        catalog = decode_catalog(archive.read(f"payloads/{key}"))
    version = catalog.space("embedding").current
    assert (catalog.is_redacted, catalog.settings.on_duplicate) == (False, "refuse")
    assert compute_count_digest(catalog, version.config) == version.count_digest


def test_vocabulary_payload_names():
    arrays = Vocabulary(["a"], np.array([1]), np.array([2])).to_fields()
    stored = [(name, list(values)) for name, values in arrays.items()]
    assert stored == [("words", ["a"]), ("counts", [1]), ("strengths", [2])]
    assert Vocabulary.from_fields(arrays).strengths.tolist() == [2]
