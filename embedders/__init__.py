"""Embedding methods, and the jobs that train and stack spaces."""

from typing import TYPE_CHECKING

from graphstore.runtime.lazy_imports import build_lazy_getattr

if TYPE_CHECKING:
    from embedders.evaluation.comparing import evaluate_spaces
    from embedders.jobs.blocking import block
    from embedders.jobs.merging import merge
    from embedders.jobs.removal import remove_model, remove_source
    from embedders.jobs.training import stack, train
    from embedders.registry import register_method

__all__ = [
    "block",
    "evaluate_spaces",
    "merge",
    "register_method",
    "remove_model",
    "remove_source",
    "stack",
    "train",
]

__getattr__ = build_lazy_getattr(
    __name__,
    {
        "evaluation.comparing": ["evaluate_spaces"],
        "jobs.blocking": ["block"],
        "jobs.merging": ["merge"],
        "jobs.removal": ["remove_model", "remove_source"],
        "jobs.training": ["stack", "train"],
        "registry": ["register_method"],
    },
)
