"""Random sequences of jobs on a real store, against a model of its sources."""

import random

import pytest
from reference_model import assert_matches_model, clear_store, write_lines

from embedders import merge, remove_source, stack
from ingest import configure

WORDS = ["a", "b", "c", "dé", "e", "f", "g", "h", "ї", "j", "k", "l", "m", "n"]


class StoreModel:
    def __init__(self, store, other, directory, rng):
        self.store, self.other, self.directory, self.rng = store, other, directory, rng
        self.sources = {}
        self.settings = {"min_count": 5, "links": 10}
        self.batch_count = 0

    def generate_texts(self):
        """Generate enough "x y" pairs to train on, some rare words, and duplicate texts."""
        self.batch_count += 1
        weights = [1 / rank for rank in range(1, len(WORDS) + 1)]
        texts = [
            " ".join(self.rng.choices(WORDS, weights, k=self.rng.randint(1, 14)))
            for _ in range(self.rng.randint(0, 3))
        ]
        return [f"{'x y ' * 6}batch{self.batch_count}", *texts, *["a b"] * self.rng.randint(0, 2)]

    def load_source(self, name, texts, **options):
        self.sources[name] = texts
        path = write_lines(self.directory / f"{name}.txt", texts)
        return stack(self.store, path, on_duplicate="count", **options)

    def add_source(self, name):
        self.load_source(f"source{self.batch_count}", self.generate_texts())

    def extend_source(self, name):
        texts = self.sources[name] + self.generate_texts()
        self.rng.shuffle(texts)
        self.load_source(name, texts)

    def reload_source(self, name):
        assert not stack(self.store, self.sources[name], name="again").loaded.changed

    def replace_source(self, name):
        self.load_source(name, self.sources[name][::2] + self.generate_texts(), replace=True)

    def remove_source(self, name):
        remove_source(self.store, name)
        del self.sources[name]

    def merge_store(self, name):
        """Merge a store with one new source and a possibly extended copy of source `name`."""
        clear_store(self.other)
        extended = self.sources[name] + self.rng.choice([[], self.generate_texts()])
        other_sources = {name: extended, f"other{self.batch_count}": self.generate_texts()}
        for other_name, texts in other_sources.items():
            path = write_lines(self.directory / f"{other_name}.txt", texts)
            stack(self.other, path, on_duplicate="count")
            self.sources[other_name] = texts
        merge(self.store, self.other)

    def change_settings(self, name):
        self.settings = {"min_count": self.rng.randint(1, 6), "links": self.rng.randint(1, 4)}
        configure(self.store, **self.settings)
        stack(self.store)


JOBS = [
    StoreModel.add_source,
    StoreModel.extend_source,
    StoreModel.reload_source,
    StoreModel.replace_source,
    StoreModel.remove_source,
    StoreModel.merge_store,
    StoreModel.change_settings,
]


@pytest.mark.parametrize("seed", range(4))
def test_random_job_sequence_matches_model(store, other, tmp_path, seed):
    rng = random.Random(seed)
    model = StoreModel(store, other, tmp_path, rng)
    jobs = [*JOBS, *rng.choices(JOBS, k=3)]
    rng.shuffle(jobs)
    while jobs:
        if model.sources:
            jobs.pop()(model, rng.choice(sorted(model.sources)))
        else:
            model.add_source(None)
        assert_matches_model(store, model.sources, **model.settings)
        if model.sources:
            graph = store.subgraph()
            linked_words = {graph.words[row] for row in graph.adjacency.nonzero()[0]}
            assert linked_words == set(store.vectors().words)
