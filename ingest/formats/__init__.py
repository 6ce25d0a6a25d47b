"""Streaming readers of file formats."""
