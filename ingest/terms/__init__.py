"""Detection of multi-word terms."""
