"""The versions that must match on every machine, for a cluster's blocks to equal a local run's."""

import unicodedata
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version

from graphstore.errors import UnavailableError
from graphstore.text import TOKENIZER_VERSION

# These determine the words, their lemmas and the compressed blocks.
_PACKAGES = ("lexistack", "icu4py", "regex", "simplemma", "numcodecs")


@cache
def collect_versions() -> dict[str, str]:
    builtin = {"tokenizer": str(TOKENIZER_VERSION), "Unicode": unicodedata.unidata_version}
    return {**{package: version(package) for package in _PACKAGES}, **builtin}


def check_versions(host: str, actual: Mapping[str, str | None], expected: dict[str, str]) -> None:
    for name, value in actual.items():
        if value != expected.get(name):
            installed = f"{name} {value}" if value else f"no {name}"
            raise UnavailableError(
                f"{host} has {installed}, where this machine has {name} {expected.get(name)}, so "
                "nothing was loaded. Install the same Python and packages on every machine."
            )
