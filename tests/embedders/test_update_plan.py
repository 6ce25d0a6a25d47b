"""The decision to skip, update or refit a space, on catalogs that need no server."""

from dataclasses import replace

import pytest
from hypothesis import given, settings, strategies as st

from embedders.update_plan import (
    Action,
    UpdatePlan,
    compute_fit_digest,
    migrate_digests,
    plan_update,
)
from graphstore.catalog import (
    INFLECTIONS,
    THESIS,
    Catalog,
    CountSource,
    Dictionary,
    Enhancement,
    Part,
    Space,
    StoredGraph,
    StoredVectors,
    TrainingConfig,
    Version,
)
from graphstore.transaction import fingerprints

SPECTRAL, NODE2VEC, TRANSE = (
    TrainingConfig(method=method, settings={}) for method in ("spectral", "node2vec", "transe")
)
TERMS = Dictionary(name="terms", lexicon="l1", words=2, relations=1)


def build_corpus(*part_ids, name="news"):
    parts = tuple(
        Part(
            graph=StoredGraph(f"v{part_id}", f"p{part_id}", 9),
            documents="d",
            files="f",
            fingerprint=part_id,
            document_count=1,
        )
        for part_id in part_ids
    )
    return CountSource(name=name, kind="corpus", parts=parts, vocabulary="v", words=9, tokens=9)


def set_sources(catalog, *sources):
    return replace(catalog, sources={source.name: source for source in sources})


def set_rule(catalog, rule):
    enhancement = Enhancement(
        rule=rule,
        engine="cypher",
        threshold=0.5,
        max_links=9,
        links="i1",
        link_count=1,
        link_inputs=catalog.link_inputs,
    )
    return replace(catalog, enhancement=enhancement)


def set_version(catalog, **fields):
    version = replace(catalog.spaces["space"].current, **fields)
    return replace(catalog, spaces={"space": Space("space", (version,))})


def add_space(catalog, config=SPECTRAL, has_text=True):
    """Add a space that was just fitted on `catalog`."""
    version = Version(
        change="train",
        config=config,
        words=9,
        dimensions=2,
        source_fingerprints=fingerprints.collect_fingerprints(catalog, config),
        count_digest=fingerprints.compute_count_digest(catalog, config),
        fitted_token_count=9.0,
        vectors=StoredVectors("index", ("layer",)),
        refinement_digest=fingerprints.compute_refinement_digest(catalog, config),
        fit_input_digest=compute_fit_digest(catalog, config, has_text),
    )
    return replace(catalog, spaces={"space": Space("space", (version,))})


def roll_back(catalog):
    digest = fingerprints.compute_source_digest(catalog, catalog.spaces["space"].current.config)
    return set_version(catalog, restored_version=1, rollback_digest=digest)


NEWS = build_corpus(1)
BASE = set_sources(Catalog(), NEWS)


@pytest.mark.parametrize(
    ("config", "sources", "expected"),
    [
        (SPECTRAL, [NEWS], UpdatePlan.CURRENT),
        (SPECTRAL, [build_corpus(1, 2)], UpdatePlan.ADD_COUNTS),
        (SPECTRAL, [NEWS, build_corpus(2, name="mail")], UpdatePlan.ADD_COUNTS),
        (replace(SPECTRAL, sources={"news": 1}), [NEWS, TERMS], UpdatePlan.CURRENT),
        (SPECTRAL, [build_corpus(2)], UpdatePlan.LOST_COUNTS),
        (SPECTRAL, [NEWS, TERMS], UpdatePlan.POSTPROCESS),
        (NODE2VEC, [NEWS, TERMS], UpdatePlan.POSTPROCESS),
        (TRANSE, [NEWS, TERMS], UpdatePlan.NEW_FIT_INPUTS),
    ],
)
def test_plan_follows_changed_sources(config, sources, expected):
    assert plan_update(set_sources(add_space(BASE, config), *sources), "space") is expected


@pytest.mark.parametrize(("rule", "action"), [(INFLECTIONS, Action.UPDATE), (THESIS, Action.REFIT)])
def test_only_links_that_method_reads_cause_refit(rule, action):
    assert plan_update(set_rule(add_space(BASE), rule), "space").action is action


