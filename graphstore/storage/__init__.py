"""Reading the catalog and its payloads."""
