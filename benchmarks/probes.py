"""The four probes on 20 Newsgroups vectors, against gensim's word2vec and random vectors."""

import time

from benchmarks import baselines
from benchmarks.bench import Bench
from embedders.evaluation.comparing import compare
from embedders.evaluation.intervals import Score
from embedders.evaluation.lineup import Lineup
from embedders.evaluation.reading import read_tests
from embedders.evaluation.score import sort_by_frequency
from embedders.methods.spectral import Spectral
from graphstore import TextRules, Vectors
from graphstore.counts import find_indices
from ingest import ingest_corpus


def benchmark_probes(bench: Bench) -> None:
    with bench.open_store("probes") as store:
        ingest_corpus(store, bench.get_paths("20 Newsgroups"))
        graph = store.subgraph()
    baseline = baselines.run_word2vec(baselines.write_tokenized(bench, "20 Newsgroups")).vectors
    fitted = Spectral().fit(graph)
    words = sort_by_frequency(graph.words, graph.counts)
    vectors = Vectors(words, fitted.matrix[find_indices(words, fitted.words)])
    print_probes(bench, {"Lexistack": vectors, "word2vec": baseline})


def print_probes(bench: Bench, systems: dict[str, Vectors]) -> None:
    """Print each probe's scores, and its time for all three systems including intervals."""
    lineup = Lineup.of(systems, TextRules())
    names = [*systems, "random"]
    columns = ["metric", "words covered", *names, *(f"{name} less ours" for name in names[1:])]
    print(f"\n| Probe | {' | '.join(columns)} | seconds | CPU seconds |\n|---|---{'|--:' * 8}|")
    for test in read_tests(bench.data / "tasks"):
        wall, cpu = time.perf_counter(), time.process_time()
        scores = compare(lineup, [test])
        elapsed = f"{time.perf_counter() - wall:.0f} | {time.process_time() - cpu:.0f}"
        for start in range(0, len(scores), len(names)):
            cells = " | ".join(_format_cells(scores[start : start + len(names)]))
            print(f"| {test.kind}: {test.name} | {cells} | {elapsed} |", flush=True)


def _format_cells(scores: list[Score]) -> list[str]:
    return [
        scores[0].metric,
        f"{scores[0].covered / scores[0].total:.0%}",
        *(f"{s.value:.1f} [{s.low:.1f}, {s.high:.1f}]" for s in scores),
        *(
            f"{s.difference:+.1f} [{s.difference_low:+.1f}, {s.difference_high:+.1f}]"
            for s in scores[1:]
        ),
    ]
