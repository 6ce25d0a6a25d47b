"""Latency of each interface that reads a store, on random words from its vocabulary.

`evaluate` and `classify` train, so they have separate benchmarks, as do the explorer's pages.
"""

import random
import shutil
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.bench import Bench, print_table
from benchmarks.timer import LEXISTACK, prepare_environment, read_cookbook, run_process, time_call
from graphstore import UnknownWordError, WordStore
from graphstore.server import ManagedServer

Calls = dict[str, Callable[[], object]]

_TOP_WORD_COUNT = 20_000
# A call is repeated until this time budget is spent, and at least once unless it is slow.
_BUDGET_MILLISECONDS, _SLOW_MILLISECONDS, _MAX_REPEATS = 400, 1200, 20


class _Sampler:
    """Samples from the most frequent words."""

    def __init__(self, store: WordStore) -> None:
        self._words, self._rng = store.vectors().words[:_TOP_WORD_COUNT], random.Random(0)
        self.corpora = list(store.catalog.corpora)

    def draw_word(self) -> str:
        return self._rng.choice(self._words)

    def draw_words(self, count: int) -> list[str]:
        return self._rng.choices(self._words, k=count)

    def draw_pair(self) -> list[str]:
        return self._rng.sample(self._words, 2)

    def draw_unknown(self) -> str:
        return "".join(sorted(self.draw_words(20), key=len)[-2:])

    def draw_texts(self) -> list[str]:
        return [" ".join(self.draw_words(100)) for _ in range(1000)]


def run_benchmark(bench: Bench, name: str) -> None:
    """`name` is a scratch store that has a corpus and the default space."""
    directory = bench.scratch / name
    files = bench.scratch / f"{name}-files"
    files.mkdir(exist_ok=True)
    prepare_environment()
    with WordStore.open(directory) as store:
        inputs = _Sampler(store)
    # In both tables, the first call that needs a cache entry includes the time to build it.
    clear_cache = partial(
        shutil.rmtree, ManagedServer(directory).cache_directory, ignore_errors=True
    )
    clear_cache()
    _print_timings(f"{name}: commands", _build_commands(directory, files, inputs))
    clear_cache()
    with WordStore.open(directory) as store:
        _print_timings(f"{name}: Python", _build_method_calls(store, directory, inputs))
        _time_cookbook(f"{name}: Cypher", store, inputs)
    shutil.rmtree(files)


def _print_timings(title: str, calls: Mapping[str, Callable[[], object]]) -> None:
    print_table(f"{title}, milliseconds", {name: _time_call(call) for name, call in calls.items()})


def _time_call(call: Callable[[], object], repeats: int = _MAX_REPEATS) -> dict[str, float]:
    first = time_call(call)
    row, later, elapsed = {"first": first.wall, "first, CPU": first.cpu}, [], 0.0
    while (
        first.wall < _SLOW_MILLISECONDS and elapsed < _BUDGET_MILLISECONDS and len(later) < repeats
    ):
        later.append(time_call(call))
        elapsed += later[-1].wall
    if later:
        row["later"], row["later, CPU"] = map(median, zip(*later, strict=True))
    return row


