"""Each vector format, read by its target program."""

import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pyarrow.parquet
import pytest
from hypothesis import given, strategies as st

from graphstore import TextRules, Vectors
from graphstore.errors import InputError
from graphstore.exports import export_vectors
from ingest.vector_files import read_vectors

WORDS = ["the", "ice cream", "ice_cream", "кіт", "web 2.0", "=1+1", "007", "a\tb", "new york"]
KEYS = ["the", "ice_cream_", "ice_cream", "кіт", "web_2.0", "=1+1", "007", "a_b", "new_york"]
MATRIX = np.random.default_rng(0).normal(size=(len(WORDS), 5)).astype(np.float32)
MATRIX[0, :2] = 1e-8, 0
SPACE = Vectors(WORDS, MATRIX, TextRules(), inferred_words=2)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("graphstore.files.output._BATCH_ROWS", 4)


def assert_matches_space(words, matrix, expected=WORDS):
    assert list(words) == expected
    np.testing.assert_array_equal(matrix, MATRIX, strict=True)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


class DeclinedError(Exception):
    pass


def decline_overwrite(targets):
    raise DeclinedError(*targets)


@pytest.mark.parametrize("name", ["out.vec", "OUT.TXT", "out.bin"])
@pytest.mark.gensim
def test_gensim_reads_word2vec(tmp_path, name):
    from gensim.models import KeyedVectors

    path, sidecar = export_vectors(SPACE, tmp_path / name)
    keyed = KeyedVectors.load_word2vec_format(path, binary=name.endswith("bin"))
    assert_matches_space(keyed.index_to_key, keyed.vectors, KEYS)
    spellings = json.loads(sidecar.read_bytes())
    assert [spellings.get(key, key) for key in KEYS] == WORDS


def test_spacy_reads_word2vec_text(tmp_path):
    import spacy
    from spacy.training.initialize import convert_vectors

    export_vectors(SPACE, tmp_path / "out.vec")
    nlp = spacy.blank("xx")
    convert_vectors(nlp, tmp_path / "out.vec", truncate=0, prune=-1)
    assert_matches_space(KEYS, np.array([nlp.vocab[key].vector for key in KEYS]), KEYS)
    first, second = nlp("the кіт")
    assert first.similarity(second) == pytest.approx(SPACE.similarity("the", "кіт"), abs=1e-6)


