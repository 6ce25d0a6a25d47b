"""The statements that write Word, Source and Space nodes, as stages of a rewrite.

Any node may have user data, so no statement replaces all of its properties, or deletes it if so.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from graphstore.catalog import Source, Space
from graphstore.counts import UNIT, Vocabulary, take_words
from graphstore.cypher import schema
from graphstore.cypher.schema import INFERRED_SUFFIX, quote_name
from graphstore.runtime.array_types import Array
from graphstore.vectors import Vectors

# These bound a transaction's use of the server's heap.
_BATCH_SIZE = 10_000
_FLOATS_PER_ROW = 50


class Stage(NamedTuple):
    """One statement, run in batches over `size` rows. `parameters` returns those of a slice."""

    title: str
    statement: str
    size: int
    parameters: Callable[[slice], dict[str, Any]] = lambda rows: {}
    # The transaction memory that one row takes, in ordinary rows.
    weight: int = 1
    # Neo4j lets a transaction change the schema or the data, not both.
    is_schema: bool = False

    @property
    def batch_size(self) -> int:
        return max(1, _BATCH_SIZE // self.weight)


def build_stage(
    title: str, statement: str, rows: list[Any], weight: int = 1, **constants: Any
) -> Stage:
    """Build a stage whose parameters are `constants`, and a batch of `rows` as `$rows`."""
    size = len(rows)
    return Stage(title, statement, size, lambda batch: dict(constants, rows=rows[batch]), weight)


def write_words(vocabulary: Vocabulary) -> Stage:
    def build_parameters(rows: slice) -> dict[str, Any]:
        counts, strengths = vocabulary.counts[rows].tolist(), vocabulary.strengths[rows] / UNIT
        return {"words": vocabulary.words[rows], "counts": counts, "strengths": strengths.tolist()}

    statement = """
        UNWIND range(0, size($words) - 1) AS i
        MERGE (w:Word {text: $words[i]})
        SET w.count = $counts[i], w.strength = $strengths[i]"""
    return Stage("Writing words", statement, len(vocabulary.words), build_parameters)


def drop_words(words: list[str]) -> Stage:
    statement = """
        UNWIND $rows AS text
        MATCH (w:Word {text: text})
        REMOVE w.count, w.strength
        WITH w WHERE size(keys(w)) = 1 AND size(labels(w)) = 1 AND NOT EXISTS { (w)--() }
        DELETE w"""
    return build_stage("Removing words", statement, words)


def write_vectors(space: str, vectors: Vectors, changed: Array) -> Stage:
    return Stage(
        "Writing vectors",
        f"""
        UNWIND range(0, size($words) - 1) AS i
        MATCH (w:Word {{text: $words[i]}})
        CALL db.create.setNodeVectorProperty(w, $space, $vectors[i])
        SET w.{quote_name(space + INFERRED_SUFFIX)} = CASE WHEN i >= $trained THEN true END""",
        len(changed),
        lambda rows: {
            "space": space,
            "trained": int((changed[rows] < len(vectors) - vectors.inferred_words).sum()),
            "words": take_words(vectors.words, changed[rows]),
            "vectors": vectors.matrix[changed[rows]].tolist(),
        },
        weight=-(-vectors.matrix.shape[1] // _FLOATS_PER_ROW),
    )


def clear_vectors(space: str, words: list[str]) -> Stage:
    statement = f"""
        UNWIND $rows AS text MATCH (w:Word {{text: text}})
        REMOVE w.{quote_name(space)}, w.{quote_name(space + INFERRED_SUFFIX)}"""
    return build_stage("Removing vectors", statement, words)


# A relationship that is still expected is kept, with its user data.
_LINK_BLOCKS = """
    WITH row, owner
    CALL (row, owner) {
        MATCH (owner)-[link:HAS_BLOCK]->(b:Block) WITH b, collect(link) AS links
        UNWIND links[toInteger(b.key IN row.keys)..] AS r DELETE r
    }
    CALL (row, owner) {
        UNWIND row.keys AS key MATCH (b:Block {key: key}) MERGE (owner)-[:HAS_BLOCK]->(b)
    }"""


def write_sources(sources: Sequence[Source]) -> Stage:
    rows = [_build_owner_row(source, schema.SOURCE_PROPERTIES) for source in sources]
    statement = f"""
        UNWIND $rows AS row
        MERGE (owner:Source {{name: row.properties.name}}) SET owner += row.properties
        {_LINK_BLOCKS}"""
    return build_stage("Writing words", statement, rows)


def write_spaces(spaces: Sequence[Space]) -> Stage:
    rows = []
    for space in spaces:
        weights = space.current.config.sources or {}
        trained_on = [[name, weights.get(name, 1.0)] for name in space.current.source_fingerprints]
        rows.append(_build_owner_row(space, schema.SPACE_PROPERTIES) | {"sources": trained_on})
    statement = f"""
        UNWIND $rows AS row
        MERGE (owner:Space {{name: row.properties.name}}) SET owner += row.properties
        {_LINK_BLOCKS}
        CALL (row, owner) {{
            MATCH (owner)-[link:TRAINED_ON]->(s:Source) WITH s, collect(link) AS links
            UNWIND links[toInteger(s.name IN [pair IN row.sources | pair[0]])..] AS r DELETE r
        }}
        UNWIND row.sources AS source
        MATCH (s:Source {{name: source[0]}})
        MERGE (owner)-[link:TRAINED_ON]->(s) SET link.weight = source[1]"""
    return build_stage("Writing words", statement, rows)


def drop_sources(names: list[str]) -> Stage:
    return _drop_owners("Source", schema.SOURCE_PROPERTIES, names)


def drop_spaces(names: list[str]) -> Stage:
    return _drop_owners("Space", schema.SPACE_PROPERTIES, names)


def _drop_owners(label: str, properties: Sequence[str], names: list[str]) -> Stage:
    statement = f"""
        MATCH (owner:{label}) WHERE owner.name IN $rows
        CALL (owner) {{ MATCH (owner)-[link:HAS_BLOCK|TRAINED_ON]->(:Block|Source) DELETE link }}
        REMOVE owner:{label} SET owner += $nulls
        WITH owner WHERE keys(owner) = [] AND labels(owner) = [] AND NOT EXISTS {{ (owner)--() }}
        DELETE owner"""
    return build_stage("Removing words", statement, names, nulls=dict.fromkeys(properties))


def _build_owner_row(owner: Source | Space, properties: Sequence[str]) -> dict[str, Any]:
    summary = owner.to_summary()
    return {
        "properties": {name: summary[name] for name in properties},
        "keys": sorted(set(owner.list_payload_keys())),
    }
