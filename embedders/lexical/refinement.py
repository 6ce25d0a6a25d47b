"""Move corpus vectors along dictionary relations, and infer out-of-vocabulary entries."""

from itertools import compress

import numpy as np
from scipy.sparse import csr_array, diags_array
from threadpoolctl import threadpool_limits

from embedders.kernels.linalg import multiply_sparse
from embedders.lexical.edge_weights import compute_edge_weights
from embedders.lexical.lemma_mapping import compute_memberships
from embedders.lexical.message_passing import pass_messages
from embedders.lexical.normalization import Normalization
from embedders.lexical.oov_vectors import compute_phrase_weights, hash_to_vectors
from graphstore.counts import find_indices
from graphstore.lexicon import Lexicon
from graphstore.progress import Progress, ignore_progress, report_warning
from graphstore.runtime.array_types import Floats, Matrix
from graphstore.vectors import Vectors, normalize_rows
from graphstore.wordgraph import WordGraph

# The weight of a full message, relative to the word's own vector.
_MESSAGE_WEIGHT = 1.3
# The weights of an out-of-vocabulary entry's anchor terms; a corpus entry's anchor has norm 1.
_HASH_WEIGHT = 0.05
_PHRASE_WEIGHT = 0.5
_FINAL_PHRASE_WEIGHT = 0.7
# The assumed count of a word that has a vector but is not in the graph, such as an imported one.
_UNKNOWN_COUNT = 20.0
_LOW_TRUST = 0.5


def refine(
    corpus: Vectors,
    graph: WordGraph,
    lexicon: Lexicon,
    *,
    language: str,
    seed: int = 0,
    progress: Progress = ignore_progress,
) -> Vectors:
    """Return the refined vectors of `corpus.words`, followed by the lexicon's other words.

    `corpus` is fitted on the corpora alone, by any method, and may be empty, of shape (0, d).
    `graph` provides word counts. Refinement preserves norms, and the vector of a word with no
    outgoing link is bit-identical. A zero vector is treated as missing and inferred. The result is
    deterministic and independent of the thread count.
    """
    added = find_indices(lexicon.words, corpus.words) < 0
    words = [*corpus.words, *compress(lexicon.words, added)]
    counts = np.zeros(len(words))
    corpus_counts = np.append(graph.counts, _UNKNOWN_COUNT)[find_indices(corpus.words, graph.words)]
    counts[: len(corpus)] = np.maximum(corpus_counts, 1)
    parts = compute_phrase_weights(lexicon.words, words, counts)

    normalization = Normalization.from_vectors(corpus)
    members = compute_memberships(corpus.words, normalization.unit, lexicon.words, language)
    matched = np.flatnonzero(np.diff(members.indptr))
    with threadpool_limits(1, user_api="blas"):
        entries, shifts = _solve_entries(
            lexicon,
            members[matched],
            normalization.unit[matched],
            counts[matched],
            phrases=multiply_sparse(parts[:, : len(corpus)], normalization.unit),
            seed=seed,
            progress=progress,
        )

    matrix = np.empty((len(words), corpus.matrix.shape[1]), dtype=np.float32)
    matrix[: len(corpus)], matrix[len(corpus) :] = normalization.unit, entries[added]
    moved = shifts.any(axis=1)
    rows = matched[moved]
    matrix[rows] = normalize_rows(matrix[rows] + shifts[moved])
    refined = normalization.restore_rows(matrix[rows], rows)
    phrases = normalize_rows(multiply_sparse(parts[added], matrix))
    matrix[len(corpus) :] += _FINAL_PHRASE_WEIGHT * phrases
    del phrases
    matrix[len(corpus) :] = normalization.scale_new_rows(matrix[len(corpus) :])
    matrix[: len(corpus)] = corpus.matrix
    matrix[rows] = refined

    zero_rows = np.flatnonzero(~matrix.any(axis=1))
    directions = hash_to_vectors([words[row] for row in zero_rows], matrix.shape[1], seed)
    entry_ids = find_indices([words[row] for row in zero_rows], lexicon.words)
    is_entry = entry_ids >= 0
    directions[is_entry] = _HASH_WEIGHT * directions[is_entry] + entries[entry_ids[is_entry]]
    matrix[zero_rows] = normalization.scale_new_rows(directions)
    frequencies = corpus.frequencies
    if frequencies is not None:
        frequencies = np.pad(frequencies, (0, len(words) - len(corpus)))
    return Vectors(words, matrix, corpus.rules, frequencies=frequencies)


def _solve_entries(
    lexicon: Lexicon,
    members: csr_array,
    unit: Matrix,
    counts: Floats,
    *,
    phrases: Matrix,
    seed: int,
    progress: Progress,
) -> tuple[Matrix, Matrix]:
    """Return each entry's unit vector, and the shift of each corpus word in `members`."""
    forms = csr_array(members.T @ diags_array(np.sqrt(counts)), dtype=np.float32)
    anchors = normalize_rows(multiply_sparse(forms, unit))
    entry_counts = members.T @ counts
    weights, trust = compute_edge_weights(lexicon, anchors, entry_counts)
    if trust < _LOW_TRUST:
        report_warning(
            progress,
            "In the corpus, the dictionaries' linked words are barely more similar than random "
            f"pairs, so refinement runs at {trust:.0%} of the usual strength. Check that the "
            "dictionaries match the corpus's language and were parsed as intended.",
        )
    in_corpus, is_oov = entry_counts > 0, entry_counts <= 0
    hashes = hash_to_vectors(list(compress(lexicon.words, is_oov)), anchors.shape[1], seed)
    anchors[is_oov] = _PHRASE_WEIGHT * normalize_rows(phrases[is_oov]) + _HASH_WEIGHT * hashes
    del phrases, hashes
    state, messages = pass_messages(weights, anchors, progress)
    messages *= _MESSAGE_WEIGHT * trust
    state[in_corpus] = normalize_rows(anchors[in_corpus] + messages[in_corpus])
    return state, multiply_sparse(members, messages)
