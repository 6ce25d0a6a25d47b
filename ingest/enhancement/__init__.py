"""Links that the database infers from CO_OCCURS. See docs/enhancement.md."""
