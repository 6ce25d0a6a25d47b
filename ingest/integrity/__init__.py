"""Verification of a store against its blocks, and repair of what is derived from them."""

from typing import TYPE_CHECKING

from graphstore.runtime.lazy_imports import build_lazy_getattr

if TYPE_CHECKING:
    from ingest.integrity.check_job import check
    from ingest.integrity.repair_job import repair
    from ingest.integrity.report import Problem, Report

__all__ = ["Problem", "Report", "check", "repair"]

__getattr__ = build_lazy_getattr(
    __name__, {"check_job": ["check"], "repair_job": ["repair"], "report": ["Problem", "Report"]}
)
