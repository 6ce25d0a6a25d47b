"""Evaluation of word vectors: benchmarks, probes, held-out links and baselines."""
