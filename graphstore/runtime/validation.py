"""Validation of the arguments that callers pass."""

from typing import Any

from graphstore.errors import InputError


def require_integer(name: str, value: Any, low: int, high: int = 2**31 - 1) -> int:
    if not hasattr(value, "__index__") or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}.")
    return int(value)
