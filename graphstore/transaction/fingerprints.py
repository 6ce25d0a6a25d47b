"""Fingerprints and digests of a version's inputs, which show whether it is up to date."""

import orjson

from graphstore.catalog import Catalog, Enhancement, TrainingConfig, Version
from graphstore.storage.catalog_codec import encode_records
from graphstore.storage.graph_reader import select_sources
from graphstore.storage.payloads import compute_key

# A sentinel among a version's part fingerprints, which marks removed content.
DROPPED = 0


def collect_fingerprints(catalog: Catalog, config: TrainingConfig) -> dict[str, list[int]]:
    """Map each source that `config` follows to the fingerprints of its parts, if it has any."""
    sources = select_sources(catalog.sources, config.sources)
    return {name: source.fingerprints for name, source in sources.items()}


def get_min_count(catalog: Catalog, config: TrainingConfig) -> int:
    return config.min_count or catalog.settings.min_count


def compute_count_digest(catalog: Catalog, config: TrainingConfig) -> str:
    """Hash the counts that `config` follows."""
    corpora = select_sources(catalog.corpora, config.sources)
    graphs = {name: [part.graph for part in source.parts] for name, source in corpora.items()}
    return compute_key(encode_records([graphs, get_min_count(catalog, config)]))


def compute_dictionary_digest(catalog: Catalog, config: TrainingConfig) -> str:
    """Hash the dictionaries that `config` follows; return "" if there are none."""
    dictionaries = select_sources(catalog.dictionaries, config.sources).values()
    keys = [dictionary.lexicon for dictionary in dictionaries if dictionary.words]
    language = catalog.settings.rules.language
    return compute_key(orjson.dumps([keys, catalog.blocked_pairs, language])) if keys else ""


def get_enhancement(catalog: Catalog, config: TrainingConfig) -> Enhancement | None:
    """Return the store's enhancement, if `config` uses it and its links are current."""
    uses_links = config.inferred_links
    if uses_links is None:
        # Imported vectors were trained on more text than the links were inferred from.
        uses_links = config.sources is None and not config.is_imported
    enhancement = catalog.enhancement
    has_links = enhancement and enhancement.link_count and not catalog.is_enhancement_stale
    return enhancement if uses_links and has_links else None


def compute_rule_digest(catalog: Catalog, config: TrainingConfig) -> str:
    """Identify the inferred links, omitting changes that only follow the counts of `config`."""
    enhancement = get_enhancement(catalog, config)
    if enhancement is None:
        return ""
    links = enhancement.links if config.sources else catalog.settings.links
    return f"{enhancement.rule} {enhancement.threshold} {links}"


def compute_refinement_digest(catalog: Catalog, config: TrainingConfig) -> str:
    return compute_dictionary_digest(catalog, config) + compute_rule_digest(catalog, config)


def compute_source_digest(catalog: Catalog, config: TrainingConfig) -> str:
    """Hash all inputs that `config` follows."""
    return compute_count_digest(catalog, config) + compute_refinement_digest(catalog, config)


def find_reduced_sources(catalog: Catalog, version: Version) -> set[str]:
    """Return the sources that have lost content since `version` learned from them."""
    return {
        name
        for name, parts in version.source_fingerprints.items()
        if name in catalog.sources and set(parts) - set(catalog.sources[name].fingerprints)
    }


def has_lost_counts(catalog: Catalog, version: Version) -> bool:
    """Whether `version` learned from counts that were removed, which only a fit can undo."""
    return not find_reduced_sources(catalog, version).isdisjoint(catalog.corpora)


def is_provisional(version: Version) -> bool:
    """Whether `version` learned from removed content, and stays only until the next refit."""
    return any(DROPPED in parts for parts in version.source_fingerprints.values())


def is_current(catalog: Catalog, version: Version) -> bool:
    config = version.config
    return (
        version.count_digest + version.refinement_digest == compute_source_digest(catalog, config)
        and collect_fingerprints(catalog, config).items() <= version.source_fingerprints.items()
        and not find_reduced_sources(catalog, version)
    )


def is_rolled_back(catalog: Catalog, version: Version) -> bool:
    """Whether `version` is a rollback, and its sources have not changed since."""
    # Earlier releases stored a rollback's digest in the other two fields.
    recorded = version.rollback_digest or version.count_digest + version.refinement_digest
    is_rollback = version.restored_version is not None
    return is_rollback and recorded == compute_source_digest(catalog, version.config)
