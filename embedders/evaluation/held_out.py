"""Evaluation without a benchmark: hold out links, refit, and rank the held-out links."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.stats import rankdata

from embedders.evaluation.holdout_refit import HoldoutRefitter, Pair
from embedders.evaluation.intervals import Measurement, Score, Statistic, make_ratio
from embedders.evaluation.lineup import Lineup, index_words
from embedders.evaluation.links import FixedModel, Split, hold_out, rank_links
from graphstore.catalog import Catalog, Version
from graphstore.counts import find_indices, reindex_matrix
from graphstore.errors import InputError, StoreError
from graphstore.progress import Progress, report_warning
from graphstore.store import WordStore
from graphstore.text import TextRules
from graphstore.transaction.fingerprints import get_enhancement
from graphstore.transaction.link_selection import select_graph_links
from graphstore.vectors import Vectors, normalize_rows
from graphstore.wordgraph import WordGraph

KIND = "held out"
FREQUENCY = "frequency alone"

_COOCCURRENCE, _LINKS_PER_WORD = "CO_OCCURS", 10
_METRICS = {"MRR": "mrr", "hits@10": "hits_at_10", "AUC": "auc"}
# Intervals are bootstrapped over this many batches of the held-out links.
_BATCH_COUNT = 20


def evaluate_held_out(
    store: WordStore,
    spaces: Mapping[str, Version],
    lineup: Lineup,
    catalog: Catalog,
    *,
    seed: int,
    progress: Progress,
) -> list[Score]:
    """Score the stored spaces and baselines of `lineup` on held-out links.

    Baselines and imported spaces cannot be refitted, so they are scored on dictionary pairs only.
    """
    refitter, rules = HoldoutRefitter(store, catalog, progress), catalog.settings.rules
    trained = {name: version for name, version in spaces.items() if not version.config.is_imported}
    words = sorted(set(lineup.words).intersection(*map(refitter.list_words, trained.values())))
    if any(get_enhancement(catalog, version.config) for version in trained.values()):
        progress("The refits exclude inferred links, which would leak the held-out ones.")
    links = pairs = None
    if trained and (corpus := refitter.read_graph(next(iter(trained.values())).config)):
        links = _split_links(words, _select_strong_links(corpus, words), seed, progress)
        counts = corpus.counts[find_indices(words, corpus.words)]
        del corpus
    if lexicon := refitter.graphs.read_lexicon(catalog, None):
        pairs = _split_links(words, lexicon.reindex_words(words).relations, seed, progress)
    if not (links or pairs):
        raise StoreError(
            "There are no links to hold out. Load more text or a dictionary, or name a benchmark."
        )
    refitter.hold_out(_list_hidden_pairs(links), _list_hidden_pairs(pairs))

    make_model = partial(_make_cosine_model, words=words, rules=rules)
    cosine_models: dict[str, FixedModel] = {}
    relation_models: dict[str, dict[str, FixedModel]] = defaultdict(dict)
    for name, unit in lineup.units.items():
        if name not in spaces:
            cosine_models[name] = make_model(Vectors(list(lineup.words), unit))
            continue
        progress(f"Refitting space {name!r} in memory, without the held-out links.")
        refit = refitter.refit_version(spaces[name])
        cosine_models[name] = make_model(refit.vectors)
        if refit.unrefined:
            cosine_models[f"{name} without dictionaries"] = make_model(refit.unrefined)
        if refit.model:
            rows = find_indices(words, refit.vectors.words)
            for relation in refit.relations:
                heads, tails = refit.model.project_endpoints(relation)
                model = FixedModel(heads[rows], tails[rows], refit.model.norm)
                relation_models[relation][f"{name} by its relations"] = model

    scores: list[Score] = []
    if links:
        models = {name: cosine_models[name] for name in trained}
        models[FREQUENCY] = _make_frequency_model(counts, counts)
        scores += _score_models(links, _COOCCURRENCE, models, seed, progress)
    if pairs:
        for relation in pairs.hidden:
            # A cosine measures similarity, so it cannot predict antonyms.
            if relation == "ANTONYM" and not relation_models[relation]:
                continue
            remaining = pairs.rest.relations[relation] > 0
            models = cosine_models | relation_models[relation]
            models[FREQUENCY] = _make_frequency_model(remaining.sum(axis=1), remaining.sum(axis=0))
            scores += _score_models(pairs, relation, models, seed, progress)
    return scores


def _select_strong_links(corpus: WordGraph, words: list[str]) -> dict[str, csr_array]:
    """Select links by the store's rule for CO_OCCURS relationships."""
    strong = select_graph_links(corpus, _LINKS_PER_WORD).astype(bool)
    indices = find_indices(corpus.words, words)
    symmetric, shape = (strong + strong.T).astype(np.float32), (len(words), len(words))
    return {_COOCCURRENCE: reindex_matrix(symmetric, indices, indices, shape)}


