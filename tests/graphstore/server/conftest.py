import pytest


@pytest.fixture(autouse=True, scope="module")
def _default_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("URI", "STORE", "HEAP", "PAGE_CACHE", "IDLE_SECONDS"):
            patch.delenv(f"LEXISTACK_{name}", raising=False)
        yield
