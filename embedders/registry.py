"""Registry of embedding methods. To add one, add a file in `methods/` and a line to `METHODS`."""

import pkgutil
from collections.abc import Mapping
from dataclasses import asdict, fields, is_dataclass, replace
from importlib.metadata import entry_points
from typing import Any, NamedTuple, Protocol, cast

import orjson

from embedders.methods.settings import Method
from graphstore.catalog import TrainingConfig
from graphstore.errors import InputError, NotFoundError, UnavailableError
from graphstore.progress import Progress, ignore_progress, report_warning
from graphstore.search.fuzzy_match import suggest_spellings
from graphstore.vectors import Vectors
from graphstore.wordgraph import WordGraph

DEFAULT_METHOD = "spectral"
METHODS = {
    "spectral": "embedders.methods.spectral:Spectral",
    "node2vec": "embedders.methods.node2vec:Node2Vec",
    "sdne": "embedders.methods.sdne:SDNE",
    "ggnn": "embedders.methods.ggnn:GGNN",
    "transe": "embedders.methods.transe:TransE",
    "transh": "embedders.methods.transh:TransH",
    "transr": "embedders.methods.transr:TransR",
    "gds-fastrp": "embedders.methods.gds:FastRP",
    "gds-node2vec": "embedders.methods.gds:ServerNode2Vec",
}


class Preset(NamedTuple):
    method: str
    settings: dict[str, Any]


PRESETS = {
    # Shaptala and Kyselov, 2022.
    "synonym-graph": Preset(
        "node2vec",
        {"dimensions": 100, "walks": 100, "walk_length": 5, "window": 5}
        | {"p": 1.0, "q": 1.0, "negatives": 50, "epochs": 5, "smoothing": 0.0},
    ),
}

# User-defined classes. A store records only the name, so opening one never runs foreign code.
_registered: dict[str, type] = {}


class Embedder(Protocol):
    """A dataclass of settings. `embedders.methods.settings.Method` is a base for one."""

    def fit(self, graph: WordGraph, progress: Progress) -> Vectors: ...


def register_method(method: type, name: str | None = None) -> str:
    """Register a user-defined method class for training in this process, and return its name."""
    if not (isinstance(method, type) and is_dataclass(method) and hasattr(method, "fit")):
        raise InputError(
            f"{method!r} is no embedder. Define a dataclass with a method fit(graph, progress)."
        )
    location = f"{method.__module__}:{method.__qualname__}"
    if name is None:
        names = [key for key, value in _get_import_paths().items() if value == location]
        names += [key for key, value in _registered.items() if value is method]
        if names:
            return names[0]
        name = method.__name__
    if name in METHODS:
        raise InputError(f"{name!r} is the name of a built-in method. Choose another.")
    _registered[name] = method
    return name


def list_methods() -> list[str]:
    return list(_get_import_paths() | _registered)


def get_method_class(method: str) -> type:
    if method in _registered:
        return _registered[method]
    location = METHODS.get(method) or _get_import_paths().get(method)
    if location is None:
        nearest = suggest_spellings(method, list_methods(), cutoff=0)
        raise NotFoundError(f"No method is named {method!r}.", nearest)
    return pkgutil.resolve_name(location)


def create_embedder(method: str, settings: Mapping[str, Any]) -> Embedder:
    valid = _list_settings(method)
    if unknown := sorted(set(settings) - set(valid)):
        raise InputError(f"{method} has no setting {unknown[0]!r}. It has: {', '.join(valid)}.")
    return get_method_class(method)(**settings)


def load_embedder(config: TrainingConfig) -> Embedder:
    return create_embedder(_get_method_name(config), config.settings)


def get_trait(config: TrainingConfig, name: str) -> Any:
    """Return the class variable `name` of the method of `config`; `Method` has the defaults."""
    try:
        method = get_method_class(_get_method_name(config))
    except NotFoundError:
        raise UnavailableError(
            f"The method {config.method!r} is not known to this process. Install its package, pass "
            "its class to `embedders.register_method`, or run `store.remove_space(name)`."
        ) from None
    return getattr(method, name, getattr(Method, name))


def build_config(
    method: str | Embedder | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    previous: TrainingConfig | None = None,
    progress: Progress = ignore_progress,
) -> TrainingConfig:
    """Validate the arguments of `train`, and fill in the omitted ones from `previous`.

    `settings` override those of the instance `method`, which override those of `preset`.
    """
    overrides = {name: value for name, value in (settings or {}).items() if value is not None}
    if not isinstance(method, str | None):
        embedder, method = method, register_method(type(method))
        overrides = asdict(cast(Any, embedder)) | overrides
    if preset is not None:
        if preset not in PRESETS:
            raise NotFoundError(f"No preset is named {preset!r}.", list(PRESETS))
        preset_method, preset_settings = PRESETS[preset]
        if method not in (None, preset_method):
            raise InputError(f"The preset {preset!r} is for {preset_method}, not {method}.")
        method, overrides = preset_method, preset_settings | overrides
    previous = previous or TrainingConfig(method=DEFAULT_METHOD, settings={})
    method = method or _get_method_name(previous)
    valid = _list_settings(method)
    if "device" not in valid and overrides.pop("device", None) is not None:
        report_warning(progress, f"{method} runs on the CPU, so `device=` is ignored.")
    inherited = {
        name: value
        for name, value in previous.settings.items()
        if name in valid and (method == previous.method or name in ("dimensions", "seed"))
    }
    settings = asdict(cast(Any, create_embedder(method, inherited | overrides)))
    try:
        orjson.dumps(settings)
    except TypeError as error:
        raise InputError(f"The settings of {method} are saved as JSON. {error}.") from error
    return replace(previous, method=method, settings=settings)


def _get_method_name(config: TrainingConfig) -> str:
    """Return the method that fits `config`; an imported space uses the default method."""
    return DEFAULT_METHOD if config.is_imported else config.method


def _list_settings(method: str) -> list[str]:
    return [field.name for field in fields(get_method_class(method))]


def _get_import_paths() -> dict[str, str]:
    installed = {point.name: point.value for point in entry_points(group="lexistack.methods")}
    return METHODS | installed | METHODS
