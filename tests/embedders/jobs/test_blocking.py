"""Blocking a pair refits only the spaces whose dictionaries contain it."""

from reference_model import generate_topic_texts, write_lines

from embedders import block, stack, train
from ingest import ingest_dictionary


def test_block_refits_only_spaces_containing_pair(store, tmp_path):
    ingest_dictionary(store, write_lines(tmp_path / "terms.txt", ["owl, crow, lark", "saw, awl"]))
    ingest_dictionary(store, write_lines(tmp_path / "boats.txt", ["raft, tug", "ferry, barge"]))
    stack(store, generate_topic_texts("birds", "tools", documents=10), name="text")
    train(store, method="node2vec", space="walks", sources=["terms"], dimensions=4, walks=2)

    def get_version_numbers():
        return {name: space.current.number for name, space in store.refresh().spaces.items()}

    assert block(store, "owl", "saw") == []
    block(store, "raft", "tug")
    stack(store)
    assert get_version_numbers() == {"embedding": 2, "walks": 1}
    block(store, "owl", "crow")
    assert get_version_numbers() == {"embedding": 3, "walks": 2}
    block(store, "owl", "crow", undo=True)
    assert get_version_numbers() == {"embedding": 4, "walks": 3}
