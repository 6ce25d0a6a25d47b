"""Write a classifier to a store's blocks, and load it."""

from dataclasses import asdict, replace

import orjson

from embedders.classification.embedding_features import EmbeddingFeaturizer
from embedders.classification.model import Classifier
from embedders.classification.serialization import decode_classifier, encode_classifier
from graphstore.catalog import Catalog, Key, Version
from graphstore.sparse.array_codec import pack_fields
from graphstore.storage.space_reader import read_vectors
from graphstore.store import WordStore
from graphstore.text import TextRules
from graphstore.text.frequencies import compute_zipf_frequencies
from graphstore.transaction.writer import Writer


def put_classifier(writer: Writer, classifier: Classifier, rules: TextRules) -> Key:
    metadata, arrays = encode_classifier(classifier)
    # The store's rules can change once its sources are removed.
    metadata["rules"] = asdict(rules)
    return writer.put_payload(pack_fields({"facts": [orjson.dumps(metadata).decode()], **arrays}))


def put_frequencies(writer: Writer, version: Version, featurizer: EmbeddingFeaturizer) -> Version:
    """Return `version` with the word frequencies of `featurizer` added to its index.

    In the index, they stay aligned with the words when redaction removes some.
    """
    (index,) = writer.read_fields([version.vectors.index])
    index["frequencies"] = featurizer.words.vectors.relative_frequencies
    key = writer.put_payload(pack_fields(index, ascending=["rows"]))
    return replace(version, vectors=replace(version.vectors, index=key))


def load_classifier(store: WordStore, model: str) -> Classifier:
    """Load classifier `model` with its training vectors. It works after `store` is closed."""

    def read_classifier(catalog: Catalog) -> Classifier:
        record = catalog.get_model(model)
        (arrays,) = store.payloads.read_fields([record.parameters])
        metadata = orjson.loads(arrays["facts"][0])
        spaces = {}
        for space, version in record.spaces.items():
            vectors = read_vectors(store.payloads, version, TextRules(**metadata["rules"]))
            frequencies = vectors.frequencies
            if frequencies is None:
                frequencies = compute_zipf_frequencies(len(vectors), vectors.inferred_words)
            spaces[space] = replace(vectors, frequencies=frequencies)
        return decode_classifier(model, record.labels, metadata, arrays, spaces)

    return store.read_blocks(read_classifier)
