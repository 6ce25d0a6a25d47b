"""A classifier as JSON metadata and named arrays, for a store's blocks and for bundles."""

from collections.abc import Mapping
from typing import Any

from embedders.classification.embedding_features import EmbeddingFeaturizer, WordEncoder
from embedders.classification.features import FeatureExtractor, LinearModel
from embedders.classification.model import Classifier
from embedders.classification.ngram_features import NgramFeaturizer
from graphstore.errors import StoreError
from graphstore.vectors import Vectors

# Increment when feature extraction changes, so that saved weights are no longer valid.
FEATURES_VERSION = 1

type _Record = Mapping[str, Any]


def encode_classifier(classifier: Classifier) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the metadata and the arrays: all but the labels and the spaces' vectors."""
    extractor = classifier.extractor
    metadata = {
        "features": FEATURES_VERSION,
        "spaces": list(extractor.embeddings),
        "sizes": classifier.sizes,
        "share": classifier.share,
        "held_out_f1": classifier.held_out_f1,
    }
    arrays = add_prefix("grams", vars(extractor.ngrams))
    arrays |= add_prefix("linear", classifier.linear._asdict())
    for index, featurizer in enumerate(extractor.embeddings.values()):
        arrays |= add_prefix(f"space{index}", vars(featurizer))
        del arrays[f"space{index}.words"]
    return metadata, arrays


def decode_classifier(
    name: str, labels: list[str], metadata: _Record, arrays: _Record, spaces: Mapping[str, Vectors]
) -> Classifier:
    """Invert `encode_classifier`. `spaces` has the vectors that the classifier was fitted on."""
    if metadata["features"] != FEATURES_VERSION:
        raise StoreError(
            f"Classifier {name!r} was saved by another version of Lexistack. Train it again."
        )
    embeddings = {
        space: EmbeddingFeaturizer(WordEncoder(spaces[space]), **select_prefix(f"space{i}", arrays))
        for i, space in enumerate(metadata["spaces"])
    }
    extractor = FeatureExtractor(NgramFeaturizer(**select_prefix("grams", arrays)), embeddings)
    linear = LinearModel(**select_prefix("linear", arrays))
    sizes, share, held_out_f1 = metadata["sizes"], metadata["share"], metadata["held_out_f1"]
    return Classifier(labels, sizes, extractor, linear, share, held_out_f1)


def add_prefix(prefix: str, arrays: _Record) -> dict[str, Any]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def select_prefix(prefix: str, arrays: _Record) -> dict[str, Any]:
    """Invert `add_prefix`, and drop the arrays that have another prefix."""
    prefix += "."
    return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
