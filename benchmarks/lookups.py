"""Look-up latency against gensim's, on the same vectors and on random words."""

import random
import sys
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean, median, quantiles

from benchmarks.bench import Bench, print_table
from benchmarks.timer import LEXISTACK, read_cookbook, run_process, time_call
from graphstore import Vectors, WordStore

Query = Callable[[list[str]], object]

_GENSIM_SCRIPT = """
import sys
from gensim.models import KeyedVectors
print(KeyedVectors.load(sys.argv[1], mmap="r").most_similar(sys.argv[2]))"""
# Neo4j plans a query once, but the JVM compiles it only after many runs.
_CYPHER_WARM_UP, _CYPHER_QUERIES = 1000, 300


def run_benchmark(bench: Bench, name: str) -> None:
    """`name` is a scratch store that has the default space."""
    directory, saved = bench.scratch / name, bench.scratch / f"{name}.kv"
    with WordStore.open(directory) as store:
        vectors = store.vectors()
        # gensim would also search dictionary-only words, which Lexistack excludes.
        words = vectors.words[: len(vectors) - vectors.inferred_words]
        keyed = Vectors(words, vectors.matrix[: len(words)]).to_gensim()
        keyed.save(str(saved), separately=["vectors"])
        compare = partial(_compare_latency, words, random.Random(0))

        def read_store_vectors(batch: list[str]) -> None:
            for word in batch:
                store.vector(word)

        def read_gensim_vectors(batch: list[str]) -> None:
            for word in batch:
                keyed[word]

        lexistack, baseline = _map_query(store.neighbors), _map_query(keyed.most_similar)
        command = _map_query(
            partial(run_process, LEXISTACK, "--store", directory, "neighbors", "--")
        )
        script = _map_query(partial(run_process, sys.executable, "-c", _GENSIM_SCRIPT, saved))
        rows = {
            "`store.neighbors`, one word": compare(
                lexistack, baseline, size=40, rounds=11, divisor=40
            ),
            "`store.neighbors`, 1,000 words": compare(
                store.neighbors, baseline, size=1000, rounds=3
            ),
            "`store.vector`, 1,000 times": compare(
                read_store_vectors, read_gensim_vectors, size=1000, rounds=101
            ),
            "`lexistack neighbors`": compare(command, script, size=1, rounds=7),
            '`lexistack --help`, beside `python -c "import click"`': compare(
                lambda _: run_process(LEXISTACK, "--help"),
                lambda _: run_process(sys.executable, "-c", "import click"),
                size=0,
                rounds=11,
            ),
        }
        print_table(f"{name}, {len(words):,} words: milliseconds", rows)
        print_table(f"{name}: milliseconds", {"The Cypher query": _time_cypher(store, words)})


def _map_query(query: Callable[[str], object]) -> Query:
    return lambda words: list(map(query, words))


def _compare_latency(
    words: Sequence[str],
    rng: random.Random,
    lexistack: Query,
    baseline: Query,
    *,
    size: int,
    rounds: int,
    divisor: int = 1,
) -> dict[str, float]:
    """Time the two queries alternately, after a warm-up round, each on different words."""

    def time_round(query: Query, count: int) -> float:
        # New string objects, as a caller has: the space's own would compare equal by identity.
        return time_call(
            query, [word.encode().decode() for word in rng.choices(words, k=count)]
        ).wall

    for query in (lexistack, baseline):
        time_round(query, min(size, 40))
    times = [
        (time_round(lexistack, size) / divisor, time_round(baseline, size) / divisor)
        for _ in range(rounds)
    ]
    lexistack_time, baseline_time = map(median, zip(*times, strict=True))
    return {
        "Lexistack": lexistack_time,
        "peer": baseline_time,
        "peer / Lexistack": baseline_time / lexistack_time,
    }


def _time_cypher(store: WordStore, words: Sequence[str]) -> dict[str, float]:
    statement, rng = read_cookbook()["Nearest neighbors"], random.Random(1)
    results: dict[str, set[str]] = {}

    def run_query(word: str) -> None:
        results[word] = {row["word"] for row in store.cypher(statement, word=word)}

    times = [
        time_call(run_query, w).wall
        for w in rng.choices(words, k=_CYPHER_WARM_UP + _CYPHER_QUERIES)
    ]
    exact = store.neighbors(list(results))
    return {
        "median of the first 100": median(times[:100]),
        f"median after {_CYPHER_WARM_UP:,}": median(times[_CYPHER_WARM_UP:]),
        "95th percentile": quantiles(times[_CYPHER_WARM_UP:], n=20)[-1],
        "recall": fmean(
            fmean(neighbor.word in actual for neighbor in expected)
            for actual, expected in zip(results.values(), exact, strict=True)
        ),
    }
