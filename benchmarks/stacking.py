"""Benchmarks of stacking and merging against a refit and gensim's `build_vocab(update=True)`."""

import time
from statistics import fmean, median

import numpy as np
import orjson
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from xopen import xopen

from benchmarks import baselines
from benchmarks.bench import SEEDS, Bench, print_table
from embedders import stack, stacking
from embedders.methods.spectral import Spectral
from embedders.stacking import SpaceState
from graphstore import Vectors, WordGraph, WordStore
from graphstore.runtime.array_types import Array
from graphstore.vectors import normalize_rows
from ingest.corpus.corpora import read_corpus

_NEW_WORDS_SAMPLED = 2000


def benchmark_stacking(bench: Bench, first: str, second: str) -> None:
    base, top = f"{first} alone", f"{second} alone"
    graphs = {}
    for name, corpus in ((top, second), (base, first)):
        with bench.open_store(name) as store:
            stack(store, bench.get_paths(corpus))
            old, graphs[name] = store.vectors(), store.subgraph()
    with bench.open_store(f"{second} at once") as store:
        seconds = bench.run_command(
            f"{second} at once", "stack", *bench.get_paths(first, second)
        ).seconds
        graph, refit = store.subgraph(), store.vectors()

    # The store's run uses the first seed. The other seeds only affect the score, and need no store.
    refits, updates, merges = [refit], [], []
    for seed in SEEDS[1:]:
        fit = Spectral(seed=seed).fit
        base_state, top_state = (
            SpaceState.from_fit(fit(graphs[name]), graphs[name]) for name in (base, top)
        )
        refits.append(fit(graph))
        updates.append(stacking.update(base_state, graph, lambda _: refits[-1]).vectors)
        merges.append(stacking.merge(base_state, top_state, graph, lambda _: refits[-1]).vectors)
    rows = {"Lexistack, all anew": {"seconds": seconds, **_compute_score(bench, graph, *refits)}}

    def score_update(
        before: Vectors, retrained: Vectors, seconds: float, after: Vectors, *others: Vectors
    ) -> dict[str, float]:
        scores = {"seconds": seconds, **_compute_score(bench, graph, after, *others)}
        scores |= _measure_stability(before, after, retrained)
        return scores | (
            _measure_accuracy(bench, before, after) if first == "20 Newsgroups" else {}
        )

    with bench.open_store(f"{second} stacked", copy_of=base) as store:
        cost = bench.run_command(f"{second} stacked", "stack", *bench.get_paths(second))
        rows["Lexistack `stack`"] = score_update(
            old, refit, cost.seconds, store.vectors(), *updates
        )
    with bench.open_store(f"{second} merged", copy_of=base) as store, bench.open_store(top):
        cost = bench.run_command(f"{second} merged", "merge", bench.scratch / top)
        rows["Lexistack `merge`"] = score_update(old, refit, cost.seconds, store.vectors(), *merges)

    retrained = baselines.run_word2vec(baselines.write_tokenized(bench, first, second))
    model, _ = baselines.train_word2vec(baselines.write_tokenized(bench, first))
    before, text = baselines.extract_vectors(model), str(baselines.write_tokenized(bench, second))
    start = time.perf_counter()
    model.build_vocab(corpus_file=text, update=True)
    model.train(corpus_file=text, total_words=model.corpus_total_words, epochs=model.epochs)
    seconds = time.perf_counter() - start
    rows["gensim CBOW, all anew"] = score_update(
        before, retrained.vectors, retrained.seconds, retrained.vectors
    )
    del rows["gensim CBOW, all anew"]["new words' top 10"]
    rows["gensim CBOW, updated"] = score_update(
        before, retrained.vectors, seconds, baselines.extract_vectors(model)
    )
    print_table(f"{second} on {first}", rows)


def benchmark_small_batch(bench: Bench) -> None:
    """Stack the last 1% of Wikipedia on the remainder, then plant new senses."""
    texts = _read_texts(bench, "Wikipedia")
    ends = np.cumsum([len(text) for text in texts])
    cut = int(np.searchsorted(ends, 0.99 * ends[-1]))
    for name, part in (("most", texts[:cut]), ("batch", texts[cut:])):
        with xopen(bench.scratch / f"{name}.jsonl", "wb") as file:
            file.writelines(orjson.dumps({"text": text}) + b"\n" for text in part)
    with bench.open_store("99%") as store:
        build = bench.run_command("99%", "stack", bench.scratch / "most.jsonl")
        old = store.vectors()
        batch = bench.run_command("99%", "stack", bench.scratch / "batch.jsonl")
        graph, new = store.subgraph(), store.vectors()
        shifts = _measure_new_senses(store, texts)
    refit = Spectral().fit(graph)
    rows = {
        "Building on 99%": {"seconds": build.seconds},
        "Stacking 1%": {"seconds": batch.seconds, "share": batch.seconds / build.seconds}
        | _compute_score(bench, graph, new)
        | _measure_stability(old, new, refit),
        "A refit": _compute_score(bench, graph, refit),
    }
    print_table("Wikipedia", rows)
    print_table("A new use", shifts)


