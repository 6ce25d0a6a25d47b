"""The restore job. It needs none of the store's blocks, which may be damaged."""

from dataclasses import replace
from functools import partial
from os import PathLike

from graphstore.catalog import Catalog, Dictionary, Key
from graphstore.cypher import backup
from graphstore.cypher.blocks import write_payload
from graphstore.cypher.indexes import is_name_in_use
from graphstore.cypher.store_node import Head, Lease, create_store, read_head
from graphstore.cypher.user_data import StoreNames, UserData, read_user_data
from graphstore.cypher.user_data_restore import replace_user_data
from graphstore.cypher.write_lock import acquire_lease
from graphstore.errors import StoreError
from graphstore.progress import Confirm, Progress, confirm_always, ignore_progress, report_warning
from graphstore.storage.catalog_codec import encode_records
from graphstore.storage.payloads import PayloadReader, compute_key
from graphstore.store import WordStore
from graphstore.transaction.graph_sync import sync_graph
from ingest.backups.archive import Archive, Backup, describe_backup, open_archive
from ingest.backups.baseline_catalog import build_baseline
from ingest.backups.version_numbers import identify_version, renumber_versions
from ingest.integrity.graph import read_node_values
from ingest.jobs.versions import describe_versions

# A damaged catalog does not show which version numbers were used, so this many are skipped.
_SKIPPED_VERSION_NUMBERS = 1000


def restore(
    store: WordStore,
    path: str | PathLike[str],
    *,
    confirm: Confirm = confirm_always,
    progress: Progress = ignore_progress,
) -> Backup:
    """Replace the store with the backup at `path`, atomically.

    If the store is not empty, `confirm` first gets the list of losses, and may raise.
    """
    progress("Checking the file", 0)
    with open_archive(path) as archive:
        if read_head(store.database) is None:
            create_store(store.database)
        with acquire_lease(store.database, "restore", store.wait, progress) as lock:
            _restore_archive(lock, archive, confirm, progress)
    store.refresh()
    return describe_backup(path, archive.created, archive.catalog)


def _restore_archive(lock: Lease, archive: Archive, confirm: Confirm, progress: Progress) -> None:
    payloads = PayloadReader(lock.database)
    head = read_head(lock.database) or Head(None, None)
    catalog_keys = (head.derived, head.draft, head.catalog)
    catalogs = [_read_catalog(payloads, key, archive) for key in catalog_keys]
    has_lost_catalog = head.derived and not head.catalog
    current, names = None if has_lost_catalog else catalogs[-1], _collect_names(lock, catalogs)
    _check_word_properties(archive.additions, names)
    _check_space_names(lock, archive.catalog.spaces.keys() - names.spaces)
    progress("Reading what was added in Cypher", 0)
    additions = read_user_data(lock.database, names)
    if head.catalog or head.derived or additions:
        at_risk = UserData() if additions == archive.additions else additions
        confirm(_list_losses(current, names, at_risk, archive.catalog))
    if current is None:
        versions = read_node_values(lock.database, "Space", "version").items()
        numbers = dict.fromkeys(archive.catalog.spaces, 0)
        numbers |= {name: number for name, number in versions if isinstance(number, int)}
        used = {name: number + _SKIPPED_VERSION_NUMBERS for name, number in numbers.items()}
        current = Catalog(last_versions=used)
    catalog = renumber_versions(archive.catalog, current)
    put_payload = partial(_put_payload, lock, payloads)
    keys = sorted(catalog.list_payload_keys())
    for done, key in enumerate(keys):
        progress("Saving blocks", done, len(keys))
        put_payload(archive.read_payload(key))
    progress("Reading the store's nodes", 0)
    baseline = build_baseline(lock.database, names, archive.additions, put_payload)
    # A sync that finds the source `manual` changed would stamp or delete the manual relationships.
    # So the baseline has it unchanged, and its node is written with the commit.
    if manual := catalog.manual_dictionary:
        baseline = replace(baseline, sources=baseline.sources | {manual.name: manual})
    unchanged = catalog == archive.catalog
    catalog_json = archive.read_payload(archive.key) if unchanged else encode_records(catalog)
    head = Head(catalog=put_payload(catalog_json), derived=put_payload(encode_records(baseline)))
    replace_user_data(lock, head.to_properties(), names, additions, archive.additions, manual)
    for name, space in catalog.spaces.items():
        if (saved := archive.catalog.spaces[name].current.number) != space.current.number:
            change = f"version {saved} of space {name!r} is now version {space.current.number}"
            reason = "a store never uses a number again"
            report_warning(progress, f"The backup's {change}, because {reason}.")
    try:
        sync_graph(lock, payloads, head, progress)
    except BaseException:
        progress("The backup is restored. The next command finishes writing its nodes.")
        raise


