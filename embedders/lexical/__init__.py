"""Refinement of corpus vectors with dictionaries. docs/refinement.md gives the equations."""

from embedders.lexical.refinement import refine

__all__ = ["refine"]
