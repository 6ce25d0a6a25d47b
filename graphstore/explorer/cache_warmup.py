"""Background warm-up of the views' caches, at the start and after each catalog change."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import combinations, islice
from typing import Self

from graphstore.catalog import DEFAULT_SPACE, Catalog
from graphstore.errors import LexistackError
from graphstore.evidence import explaining
from graphstore.explorer.links import read_link_graph
from graphstore.explorer.maps import map_space
from graphstore.explorer.schemas import LinksQuery
from graphstore.explorer.search import load_word_index
from graphstore.store import WordStore

_POLL_SECONDS = 1.0
# Limits on CPU time and memory. Other views are computed on their first request.
_MAX_SPACES = 3
_MAX_COMPARISONS = 1


class CacheWarmer:
    """A thread that fills the caches. `task` names the current task, or is None."""

    def __init__(self, store: WordStore) -> None:
        self.task: str | None = "the store"
        self._store = store
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._poll_catalog, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopped.set()
        # The thread only reads, so a long task can be abandoned.
        self._thread.join(timeout=1)

    def _poll_catalog(self) -> None:
        warmed_catalog = None
        while not self._stopped.is_set():
            try:
                if (catalog := self._store.catalog) is not warmed_catalog:
                    self._warm_caches(catalog)
                    warmed_catalog = catalog
            except LexistackError:
                pass  # Neo4j may be available at the next poll.
            finally:
                self.task = None
            self._stopped.wait(_POLL_SECONDS)

    def _warm_caches(self, catalog: Catalog) -> None:
        for task, run_task in _iter_tasks(self._store, catalog):
            if self._stopped.is_set() or self._store.catalog is not catalog:
                return
            self.task = task
            # A request for the view will raise the same error.
            with suppress(LexistackError):
                run_task()


def _iter_tasks(store: WordStore, catalog: Catalog) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield (name, callable) pairs, the cheapest and most requested first."""
    yield "search", partial(_warm_graph, store)
    spaces = sorted(catalog.spaces, key=lambda name: name != DEFAULT_SPACE)[:_MAX_SPACES]
    for space in spaces:
        yield f"neighbors in {space}", partial(_warm_neighbors, store, space)
        yield f"the map of {space}", partial(map_space, store, space=space)
    for space in spaces[:1]:
        yield f"explanations in {space}", partial(explaining.warm, store, space=space)
    for first, second in islice(combinations(catalog.corpora, 2), _MAX_COMPARISONS):
        yield f"{first} against {second}", partial(store.compare, first, second)


def _warm_graph(store: WordStore) -> None:
    """Run the link queries a few times, so that Neo4j plans and compiles them."""
    for word, _ in load_word_index(store).sample_examples(10):
        read_link_graph(store, [word], types=LinksQuery(word=[word]).types, k=10)


def _warm_neighbors(store: WordStore, space: str) -> None:
    find_neighbors = partial(store.neighbors, store.vectors(space).words[0], space=space)
    find_neighbors(antonyms=False)
    find_neighbors(linked=False, min_count=1, not_in_dictionary=True)
    for source in islice(store.catalog.sources, 8):
        find_neighbors(within=source)
