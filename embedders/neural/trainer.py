"""The training loop."""

import math
from collections.abc import Iterable
from typing import Any

from torch import Tensor, optim

from graphstore.errors import InputError
from graphstore.progress import Progress, report_loss

_WARMUP_STEPS = 5
_ADAM_BETAS = (0.9, 0.99)
_LOSS_SMOOTHING = 0.1


def minimize_loss(
    losses: Iterable[Tensor], groups: list[Any], *, updates: int, stage: str, progress: Progress
) -> None:
    """Take one Adam step on the parameter `groups` for each of `updates` lazily computed `losses`.

    The learning rate warms up, stays constant until the midpoint, and then decays linearly to 0.
    """
    if not updates:
        return
    optimizer = optim.Adam(groups, betas=_ADAM_BETAS, fused=True)
    schedule = optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / _WARMUP_STEPS, 1, 2 * (1 - step / updates))
    )
    mean_loss = 0.0
    for step, loss in enumerate(losses, start=1):
        mean_loss += (loss.item() - mean_loss) * max(1 / step, _LOSS_SMOOTHING)
        if not math.isfinite(mean_loss):
            raise InputError(f"The loss became {mean_loss} at update {step}. Lower learning_rate.")
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        report_loss(progress, stage, mean_loss, step, updates)
