"""`lexistack.fit` from raw strings, against gensim's CBOW from tokens. No database is used."""

import time
from statistics import median

import lexistack
from benchmarks import baselines
from benchmarks.bench import SEEDS, Bench, print_table
from ingest.corpus.corpora import read_corpus
from ingest.counting import count_graph

_WARM_UP_DOCUMENTS = 1000


def run_benchmark(bench: Bench, corpus: str = "20 Newsgroups") -> None:
    """Run the two alternately, once per seed. Print the median times and the mean scores."""
    texts = [document.content for document in read_corpus(bench.get_paths(corpus))]
    token_file = baselines.write_tokenized(bench, corpus)
    lexistack.fit(texts[:_WARM_UP_DOCUMENTS])
    fits, baseline_fits = [], []
    for seed in SEEDS:
        start = time.perf_counter()
        vectors = lexistack.fit(texts, seed=seed)
        fits.append((vectors, time.perf_counter() - start))
        model, seconds = baselines.train_word2vec(token_file)
        baseline_fits.append((baselines.extract_vectors(model), seconds))
    graph, rows = count_graph(texts), {}
    for name, results in (("`lexistack.fit`", fits), ("gensim CBOW", baseline_fits)):
        runs, times = zip(*results, strict=True)
        ratio = median(times) / median(seconds for _, seconds in fits)
        timings = {"seconds": median(times), "min": min(times), "max": max(times), "ratio": ratio}
        rows[name] = timings | bench.compute_scores(graph, *runs)
    print_table(f"{corpus}, in memory", rows)
