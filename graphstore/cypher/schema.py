"""The names of the labels, relationship types and properties that Lexistack manages."""

from graphstore.catalog import RELATIONS

INFERRED_SUFFIX = "_inferred"
WORD_PROPERTIES = ("text", "count", "strength")
SOURCE_PROPERTIES = ("name", "kind", "documents", "tokens", "words", "relations")
SPACE_PROPERTIES = ("name", "method", "version", "words", "dimensions")
# The store node's properties that hold a `Head`, in the order of its fields.
HEAD_PROPERTIES = ("catalog", "derived", "updating", "stage", "done", "draft")
NODE_PROPERTIES = {
    "Word": WORD_PROPERTIES,
    "Source": SOURCE_PROPERTIES,
    "Space": SPACE_PROPERTIES,
    "Block": ("key", "index", "data"),
    "Lexistack": ("name", "format", "writer", *HEAD_PROPERTIES),
}
LABELS = (*NODE_PROPERTIES, "LexistackLock")
LINK_PROPERTIES = {
    "CO_OCCURS": ["weight"],
    "INFERRED": ["weight"],
    "OCCURS_IN": ["count"],
    **{kind: ["sources", "weight", "one_way"] for kind in RELATIONS},
}
# Marks a relationship that stays in the graph only because it has a user's property.
RETAINED = "lexistack_retained"
# For each type of relationship: its start labels, end label and properties.
MANAGED_LINKS = {
    **{
        kind: (["Word"], "Source" if kind == "OCCURS_IN" else "Word", properties)
        for kind, properties in LINK_PROPERTIES.items()
    },
    "TRAINED_ON": (["Space"], "Source", ["weight"]),
    "HAS_BLOCK": (["Source", "Space"], "Block", []),
}
# The condition that a user created the dictionary relationship `r`: it names no loaded dictionary.
IS_USER_RELATION = "none(source IN coalesce(r.sources, []) WHERE source IN $loaded)"


def quote_name(name: str) -> str:
    """Quote `name` for where Cypher takes no parameter. Space names are validated on creation."""
    return "`" + name.replace("\\", "").replace("`", "``") + "`"
