"""Benchmarks of refinement by LibreOffice's thesauri against retrofitted gensim vectors."""

from pathlib import Path

from benchmarks import baselines
from benchmarks.bench import SEEDS, Bench, print_table
from benchmarks.lexicon_controls import (
    rank_synonyms,
    remove_pairs,
    retrofit_vectors,
    sample_synonyms,
    shuffle_lexicon,
)
from embedders import stack
from embedders.lexical import refine
from embedders.methods.spectral import Spectral
from graphstore import Vectors
from graphstore.lexicon import Lexicon
from graphstore.storage.graph_reader import GraphReader
from ingest import ingest_dictionary

# From Debian's mythes-en-us and mythes-uk.
ENGLISH = Path("/usr/share/mythes/th_en_US_v2.dat")
UKRAINIAN = Path("/usr/share/mythes/th_uk_UA_v2.dat")


def benchmark_english(bench: Bench, corpus: str) -> None:
    name = f"{corpus} with the thesaurus"
    with bench.open_store(name) as store:
        stack(store, bench.get_paths(corpus))
        graph, corpus_vectors = store.subgraph(), store.vectors()
        steps = {
            "`train`, corpus alone": ["train"],
            "`ingest dictionary`": ["ingest", "dictionary", ENGLISH, "--language", "en"],
            "`train`, with the thesaurus": ["train"],
        }
        costs = {}
        for title, arguments in steps.items():
            # `refresh` restarts the server, so each step runs on a cold one.
            bench.stop_server(name)
            store.refresh()
            cost = bench.run_command(name, *arguments)
            costs[title] = {"seconds": cost.seconds, "GB": cost.gigabytes}
        stored = store.vectors()
        lexicon = GraphReader(store.payloads).read_lexicon(store.catalog, None)
    assert lexicon
    fits = [corpus_vectors, *(Spectral(seed=seed).fit(graph) for seed in SEEDS[1:])]

    def refine_fits(lexicon: Lexicon, fits: list[Vectors] = fits) -> list[Vectors]:
        return [refine(fit, graph, lexicon, language="en") for fit in fits]

    simlex = (bench.data / "benchmarks/simlex999.tsv").read_text(encoding="utf-8").lower()
    without_simlex = remove_pairs(lexicon, [line.split("\t") for line in simlex.splitlines()])
    text = baselines.write_tokenized(bench, corpus)
    skip_gram = baselines.run_word2vec(text, skip_gram=True)
    runs = {
        "Lexistack, corpus alone": fits,
        "Lexistack, thesaurus": [stored, *refine_fits(lexicon, fits[1:])],
        "Lexistack, thesaurus less SimLex's pairs": refine_fits(without_simlex),
        "Lexistack, shuffled thesaurus": refine_fits(shuffle_lexicon(lexicon)),
        "gensim skip-gram, retrofitted": [retrofit_vectors(skip_gram.vectors, lexicon)],
        "The same, less SimLex's pairs": [retrofit_vectors(skip_gram.vectors, without_simlex)],
    }
    print_table(corpus, {title: bench.compute_scores(graph, *run) for title, run in runs.items()})
    print_table(corpus, costs)


def benchmark_ukrainian(bench: Bench) -> None:
    """Hold out a fifth of the thesaurus's synonym pairs that the corpus has, and rank them."""
    with bench.open_store("Ukrainian") as store:
        stack(store, bench.get_paths("Ukrainian"), language="uk")
        graph, corpus_vectors = store.subgraph(), store.vectors()
        ingest_dictionary(store, UKRAINIAN)
        lexicon = GraphReader(store.payloads).read_lexicon(store.catalog, None)
    assert lexicon
    held_out = sample_synonyms(lexicon, graph.words)
    remaining = remove_pairs(lexicon, held_out)
    baseline = baselines.run_word2vec(
        baselines.write_tokenized(bench, "Ukrainian"), skip_gram=True
    ).vectors
    runs = {
        "Lexistack, corpus alone": corpus_vectors,
        "Lexistack, thesaurus": refine(corpus_vectors, graph, remaining, language="uk"),
        "Lexistack, shuffled thesaurus": refine(
            corpus_vectors, graph, shuffle_lexicon(remaining), language="uk"
        ),
        "gensim skip-gram": baseline,
        "gensim skip-gram, retrofitted": retrofit_vectors(baseline, remaining),
    }
    ranks = {
        name: rank_synonyms(run, held_out, vocabulary=graph.words) for name, run in runs.items()
    }
    print_table("Ukrainian", {name: rank._asdict() for name, rank in ranks.items()})
