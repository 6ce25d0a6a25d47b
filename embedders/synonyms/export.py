"""Export of a store's synonyms as Solr rules, an Elasticsearch set or a CSV table."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import orjson

from embedders.synonyms.analysis import find_lost_characters
from embedders.synonyms.constants import ACCEPTED, ANALYZERS, EXPORT_FORMATS, MAX_SET_RULES
from embedders.synonyms.decisions import Decision, Pair, list_synonym_links, to_decisions
from embedders.synonyms.solr import format_solr_rules
from graphstore.catalog import Catalog
from graphstore.errors import InputError, StoreError, format_list
from graphstore.exports.spreadsheet import write_rows
from graphstore.files.output import open_output
from graphstore.progress import Confirm, Progress, ignore_progress, report_warning
from graphstore.storage.graph_reader import GraphReader
from graphstore.store import WordStore
from ingest.formats.files import PathName

_MAX_LISTED_TERMS = 20
# Solr's format has no extension, so it is used for any but these, which imply another format.
_OTHER_FORMATS = {
    *(".tsv", ".xls", ".xlsx", ".ods", ".parquet", ".jsonl", ".ndjson", ".xml", ".html", ".yaml"),
    *(".yml", ".pl", ".dat", ".gz", ".bz2", ".xz", ".zst", ".zip"),
}


class OmittedTerm(NamedTuple):
    """A term that the analyzer would alter, and the `synonyms` whose pairs with it are omitted."""

    term: str
    dropped_characters: str
    synonyms: list[str]


class SynonymExport(NamedTuple):
    file: str
    pairs: int
    rules: int
    omitted: list[OmittedTerm]


def export_synonyms(
    store: WordStore,
    path: PathName,
    *,
    sources: Sequence[str] = (ACCEPTED,),
    format: str | None = None,
    analyzer: str = "standard",
    max_rules: int = MAX_SET_RULES,
    overwrite: bool = False,
    confirm: Confirm | None = None,
    progress: Progress = ignore_progress,
) -> SynonymExport:
    """Write the synonyms of the dictionaries `sources`, excluding rejected pairs.

    `format` (default: by extension) is `solr`, an Elasticsearch set (`json`) or a table of pairs
    (`csv`). Replacing a file needs `overwrite` or `confirm`.

    Terms that `analyzer` would alter are omitted. A set of over `max_rules` rules is an InputError.
    """
    format = resolve_export_format(path, format)
    if analyzer not in ANALYZERS:
        raise InputError(f"{analyzer!r} is not an analyzer. Use {' or '.join(ANALYZERS)}.")
    names = [sources] if isinstance(sources, str) else sources
    links = store.read_blocks(partial(_read_links, GraphReader(store.payloads), names))
    # A table of pairs is for review, and no engine analyzes it.
    omitted = _find_omitted_terms(links) if analyzer == "standard" and format != "csv" else []
    if omitted:
        report_warning(progress, _describe_omitted_terms(omitted))
        omitted_terms = {entry.term for entry in omitted}
        links = {link for link in links if omitted_terms.isdisjoint(link)}
    if omitted and not links:
        raise StoreError("No pair is left to export, since each has a term that is left out.")
    if not links:
        raise StoreError(
            "There are no synonyms to export. Accept some with `decide(store, pair)`, or name "
            "dictionaries with `sources=`."
        )
    rules, pairs = list(format_solr_rules(links)), to_decisions(links)
    if format == "json" and len(rules) > max_rules:
        # Several sets would be chained filters, in which one rule's output triggers another's.
        raise InputError(
            f"There are {len(rules):,} rules, and an Elasticsearch synonyms set holds "
            f"{max_rules:,}. Export a .txt file for synonyms_path, which has no limit, or pass "
            "`max_rules=` if the cluster allows more."
        )
    with open_output(path, overwrite=overwrite, confirm=confirm) as output:
        if format == "csv":
            write_rows([Decision._fields, *pairs], output)
        else:
            with output.open() as file:
                file.write(_encode_rules(rules, format))
    return SynonymExport(str(path), len(pairs), len(pairs if format == "csv" else rules), omitted)


def _find_omitted_terms(links: set[Pair]) -> list[OmittedTerm]:
    synonyms: dict[str, set[str]] = defaultdict(set)
    for term, other in links:
        synonyms[term].add(other)
        synonyms[other].add(term)
    return [
        OmittedTerm(term, lost, sorted(synonyms[term]))
        for term in sorted(synonyms)
        if (lost := find_lost_characters(term))
    ]


def _describe_omitted_terms(omitted: Sequence[OmittedTerm]) -> str:
    """Return one line, since the command line escapes line breaks in a warning."""
    details = [
        f"{term!r} loses {lost!r} (paired with {format_list(list(map(repr, synonyms)), 3)})"
        for term, lost, synonyms in omitted[:_MAX_LISTED_TERMS]
    ]
    if len(omitted) > _MAX_LISTED_TERMS:
        details.append(f"and {len(omitted) - _MAX_LISTED_TERMS:,} more, which `omitted` lists")
    return (
        f"{len(omitted):,} term(s) are left out with their pairs, since the standard analyzer "
        "drops characters of each, and would match other text or reject the file: "
        f"{'; '.join(details)}. If the field is split on white space alone, pass "
        "`analyzer='whitespace'`."
    )


def resolve_export_format(path: PathName, format: str | None) -> str:
    if format is not None:
        if format.lower() not in EXPORT_FORMATS:
            raise InputError(f"{format!r} is not a format. Use {', '.join(EXPORT_FORMATS)}.")
        return format.lower()
    extension = Path(path).suffix.lower()
    if extension in _OTHER_FORMATS:
        remedy = "End the name with .txt, .json or .csv, or pass `format=`."
        raise InputError(f"synonyms are not written as {extension}. {remedy}", path=path)
    return extension[1:] if extension[1:] in EXPORT_FORMATS else "solr"


def _encode_rules(rules: Sequence[str], format: str) -> bytes:
    if format == "solr":
        return "".join(f"{rule}\n" for rule in rules).encode()
    body = {"synonyms_set": [{"synonyms": rule} for rule in rules]}
    return orjson.dumps(body, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _read_links(graphs: GraphReader, names: Sequence[str], catalog: Catalog) -> set[Pair]:
    for name in names:
        if name != ACCEPTED and catalog.get_source(name).has_counts:
            raise InputError(f"Source {name!r} is not a dictionary, so it has no synonyms.")
    selected = [source for name, source in catalog.dictionaries.items() if name in names]
    lexicons, blocked = graphs.read_lexicons(selected), catalog.blocked_pairs
    return set().union(*(list_synonym_links(lexicon.drop_blocked(blocked)) for lexicon in lexicons))
