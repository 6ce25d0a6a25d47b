"""Readers of thesauri, wordnets and synonym lists."""

from ingest.dictionaries.builder import ParsedDictionary
from ingest.dictionaries.registry import FORMATS, read_dictionary

__all__ = ["FORMATS", "ParsedDictionary", "read_dictionary"]
