"""`Store`: a `WordStore` with the jobs as methods."""

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from os import PathLike
from types import MethodType
from typing import TYPE_CHECKING, Any, Concatenate, overload

import embedders
import ingest
from embedders import classification
from graphstore.catalog import DEFAULT_SPACE, Catalog
from graphstore.progress import Confirm
from graphstore.store import WordStore

if TYPE_CHECKING:
    from lexistack.bundle import Bundle

type _Job[**Parameters, Result] = Callable[Concatenate[WordStore, Parameters], Result]


class _JobMethod[**Parameters, Result]:
    """Binds a job function as a method, with that function's signature and docstring.

    `import_job` is called on attribute access, so a look-up imports no trainer.
    """

    def __init__(self, import_job: Callable[[], _Job[Parameters, Result]]) -> None:
        self._import_job = import_job

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, store: None, owner: type) -> _Job[Parameters, Result]: ...

    @overload
    def __get__(self, store: WordStore, owner: type) -> Callable[Parameters, Result]: ...

    def __get__(self, store: WordStore | None, owner: type) -> Any:
        return self._function if store is None else MethodType(self._function, store)

    @cached_property
    def _function(self) -> Any:
        """The job under the attribute's name, by which `pickle` finds a bound method."""
        job = self._import_job()
        function = wraps(job)(lambda *arguments, **options: job(*arguments, **options))
        function.__name__, function.__qualname__ = self._name, f"Store.{self._name}"
        function.__module__ = __name__
        return function


class Store(WordStore):
    """A store to read and to change. Create one with `lexistack.open` or `lexistack.connect`.

    A method that changes the store is one job: it commits in one step, and returns a record of
    what it did. It prints and asks nothing, unless it is given `progress` and `confirm` callbacks.
    """

    init = _JobMethod(lambda: ingest.init)
    configure = _JobMethod(lambda: ingest.configure)

    stack = _JobMethod(lambda: embedders.stack)
    add_corpus = _JobMethod(lambda: ingest.ingest_corpus)
    add_dictionary = _JobMethod(lambda: ingest.ingest_dictionary)
    add_graph = _JobMethod(lambda: ingest.ingest_graph)
    add_vectors = _JobMethod(lambda: ingest.ingest_vectors)
    merge = _JobMethod(lambda: embedders.merge)
    remove_source = _JobMethod(lambda: embedders.remove_source)
    block = _JobMethod(lambda: embedders.block)
    enhance = _JobMethod(lambda: ingest.enhance)
    undo_enhancement = _JobMethod(lambda: ingest.undo_enhancement)

    train = _JobMethod(lambda: embedders.train)
    evaluate_spaces = _JobMethod(lambda: embedders.evaluate_spaces)
    rollback = _JobMethod(lambda: ingest.rollback)
    keep_version = _JobMethod(lambda: ingest.keep_version)
    remove_space = _JobMethod(lambda: ingest.remove_space)

    train_classifier = _JobMethod(lambda: classification.train_classifier)
    load_classifier = _JobMethod(lambda: classification.load_classifier)
    remove_model = _JobMethod(lambda: embedders.remove_model)

    check = _JobMethod(lambda: ingest.check)
    repair = _JobMethod(lambda: ingest.repair)
    backup = _JobMethod(lambda: ingest.backup)
    restore = _JobMethod(lambda: ingest.restore)

    export_bundle = _JobMethod(lambda: export_bundle)


def export_bundle(
    store: WordStore,
    path: str | PathLike[str],
    *,
    space: str = DEFAULT_SPACE,
    version: int | None = None,
    models: str | Sequence[str] | None = None,
    overwrite: bool = False,
    confirm: Confirm | None = None,
) -> "Bundle":
    """Write the text rules, `space` and the classifiers `models` (by default all) as one file.

    Return the bundle, which `lexistack.load` reads with no Java and no server. Replacing a file
    needs `overwrite`, or a `confirm`, which is called with its name and may raise.
    """
    from lexistack.bundle import Bundle

    models = [models] if isinstance(models, str) else models

    def read_bundle(catalog: Catalog) -> Bundle:
        names = catalog.models if models is None else models
        classifiers = {name: classification.load_classifier(store, name) for name in names}
        return Bundle.from_vectors(store.vectors(space, version=version), classifiers)

    bundle = store.read_blocks(read_bundle)
    bundle.save(path, overwrite=overwrite, confirm=confirm)
    return bundle
