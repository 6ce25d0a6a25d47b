"""Reading gensim's files without gensim, and the errors for features that require it."""

import pickle
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from vector_samples import (
    KEYS,
    add_subwords,
    assert_same_vectors,
    encode_keyed_vectors,
    encode_word2vec,
    make_vectors,
)

from graphstore.errors import InputError, UnavailableError
from ingest.vector_files import read_vectors


class TouchOnLoad:
    """Creates `path` when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def make_keyed_vectors(keys=KEYS):
    return make_vectors(keys).to_gensim()


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_pickle_is_read_without_importing_classes(tmp_path, protocol):
    (tmp_path / "model").write_bytes(encode_keyed_vectors(make_vectors(), protocol))
    assert_same_vectors(read_vectors(tmp_path / "model"), make_vectors())


def test_pickled_fasttext_includes_subwords(tmp_path):
    matrix = make_vectors(range(len(KEYS) + 20)).matrix
    rows = {"vectors_vocab": matrix[:-20], "vectors_ngrams": matrix[-20:], "vectors": None}
    content = encode_keyed_vectors(make_vectors(), min_n=3, max_n=6, bucket=20, **rows)
    (tmp_path / "model").write_bytes(content)
    assert_same_vectors(read_vectors(tmp_path / "model"), add_subwords(KEYS, matrix), 1e-6)


def test_sidecar_file_is_loaded_or_reported_missing(tmp_path):
    keyed = SimpleNamespace(index_to_key=KEYS, __numpys=["vectors"])
    (tmp_path / "model").write_bytes(pickle.dumps(SimpleNamespace(wv=keyed)))
    with pytest.raises(InputError, match=r"model\.wv\.vectors\.npy: this part"):
        read_vectors(tmp_path / "model")
    np.save(tmp_path / "model.wv.vectors.npy", make_vectors().matrix)
    assert_same_vectors(read_vectors(tmp_path / "model"), make_vectors())


def test_pickle_executes_no_code_by_default(tmp_path):
    path, payload = tmp_path / "model", TouchOnLoad(tmp_path / "marker")
    path.write_bytes(encode_keyed_vectors(make_vectors(), extra=payload))
    assert_same_vectors(read_vectors(path), make_vectors())
    path.write_bytes(pickle.dumps(payload))
    with pytest.raises(InputError, match="allow_pickle=True"):
        read_vectors(path)
    assert not payload.path.exists()


@pytest.mark.parametrize(
    ("version", "message"),
    [
        ((3, 13, 2), r'run `pip install "\.\[gensim\]"`'),
        ((3, 14, 0), r"no build for Python 3\.14\..*word2vec text.*\.bin"),
        ((3, 15, 1), r"no build for Python 3\.15\..*word2vec text.*\.bin"),
    ],
)
def test_missing_gensim_error_names_remedy(tmp_path, monkeypatch, version, message):
    for module in ("gensim", "gensim.models", "gensim.utils"):
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setattr("graphstore.runtime.extras.sys", SimpleNamespace(version_info=version))
    (tmp_path / "model").write_bytes(encode_keyed_vectors(make_vectors()))
    with pytest.raises(UnavailableError, match=message):
        make_vectors().to_gensim()
    with pytest.raises(UnavailableError, match=message):
        read_vectors(tmp_path / "model", allow_pickle=True)


@pytest.mark.gensim
@pytest.mark.parametrize("options", [{}, {"binary": True}, {"write_header": False}])
def test_reader_parses_gensim_exports(tmp_path, options):
    make_keyed_vectors().save_word2vec_format(tmp_path / "vectors", **options)
    assert_same_vectors(read_vectors(tmp_path / "vectors"), make_vectors())
    assert (tmp_path / "vectors").read_bytes() == encode_word2vec(make_vectors(), **options)


@pytest.mark.gensim
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("euclidean_vectors.bin", {"binary": True}),
        ("lee_fasttext.vec", {}),
        ("test_glove.txt", {"no_header": True}),
    ],
)
def test_reader_matches_gensim_on_third_party_files(name, options):
    from gensim.models import KeyedVectors
    from gensim.test.utils import datapath

    expected = KeyedVectors.load_word2vec_format(datapath(name), **options)
    assert_same_vectors(read_vectors(datapath(name)), expected)


@pytest.mark.gensim
@pytest.mark.parametrize("name", ["model", "model.gz"])
@pytest.mark.parametrize(
    "options", [{}, {"sep_limit": 1}, {"pickle_protocol": 2}, {"pickle_protocol": 5}]
)
def test_reader_parses_saved_gensim_models(tmp_path, name, options):
    from gensim.models import FastText, Word2Vec
    from gensim.test.utils import common_texts

    word2vec = Word2Vec(common_texts, vector_size=6, min_count=1, workers=1)
    fasttext = FastText(common_texts, vector_size=6, min_count=1, bucket=50, workers=1)
    keyed = [make_keyed_vectors(), make_keyed_vectors([np.str_("a"), 7])]
    for model in (*keyed, word2vec, fasttext, fasttext.wv):
        model.save(str(tmp_path / name), **options)
        assert_same_vectors(read_vectors(tmp_path / name), getattr(model, "wv", model), 1e-7)


@pytest.mark.gensim
@pytest.mark.parametrize("name", ["model-from-gensim-3.8.0.w2v", "old_keyedvectors_320.dat"])
def test_reader_parses_legacy_gensim_models(name):
    from gensim.test.utils import datapath

    expected = read_vectors(datapath(name), allow_pickle=True)
    assert_same_vectors(read_vectors(datapath(name)), expected)


@pytest.mark.gensim
def test_pickle_executes_code_only_when_allowed(tmp_path):
    keyed = make_keyed_vectors()
    keyed.extra = TouchOnLoad(tmp_path / "marker")
    keyed.save(str(tmp_path / "model"))
    assert_same_vectors(read_vectors(tmp_path / "model"), keyed)
    assert not keyed.extra.path.exists()
    assert_same_vectors(read_vectors(tmp_path / "model", allow_pickle=True), keyed)
    assert keyed.extra.path.exists()
