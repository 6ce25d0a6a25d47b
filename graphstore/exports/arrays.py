"""NumPy's .npz and .npy formats. Neither needs pickle to be read."""

from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
import orjson

from graphstore.files.output import Output
from graphstore.vectors import Vectors


def write_archive(vectors: Vectors, output: Output) -> None:
    """Write the arrays `words`, `matrix` and `inferred`."""
    words = np.array(vectors.words, dtype=np.str_)
    arrays = {"words": words, "matrix": vectors.matrix, "inferred": vectors.inferred}
    with output.open() as file, ZipFile(file, "w", compresslevel=1) as archive:
        for name, array in arrays.items():
            # Words are padded to the longest and compress well; floats do not.
            archive.compression = ZIP_STORED if name == "matrix" else ZIP_DEFLATED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def write_matrix(vectors: Vectors, output: Output) -> None:
    """Write the matrix, and its words as a JSON sidecar file."""
    with output.open() as file:
        np.save(file, vectors.matrix, allow_pickle=False)
    with output.open(output.path.with_name(f"{output.path.name}.words.json")) as file:
        file.write(orjson.dumps(vectors.words))
