"""Benchmarks of every method and of the enhancement rules on 20 Newsgroups."""

from typing import Any

from benchmarks import baselines
from benchmarks.bench import SEEDS, Bench, print_table
from benchmarks.dictionaries import UKRAINIAN
from benchmarks.lexicon_controls import rank_synonyms, sample_synonyms
from embedders import stack
from embedders.evaluation.comparing import compare
from embedders.evaluation.lineup import Lineup
from embedders.evaluation.reading import read_tests
from embedders.methods.spectral import Spectral
from embedders.postprocess.inflection_smoothing import smooth_inflections
from embedders.registry import METHODS, create_embedder
from graphstore import WordStore
from graphstore.cypher.enhancement import ENGINES
from graphstore.lexicon import Lexicon
from graphstore.progress import ignore_progress
from ingest import enhance, ingest_corpus, remove_space, undo_enhancement
from ingest.dictionaries import read_dictionary

_CORPUS = "20 Newsgroups"
_RUNS: dict[str, tuple[str, dict[str, Any]]] = {name: (name, {}) for name in METHODS} | {
    "ggnn, its start": ("ggnn", {"epochs": 0}),
    "ggnn, from a random start": ("ggnn", {"start": "random"}),
}
# These scores are close enough for the seed to change their order.
_MULTI_SEED_RUNS = ("spectral", "node2vec", "sdne", "ggnn", "ggnn, its start")


def benchmark_methods(bench: Bench) -> None:
    """Time a full `train` process for each method, from stored counts to a usable index."""
    vectors, seconds = baselines.run_word2vec(
        baselines.write_tokenized(bench, _CORPUS), skip_gram=True
    )
    with bench.open_store("methods") as store:
        ingest_corpus(store, bench.get_paths(_CORPUS))
        enhance(store)
        graph = store.subgraph()
        undo_enhancement(store)
        rows = {"gensim skip-gram": {"seconds": seconds, **bench.compute_scores(graph, vectors)}}
        for name, (method, settings) in _RUNS.items():
            options = [f"--set={setting}={value}" for setting, value in settings.items()]
            cost = bench.run_command("methods", "train", "--method", method, *options)
            fits = [store.vectors()]
            remove_space(store, "embedding")
            for seed in SEEDS[1:] if name in _MULTI_SEED_RUNS else ():
                fits.append(
                    create_embedder(method, settings | {"seed": seed}).fit(graph, ignore_progress)
                )
            enhanced = bench.compute_scores(
                graph, *(smooth_inflections(fit, graph) for fit in fits)
            )["score"]
            scores = bench.compute_scores(graph, *fits) | {
                "GB": cost.gigabytes,
                "enhanced": enhanced,
            }
            rows[name] = {"seconds": cost.seconds, **scores}
            print_table(_CORPUS, {name: rows[name]})
    print_table(_CORPUS, rows)


def benchmark_enhancement(bench: Bench) -> None:
    seconds = {}
    for engine in ENGINES:
        # Each engine gets a new server, so that neither benefits from a warm JVM.
        with bench.open_store(engine) as store:
            row = {"stack": bench.run_command(engine, "stack", *bench.get_paths(_CORPUS)).seconds}
            for rule in ("inflections", "thesis"):
                cost = bench.run_command(engine, "enhance", "--rule", rule, "--engine", engine)
                row |= {rule: cost.seconds, f"{rule} links": store.catalog.enhancement.link_count}
                undo_enhancement(store)
            seconds[engine] = row
    print_table("Enhancing, seconds", seconds)
    with bench.open_store(ENGINES[0]) as store:
        benchmark_rules(bench, store, _CORPUS, thresholds=(0.1, 0.3))


def benchmark_rules(
    bench: Bench, store: WordStore, title: str, thresholds: tuple[float, ...] = ()
) -> None:
    """Infer links in the database, and fit vectors in memory for three seeds."""
    enhance(store)
    graph = store.subgraph()
    plain = [Spectral(seed=seed).fit(graph) for seed in SEEDS]
    rows = {
        "none": bench.compute_scores(graph, *plain),
        "inflections": bench.compute_scores(
            graph, *(smooth_inflections(vectors, graph) for vectors in plain)
        ),
    }
    rows["inflections"]["links"] = graph.inferred.nnz
    for threshold in thresholds:
        links = enhance(store, rule="thesis", threshold=threshold).link_count
        enhanced = store.subgraph().enhanced()
        fits = (Spectral(seed=seed).fit(enhanced) for seed in SEEDS)
        rows[f"thesis, {threshold}"] = bench.compute_scores(graph, *fits) | {"links": links}
    print_table(title, rows)


def benchmark_ukrainian(bench: Bench) -> None:
    """Test the default rule on a highly inflected language, with the thesaurus held out."""
    with bench.open_store("Ukrainian, enhanced") as store:
        stack(store, bench.get_paths("Ukrainian"), language="uk")
        runs = {"none": store.vectors()}
        enhance(store)
        stack(store)
        runs["inflections"] = store.vectors()
    words = runs["none"].words
    thesaurus = read_dictionary(UKRAINIAN, runs["none"].rules)
    pairs = sample_synonyms(Lexicon(thesaurus.words, thesaurus.relations), sorted(words))
    rows = {
        name: rank_synonyms(run, pairs, vocabulary=words)._asdict() for name, run in runs.items()
    }
    tests = read_tests(bench.data / "benchmarks/as-published/analogies-uk.txt")
    for score in compare(Lineup.of(runs, runs["none"].rules), tests):
        rows[score.system] |= {"analogies": score.value, "questions": score.covered}
    print_table("Ukrainian", rows)
