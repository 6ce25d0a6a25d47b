"""A gated graph network (Li et al., 2015), on sampled neighbors. See docs/neural.md."""

from dataclasses import dataclass

from embedders.methods.base import NeuralMethod
from embedders.methods.settings import choice, setting
from embedders.methods.spectral import Spectral
from embedders.neural.adjacency import AdjacencyRows, combine_bands
from embedders.neural.devices import TrainingContext
from graphstore.runtime.array_types import Matrix
from graphstore.vectors import MAX_DIMENSIONS


@dataclass(frozen=True, kw_only=True)
class GGNN(NeuralMethod):
    """A GRU learns what each word should take from its neighbors, and from its other forms."""

    hidden: int = setting(128, 1, MAX_DIMENSIONS, "A state's length, if over `dimensions`")
    steps: int = setting(1, 1, 8, "Rounds of propagation")
    neighbors: int = setting(128, 1, 10_000, "Links sampled for each word and step in training")
    start: str = choice("spectral", ("random",), "The initialization of the words' states")
    forms: float = setting(1.0, 0, 10, "The weight of links between the forms of a word")
    noise: float = setting(1.0, 0, 10, "The noise that training adds to a rare word's state")
    temperature: float = setting(0.1, 0.01, 10, "Divides the cosines in a random start's loss")
    epochs: int = setting(3, 0, 10_000, "Passes over the words")
    batch_size: int = setting(512, 2, 16_384, "Words in an update")
    spelling: float = setting(0.8, 0, 10, "How far shared n-grams move rare words afterwards")

    def train_network(self, rows: AdjacencyRows, context: TrainingContext) -> Matrix:
        from embedders.neural.ggnn_model import GatedSettings, GatedTrainer

        settings = GatedSettings(**self.select_settings(GatedSettings))
        trainer = GatedTrainer(rows.graph, combine_bands(rows), settings, *context)
        width = max(self.hidden, self.dimensions)
        if self.start == "random":
            return trainer.denoise_vectors(trainer.pretrain_states(rows.contexts, width))
        spectral = Spectral(dimensions=width, seed=self.seed, spelling=0)
        return trainer.denoise_vectors(spectral.fit(rows.graph, context.progress).matrix)
