"""Incremental updates of a space that preserve its axes."""

from embedders.stacking.state import Fit, SpaceState
from embedders.stacking.updates import is_refit_required, merge, refit, update

__all__ = ["Fit", "SpaceState", "is_refit_required", "merge", "refit", "update"]
