"""The synonym-graph paper's experiment, on any labelled file. See docs/experiment.md."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
