"""No writer replaces an existing file without `overwrite` or a confirmation."""

import numpy as np
import pytest
from reference_model import generate_topic_texts, write_lines

from embedders import stack
from embedders.classification import train_classifier
from embedders.synonyms import Decision, decide, export_synonyms, write_review
from graphstore import Vectors
from graphstore.errors import InputError
from graphstore.exports import VECTOR_FORMATS, export_graph, export_vectors
from graphstore.files.output import open_output
from ingest.backups import backup

FIRST = Vectors(["ice cream", "cake"], np.eye(2, dtype=np.float32))
SECOND = Vectors(["pie"], np.ones((1, 2), dtype=np.float32))


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize("suffix", VECTOR_FORMATS)
def test_existing_export_is_replaced_only_with_overwrite(tmp_path, suffix):
    path, *_ = export_vectors(FIRST, tmp_path / f"out{suffix}")
    before = read_files(tmp_path)
    with pytest.raises(InputError, match=rf"out\{suffix}.*overwrite=True"):
        export_vectors(SECOND, path)
    assert read_files(tmp_path) == before
    export_vectors(SECOND, path, overwrite=True)
    assert path.read_bytes() != before[path.name]


@pytest.mark.parametrize("suffix", [".vec", ".npy", ".tsv"])
def test_sidecar_file_is_protected_and_listed_in_one_confirmation(tmp_path, suffix):
    path, sidecar, *_ = export_vectors(FIRST, tmp_path / f"out{suffix}")
    confirmations = []
    export_vectors(FIRST, path, confirm=confirmations.append)
    assert confirmations == [[f"the file {path}", f"the file {sidecar}"]]
    path.unlink()
    before = read_files(tmp_path)
    with pytest.raises(InputError, match=sidecar.name):
        export_vectors(SECOND, path)
    assert read_files(tmp_path) == before


def test_file_created_during_write_is_protected(tmp_path):
    path = tmp_path / "out"

    def write_concurrently():
        with open_output(path) as output, output.open() as file:
            output.confirm_overwrite()
            file.write(b"first process")
            path.write_bytes(b"second process")

    with pytest.raises(InputError, match="overwrite"):
        write_concurrently()
    assert read_files(tmp_path) == {"out": b"second process"}


def test_every_writer_protects_existing_output(store, cli, tmp_path, monkeypatch):
    texts = generate_topic_texts("birds", "tools", documents=20)
    labels = ["bird"] * 20 + ["tool"] * 20
    stack(store, texts, name="texts")
    train_classifier(store, texts, labels, model="m")
    decide(store, [Decision("owl", "crow")])
    rows = write_lines(
        tmp_path / "rows.csv", ["text,label", *map(",".join, zip(texts, labels, strict=True))]
    )
    (output_directory := tmp_path / "output").mkdir()
    monkeypatch.chdir(output_directory)
    commands = [
        ["export", "vectors", "words.vec"],
        ["export", "graph", "links.csv"],
        ["export", "bundle", "--model", "m", "words.lexi"],
        ["embed", rows, "--output", "rows.npy"],
        ["classify", "predict", rows, "--model", "m", "--output", "labels.csv"],
        ["synonyms", "suggest", "owl", "--output", "review.csv"],
        ["synonyms", "export", "synonyms.txt"],
        ["info", "texts", "--plot", "degrees.svg"],
        ["backup", "store.zip"],
    ]
    for command in commands:
        cli(*command)
        path = output_directory / command[-1]
        inode = path.stat().st_ino
        assert "--yes" in cli(*command, expect=1).stderr
        assert path.stat().st_ino == inode
        cli(*command, "--yes")
        assert path.stat().st_ino != inode

    report = write_lines(output_directory / "rows-report.html", ["An earlier report."])
    before = read_files(output_directory)
    assert report.name in cli("classify", "evaluate", rows, expect=1).stderr
    assert read_files(output_directory) == before

    for write in [
        lambda **options: store.vectors().save("words.vec", **options),
        lambda **options: export_graph(store.subgraph(), "links.csv", **options),
        lambda **options: write_review([], "review.csv", **options),
        lambda **options: export_synonyms(store, "labels.csv", **options),
        lambda **options: backup(store, "store.zip", **options),
    ]:
        before = read_files(output_directory)
        with pytest.raises(InputError, match="overwrite=True"):
            write()
        assert read_files(output_directory) == before
        write(overwrite=True)
