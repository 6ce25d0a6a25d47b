"""The stages that rewrite the nodes, relationships and indexes of one catalog as those of another.

A checkpoint is an index into this list and a row of that stage, and any release may resume from it.
So the number and order of the stages, and of each one's rows, are part of the store's format.
"""

import numpy as np

from graphstore.catalog import Catalog
from graphstore.cypher import graph_writes
from graphstore.cypher.graph_writes import Stage, clear_vectors, write_vectors
from graphstore.cypher.indexes import create_index, drop_index
from graphstore.cypher.link_writes import write_links, write_occurrences, write_relations
from graphstore.cypher.manual_relations import sync_manual_relations
from graphstore.storage.payloads import PayloadReader
from graphstore.storage.space_reader import find_unchanged_rows, read_vectors
from graphstore.transaction.projection import Projection, ProjectionDiff

# A rewrite of more vectors than both of these has four stages in format 1, and any other has two.
_LARGE_REWRITE_FRACTION = 0.25
_LARGE_REWRITE_COUNT = 500
_EMPTY_STAGE = Stage("", "", 0)


def plan_stages(payloads: PayloadReader, old: Catalog, new: Catalog) -> list[Stage]:
    catalogs = (old, new) if old.projection != new.projection else (Catalog(), Catalog())
    projections = (Projection.from_catalog(payloads, catalog) for catalog in catalogs)
    diff = ProjectionDiff.from_projections(*projections)
    sources = [source for name, source in new.sources.items() if old.sources.get(name) != source]
    spaces = [space for name, space in new.spaces.items() if old.spaces.get(name) != space]
    loaded = sorted({*old.loaded_dictionaries, *new.loaded_dictionaries})
    stages = [
        graph_writes.write_sources(sources),
        graph_writes.write_spaces(spaces),
        graph_writes.write_words(diff.written_words),
    ]
    # The server builds each index in the background, while the links are written.
    for name in sorted({*old.spaces, *new.spaces}):
        stages += _plan_space_stages(payloads, name, old, new)
    stages += write_links("CO_OCCURS", diff.words, diff.links)
    stages += write_links("INFERRED", diff.words, diff.inferred)
    stages += write_occurrences(diff.sources, diff.words, diff.occurrences)
    for kind, relation_diff in diff.relations.items():
        stages += write_relations(kind, diff.words, relation_diff, diff.properties, loaded)
    if old.manual_dictionary != new.manual_dictionary:
        stages.append(sync_manual_relations(loaded, is_present=bool(new.manual_dictionary)))
    return [
        *stages,
        graph_writes.drop_spaces([name for name in old.spaces if name not in new.spaces]),
        graph_writes.drop_sources([name for name in old.sources if name not in new.sources]),
        graph_writes.drop_words(diff.dropped_words),
    ]


def _plan_space_stages(
    payloads: PayloadReader, name: str, old: Catalog, new: Catalog
) -> list[Stage]:
    versions = [side.spaces[name].current if name in side.spaces else None for side in (old, new)]
    if len({version and (version.vectors, version.inferred_count) for version in versions}) == 1:
        return []
    before, after = (read_vectors(payloads, version) if version else None for version in versions)
    remaining = set(after.words if after else ())
    removed = [word for word in before.words if word not in remaining] if before else []
    if after is None:
        return [drop_index(name), clear_vectors(name, removed)]
    rows = find_unchanged_rows(after, before)
    was_inferred = before.inferred[rows] if before else after.inferred
    changed = np.flatnonzero((rows < 0) | (was_inferred != after.inferred))
    writes = [clear_vectors(name, removed), write_vectors(name, after, changed)]
    dimensions = after.matrix.shape[1]
    if before is None or before.matrix.shape[1] != dimensions:
        return [drop_index(name), *writes, create_index(name, dimensions)]
    # The index is updated in place, so that it stays available.
    threshold = max(_LARGE_REWRITE_FRACTION * len(after), _LARGE_REWRITE_COUNT)
    is_large = len(changed) + len(removed) > threshold
    return [_EMPTY_STAGE, *writes, _EMPTY_STAGE] if is_large else writes
