"""A file is replaced completely or not at all."""

import stat

import pytest

from graphstore.runtime.atomic_file import replace_atomically


def test_file_is_replaced_only_when_block_ends(tmp_path):
    path = tmp_path / "state"
    path.write_text("old")
    with replace_atomically(path, private=True) as temp_path:
        temp_path.write_text("new")
        assert path.read_text() == "old"
        assert stat.S_IMODE(temp_path.stat().st_mode) == 0o600
    assert (path.read_text(), list(tmp_path.iterdir())) == ("new", [path])


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_error_keeps_old_file_and_removes_temporary_file(tmp_path, error):
    path = tmp_path / "state"
    path.write_text("old")
    with pytest.raises(error), replace_atomically(path) as temp_path:
        temp_path.write_text("partial")
        raise error
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
