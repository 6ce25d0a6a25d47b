"""TransH (Wang et al., 2014): each relation translates words within its own hyperplane."""

from dataclasses import dataclass

from embedders.kernels.translational_model import HYPERPLANE, TranslationalModel
from embedders.methods.transe import TrainingRun, TransE
from graphstore.vectors import normalize_rows


@dataclass(frozen=True, kw_only=True)
class TransH(TransE):
    """As TransE, but each relation ignores one direction, along which its words may differ."""

    def _prepare_model(self, model: TranslationalModel, run: TrainingRun) -> TranslationalModel:
        normals = run.rng.standard_normal((len(model.relations), self.dimensions))
        model.maps[:, : self.dimensions] = normalize_rows(normals)
        return model._replace(projection=HYPERPLANE)
