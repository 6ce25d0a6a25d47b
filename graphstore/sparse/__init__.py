"""Sparse matrices: encoding, chunked reading and summation."""
