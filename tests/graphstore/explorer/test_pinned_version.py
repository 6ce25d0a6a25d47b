"""Cache entries of a pinned client are keyed by its version."""

from reference_model import generate_topic_texts

from embedders import stack
from graphstore.explorer.maps import map_space


def test_map_and_explain_use_pinned_version(store):
    stack(store, generate_topic_texts("birds"), name="birds")
    stack(store, generate_topic_texts("tools"), name="tools")
    store.pin(1)
    assert len(map_space(store).points) == 10
    assert any("reflect" in note for note in store.explain("owl", "crow").notes)
    store.unpin()
    assert len(map_space(store).points) == 18
