"""Computing the typed relationships of a store's dictionaries."""

from collections.abc import Mapping
from itertools import compress

import numpy as np
import orjson
from scipy.sparse import csr_array

from graphstore.lexicon import RELATIONS, Lexicon
from graphstore.transaction.projection import hash_properties


def project_relations(
    lexicons: Mapping[str, Lexicon], size: int
) -> tuple[dict[str, csr_array], list[str]]:
    """Return a matrix for each type, and the distinct properties, of `lexicons` of `size` words.

    A pair gets one relationship of each type, however many dictionaries have it. Its cell holds the
    hash of its properties, which have few distinct values.
    """
    properties: set[str] = set()
    matrices = {}
    for kind in RELATIONS:
        by_source = {name: lexicon.relations[kind] for name, lexicon in sorted(lexicons.items())}
        matrices[kind] = _merge_relations(by_source, size, properties, directed=kind == "BROADER")
    return matrices, sorted(properties)


def _merge_relations(
    matrices: dict[str, csr_array], size: int, properties: set[str], *, directed: bool
) -> csr_array:
    merged = csr_array((size, size), dtype=np.float32)
    for matrix in matrices.values():
        merged = merged.maximum(matrix)
    if not merged.nnz:
        return merged.astype(np.int64)
    cells = merged.tocoo()
    rows, columns = cells.coords
    reverse = np.zeros_like(cells.data) if directed else merged[columns, rows]
    # A two-way pair is one relationship, from the word that comes first.
    mask = (reverse == 0) | (rows < columns)
    rows, columns = rows[mask], columns[mask]

    # Group the relationships with equal properties, by one property after another.
    features = {"weight": np.maximum(cells.data, reverse)[mask], "one_way": reverse[mask] == 0}
    memberships = [(m if directed else m + m.T)[rows, columns] > 0 for m in matrices.values()]
    groups = np.zeros(len(rows), dtype=np.int64)
    for feature in (*features.values(), *memberships):
        values = np.unique(feature, return_inverse=True)[1]
        keys = groups * len(rows) + values
        _, representatives, groups = np.unique(keys, return_index=True, return_inverse=True)

    codes = []
    for index in representatives:
        sources = list(compress(matrices, (member[index] for member in memberships)))
        weight = float(str(features["weight"][index]))
        record: dict[str, object] = {"sources": sources, "weight": weight}
        if features["one_way"][index] and not directed:
            record["one_way"] = True
        text = orjson.dumps(record).decode()
        properties.add(text)
        codes.append(hash_properties(text))
    return csr_array((np.array(codes)[groups], (rows, columns)), shape=(size, size))
