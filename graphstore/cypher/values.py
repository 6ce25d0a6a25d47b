"""A lossless JSON encoding of property values of every Neo4j type.

A type that JSON lacks becomes an object with a `type`. The server formats and parses dates and
times, since Python's types hold neither all its years nor all its zones.
"""

import math
import re
from base64 import b64decode, b64encode
from typing import Any

from neo4j.spatial import CartesianPoint, Point, WGS84Point
from neo4j.time import Duration
from neo4j.vector import Vector

from graphstore.errors import StoreError

_PARSERS = {
    "DATE": "date(item.text)",
    "LOCAL TIME": "localtime(item.text)",
    "ZONED TIME": "time(item.text)",
    "LOCAL DATETIME": "localdatetime(item.text)",
    "ZONED DATETIME": "datetime({datetime: datetime(item.text), timezone: item.zone})",
}
# An instant and its zone, since two servers may disagree on the zone's offset at that time.
# It uses the epoch, since Neo4j's zone conversion is wrong in the ambiguous hour when DST ends.
_FORMATTED = """CASE WHEN item IS :: ZONED DATETIME
    THEN {type: 'ZONED DATETIME', zone: item.timezone, text: toString(datetime(
        {epochSeconds: item.epochSeconds, nanosecond: item.nanosecond, timezone: 'Z'}))}
    ELSE {type: replace(valueType(item), ' NOT NULL', ''), text: toString(item)} END"""
# Neo4j formats these offsets (historical local mean times), but cannot parse them.
_OFFSET_WITH_SECONDS = re.compile(r"[+-]\d\d:\d\d:\d\d$")
_TEMPORAL = " | ".join(_PARSERS)
_DURATION_PARTS = ("months", "days", "seconds", "nanoseconds")
_GEOGRAPHIC_SRIDS = (4326, 4979)


def _build_conversion(value: str, kind: str, convert: str) -> str:
    """Return Cypher that applies `convert`, in terms of `item`, to `value`'s items of `kind`."""
    # On stored arrays, Neo4j 5.26 finds `IS :: LIST<A | B>` false, so the first item is tested.
    return f"""CASE
        WHEN {value} IS :: {kind} THEN [item IN [{value}] | {convert}][0]
        WHEN NOT {value} IS :: LIST<ANY> THEN {value}
        WHEN coalesce({value}[0], 0) IS :: {kind} THEN [item IN {value} | {convert}]
        ELSE {value} END"""


def build_property_read(entity: str, keys: str) -> str:
    """Return Cypher for the (key, value) pairs of `entity` that `encode_properties` takes."""
    return f"[key IN {keys} | [key, {_build_conversion(f'{entity}[key]', _TEMPORAL, _FORMATTED)}]]"


def build_property_write(entity: str, pairs: str) -> str:
    """Return Cypher that sets `pairs`, as `decode_properties` returns them, on `entity`."""
    cases = " ".join(f"WHEN '{kind}' THEN {parse}" for kind, parse in _PARSERS.items())
    value = _build_conversion("pair[1]", "MAP", f"CASE item.type {cases} END")
    return f"FOREACH (pair IN {pairs} | SET {entity}[pair[0]] = {value})"


def encode_properties(pairs: list[list[Any]]) -> dict[str, Any]:
    return {key: _encode_value(value) for key, value in sorted(pairs, key=lambda pair: pair[0])}


def decode_properties(properties: dict[str, Any]) -> list[list[Any]]:
    return [[key, _decode_value(value)] for key, value in properties.items()]


def _encode_value(value: Any) -> Any:
    match value:
        case list():
            return list(map(_encode_value, value))
        case float() if not math.isfinite(value):
            return {"type": "FLOAT", "text": repr(value)}
        case bytes() | bytearray():
            return {"type": "BYTES", "base64": b64encode(value).decode()}
        case Duration():
            return {"type": "DURATION"} | {part: getattr(value, part) for part in _DURATION_PARTS}
        case Point():
            return {"type": "POINT", "srid": value.srid, "coordinates": _encode_value(list(value))}
        case Vector():
            data = b64encode(value.raw()).decode()
            return {"type": "VECTOR", "items": value.dtype.value, "base64": data}
        case dict() if not any(map(_OFFSET_WITH_SECONDS.search, value.values())):
            # The server sends a map's keys in any order, and equal values must give equal JSON.
            return dict(sorted(value.items()))
        case bool() | int() | float() | str():
            return value
    raise StoreError(
        f"A property that was added in Cypher has a value that cannot be saved: {value!r}. "
        "Convert it to another type or time zone."
    )


def _decode_value(value: Any) -> Any:
    match value:
        case list():
            return list(map(_decode_value, value))
        case {"type": "FLOAT", "text": text}:
            return float(text)
        case {"type": "BYTES", "base64": data}:
            return b64decode(data)
        case {"type": "DURATION"}:
            return Duration(**{part: value[part] for part in _DURATION_PARTS})
        case {"type": "POINT", "srid": srid, "coordinates": coordinates}:
            point_type = WGS84Point if srid in _GEOGRAPHIC_SRIDS else CartesianPoint
            return point_type(_decode_value(coordinates))
        case {"type": "VECTOR", "items": items, "base64": data}:
            return Vector.from_bytes(b64decode(data), items)
    return value
