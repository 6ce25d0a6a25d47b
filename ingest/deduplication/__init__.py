"""Recognizing the documents and files that a store already has."""
