"""The backup archive, and the renumbering of restored versions."""

import random
import zipfile
from dataclasses import replace

import pytest
from hypothesis import given, settings, strategies as st
from neo4j.vector import Vector

from graphstore.catalog import Catalog, Space, StoredVectors, TrainingConfig, Version
from graphstore.cypher.values import decode_properties, encode_properties
from graphstore.errors import InputError
from ingest.backups.archive import open_archive
from ingest.backups.version_numbers import renumber_versions


def generate_corruptions(data, rng):
    for offset in [*rng.sample(range(len(data)), 300), *range(64), *range(-128, 0)]:
        flipped = bytearray(data)
        flipped[offset] ^= 1 << rng.randrange(8)
        yield flipped
        yield data[:offset]
    for offset in rng.sample(range(len(data) - 512), 30):
        yield data[:offset] + data[offset + 512 :]
        yield data[:offset] + rng.randbytes(512) + data[offset + 512 :]
    yield from (data + b"\n", b"\0" + data, data + data, data.replace(b"\n", b"\r\n"))


def test_corrupted_archive_is_rejected(saved, tmp_path):
    with open_archive(saved) as archive, zipfile.ZipFile(saved) as zip_file:
        assert zip_file.testzip() is None
        assert len(zip_file.namelist()) == len(archive.catalog.list_payload_keys()) + 3
    path = tmp_path / "bad.zip"
    for data in generate_corruptions(saved.read_bytes(), random.Random(0)):
        path.write_bytes(data)
        with pytest.raises(InputError, match=r"bad\.zip: is (damaged|cut short)"):
            open_archive(path).__enter__()


def test_vector_property_round_trip_keeps_dtype():
    ((_, vector),) = decode_properties(encode_properties([["v", Vector([1, -2], "i16")]]))
    assert (vector.to_native(), vector.dtype) == ([1, -2], "i16")


def add_version(catalog, name):
    """Return `catalog` with one more version, pruned to the last three."""
    number = catalog.last_versions.get("s", 0) + 1
    version = Version(
        number=number,
        change="train",
        config=TrainingConfig(method="", settings={}),
        words=1,
        dimensions=1,
        source_fingerprints={},
        count_digest="",
        fitted_token_count=0,
        vectors=StoredVectors(name, ()),
    )
    versions = (*(catalog.spaces["s"].versions if catalog.spaces else ()), version)
    return Catalog(spaces={"s": Space("s", versions[-3:])}, last_versions={"s": number})


def list_versions(catalog):
    return [(v.number, v.vectors) for space in catalog.spaces.values() for v in space.versions]


ACTIONS = st.sampled_from(["train", "train", "restore", "restore", "remove", "prune"])


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 1), ACTIONS, st.integers(0, 30)), min_size=8, max_size=30))
def test_version_number_is_never_reused(steps):
    stores, vectors_by_number, backups = [Catalog(), Catalog()], [{}, {}], [Catalog()]
    for step, (store_index, action, choice) in enumerate(steps):
        old = stores[store_index]
        if action == "train":
            new = add_version(old, str(step))
        elif action == "restore":
            saved = backups[choice % len(backups)]
            new = renumber_versions(saved, old)
            assert [vectors for _, vectors in list_versions(new)] == [
                vectors for _, vectors in list_versions(saved)
            ]
            assert renumber_versions(saved, new) == new
            assert renumber_versions(saved, Catalog()) == saved
        elif action == "prune" and len(list_versions(old)) == 3:
            new = replace(old, spaces={"s": Space("s", old.spaces["s"].versions[::2])})
        else:
            new = replace(old, spaces={})
        numbers = [number for number, _ in list_versions(new)]
        assert numbers == sorted(set(numbers))
        for number, vectors in list_versions(new):
            assert vectors_by_number[store_index].setdefault(number, vectors) == vectors
        stores[store_index] = new
        backups.append(new)


def test_restore_within_one_history_keeps_version_numbers():
    states = [Catalog()]
    for name in "abcd":
        states.append(add_version(states[-1], name))
    assert renumber_versions(states[3], states[4]) == replace(states[3], last_versions={"s": 4})
    assert renumber_versions(states[4], states[2]) == states[4]
