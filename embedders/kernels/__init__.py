"""Numerical routines that the embedding methods share."""
