"""`WordStore`: the client of a store."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack, overload

from graphstore.catalog import DEFAULT_SPACE, Catalog
from graphstore.cypher.database import Database
from graphstore.cypher.hints import UnknownName, describe_unknown_name, is_inferred_flag
from graphstore.cypher.server_limits import ServerHaltedError
from graphstore.cypher.store_node import read_head
from graphstore.cypher.write_lock import acquire_lease
from graphstore.errors import InputError, ServerError, StoreError
from graphstore.progress import Progress, ignore_progress, report_warning
from graphstore.runtime.array_types import Matrix
from graphstore.server.locations import Location, ManagedLocation, RemoteLocation
from graphstore.storage.filtered_search import find_neighbors
from graphstore.storage.payloads import PayloadReader
from graphstore.storage.store_reader import StoreReader
from graphstore.vectors import Neighbor, Query, Vectors

if TYPE_CHECKING:
    from graphstore.documents import DocumentVectors
    from graphstore.evidence.records import Comparison, Explanation
    from graphstore.storage.graph_reader import SourceSelection
    from graphstore.transaction.writer import Writer
    from graphstore.wordgraph import WordGraph


class SearchOptions(TypedDict, total=False):
    space: str
    version: int | None
    guess: bool
    inferred: bool
    antonyms: bool
    linked: bool
    within: str | Iterable[str]
    absent_from: str | Iterable[str]
    not_in_dictionary: bool
    min_count: int | None


class EmbedOptions(TypedDict, total=False):
    spaces: str | Sequence[str]
    pooling: str
    fusion: str
    weights: Sequence[float] | None
    tokenized: bool


class WordStore:
    """The read client of a store. Create one with `open` or `connect`.

    Every result comes from one consistent version, at most a second old. It is thread-safe. A
    forked or unpickled copy keeps its pins and opens its own connections.
    """

    def __init__(
        self, location: Location, wait: float | None, progress: Progress = ignore_progress
    ) -> None:
        self.database = Database(location)
        self.payloads = PayloadReader(self.database)
        self.wait = wait
        self._progress = progress
        self._reported_names: set[UnknownName] = set()
        self._reader = StoreReader(self.payloads, location.cache_directory)
        self.disk_cache = self._reader.disk_cache

    @classmethod
    def open(
        cls,
        directory: str | PathLike[str] = "lexistack-store",
        *,
        create: bool = False,
        wait: float | None = None,
        progress: Progress = ignore_progress,
    ) -> Self:
        """Open the store in `directory`, starting its server if it is not running.

        A job waits `wait` seconds for another writer; None waits until that one is done.
        """
        location = ManagedLocation(Path(directory), progress)
        location.server.start(create=create, progress=progress)
        # The first attempt terminates a server that halted on a full disk; the second restarts it.
        with suppress(ServerHaltedError):
            return cls(location, wait, progress)._prepare_store()
        return cls(location, wait, progress)._prepare_store()

    @classmethod
    def connect(
        cls,
        uri: str,
        auth: Any = None,
        *,
        database: str | None = None,
        wait: float | None = None,
        progress: Progress = ignore_progress,
    ) -> Self:
        """Use the store in any Neo4j from 5.26 on. The first job creates it.

        `auth` is (user, password), or any token of Neo4j's driver. It and `database` default to
        NEO4J_USERNAME, NEO4J_PASSWORD and NEO4J_DATABASE.
        """
        return cls(RemoteLocation(uri, auth, database), wait, progress)._prepare_store()

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {"location": self.database.location, "wait": self.wait, "pins": self._reader.pins}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # No I/O here: an unpickling error kills a pool's worker, and `map` never returns.
        WordStore.__init__(self, state["location"], state["wait"])
        self._reader.restore_state(state["pins"])
        # Nothing closes the copy that a task receives as an argument.
        weakref.finalize(self, self.database.close)

    def __contains__(self, word: str) -> bool:
        return word in self.vectors()

    @property
    def catalog(self) -> Catalog:
        """The store's settings, sources, and spaces with their versions."""
        return self._reader.get_view().catalog

    def refresh(self) -> Catalog:
        """Read the latest catalog now, and answer later calls from it."""
        return self._reader.refresh_catalog()

    def vectors(self, space: str = DEFAULT_SPACE, *, version: int | None = None) -> Vectors:
        """Return a space, most frequent word first. Later jobs do not change the object."""
        return self._reader.get_vectors(space, version)

    def vector(self, word: str, *, space: str = DEFAULT_SPACE, guess: bool = False) -> Matrix:
        """Return the read-only vector of `word`. `guess` estimates an unknown word's."""
        reader = self._reader
        # The fast path calls no other function, since each call would add 20% to its time.
        if monotonic() < reader.expires_at:
            try:
                matrix, row_of = reader.lookup_tables[space]
                return matrix[row_of[word]]
            except (KeyError, TypeError):
                pass
        vector = reader.load_lookup_table(space).vector(word, guess=guess)
        vector.flags.writeable = False
        return vector

    @overload
    def neighbors(  # type: ignore[overload-overlap]
        self, query: Query, k: int = 10, **options: Unpack[SearchOptions]
    ) -> list[Neighbor]: ...

    @overload
    def neighbors(
        self, query: Sequence[Query], k: int = 10, **options: Unpack[SearchOptions]
    ) -> list[list[Neighbor]]: ...

    def neighbors(self, query: Any, k: int = 10, **options: Unpack[SearchOptions]) -> Any:
        """Return the exact k nearest words to a word or a vector; for many words, a list for each.

        A neighbor occurs in one of the sources `within`, in none of `absent_from`, and with
        `not_in_dictionary` in no dictionary. It occurs `min_count` times in the corpora among
        `within`, or in all corpora if that names none. The query itself need not pass.

        `inferred=True` includes dictionary-only words. `antonyms=False` excludes each word's
        antonyms, and `linked=False` every word that a dictionary links to it.
        """
        return find_neighbors(self._reader, query, k, **options)

    def similarity(
        self, first: str, second: str, *, space: str = DEFAULT_SPACE, guess: bool = False
    ) -> float:
        """Return the cosine of two words' vectors."""
        return self.vectors(space).similarity(first, second, guess=guess)

    def analogy(
        self,
        a: str,
        b: str,
        c: str,
        k: int = 10,
        *,
        space: str = DEFAULT_SPACE,
        guess: bool = False,
    ) -> list[Neighbor]:
        """Return the k words nearest to b - a + c: `a` is to `b` as `c` is to each."""
        return self.vectors(space).analogy(a, b, c, k, guess=guess)

    def embed(self, texts: Iterable[Any], **options: Unpack[EmbedOptions]) -> "DocumentVectors":
        """Return each text's vector and coverage. See `graphstore.documents.embed`."""
        # It imports SciPy, which look-ups do not need.
        from graphstore.documents import embed

        return embed(self, texts, **options)

    def explain(
        self, first: str, second: str, *, space: str = DEFAULT_SPACE, k: int = 10
    ) -> "Explanation":
        """Explain two words' similarity by their contexts, links, sources and spelling."""
        from graphstore.evidence.explaining import explain_words

        return explain_words(self, first, second, space=space, k=k)

    def compare(self, first: str, second: str, **options: Any) -> "Comparison":
        """Find the words that two sources use differently. See docs/compare.md."""
        from graphstore.evidence.semantic_shift import compare_sources

        return compare_sources(self, first, second, **options)

    def pin(self, version: int | None = None, *, space: str = DEFAULT_SPACE) -> int:
        """Read from `version` (by default the current one) until `unpin`; return its number."""
        number = self.refresh().space(space).get_version(version).number
        self._reader.pin_version(space, number)
        return number

    def get_pinned_version(self, space: str = DEFAULT_SPACE) -> int | None:
        return self._reader.pins.get(space)

    def unpin(self, *, space: str = DEFAULT_SPACE) -> None:
        self._reader.pin_version(space, None)

    def subgraph(
        self, sources: "SourceSelection | None" = None, *, min_count: int | None = None
    ) -> "WordGraph":
        """Return the summed graph of `sources` (names, or names with weights; by default all).

        It has the words that occur `min_count` times in them, by default the store's minimum, all
        the words and relations of the dictionaries among them, and any inferred links.
        """
        from graphstore.storage.graph_reader import GraphReader, resolve_source_weights

        def read_graph(catalog: Catalog) -> "WordGraph":
            weights = None if sources is None else resolve_source_weights(catalog, sources)
            threshold = catalog.settings.min_count if min_count is None else min_count
            reader = GraphReader(self.payloads)
            graph = reader.read_subgraph(catalog, weights, threshold)
            graph = reader.add_inferred_links(catalog, graph)
            lexicon = reader.read_lexicon(catalog, weights)
            return graph.with_lexicon(lexicon) if lexicon else graph

        return self.read_blocks(read_graph)

    def read_blocks[Result](self, read: Callable[[Catalog], Result]) -> Result:
        """Call `read` with the catalog, and again if a writer replaces its payloads meanwhile."""
        return self._reader.read_consistently(lambda view: read(view.catalog))

    def read_nodes[Result](
        self, query: Callable[[], Result], from_blocks: Callable[[], Result]
    ) -> Result:
        """Within `read_blocks`, call `query`, or `from_blocks` if the nodes are being updated."""
        return self._reader.query_nodes(query, from_blocks)

    def cypher(
        self,
        query: str,
        parameters: Mapping[str, Any] | None = None,
        /,
        *,
        write: bool = False,
        **named: Any,
    ) -> list[dict[str, Any]]:
        """Return the rows of a Cypher query, which is read-only unless `write` is set.

        A label, type or property that does not exist is logged as a warning, once for each name.
        """
        try:
            named = {**(parameters or {}), **named}
            rows, unknown_names = self.database.run_user_query(query, named, write=write)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"The query cannot be sent: {error}") from error
        for unknown in unknown_names:
            is_new = unknown not in self._reported_names
            if is_new and not is_inferred_flag(unknown, lambda: self.catalog.spaces):
                self._reported_names.add(unknown)
                report_warning(self._progress, describe_unknown_name(unknown, self.database.read))
        return rows

    @contextmanager
    def open_writer(self, job: str, progress: Progress = ignore_progress) -> Iterator["Writer"]:
        """Take the write lock and yield a `Writer`. Waiting writers are shown the name `job`."""
        from graphstore.transaction.writer import open_writer

        try:
            with open_writer(self.database, job, self.wait, progress) as writer:
                try:
                    yield writer
                finally:
                    self.disk_cache.evict_unused(writer.committed)
        finally:
            self._reader.expire_view()

    def _prepare_store(self) -> Self:
        try:
            self.database.check_server()
            self._resume_interrupted_job()
        except BaseException:
            self.close()
            raise
        return self

    def _resume_interrupted_job(self) -> None:
        head = read_head(self.database)
        if head and head.updating:
            lease = acquire_lease(self.database, "finish a job", 0, self._progress)
            # Blocks are consistent either way, so a reader without write access continues.
            with suppress(StoreError, ServerError), lease as lock:
                from graphstore.transaction.writer import recover_job

                recover_job(lock, self._progress)
