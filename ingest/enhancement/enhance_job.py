"""The jobs that create and delete a store's inferred links."""

from numbers import Real

from graphstore.catalog import INFLECTIONS, Enhancement
from graphstore.cypher.enhancement import ENGINES
from graphstore.errors import InputError, StoreError
from graphstore.progress import Progress, ignore_progress
from graphstore.runtime.validation import require_integer
from graphstore.store import WordStore
from graphstore.transaction.inference_rules import RULES
from graphstore.transaction.job import run_job
from graphstore.transaction.link_inference import run_rule

# About 40 seconds of writing, and 300 MB of disk with the logs.
MAX_LINKS = 2_000_000


def enhance(
    store: WordStore,
    *,
    rule: str = INFLECTIONS,
    engine: str = "cypher",
    threshold: float | None = None,
    max_links: int = MAX_LINKS,
    progress: Progress = ignore_progress,
) -> Enhancement:
    """Replace the inferred links. Later jobs keep them current, and `stack` applies them."""
    for name, value, choices in (("rule", rule, list(RULES)), ("engine", engine, ENGINES)):
        if value not in choices:
            raise InputError(f"{name} is {value!r}; choose from {', '.join(choices)}.")
    if threshold is None:
        threshold = RULES[rule].threshold
    if not (isinstance(threshold, Real) and 0 <= threshold < 1):
        raise InputError(f"threshold is {threshold!r}; it must be at least 0 and under 1.")
    max_links = require_integer("max_links", max_links, 1)
    request = Enhancement(rule=rule, engine=engine, threshold=float(threshold), max_links=max_links)
    with run_job(store, "enhance", progress) as job:
        if not job.catalog.corpora:
            raise StoreError("There is no text to enhance: load some with `store.stack(path)`.")
        enhancement = run_rule(job.writer, job.graphs, request, progress)
        job.update_catalog(enhancement=enhancement)
    return enhancement


def undo_enhancement(store: WordStore, *, progress: Progress = ignore_progress) -> None:
    """Delete the inferred links. The next `stack` removes their effect from the spaces."""
    with run_job(store, "enhance", progress) as job:
        job.update_catalog(enhancement=None)
