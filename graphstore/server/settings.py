"""One run's settings: the defaults, then the store's custom.conf, then the environment."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

from graphstore.errors import InputError
from graphstore.memory import parse_size
from graphstore.server import defaults
from graphstore.server.layout import StoreLayout
from graphstore.server.state import HOST

_HEAP = "server.memory.heap.max_size"
_PAGE_CACHE = "server.memory.pagecache.size"
# (setting, environment variable that overrides it, minimum megabytes that Neo4j needs)
_MEMORY_SETTINGS = ((_HEAP, "LEXISTACK_HEAP", 256), (_PAGE_CACHE, "LEXISTACK_PAGE_CACHE", 16))
_JVM_FLAG = "server.jvm.additional"
_RESERVED_SETTINGS = (
    "server.bolt.enabled",
    "server.bolt.listen_address",
    "server.directories.data",
    "server.directories.transaction.logs.root",
)


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    neo4j: dict[str, str]
    jvm_flags: list[str]

    def render_config(self, layout: StoreLayout, *, jar_home: Path, port: int) -> str:
        """Return the text of neo4j.conf."""
        settings = {
            "server.directories.plugins": (jar_home / "plugins").as_posix(),
            # Left unset, this would let LOAD CSV read any file.
            "server.directories.import": layout.imports.name,
            "server.default_listen_address": HOST,
            "server.default_advertised_address": HOST,
            "server.bolt.advertised_address": f"{HOST}:{port}",
            **self.neo4j,
            "server.bolt.listen_address": f"{HOST}:{port}",
        }
        heading = f"# Rewritten at each start. Yours go in ../{layout.custom_settings.name}.\n"
        lines = (f"{name}={_escape_value(value)}\n" for name, value in settings.items())
        return heading + "".join(lines)


def read_settings(layout: StoreLayout) -> ServerSettings:
    neo4j = {_HEAP: defaults.HEAP, _PAGE_CACHE: defaults.PAGE_CACHE, **defaults.NEO4J_SETTINGS}
    custom_flags = []
    for name, value in _read_custom_settings(layout.custom_settings):
        if name == _JVM_FLAG:
            custom_flags += re.split(r"\s+(?=-)", value) if value else []
        else:
            neo4j[name] = value
    for name, variable, min_mb in _MEMORY_SETTINGS:
        override = os.environ.get(variable)
        origin = variable if override else f"{name} in {layout.custom_settings}"
        neo4j[name] = _normalize_size(override or neo4j[name], min_mb=min_mb, origin=origin)
    # Only Neo4j's launch scripts read the heap size from the file.
    heap_flag = f"-Xmx{neo4j.pop(_HEAP)}"
    return ServerSettings(neo4j=neo4j, jvm_flags=[*defaults.JVM_FLAGS, heap_flag, *custom_flags])


def read_idle_seconds() -> float:
    text = os.environ.get("LEXISTACK_IDLE_SECONDS") or defaults.IDLE_SECONDS
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise InputError(f"LEXISTACK_IDLE_SECONDS is {text!r}. Give a number above 0, such as 900.")
    return seconds


def _read_custom_settings(path: Path) -> list[tuple[str, str]]:
    if not path.is_file():
        return []
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError("This is not UTF-8 text. Save it as UTF-8.", path=path) from error
    settings = []
    for number, line in enumerate(map(str.strip, lines), start=1):
        if not line or line.startswith("#"):
            continue
        name, equals, value = map(str.strip, line.partition("="))
        if not (name and equals):
            raise InputError(f"Expected name=value, not {line!r}.", path=path, line=number)
        if name in _RESERVED_SETTINGS:
            raise InputError(f"Lexistack sets {name}. Remove the line.", path=path, line=number)
        settings.append((name, value))
    return settings


def _normalize_size(text: str, *, min_mb: int, origin: str) -> str:
    """Convert a size such as "2G" or "1.5 GB" to the form that both Java and Neo4j parse."""
    megabytes = round(parse_size(text, base=1024) / 2**20)
    if megabytes < min_mb:
        raise InputError(f"{origin} is {text!r}. Give {min_mb}m or more, such as 512m or 2g.")
    return f"{megabytes}m"


def _escape_value(value: str) -> str:
    """Escape `value` to ASCII for a Java properties file."""

    def escape_match(match: re.Match[str]) -> str:
        return "\\u" + match[0].encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")

    return re.sub(r"[^ -~]|\\", escape_match, value)
