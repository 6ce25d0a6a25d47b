"""The time of each stage of the main job, against a lower bound for its work."""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from xopen import xopen

from benchmarks.bench import THREADS, Cost, measure_process
from embedders.kernels.linalg import multiply_sparse
from graphstore import WordStore
from graphstore.cypher.indexes import create_index

# Maps each stage to the log line that ends it.
_ENDS = {
    "Start-up": "Reading",
    "Reading": "Counting links",
    "Counting": "Reading the graph",
    "Fitting": "Writing words",
    "Words and vectors": "Writing links",
}
_LAST = "Links, beside the index"
_COLUMNS = 128
# Neo4j's rates are taken on this many words and links. It indexes 10,000 words at a time.
_WORDS, _LINKS = 20_000, 100_000


def compare_with_bounds(
    cost: Cost, paths: Sequence[Path], store: WordStore
) -> dict[str, dict[str, float]]:
    """`cost` is that of the job that built `store`. This modifies `store`, so do not reuse it."""
    ends = [cost.log[line] for line in _ENDS.values()] + [cost.seconds]
    bounds = [
        measure_process([sys.executable, "-c", "import numba, neo4j, scipy.sparse"]).seconds,
        _measure_seconds(lambda: _read_files(paths)),
        *_time_arithmetic(store),
        *_time_writes(store),
    ]
    stages = zip([*_ENDS, _LAST], np.diff([0, *ends]), bounds, strict=True)
    return {name: {"seconds": seconds, "floor": bound} for name, seconds, bound in stages}


def _measure_seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _read_files(paths: Sequence[Path]) -> None:
    for path in paths:
        with xopen(path, "rb") as file:
            while file.read(1 << 20):
                pass


def _time_arithmetic(store: WordStore) -> tuple[float, float]:
    """Time one increment per word per window, and one sparse product with all the links."""
    graph, rng = store.subgraph(), np.random.default_rng(0)
    tokens = rng.permutation(np.repeat(np.arange(len(graph)), graph.counts.astype(np.int64)))
    count_seconds = (
        _measure_seconds(lambda: np.bincount(tokens)) * store.catalog.settings.window / THREADS
    )
    links = graph.adjacency.astype(np.float32)
    dense = rng.standard_normal((len(graph), _COLUMNS), dtype=np.float32)
    multiply_sparse(links[:1], dense)
    return count_seconds, _measure_seconds(lambda: multiply_sparse(links, dense))


def _time_writes(store: WordStore) -> tuple[float, float]:
    """Extrapolate from the rates at which the warm server copies its own data."""

    def time_statements(*statements: str) -> float:
        return _measure_seconds(
            lambda: [store.cypher(statement, write=True) for statement in statements]
        )

    (sizes,) = store.cypher(
        "RETURN COUNT { (:Word) } AS words, COUNT { ()-[:CO_OCCURS|OCCURS_IN]->() } AS links"
    )
    linking = time_statements(f"""
        MATCH (a)-[link:CO_OCCURS]->(b) WITH a, b, link.weight AS weight LIMIT {_LINKS}
        CALL (a, b, weight) {{ CREATE (a)-[:COPY {{weight: weight}}]->(b) }}
        IN TRANSACTIONS OF 10000 ROWS""")
    creating = time_statements(f"""
        MATCH (w:Word) WITH w LIMIT {_WORDS}
        CALL (w) {{ CREATE (:Word {{text: w.text + ' copy', copy: w.embedding}}) }}
        IN TRANSACTIONS OF 5000 ROWS""")
    index = create_index("copy", store.vectors().matrix.shape[1]).statement
    indexing = time_statements(index, "CALL db.awaitIndexes()")
    words, links = max(1, sizes["words"] / _WORDS), max(1, sizes["links"] / _LINKS)
    return creating * words, max(linking * links, indexing * words)