def _measure_new_senses(store: WordStore, texts: list[str]) -> dict[str, dict[str, float]]:
    """Substitute each of 20 words for a donor word in twice as many passages as it had."""
    old, rules = store.vectors(), store.catalog.settings.rules
    rng = np.random.default_rng(0)
    words = rng.choice(old.words[20_000:30_000], 20, replace=False).tolist()
    donors = dict(zip(rng.choice(old.words[2000:4000], 20, replace=False), words, strict=True))
    counts = store.cypher(
        "MATCH (w:Word) WHERE w.text IN $words RETURN w.text, w.count", words=words
    )
    remaining = {row["w.text"]: 2 * row["w.count"] for row in counts}
    passages = []
    for tokens in map(rules.tokenize, texts):
        for index, token in enumerate(tokens):
            if token in donors and remaining[donors[token]]:
                remaining[donors[token]] -= 1
                passages.append(
                    [
                        *tokens[max(0, index - 10) : index],
                        donors[token],
                        *tokens[index + 1 : index + 11],
                    ]
                )
        if not any(remaining.values()):
            break
    stack(store, passages, name="new uses")

    refit = Spectral().fit(store.subgraph())

    def score_donors(vectors: Vectors) -> dict[str, float]:
        neighbors = {word: dict(vectors.neighbors(word)) for word in words}
        return {
            "with the donor in the top 10": sum(d in neighbors[word] for d, word in donors.items()),
            "cosine with the donor": fmean(vectors.similarity(*pair) for pair in donors.items()),
        }

    runs = {"Before": old, "After `stack`": store.vectors(), "A refit": refit}
    return {name: score_donors(vectors) for name, vectors in runs.items()}


def benchmark_chain(bench: Bench) -> None:
    texts = _read_texts(bench, "Wikipedia")
    with bench.open_store("chain") as store:
        for number in range(40):
            batch = texts[len(texts) * number // 40 : len(texts) * (number + 1) // 40]
            stack(store, batch, name=f"batch {number}")
        graph, last = store.subgraph(), store.vectors()
    fits = [Spectral(seed=seed).fit(graph) for seed in SEEDS]
    rows = {"40 batches": bench.compute_scores(graph, last)}
    print_table("Wikipedia", rows | {"One fit": bench.compute_scores(graph, *fits)})


def benchmark_many_sources(bench: Bench) -> None:
    """Stack Ohsumed as 202 sources on an empty store, from Python."""
    texts, seconds = _read_texts(bench, "Ohsumed"), []
    with bench.open_store("many") as store:
        for number in range(202):
            start = time.perf_counter()
            stack(store, texts[number::202], name=f"source {number}")
            seconds.append(time.perf_counter() - start)
    rows = {f"Sources {n - 2} to {n + 2}": median(seconds[n - 3 : n + 2]) for n in (10, 100, 200)}
    print_table("Ohsumed", {name: {"median seconds": value} for name, value in rows.items()})


def _read_texts(bench: Bench, corpus: str) -> list[str]:
    return [str(document.content) for document in read_corpus(bench.get_paths(corpus))]


def _compute_score(bench: Bench, graph: WordGraph, *runs: Vectors) -> dict[str, float]:
    return {"score": bench.compute_scores(graph, *runs)["score"]}


def _measure_stability(old: Vectors, new: Vectors, refit: Vectors) -> dict[str, float]:
    """Measure old words' drift and new words' agreement with `refit`; a missing word scores 0."""
    after = normalize_rows(np.array([new[word] for word in old.words]))
    cosine = float(np.einsum("ij,ij->i", normalize_rows(old.matrix.copy()), after).mean())
    new_words = sorted(set(refit.words) - set(old.words))
    sample = np.random.default_rng(0).permutation(new_words)[:_NEW_WORDS_SAMPLED].tolist()
    present = [word for word in sample if word in new]
    shared = sum(
        len(dict(actual).keys() & dict(expected).keys())
        for actual, expected in zip(new.neighbors(present), refit.neighbors(present), strict=True)
    )
    return {"old words' cosine": cosine, "new words' top 10": shared / (10 * len(sample))}


def _measure_accuracy(bench: Bench, old: Vectors, new: Vectors) -> dict[str, float]:
    """Return the 20 Newsgroups accuracy of a classifier trained on the `old` mean vectors."""
    with xopen(bench.get_paths("20 Newsgroups")[0], "rb") as file:
        labels = [orjson.loads(line)["label"] for line in file]
    lines = (
        baselines.write_tokenized(bench, "20 Newsgroups").read_text(encoding="utf-8").splitlines()
    )
    train, test, train_labels, test_labels = train_test_split(lines, labels, random_state=0)

    def pool_documents(vectors: Vectors, documents: list[str]) -> Array:
        rows = (
            [r for w in line.split() if (r := vectors.row(w)) is not None] for line in documents
        )
        return normalize_rows(np.array([vectors.matrix[indices].sum(axis=0) for indices in rows]))

    model = LogisticRegression(alpha=0.01, max_iter=1000).fit(
        pool_documents(old, train), train_labels
    )
    before, after = (
        fmean(model.predict(pool_documents(v, test)) == test_labels) for v in (old, new)
    )
    return {"accuracy before": 100 * before, "after": 100 * after}
