"""Corpus counting on a Dask cluster, with the same result as a local run (docs/clusters.md)."""

from graphstore.runtime.extras import require_extra

with require_extra("distributed"):
    from ingest.cluster.count_pass import count_files, count_texts
    from ingest.cluster.session import open_session

__all__ = ["count_files", "count_texts", "open_session"]