def _build_commands(directory: Path, files: Path, inputs: _Sampler) -> Calls:
    run, word = partial(run_process, LEXISTACK, "--store", directory), inputs.draw_word
    source, *others = inputs.corpora
    (texts := files / "texts.txt").write_text("\n".join(inputs.draw_texts()), encoding="utf-8")
    count = "MATCH (w:Word {text: $t}) RETURN w.count"
    plain = ["--help", "server status", "config", "info", "versions", "methods", "block"]
    calls: Calls = {line: partial(run, *line.split()) for line in [*plain, "synonyms list"]}
    calls |= {
        "neighbors": lambda: run("neighbors", "--", word()),
        "neighbors --within": lambda: run("neighbors", "--within", source, "--", word()),
        "neighbors --guess": lambda: run("neighbors", "--guess", "--", inputs.draw_unknown()),
        "cypher": lambda: run("cypher", count, "--param", f"t={word()}"),
        "explain": lambda: run("explain", "--", *inputs.draw_pair()),
        "explain, again": lambda: run("explain", "--", *inputs.draw_pair()),
        "synonyms suggest WORD": lambda: run("synonyms", "suggest", "--", word()),
        "info SOURCE": partial(run, "info", source),
        "embed, 1,000 texts": partial(run, "embed", texts, "--json"),
        "explore, until it serves": partial(_start_explorer, directory),
        "export vectors .vec": partial(run, "export", "vectors", files / "words.vec", "--yes"),
        "export graph .csv": partial(run, "export", "graph", files / "links.csv", "--yes"),
        "backup": partial(run, "backup", files / "backup", "--yes"),
        "check": partial(run, "check"),
    }
    if others:
        calls["compare"] = partial(run, "compare", source, others[0])
    return {f"`{line}`": call for line, call in calls.items()}


def _start_explorer(directory: Path) -> None:
    command = [str(LEXISTACK), "--store", str(directory), "explore", "--port", "0", "--no-browser"]
    with subprocess.Popen(
        command, env=prepare_environment(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        address = process.stdout and process.stdout.readline()
        process.terminate()
    if not address:
        raise RuntimeError(f"{command} gave no address.")


def _build_method_calls(store: WordStore, directory: Path, inputs: _Sampler) -> Calls:
    word, texts = inputs.draw_word, inputs.draw_texts()
    source, *others = inputs.corpora

    def suggest_spellings() -> None:
        with suppress(UnknownWordError):
            store.vector(f"{word()}qq")

    calls: Calls = {
        "open, close": lambda: WordStore.open(directory).close(),
        "refresh": store.refresh,
        "pin, unpin": lambda: (store.pin(), store.unpin()),
        "vectors": store.vectors,
        "vector": lambda: store.vector(word()),
        "vector, guessed": lambda: store.vector(inputs.draw_unknown(), guess=True),
        "vector, misspelled": suggest_spellings,
        "in": lambda: word() in store,
        "similarity": lambda: store.similarity(*inputs.draw_pair()),
        "neighbors": lambda: store.neighbors(word()),
        "neighbors, 1,000 words": lambda: store.neighbors(inputs.draw_words(1000)),
        "neighbors, within": lambda: store.neighbors(word(), within=source, min_count=20),
        "neighbors, unlinked": lambda: store.neighbors(word(), linked=False),
        "analogy": lambda: store.analogy(word(), word(), word()),
        "embed, 1,000 texts": lambda: store.embed(texts),
        "explain": lambda: store.explain(*inputs.draw_pair()),
        "explain, again": lambda: store.explain(*inputs.draw_pair()),
        "subgraph": store.subgraph,
        "cypher": lambda: store.cypher("MATCH (w:Word {text: $t}) RETURN w.count", t=word()),
    }
    if others:
        calls["compare"] = calls["compare, again"] = lambda: store.compare(source, others[0])
    return {f"`{name}`": call for name, call in calls.items()}


def _time_cookbook(title: str, store: WordStore, inputs: _Sampler) -> None:
    def run_query(query: str, write: bool) -> None:
        word, other = inputs.draw_pair()
        parameters = {
            "word": word,
            "other": other,
            "third": inputs.draw_word(),
            "words": inputs.draw_words(50),
        }
        store.cypher(
            query, parameters, write=write, prefix=word[:2], source=inputs.corpora[0], tag="x"
        )

    rows = {}
    try:
        for name, query in read_cookbook().items():
            write = "SET " in query or "gds.graph." in query
            rows[name] = _time_call(partial(run_query, query, write), 0 if write else _MAX_REPEATS)
    finally:
        store.cypher("MATCH (w:Tagged {tag: 'x'}) REMOVE w:Tagged, w.tag", write=True)
        store.cypher("CALL gds.graph.drop('words', false) YIELD graphName RETURN 1", write=True)
    print_table(f"{title}, milliseconds", rows)