def _split_links(
    words: list[str], relations: dict[str, csr_array], seed: int, progress: Progress
) -> Split | None:
    empty, zeros = csr_array((len(words), len(words))), np.zeros(len(words))
    try:
        return hold_out(WordGraph(words, zeros, zeros, empty, empty, relations), seed=seed)
    except InputError:
        source = "corpora" if _COOCCURRENCE in relations else "dictionaries"
        report_warning(progress, f"The {source} have too few links to hold any out.")
        return None


def _list_hidden_pairs(split: Split | None) -> list[Pair]:
    if split is None:
        return []
    words = split.whole.words
    return [(words[a], words[b]) for links in split.hidden.values() for a, b in links.tolist()]


def _make_cosine_model(vectors: Vectors, words: list[str], rules: TextRules) -> FixedModel:
    rows = find_indices(words, vectors.words)
    if (rows < 0).any():
        rows = np.array([*map(index_words(vectors, rules, True).__getitem__, words)])
    unit = normalize_rows(vectors.matrix[rows])
    return FixedModel(unit, unit)


def _make_frequency_model(head_counts: ArrayLike, tail_counts: ArrayLike) -> FixedModel:
    """Rank frequent words first for any query: the distance is the sum of two frequency ranks."""
    ranks = rankdata(-np.array([head_counts, tail_counts]), axis=1)
    heads, tails = np.zeros((2, ranks.shape[1], 2), dtype=np.float32)
    heads[:, 0], tails[:, 1] = ranks
    return FixedModel(heads, tails, norm=1)


def _score_models(
    split: Split, relation: str, models: Mapping[str, FixedModel], seed: int, progress: Progress
) -> Iterator[Score]:
    test = "strong links" if relation == _COOCCURRENCE else f"{relation.lower()} pairs"
    hidden, all_links = split.hidden[relation], split.whole.relations[relation]
    shuffled = np.random.default_rng(seed).permutation(hidden)
    batches = np.array_split(shuffled, min(_BATCH_COUNT, len(hidden)))
    splits = [split._replace(hidden={relation: batch}) for batch in batches]
    units, sizes = np.arange(len(batches)), np.array([len(batch) for batch in batches])
    statistics: dict[str, dict[str, Statistic]] = defaultdict(dict)
    for index, (name, model) in enumerate(models.items()):
        progress(f"Ranking {test}", index, len(models))
        means = [rank_links(model, batch_split).overall for batch_split in splits]
        for metric, field in _METRICS.items():
            totals = sizes * [getattr(mean, field) for mean in means]
            statistics[metric][name] = make_ratio(units, totals, sizes)
    total = (all_links + all_links.T).nnz // 2
    for metric, by_system in statistics.items():
        measurement = Measurement(metric, len(hidden), total, len(units), by_system)
        yield from measurement.compute_scores(test, KIND, seed=seed)
