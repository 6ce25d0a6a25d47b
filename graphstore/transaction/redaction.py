"""Redaction: deletion from stored versions of the words that their sources no longer have.

A job that may have removed a word ends with this, so no committed version or classifier returns
one. It covers what erasure does not drop: a provisional version, the versions from before a
dictionary lost a word, and those that `replace=True` left in earlier releases.
"""

from dataclasses import replace
from functools import cache, partial
from itertools import compress

import numpy as np

from graphstore.catalog import Catalog, Key, Space, StoredVectors, Version
from graphstore.progress import Progress, report_warning
from graphstore.sparse.array_codec import open_packed, pack_fields
from graphstore.storage.graph_reader import select_sources
from graphstore.storage.space_reader import ISOLATED
from graphstore.transaction.fingerprints import compute_dictionary_digest, find_reduced_sources
from graphstore.transaction.writer import Writer

# Matches no digest, so the space is updated even if its dictionary regains the words.
_STALE_DIGEST = "stale"


def is_redaction_needed(committed: Catalog, draft: Catalog) -> bool:
    """Whether `draft` has unchecked versions, or a source of `committed` may have lost words."""
    if not draft.is_redacted or committed.sources.keys() - draft.sources.keys():
        return True
    return any(
        not set(source.fingerprints) <= set(draft.sources[name].fingerprints)
        if source.has_counts
        else source != draft.sources[name]
        for name, source in committed.sources.items()
    )


def redact_versions(catalog: Catalog, writer: Writer, progress: Progress) -> Catalog:
    """Return `catalog` with each version limited to the words of its sources and imports."""
    redact, warn = _Redactor(catalog, writer).redact_version, partial(report_warning, progress)
    spaces = {}
    for name, space in catalog.spaces.items():
        versions = (redact(name, version) for version in space.versions)
        if remaining := tuple(version for version in versions if version.words):
            spaces[name] = Space(name, remaining)
        else:
            warn(f"Space {name!r} is dropped, since its sources have none of its words.")
    models = {}
    for name, model in catalog.models.items():
        redacted = {space: redact(space, old) for space, old in model.spaces.items()}
        if not all(version.words for version in redacted.values()):
            warn(f"Classifier {name!r} is dropped, since no source has its words.")
            continue
        if redacted != model.spaces:
            warn(f"Classifier {name!r} has lost removed words. Consider retraining it.")
        models[name] = replace(model, spaces=redacted)
    return replace(catalog, spaces=spaces, models=models, is_redacted=True)


class _Redactor:
    def __init__(self, catalog: Catalog, writer: Writer) -> None:
        self._catalog, self._writer = catalog, writer
        self._payloads = catalog.list_payload_keys()
        self._read_words = cache(self._read_word_list)

    def redact_version(self, space: str, version: Version) -> Version:
        if not self._may_have_removed_words(version):
            return version
        imported = self._read_imported_words(space, version)
        if imported is None:
            return version
        sources = select_sources(self._catalog.sources, version.source_fingerprints).values()
        allowed = imported.union(*(self._read_words(source.word_list) for source in sources))
        vectors = self._select_words(version.vectors, allowed)
        if vectors == version.vectors:
            return version
        unrefined = version.unrefined
        if unrefined and unrefined.index in self._payloads:
            unrefined = self._select_words(unrefined, allowed)
        inferred = self._read_words(version.vectors.index)[version.words - version.inferred_count :]
        return replace(
            version,
            vectors=vectors,
            unrefined=unrefined,
            words=len(self._read_words(vectors.index)),
            inferred_count=len(allowed.intersection(inferred)),
            refinement_digest=version.refinement_digest and _STALE_DIGEST,
            fit_input_digest=version.fit_input_digest and _STALE_DIGEST,
        )

    def _may_have_removed_words(self, version: Version) -> bool:
        """Decide from the catalog alone, so that a current version costs no payload read."""
        catalog = self._catalog
        if find_reduced_sources(catalog, version):
            return True
        if version.source_fingerprints.keys().isdisjoint(catalog.dictionaries):
            return False
        digest = compute_dictionary_digest(catalog, version.config)
        is_current = digest and version.refinement_digest.startswith(digest)
        # A rollback by an earlier release has the digest of dictionaries that it never used.
        return not is_current or bool(version.restored_version)

    def _read_imported_words(self, space: str, version: Version) -> set[str] | None:
        """Return the imported words, or None if they cannot be distinguished from the others."""
        if version.raw_vectors.index in self._payloads:
            (index,) = self._writer.read_fields([version.raw_vectors.index])
            return set(compress(index["words"], index["prior"] > 0))
        # A classifier holds the refined vectors alone, which have no priors.
        versions = self._catalog.spaces[space].versions if space in self._catalog.spaces else ()
        originals = [old.vectors.index for old in versions if old.is_original_import]
        if version.config.is_imported and not originals:
            return None
        return set().union(*map(self._read_words, originals))

    def _read_word_list(self, key: Key) -> list[str]:
        return open_packed(self._writer.read_bytes([key])[0])["words"].decode_all()

    def _select_words(self, stored: StoredVectors, allowed: set[str]) -> StoredVectors:
        """Rewrite only the index: the layers contain no text, and unindexed rows are never read."""
        words = self._read_words(stored.index)
        (index,) = self._writer.read_fields([stored.index])
        isolated = index.pop(ISOLATED, [])
        if allowed.issuperset(words) and allowed.issuperset(isolated):
            return stored
        mask = np.fromiter(map(allowed.__contains__, words), bool, len(words))
        fields = {name: values[mask] for name, values in index.items() if name != "words"}
        fields["words"] = list(compress(words, mask))
        if isolated := [word for word in isolated if word in allowed]:
            fields[ISOLATED] = isolated
        key = self._writer.put_payload(pack_fields(fields, ascending=["rows"]))
        return replace(stored, index=key)
