"""Nearest-neighbor search among the words that pass a filter.

The filter is applied before ranking, so k neighbors are returned whenever k words pass.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from numbers import Real
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from graphstore.catalog import DEFAULT_SPACE, Catalog, Key
from graphstore.cypher.lookups import read_related_words
from graphstore.errors import InputError
from graphstore.runtime.array_types import Integers, Mask
from graphstore.storage.payloads import PayloadReader
from graphstore.storage.store_reader import CatalogView, StoreReader
from graphstore.vectors import Vectors

_MAX_CACHED_MASKS = 32


class _Filter(NamedTuple):
    within: tuple[str, ...]
    absent_from: tuple[str, ...]
    not_in_dictionary: bool
    min_count: float


class _Cache(NamedTuple):
    """Masks and counts of one space's words, valid for one catalog."""

    catalog: Catalog
    words: list[str]
    masks: dict[_Filter, Mask]
    counts: dict[tuple[Key, ...], Integers]


# An entry is dropped when its `Vectors` is garbage-collected.
_caches: WeakKeyDictionary[Vectors, _Cache] = WeakKeyDictionary()


def find_neighbors(
    reader: StoreReader,
    query: Any,
    k: int = 10,
    *,
    space: str = DEFAULT_SPACE,
    version: int | None = None,
    guess: bool = False,
    inferred: bool = False,
    antonyms: bool = True,
    linked: bool = True,
    within: str | Iterable[str] = (),
    absent_from: str | Iterable[str] = (),
    not_in_dictionary: bool = False,
    min_count: int | None = None,
) -> Any:
    """Implement `WordStore.neighbors`, which describes the options."""
    word_filter = None
    if within or absent_from or not_in_dictionary or min_count is not None:
        threshold = 0 if min_count is None else min_count
        if not (isinstance(threshold, Real) and threshold >= 0):
            raise InputError(f"`min_count=` must be a number from 0 up, not {min_count!r}.")
        sources = _normalize_names(within), _normalize_names(absent_from)
        word_filter = _Filter(*sources, not_in_dictionary, threshold)
    # An iterator is materialized because the search may be retried.
    queries = list(query) if isinstance(query, Iterator) else query

    def search_space(view: CatalogView) -> Any:
        catalog, vectors, among = view.catalog, reader.get_vectors(space, version), None
        if word_filter:
            among = _compute_mask(reader.payloads, space, vectors, word_filter, catalog)
        exclude = None if antonyms and linked else partial(_find_related, reader, catalog, linked)
        return vectors.neighbors(
            queries, k, guess=guess, inferred=inferred, among=among, exclude=exclude
        )

    return reader.read_consistently(search_space)


def _normalize_names(sources: str | Iterable[str] | None) -> tuple[str, ...]:
    return (sources,) if isinstance(sources, str) else tuple(sorted(set(sources or ())))


def _find_related(
    reader: StoreReader, catalog: Catalog, only_antonyms: bool, words: list[str]
) -> list[set[str]]:
    keys = list(map(catalog.settings.rules.normalize, words))
    kind = "ANTONYM" if only_antonyms else None

    def read_from_blocks() -> list[set[str]]:
        from graphstore.storage.graph_reader import GraphReader

        lexicon = GraphReader(reader.payloads).read_lexicon(catalog, None)
        return [set() for _ in keys] if lexicon is None else lexicon.find_related(keys, kind)

    query = partial(read_related_words, reader.payloads.database, keys, kind)
    return reader.query_nodes(query, read_from_blocks)


def _compute_mask(
    payloads: PayloadReader, space: str, vectors: Vectors, word_filter: _Filter, catalog: Catalog
) -> Mask:
    cache = _caches.get(vectors)
    if cache is None or cache.catalog is not catalog or len(cache.masks) > _MAX_CACHED_MASKS:
        words = _normalize_keys(vectors.words, space, catalog)
        cache = _caches[vectors] = _Cache(catalog, words, {}, {})
    if word_filter in cache.masks:
        return cache.masks[word_filter]

    def get_counts(keys: Iterable[Key]) -> Integers:
        if (cache_key := tuple(keys)) not in cache.counts:
            cache.counts[cache_key] = _sum_counts(payloads, cache_key, cache.words)
        return cache.counts[cache_key]

    def get_word_list(name: str) -> Key:
        return catalog.get_source(name).word_list

    dictionaries = catalog.dictionaries if word_filter.not_in_dictionary else ()
    excluded = {*word_filter.absent_from, *dictionaries}
    mask = get_counts(map(get_word_list, sorted(excluded))) == 0
    if word_filter.within:
        mask &= get_counts(map(get_word_list, word_filter.within)) > 0
    if word_filter.min_count:
        corpora = [get_word_list(name) for name in word_filter.within if name in catalog.corpora]
        totals = [graph.vocabulary for graph in catalog.total_graphs]
        mask &= get_counts(corpora or totals) >= word_filter.min_count
    cache.masks[word_filter] = mask
    return mask


def _normalize_keys(words: list[str], space: str, catalog: Catalog) -> list[str]:
    """Normalize an imported space's keys, such as `Paris`, as sources count them."""
    if any(version.config.is_imported for version in catalog.space(space).versions):
        return list(map(catalog.settings.rules.normalize, words))
    return words


def _sum_counts(payloads: PayloadReader, keys: Sequence[Key], words: list[str]) -> Integers:
    """Sum the counts of `words` over the vocabularies `keys`. A dictionary counts each once."""
    from graphstore.sparse.array_codec import open_packed

    total = np.zeros(len(words), dtype=np.int64)
    for payload in payloads.read_bytes(keys):
        fields = open_packed(payload)
        vocabulary = fields["words"].decode_all()
        counts = fields["counts"].decode_all().tolist() if "counts" in fields else repeat(1)
        count_by_word = dict(zip(vocabulary, counts, strict=False))
        total += np.fromiter(map(count_by_word.get, words, repeat(0)), np.int64, len(words))
    return total
