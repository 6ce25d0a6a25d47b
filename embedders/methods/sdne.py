"""Structural Deep Network Embedding (Wang, Cui and Zhu, 2016). See docs/neural.md."""

from dataclasses import dataclass

from embedders.kernels.linalg import compute_principal_axes
from embedders.methods.base import NeuralMethod
from embedders.methods.settings import choice, setting
from embedders.neural.adjacency import AdjacencyRows
from embedders.neural.devices import TrainingContext
from embedders.postprocess import whitening
from graphstore.runtime.array_types import Matrix
from graphstore.vectors import MAX_DIMENSIONS, compute_row_norms

_WHITENING_POWER = 0.5
# A code with a lower norm is rounding error: it is zeroed, and diffusion embeds the word.
_MIN_CODE_NORM = 0.05


@dataclass(frozen=True, kw_only=True)
class SDNE(NeuralMethod):
    """An autoencoder of adjacency rows, whose codes are also drawn together along the links."""

    hidden: int = setting(128, 1, MAX_DIMENSIONS, "The hidden layers' width, if over the code's")
    alpha: float = setting(0.5, 0, 1000, "The weight of the Laplacian term")
    beta: float = setting(3.0, 1, 1000, "The factor on the error of a non-zero entry")
    nu: float = setting(1e-5, 0, 1, "The weight of the penalty on large weights")
    start: str = choice("spectral", ("random",), "The initialization of the first layer")
    epochs: int = setting(6, 0, 10_000, "Passes over the rows")
    batch_size: int = setting(0, 0, 1_000_000, "Rows in an update; 0 derives it from the graph")
    spelling: float = setting(1.4, 0, 10, "How far shared n-grams move rare words afterwards")

    def train_network(self, rows: AdjacencyRows, context: TrainingContext) -> Matrix:
        """Return the codes on their principal axes, with the minor axes weighted up."""
        from embedders.neural.autoencoder import AutoencoderSettings, train_autoencoder

        settings = AutoencoderSettings(**self.select_settings(AutoencoderSettings))
        codes = train_autoencoder(rows, settings, context)
        codes[compute_row_norms(codes) < _MIN_CODE_NORM] = 0
        weights = whitening.compute_word_weights(rows.graph)
        directions, values = compute_principal_axes(codes * weights[:, None])
        power = _WHITENING_POWER * whitening.compute_sample_ratio(*codes.shape)
        return codes @ (directions * whitening.compute_whitening(values, power))
