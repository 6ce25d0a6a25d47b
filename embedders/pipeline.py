"""From a graph and a lexicon to word vectors, in memory: run a method, then postprocess.

Most methods are fitted on the corpora only, and the lexicon refines their result. A method is
fitted on the lexicon itself if it reads relations, or if there is no text.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from embedders import lexical, stacking
from embedders.postprocess.inflection_smoothing import smooth_inflections
from embedders.postprocess.vocabulary import drop_isolated, find_linked_words, sort_by_count
from embedders.registry import DEFAULT_METHOD, build_config, get_trait, load_embedder
from embedders.stacking.state import SpaceState, gather_rows
from graphstore.catalog import INFLECTIONS, THESIS, TrainingConfig
from graphstore.counts import UNPACKED_LINK_BYTES, Vocabulary, find_indices
from graphstore.errors import InputError, UnavailableError
from graphstore.lexicon import RELATIONS, Lexicon
from graphstore.memory import require_memory
from graphstore.progress import Progress, ignore_progress
from graphstore.text import TextRules
from graphstore.text.frequencies import compute_zipf_frequencies
from graphstore.vectors import Vectors
from graphstore.wordgraph import WordGraph


def fit_vectors(
    graph: WordGraph,
    lexicon: Lexicon | None = None,
    config: TrainingConfig | None = None,
    *,
    rules: TextRules | None = None,
    link_rule: str | None = None,
    progress: Progress = ignore_progress,
) -> Vectors:
    """Return the vectors that a new store would have for the corpora `graph` and the `lexicon`.

    `config` comes from `build_config`; words below its `min_count`, if set, are dropped. The other
    parameters are those of `Pipeline`. The words are sorted by descending count, and then come
    the inferred ones; a word without a link has no vector.
    """
    config = config or build_config()
    if config.min_count and (graph.counts < config.min_count).any():
        graph = graph.select_words(graph.counts >= config.min_count)
    pipeline = Pipeline(graph, lexicon, config, rules, link_rule, progress)
    vectors = pipeline.postprocess_state(pipeline.fit_state()).vectors
    if not vectors:
        raise InputError(
            "No two words reach the minimum count and co-occur. Add text, or lower `min_count=`."
        )
    frequencies = compute_zipf_frequencies(len(vectors), vectors.inferred_words)
    return replace(vectors, rules=rules, frequencies=frequencies)


class PipelineOutput(NamedTuple):
    """A space's final `vectors`, and the `state` that its next update starts from.

    `state` has the leading words of `vectors`, with the same rows unless `is_refined`.
    """

    vectors: Vectors
    state: SpaceState
    is_refined: bool


@dataclass(frozen=True, eq=False)
class Pipeline:
    """The inputs of a space, and the stages that turn them into vectors.

    `graph` has the corpora at the minimum count. `rules` give the language for lemmas.
    `link_rule` is the enhancement rule that produced `graph.inferred`, or None to ignore those
    links. `database` is passed only to a method that `runs_on_server`.
    """

    graph: WordGraph
    lexicon: Lexicon | None
    config: TrainingConfig
    rules: TextRules | None = None
    link_rule: str | None = None
    progress: Progress = ignore_progress
    database: object = None

    @property
    def fits_lexicon(self) -> bool:
        return self.lexicon is not None and is_lexicon_fitted(self.config, has_text(self.graph))

    def fit_state(self, old: SpaceState | None = None) -> SpaceState:
        """Fit from scratch, and rotate the result onto the axes of `old`, if it has vectors."""
        if not (has_text(self.graph) or self.fits_lexicon):
            matrix = np.zeros((0, self.config.settings.get("dimensions", 0)), dtype=np.float32)
            return SpaceState(Vectors([], matrix), np.zeros(0), np.zeros(0), 0.0)
        graph = self.build_training_graph()
        if old and old.vectors:
            return stacking.refit(old, graph, self._run_method, progress=self.progress)
        return SpaceState.from_fit(self._run_method(graph), graph)

    def update_state(self, state: SpaceState) -> SpaceState:
        """Update `state` with the counts that were added since it was fitted."""
        if self.fits_lexicon:
            # An update moves only corpus words, which must stay close to their synonyms.
            if not state.prior.any() and stacking.is_refit_required(state, self.graph):
                return self.fit_state(state)
            rows = find_indices(state.vectors.words, self.graph.words)
            counts = gather_rows(self.graph.counts, rows)
            state = replace(state, seen=np.where(state.seen + state.prior > 0, state.seen, counts))
        return stacking.update(state, self.graph, self._fit_corpora, progress=self.progress)

    def merge_states(self, local: SpaceState, other: SpaceState) -> SpaceState:
        if not local.vectors:
            return other
        return stacking.merge(local, other, self.graph, self._fit_corpora, progress=self.progress)

    def postprocess_state(self, state: SpaceState, old: Vectors | None = None) -> PipelineOutput:
        """Drop the words without a link, sort the others, and refine their vectors.

        This runs for every version, so that dictionaries and inflections can change without a
        refit. Imported words keep their order in `old`, the previous version.
        """
        relations: tuple[str, ...] = RELATIONS
        if self.fits_lexicon and not get_trait(self.config, "reads_relations"):
            relations = tuple(name for name in RELATIONS if name != "ANTONYM")
        linked, related, isolated = find_linked_words(self.graph, self.lexicon, relations)
        fitted = list(dict.fromkeys(linked + related)) if self.fits_lexicon else linked
        words, is_imported = state.vectors.words, state.prior > 0
        order = sort_by_count(words, is_imported, self.graph, old)
        state = state.select_rows(order[((find_indices(words, fitted) >= 0) | is_imported)[order]])
        raw = state.vectors
        refined = self.refine_vectors(raw)
        vectors = drop_isolated(refined, isolated, len(raw))
        inferred_count = len(vectors) - len(raw)
        if self.fits_lexicon:
            inferred_count = int((find_indices(raw.words, self.graph.words) < 0).sum())
        vectors = replace(vectors, inferred_words=inferred_count)
        return PipelineOutput(vectors, state, is_refined=refined is not raw)

    def refine_vectors(self, vectors: Vectors) -> Vectors:
        """Apply the inflection links and the lexicon; return `vectors` itself if neither does."""
        if self.link_rule == INFLECTIONS and vectors:
            self.progress("Smoothing inflections", 0)
            vectors = smooth_inflections(vectors, self.graph)
        if self.lexicon is None or self.fits_lexicon:
            return vectors
        language, seed = (self.rules or TextRules()).language, self.config.settings.get("seed", 0)
        return lexical.refine(
            vectors, self.graph, self.lexicon, language=language, seed=seed, progress=self.progress
        )

    def build_training_graph(self) -> WordGraph:
        graph = self.graph
        if not get_trait(self.config, "streams_graph"):
            require_graph_memory(self.config, graph.pairs.nnz)
            graph = graph.unpack_matrices()
        graph = graph.enhanced() if self.link_rule == THESIS else replace(graph, inferred=None)
        return graph.with_lexicon(self.lexicon) if self.lexicon and self.fits_lexicon else graph

    def _fit_corpora(self, graph: WordGraph) -> Vectors:
        return self._run_method(replace(self, graph=graph).build_training_graph())

    def _run_method(self, graph: WordGraph) -> Vectors:
        name, options = self.config.method, {}
        if get_trait(self.config, "runs_on_server"):
            if self.database is None:
                raise UnavailableError(f"{name} runs in Neo4j. Use `store.train(method={name!r})`.")
            options["database"] = self.database
        vectors = load_embedder(self.config).fit(graph, self.progress, **options)
        return _validate_vectors(vectors, graph, name)


def has_text(graph: WordGraph | Vocabulary) -> bool:
    """Return whether at least two words of `graph` co-occur with any word."""
    return int(np.count_nonzero(graph.strengths)) >= 2


def is_lexicon_fitted(config: TrainingConfig, has_text: bool) -> bool:
    """Return whether the method is fitted on a lexicon, instead of being refined by it."""
    is_only_input = not has_text and get_trait(config, "embeds_lexicon")
    return is_only_input or get_trait(config, "reads_relations")


def require_graph_memory(config: TrainingConfig, link_count: int) -> None:
    """Raise if a method that does not stream the graph cannot hold `link_count` links."""
    require_memory(
        (UNPACKED_LINK_BYTES + get_trait(config, "copied_link_bytes")) * link_count,
        f"{config.method} holds the whole graph, of {link_count:,} links or more, and so",
        f"Use `method={DEFAULT_METHOD!r}`, which streams it, a higher `min_count=` "
        "or fewer `sources=`",
    )


def _validate_vectors(vectors: Any, graph: WordGraph, method: str) -> Vectors:
    """Return the result of a possibly user-defined `method` as float32, in the graph's order."""
    if not isinstance(vectors, Vectors):
        raise InputError(f"The `fit` of {method} must return Vectors, not {type(vectors)}.")
    matrix = np.asarray(vectors.matrix, dtype=np.float32)
    if matrix.ndim != 2 or len(matrix) != len(vectors.words):
        raise InputError(f"{method} gave {len(vectors):,} words a matrix of shape {matrix.shape}.")
    if vectors.words == graph.words:
        return Vectors(graph.words, matrix)
    rows = find_indices(graph.words, vectors.words)
    if rows.min() < 0:
        raise InputError(f"{method} gave no vector for {graph.words[rows.argmin()]!r}.")
    return Vectors(graph.words, matrix[rows])
