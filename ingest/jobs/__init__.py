"""The jobs that change a store's sources, settings and versions without training."""
