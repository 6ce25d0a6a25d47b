import bz2
import gzip
import lzma

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from vector_samples import assert_same_vectors, encode_word2vec, make_vectors

from graphstore.errors import InputError
from ingest import vector_files
from ingest.formats import word2vec_files
from ingest.vector_files import read_vectors

ROWS = "cat 0.25 -1.5 3e-2\ndog 1 2 3\nкіт 0.5 0.5 0.5\n"


def read_content(tmp_path, content, **options):
    path = tmp_path / "vectors"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_vectors(path, **options)


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz"])
@pytest.mark.parametrize("options", [{}, {"binary": True}, {"write_header": False}])
def test_reader_parses_word2vec_and_glove(tmp_path, options, suffix):
    compress = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}[suffix]
    (path := tmp_path / f"vectors{suffix}").write_bytes(
        compress(encode_word2vec(make_vectors(), **options))
    )
    assert_same_vectors(read_vectors(path), make_vectors())


@pytest.mark.parametrize("binary", [False, True])
def test_rows_may_span_block_boundaries(tmp_path, monkeypatch, binary):
    for module in (vector_files, word2vec_files):
        monkeypatch.setattr(module, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(word2vec_files, "MAX_KEY_BYTES", 100)
    expected = make_vectors([f"word {n}x" for n in range(2000)])
    (tmp_path / "vectors").write_bytes(encode_word2vec(expected, binary=binary))
    assert_same_vectors(read_vectors(tmp_path / "vectors"), expected)


@pytest.mark.parametrize(
    "content",
    [
        "3 3\n" + ROWS,
        "\ufeff3 3\r\n" + ROWS.replace("\n", " \r\n"),
        ROWS.replace(" ", "\t"),
        ROWS.replace(" ", "  "),
        ROWS.replace("\n", "\r"),
        "\n" + ROWS.replace("\n", "\n\n").rstrip(),
        ROWS.replace(" 1 ", " +1 "),
        ROWS.encode("utf-16"),
    ],
)
def test_text_variants_yield_same_vectors(tmp_path, content):
    actual = read_content(tmp_path, content)
    assert actual.words == ["cat", "dog", "кіт"]
    np.testing.assert_array_equal(
        actual.matrix, np.float32([[0.25, -1.5, 0.03], [1, 2, 3], [0.5] * 3])
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ROWS + "owl 0.1 0.2\n", "line 4: the row of 'owl' has 2 numbers"),
        ("owl 0.1 0.2\n" + ROWS, "line 1: the row of 'owl' has 2 numbers"),
        (ROWS + "owl 0.1  0.2\n", "line 4: the row of 'owl' has 2 numbers"),
        (ROWS + "owl 0.1 0.2 0.3 0.4\n", "line 4: the row of 'owl' has 4 numbers"),
        (ROWS + "owl 1 2 3 4\n", "line 4: the row of 'owl' has 4 numbers"),
        (ROWS + "\nowl 0.1 x 0.3\n", "line 5: the row of 'owl' has 'x'"),
        (ROWS + "owl 0.1 0,2 0.3\n", "line 4: the row of 'owl' has '0,2'"),
        (ROWS + "owl 0.1 NaN 0.3\n", "line 4: the vector of 'owl' contains nan"),
        (ROWS + "owl 0.1 1e60 0.3\n", "line 4: the vector of 'owl' contains inf"),
        ("4 3\n" + ROWS, "declares 4 rows, but there are 3, the last being 'кіт'"),
        ("2 3\n" + ROWS, "declares 2 rows, but there are 3"),
        ("3 4\n" + ROWS, "line 2: the row of 'cat' has 3 numbers, where the file's rows have 4"),
        ("3 2\n" + ROWS, "line 2: the row of 'cat' has 3 numbers, where the file's rows have 2"),
        ("0.5 0.25 1\n-0.75 2 3\n", "'0.5', so they have no words"),
        (ROWS + "owl\tabout\t1\t2\t3\n", "line 4: the row of 'owl' has 'about'"),
        ("1 4097\n", "4,097 dimensions"),
        ("99999999999999 300\n" + ROWS, "GB of memory"),
        ("Just some prose.\n", "no vectors in a known format"),
        ("", "the file is empty"),
        ("a 0 0\n", "no vector that can be used"),
    ],
)
def test_invalid_vectors_error_names_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_content(tmp_path, content)


def test_truncated_binary_error_names_row(tmp_path):
    content = encode_word2vec(make_vectors(["one", "two", "three"]), binary=True)
    with pytest.raises(InputError, match="row 3, 'three'"):
        read_content(tmp_path, content[:-5])


def test_unusable_rows_are_dropped_with_warning(tmp_path):
    notices = []
    actual = read_content(
        tmp_path,
        (ROWS + "pad 0 0 0\ncat 9 9 9\n 1 1 1\n").encode() + b"cut\xd0 1 1 1\nowl 7 8 9\n",
        progress=lambda message, done=None, total=None: done is None and notices.append(message),
    )
    assert actual.words == ["cat", "dog", "кіт", "owl"]
    assert actual.matrix[:, 0].tolist() == [0.25, 1, 0.5, 7]
    names = ["'pad' (line 4)", "'cat' (line 5)", "line 6", "line 7"]
    assert all(name in notice for name, notice in zip(names, notices, strict=True))


def test_overlong_key_is_dropped(tmp_path):
    notices = []
    content = f"{'я' * 2000} 1 2 3\n{'x' * 2001} 1 2 3\n"
    actual = read_content(
        tmp_path, content, progress=lambda message, *counts: notices.append(message)
    )
    assert actual.words == ["я" * 2000]
    assert "over 2,000 characters" in notices[-1]


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_line_endings_may_span_block_boundaries(tmp_path, monkeypatch, end):
    for module in (vector_files, word2vec_files):
        monkeypatch.setattr(module, "BLOCK_BYTES", 101)
    rows = [f"w{n} 1 {n}" for n in range(500)]
    assert read_content(tmp_path, end.join(rows)).matrix[:, 1].tolist() == list(range(500))
    with pytest.raises(InputError, match="line 501"):
        read_content(tmp_path, end.join([*rows, "last 1"]))


def test_non_utf8_file_requires_encoding_option(tmp_path):
    with pytest.raises(InputError, match=r"line 3.*encoding="):
        read_content(tmp_path, ROWS.encode("cp1251"))
    assert read_content(tmp_path, ROWS.encode("cp1251"), encoding="cp1251").words[2] == "кіт"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.text(st.characters(categories="LNPS"), min_size=1), min_size=1, unique=True),
    st.integers(2, 40),
    st.booleans(),
)
def test_arbitrary_keys_round_trip(tmp_path_factory, keys, dimensions, binary):
    expected, path = (
        make_vectors(keys, dimensions, seed=len(keys)),
        tmp_path_factory.mktemp("v") / "v",
    )
    path.write_bytes(encode_word2vec(expected, binary=binary))
    assert_same_vectors(read_vectors(path), expected)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.booleans(), st.integers(0, 400), st.integers(0, 20), st.binary(max_size=4))
def test_corrupt_file_parses_or_raises_input_error(tmp_path_factory, binary, start, length, noise):
    directory = tmp_path_factory.mktemp("v")
    content = encode_word2vec(make_vectors(), binary=binary)
    try:
        actual = read_content(directory, content[:start] + noise + content[start + length :])
    except InputError as error:
        assert str(directory) in str(error)
    else:
        assert len(set(actual.words)) == len(actual.matrix)
        assert np.isfinite(actual.matrix).all()