@pytest.mark.parametrize(
    ("config", "expected"),
    [(SPECTRAL, UpdatePlan.ADD_COUNTS), (NODE2VEC, UpdatePlan.NEW_FIT_INPUTS)],
)
def test_first_corpus_refits_method_that_was_fitted_on_dictionary(config, expected):
    catalog = add_space(set_sources(Catalog(), TERMS), config, has_text=False)
    assert plan_update(set_sources(catalog, TERMS, NEWS), "space") is expected


def test_rollback_lasts_until_sources_change():
    catalog = roll_back(set_sources(add_space(BASE), build_corpus(1, 2)))
    assert plan_update(catalog, "space") is UpdatePlan.ROLLED_BACK
    assert plan_update(catalog, "space", past_rollback=True) is UpdatePlan.ADD_COUNTS
    grown = set_sources(catalog, build_corpus(1, 2, 3))
    assert plan_update(grown, "space") is UpdatePlan.ADD_COUNTS


def test_removed_corpus_causes_refit_and_removed_dictionary_does_not():
    mail = build_corpus(2, name="mail")
    catalog = add_space(set_sources(BASE, NEWS, mail, TERMS))
    without_mail, without_terms = (set_sources(catalog, NEWS, other) for other in (TERMS, mail))
    assert plan_update(without_mail, "space", removed=mail) is UpdatePlan.LOST_COUNTS
    assert plan_update(without_terms, "space", removed=TERMS) is UpdatePlan.POSTPROCESS


def test_invalid_words_or_new_config_prevent_skip():
    catalog = add_space(BASE)
    assert plan_update(catalog, "space", has_invalid_words=True) is UpdatePlan.POSTPROCESS
    config = replace(SPECTRAL, min_count=1)
    assert plan_update(catalog, "space", config=config) is UpdatePlan.ADD_COUNTS


def test_without_input_only_imported_space_is_skipped():
    imported = add_space(Catalog(), TrainingConfig.for_import(2))
    for catalog, expected in ((imported, "IMPORT_ONLY"), (add_space(BASE), "NO_INPUT")):
        catalog = set_sources(catalog, build_corpus(1, 2))
        assert plan_update(catalog, "space", has_text=False) is UpdatePlan[expected]


@pytest.mark.parametrize("config", [SPECTRAL, TRANSE])
def test_digests_of_first_release_are_current(config):
    # The first release of format 1 computed these digests for the same sources.
    counts, dictionaries = "b2d14af2d7bbb005ef519996665f7ea4", "e0c1e7bb5e40cd4ba477364c9181bd26"
    catalog = replace(set_sources(BASE, NEWS, TERMS), blocked_pairs=(("a", "b", ""),))
    catalog = set_version(
        add_space(catalog, config),
        count_digest=counts,
        refinement_digest=dictionaries,
        fit_input_digest=dictionaries if config is TRANSE else "",
    )
    assert plan_update(catalog, "space") is UpdatePlan.CURRENT
    grown = set_sources(catalog, build_corpus(1, 2), TERMS)
    assert plan_update(grown, "space") is UpdatePlan.ADD_COUNTS


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    config=st.sampled_from([SPECTRAL, TRANSE]),
    rule=st.sampled_from([None, INFLECTIONS, THESIS]),
    corpus=st.sampled_from([NEWS, build_corpus(1, 2), build_corpus(2)]),
    lexicon=st.sampled_from(["l1", "l2"]),
    is_rolled_back=st.booleans(),
)
def test_migrated_digests_preserve_plan(config, rule, corpus, lexicon, is_rolled_back):
    old = set_sources(BASE, NEWS, TERMS)
    old = add_space(set_rule(old, rule) if rule else old, config)
    old = set_sources(old, corpus, replace(TERMS, lexicon=lexicon))
    old = roll_back(old) if is_rolled_back else old
    new = replace(old, blocked_pairs=(("a", "b", ""),))
    assert plan_update(new, "space").action is not Action.SKIP
    migrated = set_version(new, **vars(migrate_digests(old.spaces["space"].current, old, new)))
    assert plan_update(migrated, "space") is plan_update(old, "space")