def test_numpy_reads_npz_and_npy_without_pickle(tmp_path):
    export_vectors(SPACE, tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as archive:
        assert_matches_space(archive["words"], archive["matrix"])
        assert archive["inferred"].tolist() == [False] * 7 + [True] * 2
    path, words = export_vectors(SPACE, tmp_path / "out.npy")
    assert_matches_space(json.loads(words.read_bytes()), np.load(path))


def test_pyarrow_reads_parquet(tmp_path):
    export_vectors(SPACE, tmp_path / "out.parquet")
    table = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict()
    assert_matches_space(table["word"], np.float32(table["vector"]))
    assert table["inferred"] == [False] * 7 + [True] * 2


def test_tensorboard_serves_every_export_in_directory(tmp_path):
    from tensorboard.plugins.base_plugin import TBContext
    from tensorboard.plugins.projector.projector_plugin import ProjectorPlugin
    from werkzeug.test import Client

    (tmp_path / "own.tsv").write_text("1\t2\n")
    user_entry = 'embeddings { tensor_name: "own" tensor_path: "own.tsv" } # no line feed'
    (tmp_path / "projector_config.pbtxt").write_text(user_entry)
    for name in ("first.tsv", 'дру"гий.tsv', "first.tsv"):
        export_vectors(SPACE, tmp_path / name, overwrite=True)
    routes = ProjectorPlugin(TBContext(logdir=str(tmp_path))).get_plugin_apps()

    def fetch_route(route, **query):
        return Client(routes[route]).get("/", query_string={"run": ".", **query})

    names = [entry["tensorName"] for entry in fetch_route("/info").json["embeddings"]]
    assert names == ["own", "first", 'дру"гий']
    for name in names[1:]:
        _, *labels = fetch_route("/metadata", name=name).text.splitlines()
        matrix = np.frombuffer(fetch_route("/tensor", name=name).data, np.float32).reshape(-1, 5)
        expected = [word.replace("\t", " ") for word in WORDS]
        assert_matches_space([label.split("\t")[0] for label in labels], matrix, expected)


@pytest.mark.gensim
def test_to_gensim_copies_vectors():
    keyed = SPACE.to_gensim()
    assert_matches_space(keyed.index_to_key, keyed.vectors)
    expected = SPACE.neighbors("ice cream", 4, inferred=True)
    assert dict(keyed.most_similar("ice cream", topn=4)) == pytest.approx(dict(expected), abs=1e-6)
    assert not np.shares_memory(keyed.vectors, MATRIX)


def test_to_torch_copies_vectors():
    import torch

    layer = SPACE.to_torch(freeze=False)
    embedded = layer(torch.tensor([SPACE.row("Ice Cream")]))
    np.testing.assert_array_equal(embedded.detach()[0], MATRIX[1])
    assert (embedded.requires_grad, SPACE.to_torch().weight.requires_grad) == (True, False)
    assert not np.shares_memory(layer.weight.detach().numpy(), MATRIX)


@given(
    words=st.lists(st.text("a_ \t\n\xa0é1.", min_size=1, max_size=5), min_size=1, unique=True),
    suffix=st.sampled_from([".vec", ".bin", ".vectors"]),
)
def test_arbitrary_keys_round_trip(tmp_path_factory, words, suffix):
    # Examples share the path, so a stale sidecar file would corrupt the result.
    path = tmp_path_factory.getbasetemp() / f"round-trip{suffix}"
    matrix = np.random.default_rng(len(words)).normal(size=(len(words), 20)).astype(np.float32)
    export_vectors(Vectors(words, matrix), path, overwrite=True)
    restored = read_vectors(path)
    assert restored.words == words
    np.testing.assert_array_equal(restored.matrix, matrix)


def test_corrupt_sidecar_error_names_file(tmp_path):
    path, sidecar = export_vectors(SPACE, tmp_path / "out.vec")
    sidecar.write_text("[")
    with pytest.raises(InputError, match=r"keys\.json"):
        read_vectors(path)


def test_snapshot_lookups_match_original(tmp_path):
    rules = TextRules(language="tr", protected=("C++",), stop_words=("ve",))
    matrix = MATRIX * np.arange(len(WORDS), dtype=np.float32)[:, None]
    space = Vectors(["ırmak", *WORDS[1:]], matrix, rules, inferred_words=2)
    space.save(tmp_path / "space")
    loaded = Vectors.load(tmp_path / "space")
    assert (loaded.words, loaded.rules, loaded.row("IRMAK")) == (space.words, rules, 0)
    for query in ("КІТ", np.ones(5)):
        for inferred in (False, True):
            actual, expected = (v.neighbors(query, inferred=inferred) for v in (loaded, space))
            assert dict(actual) == pytest.approx(dict(expected), abs=1e-6)
    loaded.vector("007")[0] = 9
    loaded.save(tmp_path / "space", overwrite=True)
    for vectors in (loaded, Vectors.load(tmp_path / "space")):
        np.testing.assert_array_equal(vectors.matrix, matrix)


def test_snapshot_search_does_not_copy_matrix(tmp_path):
    matrix = np.random.default_rng(0).normal(size=(1000, 1000)).astype(np.float32)
    Vectors([f"w{row}" for row in range(1000)], matrix).save(tmp_path / "big.vectors")
    tracemalloc.start()
    try:
        loaded = Vectors.load(tmp_path / "big.vectors")
        loaded.neighbors(["w1", "w2"]), loaded.analogy("w1", "w2", "w3")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < matrix.nbytes / 5


def test_snapshot_lookup_imports_no_heavy_package(tmp_path):
    SPACE.save(tmp_path / "space.vectors")
    script = """
import sys
from graphstore import Vectors
print(Vectors.load(sys.argv[1]).neighbors("THE", 1)[0].word.encode().hex())
print(*{"neo4j", "scipy", "pyarrow", "gensim", "torch", "graphstore.server"} & set(sys.modules))"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "space.vectors"])
    assert output.decode().split() == [SPACE.neighbors("the", 1)[0].word.encode().hex()]


def test_truncated_snapshot_is_rejected(tmp_path):
    path = tmp_path / "space.vectors"
    SPACE.save(path)
    content = path.read_bytes()
    damaged = [content[:size] for size in range(0, len(content), 5)] + [content + b"1234", b"2 5\n"]
    for data in (*damaged, content.replace(b"vectors 1", b"vectors 2")):
        path.write_bytes(data)
        with pytest.raises(InputError, match=r"space\.vectors"):
            Vectors.load(path)
    with pytest.raises(InputError, match="cannot be read"):
        Vectors.load(tmp_path / "absent")


@pytest.mark.parametrize("suffix", [".vec", ".bin", ".tsv", ".vectors"])
def test_interrupted_export_preserves_existing_files(tmp_path, suffix):
    def raise_interrupt(message, done=None, total=None):
        if done:
            raise KeyboardInterrupt

    export_vectors(Vectors(["x y"], MATRIX[:1]), tmp_path / f"out{suffix}")
    before = read_files(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        export_vectors(SPACE, tmp_path / f"out{suffix}", overwrite=True, progress=raise_interrupt)
    assert read_files(tmp_path) == before


def test_export_preserves_symlink_and_file_mode(tmp_path):
    (tmp_path / "real.vec").touch(mode=0o600)
    (tmp_path / "link.vec").symlink_to("real.vec")
    export_vectors(SPACE, tmp_path / "link.vec", confirm=decline_overwrite)
    assert (tmp_path / "real.vec").read_bytes().startswith(b"9 5\n")
    assert (tmp_path / "real.vec").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("out.docx", r"\.vec, "),
        ("absent/out.vec", "No such file"),
        ("folder.vec", "is a directory"),
    ],
)
def test_invalid_destination_error_names_cause(tmp_path, name, reason):
    (tmp_path / "folder.vec").mkdir()
    with pytest.raises(InputError, match=reason):
        export_vectors(SPACE, tmp_path / name)
