"""Document vectors on the command line and in scikit-learn. See docs/documents.md."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
