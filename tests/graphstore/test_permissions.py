"""A store, its cache and its backups are private to their owner, under any umask."""

import os
import sys

import pytest
from file_modes import list_shared_paths
from reference_model import generate_topic_texts

from embedders import stack
from graphstore import WordStore
from graphstore.storage import disk_cache
from ingest.backups import backup

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX modes")


@pytest.fixture(autouse=True)
def permissive_umask():
    previous_umask = os.umask(0)
    yield
    os.umask(previous_umask)


def test_store_and_cache_modes_are_private_and_restored_on_open(
    other, other_directory, monkeypatch
):
    monkeypatch.setattr(disk_cache, "_MIN_ENTRY_BYTES", 0)
    stack(other, generate_topic_texts("birds", documents=10), name="birds")
    other.neighbors("owl")
    assert list((other_directory / "cache").iterdir())
    assert list_shared_paths(other_directory) == []

    for path in (other_directory, *other_directory.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    external_file = other_directory.parent / "outside.txt"
    external_file.touch(mode=0o644)
    symlink = other_directory / "import" / "link.txt"
    symlink.symlink_to(external_file)
    WordStore.open(other_directory).close()
    symlink.unlink()
    assert list_shared_paths(other_directory) == []
    assert external_file.stat().st_mode & 0o777 == 0o644


def test_backup_is_private_even_when_overwriting(store, tmp_path):
    stack(store, generate_topic_texts("birds", documents=10), name="birds")
    (tmp_path / "old.zip").touch(mode=0o644)
    for name in ("new.zip", "old.zip"):
        backup(store, tmp_path / name, overwrite=True)
        assert (tmp_path / name).stat().st_mode & 0o777 == 0o600
