"""Prints the tables of docs/benchmarks.md. Run it on an otherwise idle machine."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import click

from benchmarks import (
    classification,
    cluster,
    dictionaries,
    evidence,
    explorer,
    faults,
    graph_methods,
    in_memory_fit,
    interfaces,
    lookups,
    main_job,
    methods,
    plot,
    probes,
    scale,
    stacking,
    synonyms,
    wikipedia_store,
)
from benchmarks.bench import THREADS, Bench
from embedders import stack
from embedders.registry import create_embedder
from graphstore.progress import ignore_progress
from ingest import ingest_dictionary


def _run_ukrainian_store(bench: Bench) -> None:
    with bench.open_store("uk") as store:
        stack(store, bench.get_paths("Ukrainian"), language="uk")
        lookups.run_benchmark(bench, "uk")
        interfaces.run_benchmark(bench, "uk")
        stack(store, bench.data / "labelled/kyiv-petition-titles.jsonl")
        explorer.measure_views(bench, store)


MAIN_JOBS = {"newsgroups": "20 Newsgroups", "wikipedia": "Wikipedia"}
BENCHMARKS: dict[str, Callable[[Bench], None]] = {
    "first-run": main_job.measure_first_run,
    "fit": in_memory_fit.run_benchmark,
    "ukrainian-store": _run_ukrainian_store,
    "thesaurus-newsgroups": lambda bench: dictionaries.benchmark_english(bench, "20 Newsgroups"),
    "thesaurus-wikipedia": lambda bench: dictionaries.benchmark_english(bench, "Wikipedia"),
    "thesaurus-ukrainian": dictionaries.benchmark_ukrainian,
    "stack-ohsumed": lambda bench: stacking.benchmark_stacking(bench, "20 Newsgroups", "Ohsumed"),
    "stack-wikipedia": lambda bench: stacking.benchmark_stacking(
        bench, "Wikipedia 1", "Wikipedia 2"
    ),
    "small-batch": stacking.benchmark_small_batch,
    "many-sources": stacking.benchmark_many_sources,
    "chain": stacking.benchmark_chain,
    "methods": methods.benchmark_methods,
    "node2vec": graph_methods.benchmark_node2vec,
    "link-prediction": graph_methods.benchmark_link_prediction,
    "enhancement": methods.benchmark_enhancement,
    "enhancement-ukrainian": methods.benchmark_ukrainian,
    "classification": classification.benchmark_quality,
    "classification-speed": classification.benchmark_speed,
    "probes": probes.benchmark_probes,
    "faithfulness": evidence.benchmark_faithfulness,
    "planted-shifts": evidence.benchmark_planted_shifts,
    "synonyms": synonyms.benchmark_synonyms,
    "wikipedia-store": wikipedia_store.run_benchmark,
    "faults": faults.run_benchmark,
    "scale": scale.run_benchmark,
    "cluster": cluster.run_benchmark,
}


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice([*MAIN_JOBS, *BENCHMARKS]))
@click.option(
    "--peer",
    "peers",
    multiple=True,
    default=list(main_job.BASELINES),
    type=click.Choice(list(main_job.BASELINES)),
    help="A peer for the main jobs.  [default: all]",
)
@click.option(
    "--plot",
    "plot_path",
    type=click.Path(dir_okay=False, path_type=Path),
    default="score-and-time.svg",
    show_default=True,
    help="Where to plot the main jobs' scores against their times.",
)
def main(data: Path, names: tuple[str, ...], peers: tuple[str, ...], plot_path: Path) -> None:
    """Run the named benchmarks, or all, on DATA: a directory with corpora/ and benchmarks/."""
    os.environ["LEXISTACK_THREADS"] = str(THREADS)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(data.resolve(), Path(scratch))
        # The in-memory fit warms itself up, and needs no server.
        if names != ("fit",):
            _compile_kernels(bench)
        results = {}
        for name in names or [*MAIN_JOBS, *BENCHMARKS]:
            if corpus := MAIN_JOBS.get(name):
                results[corpus] = main_job.run_benchmark(bench, corpus, peers)
                plot.draw_plot(results, plot_path)
            else:
                BENCHMARKS[name](bench)


def _compile_kernels(bench: Bench) -> None:
    with bench.open_store("warm-up") as store:
        stack(store, bench.get_paths("Ukrainian"))
        stack(store, ["новеслово про мову і місто"] * 9, name="more")
        ingest_dictionary(store, dictionaries.UKRAINIAN)
        stack(store)
        small_graph = store.subgraph(["more"], min_count=1)
    for method in ("node2vec", "sdne", "ggnn", "transe", "transh", "transr"):
        create_embedder(method, {}).fit(small_graph, ignore_progress)


main()
