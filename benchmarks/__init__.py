"""Benchmarks of Lexistack against baselines, on real data. Run `python -m benchmarks --help`."""
