"""A graph as typed edges, and as the objects of other graph libraries."""
