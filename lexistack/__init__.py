"""Word embeddings that grow with a corpus, stored in Neo4j. See docs/python.md.

`open` and `connect` return a `Store`. `fit` returns `Vectors` and `load` a `Bundle`, both with no
Java and no server.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

from graphstore.errors import LexistackError, UnknownWordError

if TYPE_CHECKING:
    from graphstore.text import TextRules
    from graphstore.vectors import Vectors
    from lexistack.bundle import Bundle
    from lexistack.fitting import fit
    from lexistack.store import Store

    connect = Store.connect
    load = Bundle.load
    open = Store.open

# Each is imported on first use, since the command line imports this package for `--help`.
_LAZY_NAMES = {
    "Bundle": "lexistack.bundle:Bundle",
    "Store": "lexistack.store:Store",
    "TextRules": "graphstore.text:TextRules",
    "Vectors": "graphstore.vectors:Vectors",
    "connect": "lexistack.store:Store.connect",
    "fit": "lexistack.fitting:fit",
    "load": "lexistack.bundle:Bundle.load",
    "open": "lexistack.store:Store.open",
}

__all__ = [
    "Bundle",
    "LexistackError",
    "Store",
    "TextRules",
    "UnknownWordError",
    "Vectors",
    "connect",
    "fit",
    "load",
    "open",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY_NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(_LAZY_NAMES[name])


def __dir__() -> list[str]:
    return __all__