def _check_word_properties(additions: UserData, names: StoreNames) -> None:
    """Raise if dropping one of the store's spaces would delete a restored property."""
    added = {key for node in additions.nodes if node.kind == "Word" for key in node.properties}
    if conflicts := sorted(added.intersection(names.to_parameters()["managed_keys"]["Word"])):
        raise StoreError(
            f"The backup's words have a property {conflicts[0]!r} of yours, but here a space uses "
            "that name. Remove the space, or restore into another store."
        )


def _read_catalog(payloads: PayloadReader, key: Key | None, archive: Archive) -> Catalog | None:
    """Return the catalog `key`, or None if it is damaged and the backup has no copy."""
    try:
        return archive.catalog if key == archive.key else payloads.read_catalog(key)
    except StoreError:
        return None


def _collect_names(lock: Lease, catalogs: list[Catalog | None]) -> StoreNames:
    """Collect every name that may have nodes: an interrupted job leaves several catalogs' nodes."""
    is_dictionary: dict[str, bool] = {}
    spaces: set[str] = set()
    for catalog in catalogs:
        if catalog is None:
            kinds = read_node_values(lock.database, "Source", "kind")
            is_dictionary |= {name: kind == Dictionary.kind for name, kind in kinds.items()}
            spaces.update(read_node_values(lock.database, "Space", "version"))
        else:
            is_dictionary |= {name: name in catalog.dictionaries for name in catalog.sources}
            spaces.update(catalog.spaces)
    corpora = [name for name, flag in is_dictionary.items() if not flag]
    dictionaries = [name for name, flag in is_dictionary.items() if flag]
    return StoreNames(corpora, dictionaries, sorted(spaces))


def _check_space_names(lock: Lease, new_names: set[str]) -> None:
    for name in sorted(new_names):
        if is_name_in_use(lock.database, name):
            raise StoreError(
                f"The backup has a space {name!r}, but here an index, a constraint or a property "
                "of Word nodes has that name. Rename that, or restore into another database."
            )


def _put_payload(lock: Lease, payloads: PayloadReader, payload: bytes) -> Key:
    """Write `payload` unless its blocks are intact, since the current state may need them."""
    key = compute_key(payload)
    try:
        payloads.read_bytes([key])
    except StoreError:
        backup.delete_payload(lock, key)
        write_payload(lock, key, payload)
    return key


def _list_losses(
    current: Catalog | None, names: StoreNames, additions: UserData, saved: Catalog
) -> list[str]:
    losses = []
    if current is None:
        losses += [f"source {name!r}" for name in (*names.corpora, *names.dictionaries)]
        losses += [f"space {name!r}" for name in names.spaces]
        losses += ["whatever else the store's damaged catalog lists"]
    else:
        for kind, old, new in (
            ("source", current.sources, saved.sources),
            ("classifier", _identify_models(current), _identify_models(saved)),
        ):
            for name in old:
                if old[name] != new.get(name):
                    losses.append(f"{kind} {name!r}{', as it is now' if name in new else ''}")
        for name, space in current.spaces.items():
            restored = saved.spaces[name].versions if name in saved.spaces else ()
            identities = list(map(identify_version, restored))
            if lost := [v for v in space.versions if identify_version(v) not in identities]:
                losses.append(describe_versions(name, lost))
        if current.enhancement not in (None, saved.enhancement):
            losses.append("the inferred links, as they are now")
        if pairs := set(current.blocked_pairs) - set(saved.blocked_pairs):
            losses.append(f"blocked dictionary pairs: {len(pairs):,}")
        if current.settings != saved.settings:
            losses.append("the store's settings, as they are now")
    if additions:
        nodes = sum(bool(node.labels or node.properties) for node in additions.nodes if node.kind)
        losses.append(
            "what was added in Cypher, unless the backup has it too "
            f"(nodes with labels or properties: {nodes:,}; relationships: {len(additions.links):,})"
        )
    return losses or ["nothing that the backup lacks"]


def _identify_models(catalog: Catalog) -> dict[str, object]:
    return {name: (model.created, model.parameters) for name, model in catalog.models.items()}
