"""Cypher, shell and Python snippets that reproduce each view."""

import shlex
from collections.abc import Callable
from typing import Any, NamedTuple

import orjson

from graphstore.catalog import Catalog
from graphstore.cypher import explorer as cypher
from graphstore.evidence.records import Explanation
from graphstore.explorer import schemas
from graphstore.explorer.links import LinkGraph, read_link_graph
from graphstore.explorer.maps import WordMap, map_neighbors, map_space
from graphstore.overview import store_overview
from graphstore.store import WordStore


class Statement(NamedTuple):
    cypher: str
    parameters: dict[str, Any]
    # The `lexistack cypher` command that runs it.
    shell: str


class Snippets(NamedTuple):
    """`note` says how the statements relate to the view. `python` needs an open `store`."""

    note: str
    statements: list[Statement]
    python: str


def describe_store() -> Snippets:
    return Snippets(
        "This view is read from the catalog. The Source and Space nodes hold the same figures.",
        [_build_statement(cypher.SOURCES), _build_statement(cypher.SPACES)],
        _format_call(store_overview),
    )


def describe_neighbors(catalog: Catalog, query: schemas.NeighborsQuery) -> Snippets:
    options = query.model_dump(exclude_defaults=True, exclude={"word"})
    note = "This view is an exact search of the space's blocks. "
    current = catalog.space(query.space).current
    is_all_inferred = current.inferred_count == current.words
    if options.keys() <= {"k", "space", "version", "guess"} and not is_all_inferred:
        note += "The statement queries the vector index, which is approximate."
        arguments = {"word": query.word, "space": query.space, "k": query.k}
        statement = _build_statement(cypher.NEIGHBORS, **arguments)
    else:
        note += "The statement gives the same words, by a slower scan of the nodes."
        corpus_names = [name for name in query.within if name in catalog.corpora]
        parameters = query.model_dump(exclude={"version", "guess"})
        parameters["inferred"] |= is_all_inferred
        parameters["counted"] = corpus_names or list(catalog.corpora)
        statement = _build_statement(cypher.FILTERED_NEIGHBORS, **parameters)
    if options.keys() & {"version", "guess"}:
        note += " Cypher sees only the current version, and cannot guess a vector."
    python = _format_call(WordStore.neighbors, query.word, **options)
    return Snippets(note, [statement], python)


def describe_links(graph: LinkGraph, query: schemas.LinksQuery) -> Snippets:
    words = [record["word"] for record in graph.words]
    return Snippets(
        "This view is the answer to these statements.",
        [
            _build_statement(cypher.STRONGEST_LINKS, words=words, types=query.types, k=query.k),
            _build_statement(cypher.LINKS_AMONG, words=graph.nodes, types=query.types),
            _build_statement(cypher.OCCURRENCES, words=words),
        ],
        _format_call(read_link_graph, words, types=query.types, k=query.k),
    )


def describe_map(word_map: WordMap, query: schemas.MapQuery) -> Snippets:
    note = "Python lays this map out from the space's blocks, by t-SNE. The statement fetches "
    size, first = len(word_map.points), word_map.points[0].word
    if query.word is None:
        return Snippets(
            note + "the commonest words' vectors.",
            [_build_statement(cypher.MOST_FREQUENT_VECTORS, space=query.space, k=size)],
            _format_call(map_space, space=query.space),
        )
    return Snippets(
        note + "the nearest words from the vector index, which is approximate.",
        [_build_statement(cypher.NEIGHBORS, word=first, space=query.space, k=size - 1)],
        _format_call(map_neighbors, first, space=query.space),
    )


def describe_explanation(explanation: Explanation, k: int) -> Snippets:
    pair = {"first": explanation.first, "second": explanation.second}
    return Snippets(
        "This view is computed from the whole graph, which lies in blocks. Cypher gives the same "
        "cosine, but sees only each word's strongest links, so it finds fewer contexts.",
        [
            _build_statement(cypher.SIMILARITY, **pair, space=explanation.space),
            _build_statement(cypher.SHARED_CONTEXTS, **pair, k=k),
        ],
        _format_call(WordStore.explain, *pair.values(), space=explanation.space, k=k),
    )


def describe_comparison(query: schemas.CompareQuery) -> Snippets:
    pair = {"first": query.first, "second": query.second}
    return Snippets(
        "This view is computed from each source's own links, which lie in blocks. The nearest "
        "that Cypher comes is another question: which words differ most in frequency.",
        [_build_statement(cypher.FREQUENCY_SHIFTS, **pair, min_count=query.min_count, k=query.k)],
        _format_call(WordStore.compare, *pair.values(), **query.options),
    )


def _build_statement(text: str, **parameters: Any) -> Statement:
    options = (
        "--param " + shlex.quote(f"{name}={orjson.dumps(value).decode()}")
        for name, value in parameters.items()
    )
    # Cypher takes either quote, and the shell's quoting of single ones is hard to read.
    command = "lexistack cypher " + shlex.quote(text.replace("'", '"'))
    return Statement(text, parameters, " \\\n  ".join([command, *options]))


def _format_call(function: Callable[..., object], *arguments: object, **options: object) -> str:
    module, name = function.__module__, function.__name__
    rendered = [*map(repr, arguments), *(f"{k}={v!r}" for k, v in options.items())]
    if function is getattr(WordStore, name, None):
        return f"store.{name}({', '.join(rendered)})"
    return f"from {module} import {name}\n\n{name}({', '.join(['store', *rendered])})"
