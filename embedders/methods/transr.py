"""TransR (Lin et al., 2015): each relation translates words within its own vector space."""

from dataclasses import dataclass, replace

import numpy as np

from embedders.kernels.simd import allocate_aligned
from embedders.kernels.translational_model import LINEAR, TranslationalModel
from embedders.methods.settings import setting
from embedders.methods.transe import TrainingRun, TransE
from graphstore.vectors import MAX_DIMENSIONS


@dataclass(frozen=True, kw_only=True)
class TransR(TransE):
    """As TransE, from whose result it starts, but each relation projects words by a matrix."""

    epochs: int = setting(5, 1, 100_000, "Passes over the links, after those of TransE")
    learning_rate: float = setting(0.03, 0.00001, 1, "The first step size after TransE")
    transe_epochs: int = setting(40, 0, 100_000, "Passes of TransE that give the start")
    relation_dimensions: int = setting(
        0, 0, MAX_DIMENSIONS, "The size of a relation's space; 0 is that of the words'"
    )

    def _prepare_model(self, model: TranslationalModel, run: TrainingRun) -> TranslationalModel:
        if self.transe_epochs:
            start = replace(self, epochs=self.transe_epochs, learning_rate=TransE.learning_rate)
            start._run_epochs(model, run, "Starting as TransE")
        count, size = len(model.relations), self.relation_dimensions or self.dimensions
        identity = np.eye(size, self.dimensions, dtype=np.float32)
        shifts = allocate_aligned(count, size)
        maps = allocate_aligned(count * size, self.dimensions)
        shifts[:, :size] = model.shifts[:, : self.dimensions] @ identity.T
        maps[:, : self.dimensions] = np.tile(identity, (count, 1))
        return model._replace(shifts=shifts, maps=maps, projection=LINEAR)
