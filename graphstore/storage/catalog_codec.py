"""The catalog as JSON. The keys here are format 1, whatever the records' fields are named."""

from collections.abc import Callable
from typing import Any

import orjson

from graphstore.catalog import Catalog, CountSource, Dictionary, Enhancement, Settings
from graphstore.catalog.sources import ManualDictionary, Part, StoredGraph, get_dictionary_type
from graphstore.catalog.spaces import Model, Space, StoredVectors, TrainingConfig, Version
from graphstore.text import TextRules

# Each record's stored keys, in order: `key=field`, or `key` alone if the field has that name.
_STORED_KEYS: dict[type, str] = {
    TextRules: "language lowercase stop_words protected protected_patterns lemmas phrases",
    Settings: "window rules tokenizer min_count links keep_versions on_duplicate",
    StoredGraph: "vocabulary pairs links=link_count",
    Part: "graph documents files fingerprint document_count relies_on=dependencies",
    CountSource: "name kind parts vocabulary words tokens shared=shared_parts skipped",
    **dict.fromkeys([Dictionary, ManualDictionary], "name kind lexicon words relations files"),
    StoredVectors: "index layers",
    TrainingConfig: "method settings sources min_count inferred_links",
    Version: """number created change recipe=config words dimensions kept=is_kept
        restores=restored_version rollback_digest evidence=source_fingerprints
        caught_up_with=count_digest fitted_on=fitted_token_count vectors unrefined
        refined_with=refinement_digest fitted_with=fit_input_digest
        inferred_from=inferred_link_sources inferred=inferred_count""",
    Space: "name versions",
    Model: "name created labels examples parameters spaces",
    Enhancement: "rule engine threshold max_links links count=link_count made_from=link_inputs",
    Catalog: """settings sources blocked=blocked_pairs total=total_graphs spaces last_versions
        models enhancement projection is_redacted""",
}
_FIELDS_BY_KEY = {
    record_type: {entry.partition("=")[0]: entry.rpartition("=")[2] for entry in entries.split()}
    for record_type, entries in _STORED_KEYS.items()
}

type _Decoder = Callable[[Any], Any]


def encode_records(value: object) -> bytes:
    """Encode a catalog, or any JSON value that contains its records."""
    return orjson.dumps(value, _encode_record, orjson.OPT_PASSTHROUGH_DATACLASS)


def decode_catalog(data: bytes) -> Catalog:
    """Decode `data`. A key that an earlier release did not write gets its field's default."""
    return _CATALOG(orjson.loads(data))


def _encode_record(record: object) -> dict[str, Any]:
    return {key: getattr(record, field) for key, field in _FIELDS_BY_KEY[type(record)].items()}


def _build_decoder(record_type: type, **decoders: _Decoder) -> _Decoder:
    """`decoders` convert the values, other than null, of the stored keys that they are named by."""
    fields = _FIELDS_BY_KEY[record_type]

    def decode_record(stored: dict[str, Any]) -> Any:
        for key, decode in decoders.items():
            if stored.get(key) is not None:
                stored[key] = decode(stored[key])
        return record_type(**{fields[key]: value for key, value in stored.items()})

    return decode_record


def _map_items(decode: _Decoder) -> _Decoder:
    return lambda items: tuple(map(decode, items))


def _map_values(decode: _Decoder) -> _Decoder:
    return lambda items: {name: decode(item) for name, item in items.items()}


def _decode_source(stored: dict[str, Any]) -> Any:
    if stored["kind"] == Dictionary.kind:
        return _build_decoder(get_dictionary_type(stored["name"]))(stored)
    return _build_decoder(CountSource, parts=_PARTS, shared=_PARTS)(stored)


_GRAPH = _build_decoder(StoredGraph)
_PARTS = _map_items(_build_decoder(Part, graph=_GRAPH))
_VECTORS = _build_decoder(StoredVectors, layers=tuple)
_VERSION = _build_decoder(
    Version, recipe=_build_decoder(TrainingConfig), vectors=_VECTORS, unrefined=_VECTORS
)
_CATALOG = _build_decoder(
    Catalog,
    settings=_build_decoder(Settings, rules=_build_decoder(TextRules)),
    sources=_map_values(_decode_source),
    blocked=_map_items(tuple),
    total=_map_items(_GRAPH),
    spaces=_map_values(_build_decoder(Space, versions=_map_items(_VERSION))),
    models=_map_values(_build_decoder(Model, spaces=_map_values(_VERSION))),
    enhancement=_build_decoder(Enhancement),
)
