"""The prose that the demo extracts from a package's docstrings."""

from lexistack.cli.demo_corpus import read_paragraphs

MODULE = '''
raise RuntimeError("importing this module must not be necessary")

def solve(matrix):
    r"""Solve a linear system by elimination.

    Parameters
    ----------
    matrix : array_like, shape (M, M)
        The square `matrix` of :math:`n^2` coefficients, see https://example.org or max_iter here.

    .. math:: a formula with more than five words

    >>> solve(a doctest with more than five words)

    Too short.

    Solve a linear system
    by elimination.
    """
    return "code is not part of the prose"
'''


def test_read_paragraphs_returns_only_distinct_prose(tmp_path, monkeypatch):
    (tmp_path / "sample_package" / "tests").mkdir(parents=True)
    (tmp_path / "sample_package" / "__init__.py").write_text(MODULE)
    (tmp_path / "sample_package" / "tests" / "a.py").write_text('"""Tests are left out of it."""')
    monkeypatch.syspath_prepend(tmp_path)
    assert read_paragraphs("sample_package") == [
        "Solve a linear system by elimination.",
        "The square of coefficients, see or here.",
    ]
