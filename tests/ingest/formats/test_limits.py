"""Corrupt and oversized files, read in a subprocess with memory and CPU time limits."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from oversized_inputs import CASES

from graphstore.errors import InputError
from ingest.corpus.corpora import read_corpus
from ingest.formats import delimited, files

requires_rlimit = pytest.mark.skipif(
    sys.platform != "linux", reason="Only Linux enforces RLIMIT_AS."
)


def run_script(script, *arguments):
    command = [sys.executable, Path(__file__).parents[2] / script, *map(str, arguments)]
    return json.loads(subprocess.check_output(command))


@requires_rlimit
def test_input_over_limit_is_rejected(tmp_path):
    outcomes = run_script("oversized_inputs.py", tmp_path)
    mismatches = {
        name: text for name, text in outcomes.items() if not re.search(CASES[name][2], text)
    }
    assert (mismatches, list(outcomes)) == ({}, list(CASES))


@requires_rlimit
def test_mutated_file_parses_or_raises_lexistack_error():
    outcomes = run_script("fuzzing.py", 900)
    assert outcomes["failed"] == 0
    assert min(outcomes["read"], outcomes["refused"]) > 200


@pytest.mark.parametrize("limit", ["MAX_ROW_LINES", "MAX_RECORD_LENGTH"])
def test_unclosed_quote_does_not_consume_whole_file(monkeypatch, limit):
    monkeypatch.setattr(delimited, limit, 70_000)
    lines = iter(['1,"open\n', *["2,more\n"] * 100_000])
    with pytest.raises(InputError, match="unclosed quote") as error:
        list(delimited.split_rows(lines, ","))
    assert error.value.line == 1
    assert len(list(lines)) > 20_000


def test_oversized_unstreamable_file_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_HELD_BYTES", 1000)
    (path := tmp_path / "a.xlsx").write_bytes(b"PK\x03\x04" * 300)
    with pytest.raises(InputError, match="buffered in memory, and has over 1,000 bytes"):
        list(read_corpus(path))
