"""The memory budget, and the parsing of sizes."""

import pytest
from hypothesis import given, settings, strategies as st

from graphstore import memory
from graphstore.errors import InputError


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.integers(1, 10**6), st.sampled_from([*enumerate("kmgt", 1)]), st.sampled_from([1000, 1024])
)
def test_size_uses_base_unless_unit_is_binary(number, unit, base):
    exponent, letter = unit
    assert memory.parse_size(f"{number}{letter}", base) == float(number * base**exponent)
    assert memory.parse_size(f" {number} {letter}iB", base) == number * 1024**exponent


@pytest.mark.parametrize(
    ("text", "size"), [("8GB", 8e9), ("1.5 g", 1.5e9), ("512MiB", 2**29), ("300M", 3e8)]
)
def test_memory_budget_parses_units(monkeypatch, text, size):
    monkeypatch.setenv("LEXISTACK_MEMORY", text)
    assert memory.get_memory_budget() == memory.get_memory_limit() == size


@pytest.mark.parametrize("text", ["8", "lots", "0GB", "-1GB"])
def test_invalid_memory_budget_is_rejected(monkeypatch, text):
    monkeypatch.setenv("LEXISTACK_MEMORY", text)
    with pytest.raises(InputError, match="such as 8GB"):
        memory.get_memory_budget()


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/jobs/mine", {"jobs/memory.max": "600000000\n", "jobs/mine/memory.max": "max\n"}),
        ("4:memory:/docker/1", {"memory/memory.limit_in_bytes": "600000000\n"}),
    ],
)
def test_default_budget_is_half_of_cgroup_limit(monkeypatch, tmp_path, line, files):
    for name, text in {"own": f"1:cpu:/\n{line}\n", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.delenv("LEXISTACK_MEMORY", raising=False)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    assert (memory.get_memory_budget(), memory.get_memory_limit()) == (3e8, 6e8)
