"""Search-engine synonyms: suggestions, review decisions and exports."""

from typing import TYPE_CHECKING

from graphstore.runtime.lazy_imports import build_lazy_getattr

if TYPE_CHECKING:
    from embedders.synonyms.decisions import Decision, decide, list_decisions
    from embedders.synonyms.export import export_synonyms
    from embedders.synonyms.review import read_review, write_review
    from embedders.synonyms.suggestions import suggest

__all__ = [
    "Decision",
    "decide",
    "export_synonyms",
    "list_decisions",
    "read_review",
    "suggest",
    "write_review",
]

__getattr__ = build_lazy_getattr(
    __name__,
    {
        "decisions": ["Decision", "decide", "list_decisions"],
        "export": ["export_synonyms"],
        "review": ["read_review", "write_review"],
        "suggestions": ["suggest"],
    },
)

KINDS = ("synonym", "abbreviation", "spelling", "misspelling", "derivation", "inflection")
EXPORT_FORMATS = ("solr", "json", "csv")
ANALYZERS = ("standard", "whitespace")
# Elasticsearch's default limit on the rules of one synonyms set.
MAX_SET_RULES = 10_000
# The dictionary that holds the accepted pairs.
ACCEPTED = "accepted-synonyms"
