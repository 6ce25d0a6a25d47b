"""Readers concurrent with a writer: each answer must come from one committed version."""

import json
import multiprocessing
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from multiprocessing.synchronize import Event
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

import xxhash

from benchmarks.faults.scenarios import STEMS, generate_inflected_texts, populate_store
from embedders import remove_source, stack, train
from graphstore import WordStore
from ingest import enhance

_PROCESSES, _COMMANDS, _SHARING_THREADS, _OPENING_THREADS = 4, 2, 5, 5
_WORD = STEMS[0]
# The query of docs/cypher.md.
NEAREST_NEIGHBORS = """
    MATCH (w:Word {text: $word}) WHERE w.embedding IS NOT NULL
    CALL db.index.vector.queryNodes('embedding', 50, w.embedding) YIELD node, score
    WHERE node <> w RETURN node.text AS word, 2 * score - 1 AS similarity LIMIT 10"""

type Answer = tuple[str, Any]
type Query = Callable[[], list[Answer]]

FULL_INDEX_ANSWER = ("index rows", 10)


class ReaderReport(NamedTuple):
    """`versions` counts the distinct spaces read; `inconsistent` lists answers of no version."""

    answers: int
    versions: int
    errors: list[str]
    inconsistent: list[Answer]


class ReaderPool:
    """Runs queries in loops, in threads or forked processes, and collects what they return."""

    def __init__(self, interval: float) -> None:
        self.context = multiprocessing.get_context("fork")
        self.answers: list[Answer] = []
        self.errors: list[str] = []
        # While this is set, a failed query is expected.
        self.server_is_down: Event = self.context.Event()
        self._stop, self._results = self.context.Event(), self.context.Queue()
        self._interval = interval

    @contextmanager
    def run_queries(self, *, forked: list[Query], threaded: Sequence[Query] = ()) -> Iterator[None]:
        """Repeat the queries during the `with` block, and once more after it."""
        processes = [
            self.context.Process(target=self._repeat_query, args=[query]) for query in forked
        ]
        workers = [
            *processes,
            *(Thread(target=self._repeat_query, args=[query]) for query in threaded),
        ]
        for worker in workers:
            worker.start()
        try:
            yield
        finally:
            self._stop.set()
            for _ in workers:
                answers, errors = self._results.get(timeout=120)
                self.answers += answers
                self.errors += errors
            for worker in workers:
                worker.join()

    def _repeat_query(self, query: Query) -> None:
        answers, errors, is_last = [], [], False
        while not (is_last or self.server_is_down.is_set()):
            is_last = self._stop.wait(self._interval)
            try:
                answers += query()
            except Exception as error:
                if not self.server_is_down.is_set():
                    errors.append(repr(error))
        self._results.put((answers, errors))


def read_during_writes(directory: Path, rounds: int, interval: float = 0.1) -> ReaderReport:
    """Run 16 readers on the empty store in `directory`, while each round stacks, trains and
    removes.

    A reader sleeps for `interval` seconds between queries.
    """

    def open_and_read() -> list[Answer]:
        with WordStore.open(directory) as client:
            return read_answers(client)

    readers = ReaderPool(interval)
    with WordStore.open(directory) as store, WordStore.open(directory) as shared_client:
        populate_store(store)
        enhance(store)
        stack(store)
        valid_answers = {FULL_INDEX_ANSWER, *read_answers(shared_client)}
        forked = [partial(read_answers, shared_client)] * (_PROCESSES - 1) + [
            partial(query_index, shared_client)
        ]
        threaded = [partial(_query_cli, directory)] * _COMMANDS + [open_and_read] * _OPENING_THREADS
        threaded += [partial(read_answers, shared_client)] * _SHARING_THREADS
        with readers.run_queries(forked=forked, threaded=threaded):
            for seed in range(rounds):
                for job in (
                    partial(stack, corpus=generate_inflected_texts(STEMS[18:]), name="third"),
                    partial(train, seed=seed + 1),
                    partial(remove_source, source="third"),
                ):
                    job(store)
                    valid_answers.update(read_answers(store))
    answers = readers.answers
    version_count = len({value for kind, value in answers if kind == "vectors"})
    return ReaderReport(
        len(answers), version_count, readers.errors, sorted({*answers} - valid_answers)
    )


def query_index(store: WordStore) -> list[Answer]:
    """Return only the row count, since Cypher may see a partly rewritten space."""
    return [("index rows", len(store.cypher(NEAREST_NEIGHBORS, word=_WORD)))]


def read_answers(store: WordStore) -> list[Answer]:
    vectors, graph = store.vectors(), store.subgraph()
    inferred = None if graph.inferred is None else graph.inferred.toarray().tobytes()
    return [
        ("vectors", _compute_digest(vectors.words, vectors.matrix.tobytes())),
        ("graph", _compute_digest(graph.words, graph.adjacency.toarray().tobytes(), inferred)),
        ("vector", store.vector(_WORD).tobytes()),
        ("neighbors", tuple((word, round(x, 5)) for word, x in store.neighbors(_WORD, 3))),
    ]


def _query_cli(directory: Path) -> list[Answer]:
    program = Path(sys.executable).with_name("lexistack")
    command = [program, "--store", directory, "neighbors", _WORD, "-k", "3", "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(result.stderr)
    rows = json.loads(result.stdout)
    return [("neighbors", tuple((row["word"], round(row["similarity"], 5)) for row in rows))]


def _compute_digest(words: list[str], *arrays: bytes | None) -> str:
    return xxhash.xxh3_64_hexdigest(" ".join(words).encode() + b"".join(filter(None, arrays)))
