"""Evidence for the similarity of two words, and semantic shifts between two sources."""
