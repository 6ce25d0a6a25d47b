"""An export replaces only regular files."""

import os

import numpy as np
import pytest

from graphstore import Vectors
from graphstore.errors import InputError
from graphstore.exports import export_vectors


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="This system has no named pipes.")
def test_export_to_named_pipe_is_rejected(tmp_path):
    os.mkfifo(pipe := tmp_path / "words.vec")
    with pytest.raises(InputError, match="a pipe"):
        export_vectors(Vectors(["a"], np.ones((1, 2), dtype=np.float32)), pipe)
    assert pipe.is_fifo()
