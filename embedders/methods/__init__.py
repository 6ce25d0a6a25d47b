"""Embedding methods: one file each, with a settings dataclass whose `fit` embeds a graph."""
