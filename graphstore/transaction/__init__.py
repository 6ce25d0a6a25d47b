"""Changing a store: a draft catalog, its commit, and the graph that is derived from it."""
