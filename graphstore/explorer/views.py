"""API routes for the store, search, graph, map, explain and compare views."""

from fastapi import APIRouter, Request, Response

from graphstore.explorer import schemas, snippets
from graphstore.explorer.links import read_link_graph
from graphstore.explorer.maps import map_neighbors, map_space
from graphstore.explorer.responses import build_response, build_view
from graphstore.explorer.schemas import FromUrl, StoreDependency
from graphstore.explorer.search import load_word_index
from graphstore.overview import store_overview

router = APIRouter()


@router.get("/store")
def get_overview(request: Request, store: StoreDependency) -> Response:
    """Return the settings, sources and spaces, and the current warm-up task."""
    status = {"preparing": request.app.state.warmer.task, "recipe": snippets.describe_store()}
    return build_response(store_overview(store) | status)


@router.get("/search")
def search_words(store: StoreDependency, query: FromUrl[schemas.SearchQuery]) -> Response:
    """Return words by prefix, or else by similar spelling. An empty text returns examples."""
    index, text = load_word_index(store), query.text.strip()
    matches = index.find_matches(text, query.k) if text else index.sample_examples(query.k)
    return build_response({"words": matches})


@router.get("/links")
def get_links(store: StoreDependency, query: FromUrl[schemas.LinksQuery]) -> Response:
    """Return each word's k strongest links per relation, and all links among those words."""
    graph = read_link_graph(store, query.word, types=query.types, k=query.k)
    return build_response(graph._asdict() | {"recipe": snippets.describe_links(graph, query)})


@router.get("/map")
def get_map(store: StoreDependency, query: FromUrl[schemas.MapQuery]) -> Response:
    """Return a 2-D map of a space's most frequent words, or of a word and its neighbors."""
    if query.word is None:
        word_map = map_space(store, space=query.space)
    else:
        word_map = map_neighbors(store, query.word, space=query.space)
    return build_response(word_map._asdict() | {"recipe": snippets.describe_map(word_map, query)})


@router.get("/explain")
def explain_pair(
    request: Request, store: StoreDependency, query: FromUrl[schemas.ExplainQuery]
) -> Response:
    """Return the evidence for the similarity of two words."""
    result = store.explain(query.first, query.second, space=query.space, k=query.k)
    return build_view(request, result, snippets.describe_explanation(result, query.k))


@router.get("/compare")
def compare_sources(
    request: Request, store: StoreDependency, query: FromUrl[schemas.CompareQuery]
) -> Response:
    """Return the words whose use differs most between two sources, or the given words' shifts."""
    comparison = store.compare(query.first, query.second, **query.options)
    return build_view(request, comparison, snippets.describe_comparison(query))
