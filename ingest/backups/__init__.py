"""Backup of a whole store to one file, and restore from it. See docs/backups.md."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
