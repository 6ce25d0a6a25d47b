"""Process-level support: threads, fork handlers, JIT compilation and optional imports."""
