"""Write vectors and graphs to files. The extension selects the format.

A format is a function of (vectors or graph, `Output`), listed here and imported on use.
"""

import pkgutil
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from graphstore.errors import InputError
from graphstore.files.output import Output, open_output
from graphstore.progress import Confirm, Progress, ignore_progress

if TYPE_CHECKING:
    from graphstore.vectors import Vectors
    from graphstore.wordgraph import WordGraph


class ExportFormat(NamedTuple):
    """`writer` is "module:function" within `graphstore`. `description` is shown in the help."""

    writer: str
    description: str


VECTOR_FORMATS = {
    ".vec": ExportFormat("exports.word2vec:write_text", "word2vec text"),
    ".txt": ExportFormat("exports.word2vec:write_text", "word2vec text"),
    ".bin": ExportFormat("exports.word2vec:write_binary", "word2vec binary"),
    ".npz": ExportFormat("exports.arrays:write_archive", "NumPy, in one file"),
    ".npy": ExportFormat("exports.arrays:write_matrix", "NumPy, with the words beside it"),
    ".parquet": ExportFormat("exports.parquet:write_vectors", "Parquet"),
    ".tsv": ExportFormat("exports.projector:write_vectors", "TensorBoard's projector"),
    ".vectors": ExportFormat("files.snapshot:write_snapshot", "a snapshot, for Vectors.load"),
}
GRAPH_FORMATS = {
    ".graphml": ExportFormat("exports.graphml:write_graph", "GraphML"),
    ".csv": ExportFormat("exports.spreadsheet:write_graph", "CSV, with a row for each edge"),
    ".parquet": ExportFormat("exports.parquet:write_graph", "Parquet, with a row for each edge"),
}


def export_vectors(
    vectors: "Vectors",
    path: str | PathLike[str],
    *,
    overwrite: bool = False,
    confirm: Confirm | None = None,
    progress: Progress = ignore_progress,
) -> list[Path]:
    """Write the vectors in their order, and return the files: `path`, then its sidecar files.

    Existing files are replaced only once the new ones are complete. That needs `overwrite`, or a
    `confirm`, which is called with their names and may raise.
    """
    write = get_writer(path, VECTOR_FORMATS)
    with open_output(path, overwrite=overwrite, confirm=confirm, progress=progress) as output:
        write(vectors, output)
    if vectors.inferred_words:
        progress(f"The last {vectors.inferred_words:,} words are known from dictionaries alone.")
    return output.files


def export_graph(
    graph: "WordGraph",
    path: str | PathLike[str],
    *,
    overwrite: bool = False,
    confirm: Confirm | None = None,
    progress: Progress = ignore_progress,
) -> list[Path]:
    """Write every edge of the graph, with its type. Otherwise as `export_vectors`."""
    write = get_writer(path, GRAPH_FORMATS)
    with open_output(path, overwrite=overwrite, confirm=confirm, progress=progress) as output:
        write(graph, output)
    return output.files


def get_writer(
    path: str | PathLike[str], formats: Mapping[str, ExportFormat]
) -> Callable[[Any, Output], None]:
    if (export_format := formats.get(Path(path).suffix.lower())) is None:
        suffixes = ", ".join(formats)
        raise InputError(f"the extension picks the format; use one of {suffixes}.", path=path)
    return pkgutil.resolve_name(f"graphstore.{export_format.writer}")
