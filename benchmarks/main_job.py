"""Time from a raw file to a queryable index, against gensim and fastText; then the look-ups."""

from collections.abc import Sequence
from functools import partial

from benchmarks import baselines, interfaces, lookups, stages
from benchmarks.bench import SEEDS, Bench, print_table
from benchmarks.plot import Rows
from embedders import remove_source
from embedders.methods.spectral import Spectral

BASELINES = {
    "cbow": ("gensim CBOW", baselines.run_word2vec),
    "skip-gram": ("gensim skip-gram", partial(baselines.run_word2vec, skip_gram=True)),
    "fasttext": ("fastText skip-gram", baselines.run_fasttext),
}


def measure_first_run(bench: Bench) -> None:
    """Time a run with no cached jars, no compiled kernels and no running server."""
    caches = {name: str(bench.scratch / name) for name in ("LEXISTACK_CACHE", "NUMBA_CACHE_DIR")}
    cost = bench.run_command("first", "stack", *bench.get_paths("20 Newsgroups"), env=caches)
    bench.stop_server("first")
    rows = {"First run ever, on 20 Newsgroups": {"seconds": cost.seconds}}
    rows["A later start of its server"] = {
        "seconds": bench.run_command("first", "server", "start").seconds
    }
    bench.stop_server("first")
    print_table("Starting", rows)


def run_benchmark(bench: Bench, corpus: str, baseline_names: Sequence[str]) -> Rows:
    paths, name = bench.get_paths(corpus), f"main job on {corpus}"
    with bench.open_store(name) as store:
        cost = bench.run_command(name, "stack", *paths)
        graph = store.subgraph()
        fits = [store.vectors(), *(Spectral(seed=seed).fit(graph) for seed in SEEDS[1:])]
        rows = {"Lexistack": {"seconds": cost.seconds, **bench.compute_scores(graph, *fits)}}
        rows["Lexistack"]["GB"] = cost.gigabytes
        if corpus == "20 Newsgroups":
            # JIT compilation of Neo4j's code is much of a small job's time on a new server.
            remove_source(store, next(iter(store.catalog.sources)))
            warm_cost = bench.run_command(name, "stack", *paths)
            rows["Lexistack, on a server that has run a job"] = {"seconds": warm_cost.seconds}
        lookups.run_benchmark(bench, name)
        interfaces.run_benchmark(bench, name)
        print_table(corpus, stages.compare_with_bounds(cost, paths, store))
    for title, train in map(BASELINES.__getitem__, baseline_names):
        vectors, seconds = train(baselines.write_tokenized(bench, corpus))
        ratio = {"times ours": seconds / cost.seconds}
        rows[title] = {"seconds": seconds, **bench.compute_scores(graph, vectors), **ratio}
        # The next baseline may be slow, so partial results are printed first.
        print_table(corpus, rows)
    return rows
