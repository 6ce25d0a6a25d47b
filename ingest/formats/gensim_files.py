"""Readers of models saved by gensim."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from graphstore.errors import InputError
from graphstore.runtime.extras import require_gensim
from graphstore.vectors import Vectors
from ingest.formats.subword_hashing import SubwordHasher


class _Placeholder:
    """Substitutes for any class or function in a pickle, and only records its arguments."""

    name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        """Ignore an item of a pickled dict subclass."""

    def extend(self, items: Any) -> None:
        """Ignore the items of a pickled list subclass."""


class _RestrictedUnpickler(pickle._Unpickler):
    """Imports nothing, so a pickle can call only `_Placeholder`.

    Extends the pure-Python unpickler: the C one keeps its memo in an array, which one corrupt index
    grows to gigabytes.
    """

    def find_class(self, module: str, name: str) -> type[_Placeholder]:
        return type("Placeholder", (_Placeholder,), {"name": name})


@dataclass(frozen=True)
class _SavedObject:
    """A saved object's attributes. Its large arrays are in files whose names start with `stem`."""

    attributes: dict[str, Any]
    stem: str
    compressed: bool

    def get_attribute(self, *names: str) -> Any:
        """Return the first attribute present among `names`, which vary by gensim release."""
        for name in names:
            if name in self.attributes.get("__numpys", ()):
                return self._load_sidecar(name)
            if (value := self.attributes.get(name)) is not None:
                return _rebuild_array(value) if isinstance(value, _Placeholder) else value
        return None

    def _load_sidecar(self, name: str) -> Any:
        path = Path(f"{self.stem}.{name}.{'npz' if self.compressed else 'npy'}")
        if not path.is_file():
            hint = "Copy it from where the model was saved."
            raise InputError(f"this part of the model is missing. {hint}", path=path)
        if not self.compressed:
            return np.load(path, mmap_mode="r", allow_pickle=False)
        with np.load(path, allow_pickle=False) as archive:
            return archive["val"]


def read_saved_model(stream: IO[bytes], path: Path) -> Vectors:
    """Read the vectors of a KeyedVectors, Word2Vec or FastText without executing its pickle."""
    try:
        # Python 2 pickled an array's bytes as a string; Latin-1 restores them unchanged.
        model = _RestrictedUnpickler(stream, encoding="latin-1").load()
        saved = _SavedObject(model.state, str(path), compressed=path.suffix in (".gz", ".bz2"))
        if "wv" in saved.attributes:
            saved = _SavedObject(saved.attributes["wv"].state, f"{path}.wv", saved.compressed)
        keys = saved.get_attribute("index_to_key", "index2word", "index2entity")
        matrix = saved.get_attribute("vectors", "syn0")
        if matrix is None:
            matrix = _add_subwords(list(map(_convert_key, keys)), saved)
        return _make_vectors(keys, matrix)
    except InputError:
        raise
    # A corrupt pickle can raise almost any exception.
    except Exception as error:
        raise InputError(
            "this pickle is truncated, or is not a KeyedVectors, Word2Vec or FastText as gensim "
            f"saves them ({error}). If you trust it to run code, pass `allow_pickle=True`."
        ) from error


def unpickle_model(path: Path) -> Vectors:
    """Load the model with gensim, which executes any code that the pickle names."""
    with require_gensim(
        "Without `allow_pickle=True`, Lexistack itself reads gensim's KeyedVectors, Word2Vec and "
        "FastText, as well as word2vec text and binary, GloVe and fastText .bin files."
    ):
        from gensim.utils import SaveLoad

    try:
        model = SaveLoad.load(str(path))
        vectors = getattr(model, "wv", model)
        return _make_vectors(vectors.index_to_key, vectors.vectors)
    except Exception as error:
        hint = "Save them with save_word2vec_format."
        raise InputError(f"gensim found no word vectors ({error}). {hint}") from error


def _add_subwords(words: list[str], saved: _SavedObject) -> NDArray[np.float32]:
    """Compute FastText's unsaved vectors: the mean of each word's row and its n-grams' rows."""
    matrix = np.array(saved.get_attribute("vectors_vocab"), dtype=np.float32)
    hasher = SubwordHasher(*(saved.attributes[name] for name in ("min_n", "max_n", "bucket")))
    if hasher.bucket_count:
        keys = [word.encode() for word in words]
        hasher.average_rows(keys, matrix, np.asarray(saved.get_attribute("vectors_ngrams")))
    return matrix


def _make_vectors(keys: Sequence[Any], matrix: Any) -> Vectors:
    if matrix.ndim != 2 or len(matrix) != len(keys):
        raise ValueError(f"{len(keys):,} keys have vectors of shape {matrix.shape}")
    # A preallocated KeyedVectors has None for the keys not yet added.
    used = [row for row, key in enumerate(keys) if key is not None]
    with np.errstate(over="ignore"):
        rows = np.asarray(matrix[used], dtype=np.float32)
    return Vectors([_convert_key(keys[row]) for row in used], rows)


def _convert_key(key: Any) -> str:
    return str(_rebuild_array(key).item() if isinstance(key, _Placeholder) else key)


def _rebuild_array(record: _Placeholder) -> NDArray[Any]:
    """Rebuild an array or a scalar from the arguments that NumPy pickles it with."""
    if record.name == "scalar":
        (dtype, data), shape, order = record.arguments, (), "C"
    elif record.name == "_frombuffer":
        data, dtype, shape, order = record.arguments
    else:
        _, shape, dtype, is_fortran, data = record.state
        order = "F" if is_fortran else "C"
    if isinstance(data, _Placeholder):  # Protocol 2 stores bytes as a call that encodes a string.
        data = data.arguments[0]
    if isinstance(data, str):
        data = data.encode("latin-1")
    # frombuffer rejects an object dtype.
    flat = np.frombuffer(data, dtype=f"{dtype.state[1]}{dtype.arguments[0]}")
    return flat.reshape(shape, order="F" if order == "F" else "C")
