from .decisions import Decision as Decision, decide as decide, list_decisions as list_decisions
from .export import export_synonyms as export_synonyms
from .review import read_review as read_review, write_review as write_review
from .suggestions import suggest as suggest
