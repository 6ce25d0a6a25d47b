"""node2vec beside PecanPy and GDS, and link prediction, on LibreOffice's English thesaurus.

PecanPy needs NumPy 1, and so an environment of its own. Put its program on the PATH, or name it
in the variable PECANPY.
"""

import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import triu

from benchmarks.bench import THREADS, Bench, measure_process, print_table
from benchmarks.dictionaries import ENGLISH
from embedders.evaluation.links import LinkMethod, LinkModel, Split, hold_out, rank_links
from embedders.registry import create_embedder
from graphstore import Vectors, WordGraph, WordStore
from ingest import ingest_dictionary

# The defaults for a dictionary, except `negatives`, which PecanPy fixes at 5.
_SETTINGS = {"walks": 10, "walk_length": 20, "window": 5, "negatives": 5, "epochs": 1}


def benchmark_node2vec(bench: Bench, thesaurus: Path = ENGLISH) -> None:
    """Print times that exclude start-up and compilation."""
    program = os.environ.get("PECANPY") or shutil.which("pecanpy")
    if not program:
        raise SystemExit("Install pecanpy beside 'numpy<2', and name its program in PECANPY.")
    with bench.open_store("thesaurus") as store:
        split = _split_thesaurus(store, thesaurus)
        fits = {
            "node2vec, defaults": create_embedder("node2vec", {}).fit,
            "node2vec": create_embedder("node2vec", _SETTINGS).fit,
            "GDS": partial(create_embedder("gds-node2vec", _SETTINGS).fit, database=store.database),
        }
        rows = {
            name: _score_model(*_time_fit(fit, split.rest), split) for name, fit in fits.items()
        }
    start_up = _run_pecanpy(program, _select_warmup_graph(split.rest), bench.scratch)[1]
    vectors, seconds = _run_pecanpy(program, split.rest, bench.scratch)
    rows["PecanPy"] = _score_model(vectors, seconds - start_up, split)
    print_table("Thesaurus, 10 walks of 20", rows)


def benchmark_link_prediction(bench: Bench, thesaurus: Path = ENGLISH) -> None:
    with bench.open_store("thesaurus") as store:
        split = _split_thesaurus(store, thesaurus)
    rows = {}
    for name in ("transe", "transh", "transr", "node2vec"):
        method = create_embedder(name, {})
        fit = method.fit_links if isinstance(method, LinkMethod) else method.fit
        rows[name] = _score_model(*_time_fit(fit, split.rest), split)
    print_table("Thesaurus, filtered ranks", rows)


def _split_thesaurus(store: WordStore, thesaurus: Path) -> Split:
    if not store.catalog.sources:
        ingest_dictionary(store, thesaurus)
    return hold_out(store.subgraph())


def _select_warmup_graph(graph: WordGraph) -> WordGraph:
    """Select a subgraph that is just enough to trigger loading and compilation."""
    return graph.select_words(
        np.isin(np.arange(len(graph)), [end[0] for end in graph.alike.nonzero()])
    )


def _time_fit(
    fit: Callable[[WordGraph], LinkModel | Vectors], graph: WordGraph
) -> tuple[LinkModel | Vectors, float]:
    fit(_select_warmup_graph(graph))
    start = time.perf_counter()
    return fit(graph), time.perf_counter() - start


def _score_model(model: LinkModel | Vectors, seconds: float, split: Split) -> dict[str, float]:
    overall, relations = rank_links(model, split)
    row = {"seconds": seconds, "AUC": overall.auc, "MRR": overall.mrr}
    return row | {"hits@10": overall.hits_at_10} | {f"{n} MRR": r.mrr for n, r in relations.items()}


def _run_pecanpy(program: str, graph: WordGraph, directory: Path) -> tuple[Vectors, float]:
    """Run PecanPy in its recommended mode for weighted walks with p = q = 1."""
    edges, output = directory / "pecanpy.edg", directory / "pecanpy.npz"
    links = triu(graph.alike).tocoo()
    np.savetxt(edges, np.column_stack([links.row, links.col, links.data]), "%d\t%d\t%g")
    options = {
        "input": edges,
        "output": output,
        "mode": "PreCompFirstOrder",
        "dimensions": 100,
        "num-walks": _SETTINGS["walks"],
        # PecanPy counts steps, whereas `walk_length` counts words.
        "walk-length": _SETTINGS["walk_length"] - 1,
        "window-size": _SETTINGS["window"],
        "epochs": _SETTINGS["epochs"],
        "workers": THREADS,
    }
    cost = measure_process(
        [program, "--weighted", *(f"--{k}={value}" for k, value in options.items())]
    )
    # PecanPy omits isolated words, which the other methods leave random.
    matrix = np.random.default_rng(0).standard_normal((len(graph), 100), dtype=np.float32)
    with np.load(output) as saved:
        matrix[saved["IDs"].astype(int)] = saved["data"]
    return Vectors(graph.words, matrix), cost.seconds
