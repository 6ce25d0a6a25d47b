"""The `demo` command: a tour of the product on real text, in a separate store."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

import embedders
import ingest
from graphstore.catalog import DEFAULT_SPACE
from graphstore.progress import Progress
from lexistack.cli import params
from lexistack.cli.console import print_line
from lexistack.cli.demo_corpus import read_paragraphs
from lexistack.cli.root import Target

if TYPE_CHECKING:
    from graphstore.store import WordStore

_THESAURUS = Path(__file__).with_name("demo_thesaurus.csv")
_SOURCES = {"scipy", "sklearn", "thesaurus"}
_WORD_PAIRS = (("mean", "average"), ("exact", "precise"), ("large", "small"), ("left", "right"))
_LINKS_QUERY = """\
MATCH (:Word {text: 'standard'})-[link:CO_OCCURS]-(other)
RETURN other.text AS word, link.weight AS weight ORDER BY weight DESC LIMIT 5"""
_NEXT_COMMANDS = {
    "neighbors frequency": "any word's nearest",
    "explain mean median": "all the evidence on a pair",
    "info": "what the store holds",
    "explore": "all of this in a web page",
}


@click.command("demo")
@click.argument("directory", type=params.PATH, default="lexistack-demo")
@click.pass_obj
def run_demo(target: Target, directory: Path) -> None:
    """Stack two small corpora and a thesaurus, then ask in Cypher and with `explain`.

    The corpora are the documentation inside SciPy and scikit-learn. The store is made in
    DIRECTORY (./lexistack-demo), whatever --store and --uri say.
    """
    target = replace(target, directory=directory, uri=None)
    with target.open_store(create=True) as (store, progress):
        if other_sources := set(store.catalog.sources) - _SOURCES:
            raise click.ClickException(
                f"{directory} has sources that the demo does not load "
                f"({', '.join(sorted(other_sources))}). Name a new one: lexistack demo DIRECTORY."
            )
        _stack_scipy(store, progress)
        _stack_sklearn(store, progress)
        _add_thesaurus(store, progress)
        _run_cypher_example(store)
        _print_explanation(store, "error", "exception")
    _print_heading("Try next:")
    for command, purpose in _NEXT_COMMANDS.items():
        print_line(f"  lexistack --store {shlex.quote(str(directory))} {command:<21}# {purpose}")
    print_line("Then start a store of your own: lexistack stack YOUR_FILE")


def _stack_scipy(store: "WordStore", progress: Progress) -> None:
    print_line("1. Stack SciPy's documentation: count which words meet, and make their vectors.")
    _stack_package(store, "scipy", progress)
    print_line("   The nearest words:")
    _print_neighbors(store, "poisson", "red", "three", "frequency")


def _stack_sklearn(store: "WordStore", progress: Progress) -> None:
    from graphstore.vectors import normalize_rows

    _print_heading("2. Stack scikit-learn's documentation on top, keeping the vectors aligned.")
    before = store.vectors()
    if _stack_package(store, "sklearn", progress):
        after = store.vectors()
        updated = after.matrix[after.find_rows(before.words)]
        cosine = (normalize_rows(before.matrix) * normalize_rows(updated)).sum(1).mean()
        print_line(f"   The old words hardly moved: their mean cosine with before is {cosine:.3f}.")
    print_line("   Words that scikit-learn brought:")
    _print_neighbors(store, "classifier", "ensemble", "pandas")


def _add_thesaurus(store: "WordStore", progress: Progress) -> None:
    from embedders.jobs.inputs import read_state

    _print_heading("3. Add a small thesaurus. Synonyms draw together, and antonyms part.")
    ingest.ingest_dictionary(store, _THESAURUS, name="thesaurus", progress=progress)
    embedders.stack(store, progress=progress)
    version = store.catalog.space(DEFAULT_SPACE).current
    unrefined_vectors = read_state(store.payloads, version).vectors
    print_line("   Similarity, from the text alone and with the thesaurus:")
    for pair in _WORD_PAIRS:
        if all(word in unrefined_vectors for word in pair):
            unrefined, refined = unrefined_vectors.similarity(*pair), store.similarity(*pair)
            print_line(f"     {', '.join(pair):<20}{unrefined:.2f} -> {refined:.2f}")
    print_line("   A word that only the thesaurus has gets a vector too:")
    _print_neighbors(store, "speedy")


def _run_cypher_example(store: "WordStore") -> None:
    _print_heading(
        "4. It is all a graph in Neo4j. Which words stand close to 'standard' in the text?"
    )
    for line in _LINKS_QUERY.splitlines():
        print_line(f"   {line}")
    for row in store.cypher(_LINKS_QUERY):
        print_line(f"     {row['word']:<14}{row['weight']:.1f}")


def _print_explanation(store: "WordStore", first: str, second: str) -> None:
    _print_heading(f"5. Explain why {first!r} and {second!r} are close.")
    explanation = store.explain(first, second, k=5)
    reasons = {
        "Both stand near": [context.word for context in explanation.shared],
        f"Only {first!r} near": [context.word for context in explanation.first_only],
        f"Only {second!r} near": [context.word for context in explanation.second_only],
        "The evidence is from": [f"{s.name} ({s.share:.0%})" for s in explanation.sources],
        "The thesaurus says": [step.relation.lower() for step in explanation.path],
    }
    for title, items in reasons.items():
        print_line(f"     {title:<24}{', '.join(items) or '-'}")


def _print_heading(text: str) -> None:
    print_line()
    print_line(text)


def _stack_package(store: "WordStore", package: str, progress: Progress) -> bool:
    """Stack the documentation of `package`. Return False if the store already has it."""
    if package in store.catalog.sources:
        print_line("   An earlier run loaded it, and nothing is counted twice.")
        return False
    paragraphs = read_paragraphs(package)
    stacked = embedders.stack(store, paragraphs, name=package, language="en", progress=progress)
    assert stacked.loaded
    vector_count = sum(len(s.new_words) for s in stacked.spaces if s.space == DEFAULT_SPACE)
    token_count = stacked.loaded.tokens
    print_line(f"   Read {token_count:,} words of text, and made {vector_count:,} new vectors.")
    return True


def _print_neighbors(store: "WordStore", *examples: str) -> None:
    # The text changes with each release of the libraries, and may lose an example.
    words = [word for word in examples if word in store.vectors()]
    for word, neighbors in zip(words, store.neighbors(words, 6), strict=True):
        print_line(f"     {word:<14}{', '.join(neighbor.word for neighbor in neighbors)}")
