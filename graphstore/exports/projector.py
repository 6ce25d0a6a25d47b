"""The files of TensorBoard's embedding projector."""

import re

import orjson

from graphstore.exports.word2vec import format_rows
from graphstore.files.output import Output
from graphstore.vectors import Vectors

_CONFIG_NAME = "projector_config.pbtxt"
# The projector's TSV parser does not support quoting.
_SEPARATORS = re.compile(r"[\t\r\n]")


def write_vectors(vectors: Vectors, output: Output) -> None:
    """Write the vectors, their labels, and an entry in the directory's projector config."""
    with output.open() as file:
        for batch in output.iter_batches("Exporting vectors", len(vectors)):
            file.writelines(row + b"\n" for row in format_rows(vectors.matrix[batch], b"\t"))

    labels = output.path.with_suffix(".metadata.tsv")
    with output.open(labels) as file:
        file.write(b"word\tknown_from\n")
        for word, is_inferred in zip(vectors.words, vectors.inferred.tolist(), strict=True):
            origin = "dictionaries" if is_inferred else "text"
            file.write(f"{_SEPARATORS.sub(' ', word)}\t{origin}\n".encode())

    names = map(orjson.dumps, (output.path.stem, output.path.name, labels.name))
    entry = b"embeddings { tensor_name: %s tensor_path: %s metadata_path: %s }\n" % tuple(names)
    # A directory has one config, which may also list other embeddings.
    config_path = output.path.with_name(_CONFIG_NAME)
    existing = config_path.read_bytes() if config_path.exists() else b""
    with output.open(config_path, append=True) as file:
        if entry not in existing:
            file.write(b"\n" + entry if existing else entry)
