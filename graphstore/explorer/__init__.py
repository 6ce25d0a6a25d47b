"""A read-only web page on a store, and its JSON API. See docs/explorer.md."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
