"""The values that a user's query returns: in Python, as JSON, and as text for a table."""

import json
import math
from base64 import b64encode
from typing import Any

from neo4j import graph
from neo4j.spatial import Point, WGS84Point
from neo4j.time import DateTime
from neo4j.vector import Vector

from graphstore.graph_values import Node, Path, Relationship

_PLAIN_TYPES = frozenset([str, int, float, bool, type(None)])
_MAX_PROPERTY_ITEMS = 8


def convert_value(value: Any) -> Any:
    """Replace the driver's graph types, which refer to the whole result, with Lexistack's."""
    if type(value) in _PLAIN_TYPES:
        return value
    match value:
        case list():
            return list(map(convert_value, value))
        case dict():
            return {key: convert_value(item) for key, item in value.items()}
        case graph.Node():
            return Node(dict(value.items()), value.labels, value.element_id)
        case graph.Relationship():
            start, end = map(convert_value, value.nodes)
            return Relationship(dict(value.items()), value.type, value.element_id, start, end)
        case graph.Path():
            return Path(convert_value([*value.nodes]), convert_value([*value.relationships]))
    return value


def encode_value(value: Any) -> Any:
    """Convert a result of `convert_value` to JSON types, in the forms of docs/cypher.md."""
    match value:
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case None | str() | int() | float():
            return value
        case Node():
            return {"@id": value.element_id, "@labels": value.labels} | _encode_properties(value)
        case Relationship():
            ends = {"@start": value.start.element_id, "@end": value.end.element_id}
            return {"@id": value.element_id, "@type": value.type} | ends | _encode_properties(value)
        case Path():
            return encode_value(vars(value))
        case list():
            return list(map(encode_value, value))
        case dict():
            return {key: encode_value(item) for key, item in value.items()}
        case Point():
            return encode_value(_describe_point(value))
        case Vector():
            return encode_value(value.to_native())
        case bytes() | bytearray():
            return b64encode(value).decode()
    return _format_scalar(value)


def format_cell(value: Any) -> Any:
    """Format `value` for a table, in Cypher's notation. Scalars and flat lists are unchanged."""
    items = value if isinstance(value, list) else [value]
    return value if _PLAIN_TYPES.issuperset(map(type, items)) else _format_value(value, None)


def _format_value(value: Any, item_limit: int | None) -> str:
    match value:
        case float():
            return f"{value:.4f}" if abs(value) >= 0.001 else f"{value:g}"
        case None | str() | int():
            return json.dumps(value, ensure_ascii=False)
        case Node():
            return f"({_format_entity(value.labels, value)})"
        case Relationship():
            return f"[{_format_entity([value.type], value)}]"
        case Path():
            text = _format_value(value.nodes[0], None)
            for index, node in enumerate(value.nodes[1:]):
                arrow = "-{}->" if value.is_forward(index) else "<-{}-"
                text += arrow.format(_format_value(value.relationships[index], None))
                text += _format_value(node, None)
            return text
        case list() if item_limit and len(value) > item_limit:
            return f"[{_format_value(value[0], None)}, ... {len(value):,} in all]"
        case list():
            return f"[{', '.join(_format_value(item, item_limit) for item in value)}]"
        case dict():
            pairs = (f"{_quote_name(k)}: {_format_value(v, item_limit)}" for k, v in value.items())
            return f"{{{', '.join(pairs)}}}"
        case Point():
            pairs = (f"{key}: {item}" for key, item in _describe_point(value).items())
            return f"point({{{', '.join(pairs)}}})"
        case Vector():
            return _format_value(value.to_native(), item_limit)
        case bytes() | bytearray():
            return f"<{len(value)} bytes>"
    return _format_scalar(value)


def _format_entity(names: list[str], properties: dict[str, Any]) -> str:
    text = "".join(f":{_quote_name(name)}" for name in names)
    if not properties:
        return text
    # A word's vectors would fill the screen, so long lists are abbreviated and come last.
    keys = sorted(properties, key=lambda key: (isinstance(properties[key], list), key))
    ordered = {key: properties[key] for key in keys}
    return f"{text} {_format_value(ordered, _MAX_PROPERTY_ITEMS)}".lstrip()


def _quote_name(name: str) -> str:
    return name if name.isidentifier() else f"`{name.replace('`', '``')}`"


def _encode_properties(properties: dict[str, Any]) -> dict[str, Any]:
    """Encode `properties`. A leading @ in a key is doubled, to avoid a collision with `@id`."""
    return {
        f"@{key}" if key.startswith("@") else key: encode_value(value)
        for key, value in properties.items()
    }


def _describe_point(point: Point) -> dict[str, Any]:
    axes = ("longitude", "latitude", "height") if isinstance(point, WGS84Point) else "xyz"
    return {"srid": point.srid, **dict(zip(axes, point, strict=False))}


def _format_scalar(value: object) -> str:
    """Format `value`. A temporal one is in ISO 8601, followed by its time zone as in Cypher."""
    zone = getattr(value.tzinfo, "zone", None) if isinstance(value, DateTime) else None
    return f"{value}[{zone}]" if zone and zone != "UTC" else str(value)
