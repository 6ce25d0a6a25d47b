"""fastText's binary models, against a slow reference and against gensim's loader."""

import gzip
import struct

import numpy as np
import pytest
from hypothesis import given, strategies as st
from vector_samples import add_subwords, assert_same_vectors, encode_fasttext, hash_fnv

from graphstore.errors import InputError
from ingest.formats import subword_hashing
from ingest.vector_files import read_vectors

WORDS = ["otter", "a", "видра", "日本語", "🙂ok"]
MATRIX = np.random.default_rng(0).standard_normal((len(WORDS) + 50, 4), dtype=np.float32)
MODEL = encode_fasttext(WORDS, MATRIX)


def read_content(directory, content, **options):
    (directory / "model.bin").write_bytes(content)
    return read_vectors(directory / "model.bin", **options)


def replace_field(offset, value, content=MODEL, layout="<i"):
    content = bytearray(content)
    struct.pack_into(layout, content, offset, value)
    return bytes(content)


def test_reference_hash_is_fnv_1a():
    assert (hash_fnv("a"), hash_fnv("foobar")) == (0xE40C292C, 0xBF9CF968)


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("version", [None, 11, 12])
def test_each_version_is_read_in_batches(tmp_path, monkeypatch, version, compress):
    monkeypatch.setattr(subword_hashing, "_BATCH_WORDS", 2)
    actual = read_content(tmp_path, compress(encode_fasttext(WORDS, MATRIX, version=version)))
    assert_same_vectors(actual, add_subwords(WORDS, MATRIX), 1e-6)


@given(
    st.lists(st.text("ab<>éя日🙂", min_size=1), min_size=1, max_size=5, unique=True),
    st.tuples(st.integers(0, 4), st.integers(0, 7)),
    st.sampled_from([0, 1, 50]),
)
def test_vector_is_mean_of_ngram_rows(tmp_path_factory, words, lengths, bucket_count):
    matrix = MATRIX[: len(words) + bucket_count]
    content = encode_fasttext(words, matrix, ngram_lengths=lengths)
    actual = read_content(tmp_path_factory.mktemp("fasttext"), content)
    assert_same_vectors(actual, add_subwords(words, matrix, lengths), 1e-5)


def test_truncation_before_output_matrix_is_reported(tmp_path):
    for size in range(4, MODEL.index(MATRIX.tobytes()) + MATRIX.nbytes, 3):
        with pytest.raises(InputError, match=r"model\.bin: this fastText model is truncated"):
            read_content(tmp_path, MODEL[:size])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (encode_fasttext(WORDS, MATRIX, labels=["__label__x"]), "is supervised. Use its .vec"),
        (encode_fasttext(WORDS, MATRIX, quantized=True), "is quantized. Use its .vec"),
        (replace_field(84, 3, layout="<q"), "is quantized"),
        (replace_field(4, 13), "format version 13"),
        (replace_field(8, 5000), "5,000 dimensions"),
        (replace_field(8, 3), r"corrupt: .* shape \(55, 4\), but its header implies \(55, 3\)"),
        (replace_field(40, -1), "corrupt: .*'bucket_count': -1"),
        (replace_field(48, 10**6), "corrupt: the maximum n-gram length is 1,000,000"),
        (replace_field(64, 2**31 - 1), "corrupt: .*'entry_count': 2147483647"),
        (replace_field(MODEL.index(MATRIX.tobytes()), np.nan, layout="<f"), "'otter' contains nan"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_model_error_names_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_content(tmp_path, content)


def test_matrix_larger_than_memory_is_rejected(tmp_path):
    content = replace_field(8, 4096, replace_field(40, 2**31 - 1))
    content = content[: MODEL.index(MATRIX.tobytes()) - 16] + struct.pack("<2q", 2**31 + 4, 4096)
    with pytest.raises(InputError, match="needs 35,184 GB of memory"):
        read_content(tmp_path, content)


def test_non_utf8_keys_require_encoding_option(tmp_path):
    content = encode_fasttext(WORDS[:3], MATRIX, encoding="cp1251")
    with pytest.raises(InputError, match=r"row 3.*encoding="):
        read_content(tmp_path, content)
    assert read_content(tmp_path, content, encoding="cp1251").words == WORDS[:3]


@pytest.mark.gensim
@pytest.mark.parametrize(
    "name",
    [
        "crime-and-punishment.bin",
        "lee_fasttext.bin",
        "lee_fasttext_new.bin",
        "non_ascii_fasttext.bin",
        "toy-model.bin",
    ],
)
def test_native_models_match_gensim_loader(name):
    from gensim.models.fasttext import load_facebook_vectors
    from gensim.test.utils import datapath

    assert_same_vectors(read_vectors(datapath(name)), load_facebook_vectors(datapath(name)), 1e-6)


@pytest.mark.gensim
def test_format_round_trips_with_gensim(tmp_path):
    from gensim.models.fasttext import FastText, load_facebook_vectors, save_facebook_model
    from gensim.test.utils import common_texts

    model = FastText(common_texts, vector_size=6, min_count=1, bucket=50, workers=1)
    save_facebook_model(model, str(tmp_path / "saved.bin"))
    assert_same_vectors(read_vectors(tmp_path / "saved.bin"), model.wv, 1e-7)
    actual = read_content(tmp_path, encode_fasttext(WORDS, MATRIX, ngram_lengths=(1, 4)))
    assert_same_vectors(actual, load_facebook_vectors(str(tmp_path / "model.bin")), 1e-6)
