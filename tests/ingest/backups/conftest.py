from pathlib import Path

import pytest


@pytest.fixture
def saved():
    """The backup of the small store that scripts/make_format_fixture.py makes."""
    return Path(__file__).parent / "format-1" / "backup.zip"
