"""Time from generated text to a queryable index, at 40 M and 400 M tokens."""

import math
import shutil
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from benchmarks.bench import Bench, print_table
from benchmarks.scale_corpus import decode_topic, write_corpus
from benchmarks.timer import read_cookbook
from graphstore import WordStore

SIZES = (40_000_000, 400_000_000)
# Of the 12 GB that are allowed, Java takes about 2.
MEMORY = "8GB"
_TARGET_TOKENS = 10_000_000_000


def run_benchmark(bench: Bench, sizes: Sequence[int] = SIZES, memory: str = MEMORY) -> None:
    rows: dict[str, dict[str, float]] = {}
    for tokens in sizes:
        row = rows[f"{tokens / 1e6:g} M"] = _measure_stack(bench, tokens, memory)
        row["times the first"] = row["seconds"] / next(iter(rows.values()))["seconds"]
        # The last size is slow, so partial results are printed first.
        print_table(f"Generated text, LEXISTACK_MEMORY={memory}", rows)
    if len(rows) > 1:
        print_table("Worked out", {"10 B": _extrapolate_costs(*list(rows.values())[-2:])})


def _extrapolate_costs(small: dict[str, float], large: dict[str, float]) -> dict[str, float]:
    """Apply the formulas of docs/scale.md."""
    steps = math.log(_TARGET_TOKENS / large["tokens"], large["tokens"] / small["tokens"])
    names = ("words", "with vectors", "links", "GB on disk")
    row = {name: int(large[name] * (large[name] / small[name]) ** steps) for name in names}
    resident_bytes = 6.5 * row["links"] + 300 * row["words"] + 5000 * row["with vectors"]
    hours = large["seconds"] * _TARGET_TOKENS / large["tokens"] / 3600
    return row | {"hours": hours, "budget in GB": 2 * resident_bytes / 1e9}


def _measure_stack(bench: Bench, tokens: int, memory: str) -> dict[str, float]:
    name = f"generated-{tokens}"
    text = bench.scratch / f"{name}.txt"
    write_corpus(text, tokens)
    with bench.open_store(name) as store:
        cost = bench.run_command(name, "stack", text, env={"LEXISTACK_MEMORY": memory})
        print(f"{tokens:,} tokens: {cost}", flush=True)
        (source,) = store.catalog.corpora.values()
        row = {
            "tokens": source.tokens,
            "words": source.words,
            "with vectors": len(store.vectors()),
            "links": source.parts[0].graph.link_count,
            "seconds": cost.seconds,
            "GB": cost.gigabytes,
            "same topic": _measure_topic_precision(store),
        }
    files = (path for path in (bench.scratch / name).rglob("*") if path.is_file())
    row["GB on disk"] = sum(path.stat().st_size for path in files) / 1e9
    text.unlink()
    shutil.rmtree(bench.scratch / name)
    return row


def _measure_topic_precision(store: WordStore) -> float:
    """Return the fraction of neighbors with the word's planted topic. Chance gives 0.02."""
    words = [word for word in store.vectors().words if decode_topic(word) is not None]
    return fmean(
        decode_topic(row["word"]) == decode_topic(words[index])
        for index in np.random.default_rng(0).choice(len(words), 200)
        for row in store.cypher(read_cookbook()["Nearest neighbors"], word=words[index])
    )
