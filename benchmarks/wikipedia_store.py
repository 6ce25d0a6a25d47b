"""Measurements on one store of all Wikipedia, with a source for each part."""

from benchmarks import evidence, explorer, methods
from benchmarks.bench import Bench
from embedders import stack
from graphstore import WordStore
from ingest import ingest_corpus

_NAME = "wikipedia-store"


def run_benchmark(bench: Bench) -> None:
    with bench.open_store(_NAME) as store:
        for number, path in enumerate(bench.get_paths("Wikipedia"), start=1):
            ingest_corpus(store, path, name=f"wiki{number}", language="en")
        stack(store)
        measure_store(bench, _NAME)


def measure_store(bench: Bench, name: str) -> None:
    # Each measurement uses a new client, so that nothing is cached.
    directory = bench.scratch / name
    with WordStore.open(directory) as store:
        evidence.benchmark_speed(bench, store, directory)
    with WordStore.open(directory) as store:
        explorer.measure_views(bench, store)
    with WordStore.open(directory) as store:
        methods.benchmark_rules(bench, store, "Wikipedia")
