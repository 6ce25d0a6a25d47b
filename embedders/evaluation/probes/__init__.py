"""Small linear models, trained over frozen vectors. docs/probes.md describes them."""
