"""The jobs that set a store's window, text rules and limits."""

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any, Literal, TypedDict, Unpack

from graphstore.catalog import Settings, Space
from graphstore.counts import MAX_WINDOW
from graphstore.errors import StoreError
from graphstore.progress import Confirm, Progress, confirm_always, ignore_progress, report_warning
from graphstore.runtime.validation import require_integer
from graphstore.store import WordStore
from graphstore.text import TOKENIZER_VERSION, TextRules
from graphstore.transaction.job import Job, run_job
from ingest.deduplication.overlap_rule import check_policy
from ingest.jobs.resource_checks import check_settings
from ingest.jobs.versions import find_corpus_error, find_fit_error, prune_versions


class RuleOptions(TypedDict, total=False):
    """The fields of `TextRules`. None leaves one unchanged."""

    language: str | None
    lowercase: bool | None
    stop_words: Iterable[str] | None
    protected: Iterable[str] | None
    protected_patterns: Iterable[str] | None
    lemmas: bool | None
    phrases: Iterable[str] | None


def init(
    store: WordStore,
    *,
    window: int | None = None,
    progress: Progress = ignore_progress,
    **rules: Unpack[RuleOptions],
) -> Settings:
    """Set the window and any fields of `TextRules`, before the first source is loaded."""
    with run_job(store, "init", progress) as job:
        set_rules(job, window=window, **rules)
    return job.catalog.settings


def configure(
    store: WordStore,
    *,
    min_count: int | None = None,
    links: int | Literal["all"] | None = None,
    keep_versions: int | None = None,
    on_duplicate: str | None = None,
    confirm: Confirm = confirm_always,
    progress: Progress = ignore_progress,
) -> Settings:
    """Change the mutable settings. Nodes and links update immediately, spaces at `stack`."""
    changes: dict[str, Any] = {}
    if min_count is not None:
        changes["min_count"] = require_integer("min_count", min_count, 1)
    if links is not None:
        changes["links"] = None if links == "all" else require_integer("links", links, 0)
    if keep_versions is not None:
        changes["keep_versions"] = require_integer("keep_versions", keep_versions, 1)
    if on_duplicate is not None:
        check_policy(on_duplicate)
        changes["on_duplicate"] = on_duplicate
    with run_job(store, "config", progress) as job:
        settings = replace(job.catalog.settings, **changes)
        check_settings(job, settings)
        is_new_minimum = settings.min_count != job.catalog.settings.min_count
        affected = _list_affected_spaces(job) if is_new_minimum else []
        job.update_catalog(settings=settings)
        for space in affected:
            if not (config := space.current.config).is_imported and find_fit_error(job, config):
                raise StoreError(
                    f"At a minimum count of {settings.min_count}, space {space.name!r} would have "
                    "fewer than two words. Choose a lower `min_count=`, or drop the space with "
                    f"`store.remove_space({space.name!r})`."
                )
        if losses := prune_versions(job):
            confirm(losses)
    if affected:
        report_warning(progress, "Run `store.stack()` to apply the new minimum count to spaces.")
    return job.catalog.settings


def _list_affected_spaces(job: Job) -> list[Space]:
    """List the trainable spaces that a change of the store's `min_count` affects."""
    spaces = (s for s in job.catalog.spaces.values() if s.current.config.min_count is None)
    return [space for space in spaces if not find_corpus_error(job, space.current.config)]


def set_rules(job: Job, *, window: int | None = None, **rules: Any) -> None:
    """Set `window` and `rules` on a store with no source; otherwise require that they match."""
    old = job.catalog.settings
    window = old.window if window is None else require_integer("window", window, 1, MAX_WINDOW)
    changes = {name: value for name, value in rules.items() if value is not None}
    new_rules = replace(old.rules, **changes)
    new = replace(old, window=window, rules=new_rules, tokenizer=TOKENIZER_VERSION)
    if new == old:
        return
    new.rules.check_usable()
    if job.catalog.corpora:
        is_allowed = new == _adopt_language(old, new)
    else:
        is_allowed = not job.catalog.dictionaries or old.rules.has_same_keys(new.rules)
    if not is_allowed:
        differences = _describe_differences(old, new)
        raise StoreError(
            "The window and text rules are fixed once a source is in, since counts made under "
            f"different rules do not add up. The store's differ: {differences}. Use a new store."
        )
    job.update_catalog(settings=new)


def merge_settings(local: Settings, other: Settings) -> Settings:
    """Return `local`, with the language of `other` if unset. Raise if their counts cannot add."""
    local = _adopt_language(local, other)
    if conflicts := _describe_differences(local, _adopt_language(other, local)):
        raise StoreError(
            "The stores count words differently, so their counts do not add up. This one and the "
            f"other have {conflicts}. Load the other's text into this store instead."
        )
    return local


def _adopt_language(settings: Settings, other: Settings) -> Settings:
    """Give `settings` the language of `other`, if it has none and no count would change."""
    if settings.rules.language != "und" or not other.rules.is_language_neutral:
        return settings
    return replace(settings, rules=replace(settings.rules, language=other.rules.language))


def _describe_differences(local: Settings, other: Settings) -> str:
    """Describe how the counting settings differ; return "" if they do not."""
    left, right = local.to_summary(), other.to_summary()
    names = ["window", "tokenizer", *(field.name for field in fields(TextRules))]
    values = {name: (left[name], right[name]) for name in names}
    return "; ".join(
        f"{name.replace('_', ' ')} {_format_setting(a, b)} against {_format_setting(b, a)}"
        for name, (a, b) in values.items()
        if a != b
    )


def _format_setting(value: Any, other: Any) -> str:
    if not isinstance(value, tuple):
        return repr(value)
    extra = sorted(set(value) - set(other))[:3]
    return f"{len(value)} terms" + (f" (with {', '.join(map(repr, extra))})" if extra else "")
