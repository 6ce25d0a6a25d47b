"""Bundles: a space and classifiers in one file, for serving with no store. See docs/format.md."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import orjson
from xxhash import xxh3_128

from graphstore.errors import InputError, NotFoundError
from graphstore.files.output import open_output
from graphstore.files.signature import Signature
from graphstore.files.snapshot import decode_header, encode_header
from graphstore.progress import Confirm
from graphstore.sparse.array_codec import pack_fields, unpack_fields
from graphstore.vectors import Vectors

if TYPE_CHECKING:
    from embedders.classification import Classifier

_SIGNATURE = Signature(
    b"Lexistack bundle ",
    version=1,
    mismatch="is not a bundle, which `store.export_bundle(path)` writes. For a snapshot, use "
    "`Vectors.load`.",
)


@dataclass(frozen=True, eq=False, repr=False)
class Bundle(Vectors):
    """The `Vectors` of one space, with `classifiers` by name. It needs no Java and no server."""

    classifiers: Mapping[str, "Classifier"] = field(default_factory=dict)

    @classmethod
    def from_vectors(cls, vectors: Vectors, classifiers: Mapping[str, "Classifier"]) -> Self:
        values = {item.name: getattr(vectors, item.name) for item in fields(Vectors)}
        return cls(**values, classifiers=classifiers)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read the bundle at `path` into memory. Raise InputError if it is damaged or foreign."""
        with _SIGNATURE.open_file(path) as file:
            checksum, manifest_line, payload = file.readline(), file.readline(), file.read()
            if checksum != _compute_checksum(manifest_line, payload):
                raise ValueError("The checksum does not match.")
            manifest, arrays = orjson.loads(manifest_line), unpack_fields(payload)
            spaces = []
            for index, header in enumerate(manifest["spaces"]):
                arrays[f"matrix{index}"].flags.writeable = False
                spaces.append(decode_header(Vectors, header, arrays[f"matrix{index}"]))
            records = enumerate(manifest["classifiers"])
            classifiers = {r["name"]: _decode_classifier(i, r, arrays, spaces) for i, r in records}
            return cls.from_vectors(spaces[0], classifiers)

    def save(
        self, path: str | PathLike[str], *, overwrite: bool = False, confirm: Confirm | None = None
    ) -> None:
        """Write the bundle atomically. Replacing a file needs `overwrite` or `confirm`."""
        manifest, arrays = _encode_bundle(self)
        parts = orjson.dumps(manifest) + b"\n", pack_fields(arrays)
        output_context = open_output(path, overwrite=overwrite, confirm=confirm)
        with output_context as output, output.open() as file:
            file.writelines([_SIGNATURE.line, _compute_checksum(*parts), *parts])

    def predict(self, texts: Iterable[str], model: str | None = None) -> list[str]:
        """Return the most probable label of each text. `model` defaults to the only classifier."""
        names = sorted(self.classifiers)
        if not names:
            raise NotFoundError(
                "The bundle has no classifier. Run `store.train_classifier()`, and export it again."
            )
        if model is None and len(names) > 1:
            raise InputError(f"The bundle has several classifiers. Set `model=` to one of {names}.")
        if model is not None and model not in names:
            raise NotFoundError(f"The bundle has no classifier named {model!r}.", names)
        return self.classifiers[model or names[0]].predict(texts)


def _encode_bundle(bundle: Bundle) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the JSON manifest and the named arrays."""
    from embedders.classification.serialization import add_prefix, encode_classifier

    headers: list[dict[str, Any]] = []
    arrays: dict[str, Any] = {}

    def add_space(vectors: Vectors) -> int:
        """Return the index of `vectors` in `headers`. Equal spaces are stored once."""
        header = encode_header(vectors)
        for index, other in enumerate(headers):
            if header == other and np.array_equal(vectors.matrix, arrays[f"matrix{index}"]):
                return index
        arrays[f"matrix{len(headers)}"] = np.asarray(vectors.matrix, dtype=np.float32)
        headers.append(header)
        return len(headers) - 1

    add_space(bundle)
    records = []
    for index, (name, classifier) in enumerate(bundle.classifiers.items()):
        metadata, weights = encode_classifier(classifier)
        arrays |= add_prefix(f"classifier{index}", weights)
        indices = [add_space(f.words.vectors) for f in classifier.extractor.embeddings.values()]
        records.append({"name": name, "labels": classifier.labels, "indices": indices, **metadata})
    return {"spaces": headers, "classifiers": records}, arrays


def _decode_classifier(
    index: int, record: dict[str, Any], arrays: dict[str, Any], spaces: list[Vectors]
) -> "Classifier":
    # It imports SciPy, which a bundle with no classifier does not need.
    from embedders.classification.serialization import decode_classifier, select_prefix

    weights = select_prefix(f"classifier{index}", arrays)
    vectors = {n: spaces[i] for n, i in zip(record["spaces"], record["indices"], strict=True)}
    return decode_classifier(record["name"], record["labels"], record, weights, vectors)


def _compute_checksum(manifest_line: bytes, payload: bytes) -> bytes:
    digest = xxh3_128(manifest_line)
    digest.update(payload)
    return digest.hexdigest().encode() + b"\n"
