"""API routes for look-ups in a space. GET takes one word, and POST many."""

from typing import Any

from fastapi import APIRouter, Response

from graphstore.explorer import schemas, snippets
from graphstore.explorer.responses import build_response
from graphstore.explorer.schemas import FromUrl, StoreDependency
from graphstore.store import WordStore
from graphstore.vectors import Vectors

router = APIRouter()


@router.get("/vector")
def get_vector(store: StoreDependency, query: FromUrl[schemas.VectorQuery]) -> Response:
    """Return a word's vector."""
    vectors = _load_vectors(store, query)
    word_vector = vectors.vector(query.word, guess=query.guess)
    return build_response(_describe_word(vectors, query.word) | {"vector": word_vector})


@router.post("/vector")
def get_vector_batch(store: StoreDependency, query: schemas.VectorBatchQuery) -> Response:
    """Return a vector for each word, or null for an unknown word."""
    vectors = _load_vectors(store, query)
    batch = [None if row is None else vectors.matrix[row] for row in map(vectors.row, query.words)]
    return build_response({"vectors": batch})


@router.get("/neighbors")
def get_neighbors(store: StoreDependency, query: FromUrl[schemas.NeighborsQuery]) -> Response:
    """Return a word's k nearest neighbors among the words that pass the filters."""
    results = store.neighbors(query.word, **query.model_dump(exclude={"word"}))
    stored = _describe_word(_load_vectors(store, query), query.word)
    query.word = stored["word"]
    recipe = snippets.describe_neighbors(store.catalog, query)
    return build_response(stored | {"neighbors": results, "recipe": recipe})


@router.post("/neighbors")
def get_neighbors_batch(store: StoreDependency, query: schemas.NeighborsBatchQuery) -> Response:
    """Return the k nearest neighbors of each word or vector, or null for an unknown word."""
    options = query.model_dump(exclude={"words", "vectors"})
    if query.words is None:
        return build_response({"neighbors": store.neighbors(query.vectors or [], **options)})
    known_words = list(filter(_load_vectors(store, query).__contains__, query.words))
    results = dict(zip(known_words, store.neighbors(known_words, **options), strict=True))
    return build_response({"neighbors": list(map(results.get, query.words))})


@router.get("/similarity")
def get_similarity(store: StoreDependency, query: FromUrl[schemas.SimilarityQuery]) -> Response:
    """Return the cosine of two words."""
    cosine = _load_vectors(store, query).similarity(query.first, query.second, guess=query.guess)
    return build_response({"similarity": cosine})


@router.post("/similarity")
def get_similarity_batch(store: StoreDependency, query: schemas.SimilarityBatchQuery) -> Response:
    """Return the cosine of each pair, or null if a word is unknown."""
    vectors = _load_vectors(store, query)
    cosines = [
        vectors.similarity(first, second) if first in vectors and second in vectors else None
        for first, second in query.pairs
    ]
    return build_response({"similarities": cosines})


@router.get("/analogy")
def solve_analogy(store: StoreDependency, query: FromUrl[schemas.AnalogyQuery]) -> Response:
    """Return the words that are to `c` as `b` is to `a`."""
    vectors = _load_vectors(store, query)
    results = vectors.analogy(query.a, query.b, query.c, query.k, guess=query.guess)
    return build_response({"neighbors": results})


def _load_vectors(store: WordStore, query: schemas.VersionQuery) -> Vectors:
    return store.vectors(query.space, version=query.version)


def _describe_word(vectors: Vectors, word: str) -> dict[str, Any]:
    row = vectors.row(word)
    return {
        "word": word if row is None else vectors.words[row],
        "guessed": row is None,
        "inferred": row is not None and row >= len(vectors) - vectors.inferred_words,
    }
