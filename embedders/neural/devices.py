"""PyTorch device selection and thread count. Importing this module does not import PyTorch."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from graphstore.errors import InputError, UnavailableError
from graphstore.progress import Progress
from graphstore.runtime.extras import require_extra
from graphstore.runtime.threads import get_thread_count

if TYPE_CHECKING:
    import torch


class TrainingContext(NamedTuple):
    device: "torch.device"
    rng: np.random.Generator
    progress: Progress


def parse_device_name(name: str) -> str:
    """Validate `name` and return it in lower case: `auto`, `cpu`, `mps`, `cuda` or `cuda:N`."""
    normalized = str(name).strip().lower()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9][0-9]*))?", normalized):
        raise InputError(f"device is {name!r}; choose from auto, cpu, cuda, cuda:N, mps.")
    return normalized


def select_device(name: str = "auto") -> "torch.device":
    """Return the device `name`. `auto` prefers CUDA, then Apple's MPS, then the CPU."""
    name = parse_device_name(name)
    with require_extra("neural"):
        import torch

    if name == "cpu":
        return torch.device(name)
    gpu_count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    available = [f"cuda:{index}" for index in range(gpu_count)]
    available += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if name == "auto":
        name = "cuda" if gpu_count else available[0]
    elif name not in available and not (name == "cuda" and gpu_count):
        raise UnavailableError(
            f"PyTorch {torch.__version__} finds no device {name!r}. Choose from "
            f"{', '.join(['auto', *available])}, or install a PyTorch and a driver for that GPU."
        )
    return torch.device(name)


@contextmanager
def use_device(name: str) -> Iterator["torch.device"]:
    """Yield the device `name` with PyTorch's thread count set; restore that count on exit."""
    device = select_device(name)
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(get_thread_count())
    try:
        # The caller may have disabled gradients.
        with torch.inference_mode(False), torch.enable_grad():
            yield device
    finally:
        torch.set_num_threads(threads)
