"""Nearest-neighbor search over vectors, and fuzzy matching of words."""
