"""Adding a method or an export format takes one file and one registry line."""

import sys

import numpy as np
from click.testing import CliRunner

from embedders import methods, registry
from graphstore import Vectors, exports
from lexistack.cli.root import main

METHOD = '''
from dataclasses import dataclass
from embedders.methods.settings import Method, setting

@dataclass(frozen=True, kw_only=True)
class Novel(Method):
    """Does a new thing."""
    power: float = setting(0.5, 0, 1, "Damps heavy links")
'''
EXPORT = """
def write(vectors, output):
    with output.open() as file:
        file.write(" ".join(vectors.words).encode())
"""


def add_module(package, text, directory, monkeypatch):
    (directory / "novel.py").write_text(text, encoding="utf-8")
    monkeypatch.setattr(package, "__path__", [*package.__path__, str(directory)])


def test_new_method_needs_one_file_and_one_line(tmp_path, monkeypatch):
    add_module(methods, METHOD, tmp_path, monkeypatch)
    monkeypatch.setitem(registry.METHODS, "novel", "embedders.methods.novel:Novel")
    assert registry.create_embedder("novel", {"power": 1}).power == 1
    assert "Does a new thing." in CliRunner().invoke(main, ["methods"]).stdout
    assert "Damps heavy links" in CliRunner().invoke(main, ["methods", "novel"]).stdout
    del sys.modules["embedders.methods.novel"]


def test_new_export_needs_one_file_and_one_line(tmp_path, monkeypatch):
    for kind, formats in (("vectors", exports.VECTOR_FORMATS), ("graph", exports.GRAPH_FORMATS)):
        output = CliRunner().invoke(main, ["export", kind, "--help"]).stdout
        assert all(f"  {extension} " in output for extension in formats)
    add_module(exports, EXPORT, tmp_path, monkeypatch)
    monkeypatch.setitem(
        exports.VECTOR_FORMATS, ".words", exports.ExportFormat("exports.novel:write", "Words")
    )
    exports.export_vectors(Vectors(["a", "b"], np.eye(2, dtype=np.float32)), tmp_path / "x.words")
    assert (tmp_path / "x.words").read_bytes() == b"a b"
    del sys.modules["graphstore.exports.novel"]
