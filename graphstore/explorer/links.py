"""The subgraph around some words, read with Cypher."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from graphstore.cypher.explorer import read_links_among, read_occurrences, read_strongest_links
from graphstore.errors import UnknownWordError
from graphstore.explorer.search import load_word_index
from graphstore.store import WordStore

# NARROWER is an incoming BROADER relationship.
_RELATION_ORDER = ("CO_OCCURS", "INFERRED", "SYNONYM", "RELATED", "BROADER", "NARROWER", "ANTONYM")


class LinkGraph(NamedTuple):
    """`words` are the requested words, with counts and relations. `nodes` adds their neighbors, and
    `links` has the relationships among `nodes`.
    """

    words: list[dict[str, Any]]
    nodes: list[str]
    links: list[dict[str, Any]]


def read_link_graph(
    store: WordStore, words: Sequence[str], *, types: Sequence[str], k: int
) -> LinkGraph:
    """Read each word's `k` strongest links per relation: CO_OCCURS by logDice, others by weight."""
    word_records = _read_word_records(store, words)
    nodes = list(word_records)
    groups = read_strongest_links(store.database, nodes, types, k)
    for group in sorted(groups, key=lambda group: _RELATION_ORDER.index(group["relation"])):
        word_records[group.pop("word")]["relations"].append(group)
        nodes += (link["word"] for link in group["strongest"])
    nodes = list(dict.fromkeys(nodes))
    links = read_links_among(store.database, nodes, types)
    return LinkGraph(list(word_records.values()), nodes, links)


def _read_word_records(store: WordStore, words: Sequence[str]) -> dict[str, dict[str, Any]]:
    keys = list(map(store.catalog.settings.rules.normalize, words))
    rows_by_word = read_occurrences(store.database, [*words, *keys])
    records: dict[str, dict[str, Any]] = {}
    for word, key in zip(words, keys, strict=True):
        row = rows_by_word.get(word) or rows_by_word.get(key)
        if row is None:
            suggestions = load_word_index(store).suggest_spellings(word)
            raise UnknownWordError(f"{word!r} is not in the graph.", suggestions)
        records[row["word"]] = row | {"relations": []}
    return records
