"""Names and limits that the command line needs without importing NumPy."""

KINDS = ("synonym", "abbreviation", "spelling", "misspelling", "derivation", "inflection")
EXPORT_FORMATS = ("solr", "json", "csv")
ANALYZERS = ("standard", "whitespace")
# Elasticsearch's default limit on the rules of one synonyms set.
MAX_SET_RULES = 10_000
# The dictionary that holds the accepted pairs.
ACCEPTED = "accepted-synonyms"
