"""File readers, co-occurrence counting, and the jobs that load sources into a store."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
