"""Corpora as streams of documents, from files, URLs or Python values."""
