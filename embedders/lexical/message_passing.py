"""Message passing over a dictionary's links."""

import numpy as np
from scipy.sparse import csr_array

from embedders.kernels.linalg import multiply_sparse
from graphstore.progress import Progress
from graphstore.runtime.array_types import Floats, Matrix
from graphstore.runtime.threads import map_threads
from graphstore.vectors import normalize_rows

_ROUNDS = 6
_MESSAGE_WEIGHT = 6.0
# Without this term, two entries linked only to each other would oscillate.
_STATE_WEIGHT = 1.0
_WHITENING_POWER = 0.4
# Whitening takes effect from this many messages per dimension, so it skips a short list.
_WHITENING_PRIOR = 20.0
_ROWS_PER_TASK = 2048


def pass_messages(weights: csr_array, anchors: Matrix, progress: Progress) -> tuple[Matrix, Matrix]:
    """Return each entry's final state and last message, which is zero if it has no outgoing link.

    One round: message = whiten(weights · state); state ← unit(anchor + a · state + b · message).
    """
    state, messages = anchors.copy(), np.zeros_like(anchors)
    receivers = int(np.count_nonzero(np.diff(weights.indptr)))

    def update_states(start: int) -> None:
        rows = slice(start, start + _ROWS_PER_TASK)
        messages[rows] = messages[rows] @ whitening
        total = anchors[rows] + _STATE_WEIGHT * state[rows] + _MESSAGE_WEIGHT * messages[rows]
        state[rows] = normalize_rows(total)

    for iteration in range(_ROUNDS):
        progress("Refining", iteration, _ROUNDS)
        messages.fill(0)
        multiply_sparse(weights, state, add_to=messages)
        whitening = _compute_whitening((messages.T @ messages).astype(np.float64), receivers)
        map_threads(update_states, range(0, len(state), _ROWS_PER_TASK))
    progress("Refining", _ROUNDS, _ROUNDS)
    return state, messages


def _compute_whitening(moments: Floats, sample_count: int) -> Matrix:
    """Return the symmetric matrix that damps the messages' dominant directions, at equal power.

    Averaging amplifies components that large parts of a dictionary share, which would otherwise
    dominate the topics that the corpus provides.
    """
    powers, directions = np.linalg.eigh(moments)
    powers = np.maximum(powers, 0)
    if not powers.any():
        return np.eye(len(powers), dtype=np.float32)
    smoothed = sample_count * powers / powers.mean() + _WHITENING_PRIOR * len(powers)
    gains = smoothed**-_WHITENING_POWER
    gains *= np.sqrt(powers.sum() / (powers * gains**2).sum())
    return ((directions * gains) @ directions.T).astype(np.float32)
